//! The same actions, done by the guard on a real ledger.

use std::collections::{BTreeMap, BTreeSet};

use heeded_guard::{
    Admission, Admitted, ApprovalState, Approvals, Boundary, Call, Caller, Calls, Catalog,
    Dispatcher, Effect, GuardError, RuleSet, Server, Verdict, parse_rules,
};
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Explain, Json};
use heeded_store::StoreLedger;
use jiff::Timestamp;

use crate::actions::{AGENTS, Action, Answer, Attempt, TOOLS, Tool, View};

const TOOL_NAMES: [&str; 3] = ["Bash", "shop__read", "shop__write"];
const AGENT_NAMES: [&str; AGENTS] = ["coder", "clerk"];

/// An admission whose batch has not been committed.
pub(crate) struct Planned {
    attempt: Attempt,
    admission: Admission,
    batch: Batch,
}

pub(crate) struct Real {
    ledger: StoreLedger,
    dispatcher: Dispatcher,
    now: i64,
    verdicts: [Verdict; 3],
    tokens: [u64; AGENTS],
    schema: u64,
    request_ids: Vec<String>,
    call_ids: Vec<String>,
    /// By the call's number. The calls that a restore makes up are not here.
    admitted: BTreeMap<usize, (Attempt, Admitted)>,
    /// The calls that were admitted while a rule asked for approval.
    needed_approval: BTreeSet<usize>,
}

impl Real {
    pub(crate) fn new(ledger: StoreLedger, verdict: Verdict) -> Self {
        let real = Self {
            ledger,
            dispatcher: Dispatcher::default(),
            now: 1_800_000_000,
            verdicts: [verdict; 3],
            tokens: [0; AGENTS],
            schema: 0,
            request_ids: Vec::new(),
            call_ids: Vec::new(),
            admitted: BTreeMap::new(),
            needed_approval: BTreeSet::new(),
        };
        real.register_tools();
        real
    }

    pub(crate) fn apply(&mut self, action: &Action) -> Answer {
        let mut batch = Batch::new(self.now());
        let (calls, approvals) = (Calls(&self.ledger), Approvals(&self.ledger));
        let mut outcome = Ok(());
        match *action {
            Action::Call(attempt) => return self.commit(self.plan(attempt)).unwrap(),
            Action::Overtaken(..) => unreachable!("it is applied as two actions"),
            Action::Settle { call, is_answered } => {
                if let Some((_, admitted)) = self.admitted_call(call.among(self.call_ids.len())) {
                    let effect = if is_answered { Effect::Answered } else { Effect::Unknown };
                    Dispatcher::settle(&self.ledger, admitted, &effect("text".into()), &mut batch)
                        .unwrap();
                }
            }
            Action::Report { call, is_answered } => {
                if let Some(&(attempt, _)) = self.admitted_call(call.among(self.call_ids.len())) {
                    let agent = self.caller(attempt.agent).agent;
                    let ok = is_answered.then_some(true);
                    calls.settle_reported(&agent, &call_of(attempt), ok, &mut batch).unwrap();
                }
            }
            Action::Decide { request, approves, seconds } => {
                if let Some(request) = request.among(self.request_ids.len()) {
                    outcome =
                        self.decide(&self.request_ids[request], approves, seconds, &mut batch);
                }
            }
            Action::Resolve { call, happened } => {
                if let Some(call) = call.among(self.call_ids.len()) {
                    outcome =
                        calls.resolve(&self.call_ids[call], happened, "", &mut batch).map(drop);
                }
            }
            Action::Rule(tool, verdict) => self.verdicts[tool as usize] = verdict,
            Action::ReplaceToken(agent) => self.tokens[agent] += 1,
            Action::ChangeSchemas => {
                self.schema += 1;
                self.register_tools();
            }
            Action::MoveClock(seconds) => self.now += seconds,
            Action::EraseAll => {
                calls.erase(|_| true, &mut batch).unwrap();
                approvals.erase(|_| true, &mut batch).unwrap();
            }
            Action::Restore => self.restore(),
        }
        match outcome {
            Ok(()) => self.ledger.commit(&batch).map(|()| Answer::Done).unwrap(),
            Err(error) => Answer::Failed(error.code()),
        }
    }

    pub(crate) fn plan(&self, attempt: Attempt) -> Planned {
        let mut batch = Batch::new(self.now());
        let caller = self.caller(attempt.agent);
        let admission = self.dispatcher.admit(
            &self.ledger,
            &self.rules(),
            &caller,
            &call_of(attempt),
            &mut batch,
        );
        Planned { attempt, admission: admission.unwrap(), batch }
    }

    /// `None` if the call was refused, or its batch conflicts.
    pub(crate) fn commit_if_admitted(&mut self, planned: Planned) -> Option<Answer> {
        if !matches!(planned.admission, Admission::Admitted(_)) {
            return None;
        }
        self.commit(planned).inspect_err(|error| assert_eq!(*error, LedgerError::Conflict)).ok()
    }

    pub(crate) fn view(&self) -> View {
        let (calls, approvals) = (Calls(&self.ledger), Approvals(&self.ledger));
        let pending = approvals.pending(self.now()).unwrap();
        let holds = calls.holds(self.now()).unwrap();
        let request_state =
            |id: &String| approvals.find(id).unwrap().map(|(request, _)| request.state);
        let call_state = |id: &String| {
            let call = calls.find(id, self.now()).unwrap().unwrap();
            (call.state, call.approval.map(|request| number(&self.request_ids, &request)))
        };
        View {
            pending: sorted(pending.iter().map(|request| number(&self.request_ids, &request.id))),
            holds: sorted(holds.iter().map(|call| number(&self.call_ids, &call.id))),
            requests: self.request_ids.iter().map(request_state).collect(),
            calls: self.call_ids.iter().map(call_state).collect(),
        }
    }

    /// This reads only the ledger, so it holds even if the model shares a mistake with the guard.
    pub(crate) fn assert_that_each_call_had_its_own_approval(&self) {
        for (number, id) in self.call_ids.iter().enumerate() {
            let call = Calls(&self.ledger).find(id, self.now()).unwrap().unwrap();
            let Some(approval) = &call.approval else {
                assert!(!self.needed_approval.contains(&number), "call {number} had no approval");
                continue;
            };
            let (approval, _) = Approvals(&self.ledger).find(approval).unwrap().unwrap();
            assert_eq!(approval.call.as_ref(), Some(id), "an approval admitted two calls");
            assert!(approval.state == ApprovalState::Used && approval.decided_by.is_some());
            assert_eq!((approval.agent, approval.tool), (call.agent, call.tool));
            assert_eq!(approval.arguments, call.arguments);
        }
    }

    fn commit(&mut self, planned: Planned) -> Result<Answer, LedgerError> {
        self.ledger.commit(&planned.batch)?;
        let refusal = match planned.admission {
            Admission::Admitted(admitted) => {
                return Ok(self.note_admitted(planned.attempt, admitted));
            }
            Admission::Replayed { call, .. } => {
                return Ok(Answer::Replayed(number(&self.call_ids, &call)));
            }
            Admission::Refused(refusal) => refusal,
        };
        if let Some(id) = &refusal.approval {
            if !self.request_ids.contains(id) {
                self.request_ids.push(id.clone());
            }
            return Ok(Answer::RefusedForRequest(refusal.code, number(&self.request_ids, id)));
        }
        let Some(id) = &refusal.call else { return Ok(Answer::Failed(refusal.code)) };
        let call = number(&self.call_ids, id);
        let says_held = refusal.message.contains("is held");
        assert!(!says_held || self.view().holds.contains(&call), "there is no hold to settle");
        Ok(if refusal.is_already_admitted() {
            Answer::SameEvent(call)
        } else {
            Answer::RefusedForCall(refusal.code, call)
        })
    }

    fn note_admitted(&mut self, attempt: Attempt, admitted: Admitted) -> Answer {
        let Some(id) = admitted.id() else { return Answer::Admitted(None) };
        let call = self.call_ids.len();
        self.call_ids.push(id.to_owned());
        self.admitted.insert(call, (attempt, admitted));
        if self.verdicts[attempt.tool as usize] != Verdict::Allow {
            self.needed_approval.insert(call);
        }
        Answer::Admitted(Some(call))
    }

    /// As the service does it: an approval is refused if its call has an obstacle.
    fn decide(
        &self,
        id: &str,
        approves: bool,
        seconds: i64,
        batch: &mut Batch,
    ) -> Result<(), GuardError> {
        let approvals = Approvals(&self.ledger);
        let state = if approves { ApprovalState::Approved } else { ApprovalState::Rejected };
        let decided =
            approvals.decide(id, state, ("owner", None), seconds.unsigned_abs() * 1000, batch)?;
        let agent = AGENT_NAMES.iter().position(|&name| name == decided.agent.as_str()).unwrap();
        match approvals.obstacle(&decided, &self.caller(agent), &self.rules(), self.now())? {
            Some(obstacle) if approves => Err(GuardError::CannotRun(decided.id, obstacle)),
            _ => Ok(()),
        }
    }

    fn restore(&mut self) {
        let calls = Calls(&self.ledger);
        let mut batch = Batch::new(self.now());
        Approvals(&self.ledger).disable_all(&mut batch).unwrap();
        calls.hold_every_write(&"owner".parse().unwrap(), &mut batch).unwrap();
        self.ledger.commit(&batch).unwrap();
        let mut added = calls.holds(self.now()).unwrap();
        added.retain(|call| !self.call_ids.contains(&call.id));
        added.sort_by_key(|call| call.tool.clone());
        self.call_ids.extend(added.into_iter().map(|call| call.id));
    }

    fn register_tools(&self) {
        let catalog = Catalog(&self.ledger);
        let definition = |name: &str| -> Json {
            format!(r#"{{"name":"{name}","inputSchema":{{"title":"{}"}}}}"#, self.schema)
                .parse()
                .unwrap()
        };
        let host = Server { boundary: Boundary::Hook, ..Server::hosted("host") };
        let mut batch = Batch::new(self.now());
        catalog.register(&host, &[definition("Bash")], &mut batch).unwrap();
        catalog
            .register(&Server::hosted("shop"), &["read", "write"].map(definition), &mut batch)
            .unwrap();
        self.ledger.commit(&batch).unwrap();

        let mut batch = Batch::new(self.now());
        catalog.declare(TOOL_NAMES[Tool::Read as usize], true, &mut batch).unwrap();
        self.ledger.commit(&batch).unwrap();
    }

    fn rules(&self) -> RuleSet {
        let rule = |tool: Tool| {
            let effect = match self.verdicts[tool as usize] {
                Verdict::Allow => "require = [{ at = '/n', present = true }]",
                Verdict::NeedsApproval => "approval = true",
                Verdict::Deny => "deny = true",
            };
            let index = tool as usize;
            format!("[[rule]]\nid = 'r{index}'\ntool = '{}'\n{effect}\n", TOOL_NAMES[index])
        };
        RuleSet::new(parse_rules(&TOOLS.map(rule).concat()).unwrap())
    }

    fn admitted_call(&self, call: Option<usize>) -> Option<&(Attempt, Admitted)> {
        self.admitted.get(&call?)
    }

    fn caller(&self, agent: usize) -> Caller {
        Caller {
            agent: AGENT_NAMES[agent].parse().unwrap(),
            generation: self.tokens[agent],
            run: None,
        }
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.now).unwrap()
    }
}

fn call_of(attempt: Attempt) -> Call {
    let call =
        Call::new(TOOL_NAMES[attempt.tool as usize], &format!(r#"{{"n":{}}}"#, attempt.argument));
    match attempt.key {
        Some(key) => call.with_operation(&key.to_string()),
        None => call,
    }
}

fn number(ids: &[String], id: &str) -> usize {
    ids.iter().position(|known| known == id).unwrap()
}

fn sorted(numbers: impl Iterator<Item = usize>) -> Vec<usize> {
    BTreeSet::from_iter(numbers).into_iter().collect()
}
