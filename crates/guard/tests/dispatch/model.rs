//! The guard's specification as two lists that are searched from end to end.

use heeded_guard::{ApprovalState, CallState, Verdict};

use crate::actions::{AGENTS, Action, Answer, Attempt, TOOLS, Tool, View};

/// A minute's timeout, and two seconds to settle.
const CALL_SECONDS: i64 = 62;
const REQUEST_SECONDS: i64 = 24 * 3600;

/// All that an approval binds.
#[derive(Clone, Copy, PartialEq)]
struct Binding {
    agent: usize,
    token: u64,
    tool: Tool,
    schema: u64,
    argument: u8,
}

struct Request {
    binding: Binding,
    state: ApprovalState,
    expires: i64,
}

struct Call {
    attempt: Attempt,
    request: Option<usize>,
    state: CallState,
    deadline: i64,
    can_hold: bool,
    is_erased: bool,
}

pub(crate) struct Model {
    now: i64,
    verdicts: [Verdict; 3],
    tokens: [u64; AGENTS],
    schema: u64,
    requests: Vec<Request>,
    calls: Vec<Call>,
}

impl Model {
    pub(crate) fn new(verdict: Verdict) -> Self {
        Self {
            now: 0,
            verdicts: [verdict; 3],
            tokens: [0; AGENTS],
            schema: 0,
            requests: Vec::new(),
            calls: Vec::new(),
        }
    }

    pub(crate) fn apply(&mut self, action: &Action) -> Answer {
        match *action {
            Action::Call(attempt) => return self.call(attempt),
            Action::Overtaken(..) => unreachable!("it is applied as two actions"),
            Action::Settle { call, is_answered } => {
                if let Some(call) = call.among(self.calls.len()) {
                    self.calls[call].end(is_answered);
                }
            }
            Action::Report { call, is_answered } => {
                if let Some(call) = call.among(self.calls.len()).map(|call| &mut self.calls[call])
                    && call.attempt.key.is_some()
                    && !call.can_hold
                {
                    call.end(is_answered && !call.is_erased);
                }
            }
            Action::Decide { request, approves, seconds } => {
                if let Some(request) = request.among(self.requests.len()) {
                    return self.decide(request, approves, seconds);
                }
            }
            Action::Resolve { call, happened } => match call.among(self.calls.len()) {
                Some(call) if self.state(call) != CallState::Unknown => {
                    return Answer::Failed("not_found");
                }
                Some(call) if happened => self.calls[call].state = CallState::Happened,
                Some(call) => self.calls[call].state = CallState::NotHappened,
                None => {}
            },
            Action::Rule(tool, verdict) => self.verdicts[tool as usize] = verdict,
            Action::ReplaceToken(agent) => self.tokens[agent] += 1,
            Action::ChangeSchemas => self.schema += 1,
            Action::MoveClock(seconds) => self.now += seconds,
            Action::EraseAll => {
                self.calls.iter_mut().for_each(|call| call.is_erased = true);
                self.lapse_unused_requests();
            }
            Action::Restore => {
                self.lapse_unused_requests();
                for tool in TOOLS.into_iter().filter(|&tool| tool != Tool::Read) {
                    self.calls.push(Call {
                        attempt: Attempt { agent: 0, tool, argument: 0, key: None },
                        request: None,
                        state: CallState::Unknown,
                        deadline: self.now,
                        can_hold: true,
                        is_erased: false,
                    });
                }
            }
        }
        Answer::Done
    }

    pub(crate) fn view(&self) -> View {
        let requests =
            Vec::from_iter((0..self.requests.len()).map(|request| self.request_state(request)));
        let is_pending = |&request: &usize| {
            requests[request] == Some(ApprovalState::Pending)
                && self.requests[request].expires > self.now
        };
        View {
            pending: (0..requests.len()).filter(is_pending).collect(),
            holds: (0..self.calls.len()).filter(|&call| self.holds(call)).collect(),
            calls: (0..self.calls.len())
                .map(|call| (self.state(call), self.calls[call].request))
                .collect(),
            requests,
        }
    }

    /// The specification's table of admission, row by row.
    fn call(&mut self, attempt: Attempt) -> Answer {
        let verdict = self.verdicts[attempt.tool as usize];
        match (attempt.tool, verdict) {
            (Tool::Read, Verdict::Allow) => return Answer::Admitted(None),
            (Tool::Read, Verdict::Deny) => return Answer::Failed("denied"),
            _ => {}
        }
        let binding = self.binding(attempt.agent, attempt.tool, attempt.argument);
        let request =
            self.latest(binding).filter(|&request| self.requests[request].expires > self.now);
        if let Some(receipt) = self.repeat(attempt, request) {
            return receipt;
        }
        if verdict == Verdict::Deny {
            return Answer::Failed("denied");
        }
        let of_tool =
            || (0..self.calls.len()).filter(|&call| self.calls[call].attempt.tool == attempt.tool);
        if let Some(held) = of_tool().find(|&call| self.holds(call)) {
            return Answer::RefusedForCall("tool_held", held);
        }
        let is_twin = |call: &Call| {
            call.can_hold
                && call.state == CallState::InFlight
                && call.attempt.argument == attempt.argument
        };
        if let Some(twin) = of_tool().find(|&call| is_twin(&self.calls[call])) {
            return Answer::RefusedForCall("in_flight", twin);
        }
        match request.map(|request| (request, self.requests[request].state)) {
            Some((request, ApprovalState::Rejected)) => {
                Answer::RefusedForRequest("rejected", request)
            }
            Some((request, ApprovalState::Approved)) => {
                self.requests[request].state = ApprovalState::Used;
                self.admit(attempt, Some(request))
            }
            _ if verdict == Verdict::Allow => self.admit(attempt, None),
            Some((request, ApprovalState::Pending)) => {
                Answer::RefusedForRequest("needs_approval", request)
            }
            _ => {
                let expires = self.now + REQUEST_SECONDS;
                self.requests.push(Request { binding, state: ApprovalState::Pending, expires });
                Answer::RefusedForRequest("needs_approval", self.requests.len() - 1)
            }
        }
    }

    /// The answer if the attempt repeats an earlier call, by its key or else by its approval.
    fn repeat(&self, attempt: Attempt, request: Option<usize>) -> Option<Answer> {
        if attempt.key.is_none() {
            let request = request.filter(|_| attempt.tool != Tool::Hooked)?;
            let number = self.calls.iter().position(|call| call.request == Some(request))?;
            let is_lost = self.state(number) == CallState::Unknown && !self.holds(number);
            return (!is_lost && self.state(number) != CallState::NotHappened)
                .then(|| self.receipt(number));
        }
        let has_key =
            |call: &Call| call.attempt.agent == attempt.agent && call.attempt.key == attempt.key;
        let number = self.calls.iter().position(has_key)?;
        let earlier = &self.calls[number];
        Some(if earlier.is_erased {
            self.receipt(number)
        } else if earlier.attempt != attempt {
            Answer::RefusedForCall("operation_conflict", number)
        } else if self.state(number) == CallState::InFlight {
            Answer::SameEvent(number)
        } else {
            self.receipt(number)
        })
    }

    fn receipt(&self, call: usize) -> Answer {
        let code = match self.state(call) {
            CallState::Answered if self.calls[call].is_erased => "already_run",
            CallState::Answered => return Answer::Replayed(call),
            CallState::InFlight => "in_flight",
            CallState::Unknown => "outcome_unknown",
            _ => "settled_by_owner",
        };
        Answer::RefusedForCall(code, call)
    }

    fn admit(&mut self, attempt: Attempt, request: Option<usize>) -> Answer {
        self.calls.push(Call {
            attempt,
            request,
            state: CallState::InFlight,
            deadline: self.now + CALL_SECONDS,
            can_hold: attempt.tool == Tool::Write,
            is_erased: false,
        });
        Answer::Admitted(Some(self.calls.len() - 1))
    }

    fn decide(&mut self, number: usize, approves: bool, seconds: i64) -> Answer {
        let Some(state) = self.request_state(number) else { return Answer::Failed("not_found") };
        let Request { binding, expires, .. } = self.requests[number];
        let wanted = if approves { ApprovalState::Approved } else { ApprovalState::Rejected };
        let is_final =
            state == ApprovalState::Used || (state == ApprovalState::Rejected && approves);
        if expires <= self.now || is_final {
            return Answer::Failed("approval_not_pending");
        }
        let current = self.binding(binding.agent, binding.tool, binding.argument);
        let can_run = self.latest(current) == Some(number)
            && self.verdicts[binding.tool as usize] != Verdict::Deny;
        if approves && !can_run {
            return Answer::Failed("call_cannot_run");
        }
        if state != wanted {
            self.requests[number] = Request { binding, state: wanted, expires: self.now + seconds };
        }
        Answer::Done
    }

    /// They stay lapsed even if the clock is set back.
    fn lapse_unused_requests(&mut self) {
        for request in &mut self.requests {
            if matches!(request.state, ApprovalState::Pending | ApprovalState::Approved) {
                request.expires = i64::MIN;
            }
        }
    }

    fn binding(&self, agent: usize, tool: Tool, argument: u8) -> Binding {
        Binding { agent, token: self.tokens[agent], tool, schema: self.schema, argument }
    }

    fn latest(&self, binding: Binding) -> Option<usize> {
        self.requests.iter().rposition(|request| request.binding == binding)
    }

    fn request_state(&self, number: usize) -> Option<ApprovalState> {
        let Request { binding, state, .. } = self.requests[number];
        (state != ApprovalState::Pending || self.latest(binding) == Some(number)).then_some(state)
    }

    fn state(&self, call: usize) -> CallState {
        match self.calls[call] {
            Call { state: CallState::InFlight, deadline, .. } if deadline <= self.now => {
                CallState::Unknown
            }
            Call { state, .. } => state,
        }
    }

    fn holds(&self, call: usize) -> bool {
        self.calls[call].can_hold && self.state(call) == CallState::Unknown
    }
}

impl Call {
    /// A late answer counts, but only the first one does.
    fn end(&mut self, is_answered: bool) {
        if self.state == CallState::InFlight {
            self.state = if is_answered { CallState::Answered } else { CallState::Unknown };
        }
    }
}
