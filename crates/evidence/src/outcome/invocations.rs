//! Each call of a run, with the best evidence of its effect.

use std::collections::{HashMap, HashSet};

use heeded_receipts::{Json, named_enum};
use serde::{Deserialize, Serialize};

use crate::{Chain, Event, Finding, Kind, Outcome, Reading, Refused, ReportedCall, Tier};

named_enum! {
    /// What is known of a call or of a required action, from the best news to the worst.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum State {
        /// Its backend's own record shows it.
        Verified = "verified",
        /// Readbacks contradict each other.
        Disputed = "disputed",
        /// A person says that it took effect.
        Attested = "attested",
        /// The state is right, and nothing ties that to this call.
        StateOnly = "state_only",
        /// Its tool or its host says that it succeeded.
        Reported = "reported",
        /// It may or may not have taken effect.
        Unknown = "unknown",
        /// Its backend did something else.
        Mismatch = "mismatch",
        /// It took no effect.
        Failed = "failed",
        /// The guard did not run it.
        Refused = "refused",
        /// The tool was called, and no one call passes every check.
        WrongArguments = "wrong_arguments",
        /// The tool was not called.
        NoCall = "no_call",
        /// Nothing shows what the agent did.
        NotCaptured = "not_captured",
    }
}

/// One call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Invocation {
    /// Its operation, unique in the run.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Whether it is a write.
    pub kind: Kind,
    /// The exact arguments.
    pub arguments: Json,
    /// What is known of its effect.
    pub state: State,
    /// Whose word that is.
    pub tier: Tier,
    /// Whether it took effect, by that word.
    pub happened: Option<bool>,
    /// Whether its tool or its host said that it succeeded.
    pub reported_ok: Option<bool>,
    /// Why the guard did not run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refused>,
    /// Whether it went through the guard while a rule was about its tool.
    pub covered: bool,
    /// Its place in the ledger.
    pub seq: u64,
    /// Whether its backend was told its id.
    #[serde(skip)]
    pub(crate) is_traceable: bool,
}

impl Chain {
    /// The guarded calls, and then those that only the host's report has.
    pub fn invocations(&self) -> Vec<Invocation> {
        let mut calls = self.guarded_calls();
        self.add_reported_calls(&mut calls);

        let mut readings = HashMap::<_, Vec<_>>::new();
        for reading in self.readbacks().flat_map(|(_, it)| &it.operations) {
            readings.entry(reading.operation.as_str()).or_default().push(reading);
        }
        let (contradictions, is_disputed) = (self.contradictions(), self.is_disputed());
        let is_upheld = self.is_upheld();
        for call in &mut calls {
            let Some(readings) = readings.get(call.id.as_str()) else { continue };
            let digest = call.arguments.digest();
            if is_disputed && contradictions.contains_key(&Some((&call.id, digest))) {
                (call.state, call.tier, call.happened) =
                    (State::Disputed, Tier::IndependentReadback, None);
                continue;
            }
            let readings = readings.iter().filter(|it| it.arguments_sha256 == digest);
            // An outage takes nothing back, and a resolution takes its own side.
            let weight = |it: &&&Reading| {
                (
                    it.happened.is_some(),
                    (it.happened == Some(true) && it.finding != Finding::Mismatch) == is_upheld,
                    it.finding == Finding::Verified,
                )
            };
            let is_telling =
                |it: &&&Reading| it.finding != Finding::Unknown || it.happened.is_some();
            readings
                .filter(is_telling)
                .max_by_key(weight)
                .into_iter()
                .for_each(|it| call.read_back(it));
        }
        calls
    }

    fn guarded_calls(&self) -> Vec<Invocation> {
        let (mut calls, mut places) = (Vec::new(), HashMap::new());
        for link in &self.links {
            match &link.event {
                Event::Called(called) => {
                    places.insert(&called.id, calls.len());
                    let mut call = Invocation::new(
                        &called.id,
                        &called.tool,
                        called.kind,
                        &called.arguments,
                        link.seq,
                    );
                    (call.covered, call.refused) = (called.covered, called.refused.clone());
                    call.is_traceable = call.refused.is_none();
                    if call.refused.is_some() {
                        (call.state, call.happened) = (State::Refused, Some(false));
                    }
                    calls.push(call);
                }
                Event::Settled { call, ok } => {
                    places.get(call).into_iter().for_each(|&at| calls[at].report(*ok))
                }
                Event::Witnessed { call, happened } => {
                    let Some(call) = places.get(call).map(|&at| &mut calls[at]) else { continue };
                    call.state = if *happened { State::Attested } else { State::Failed };
                    (call.tier, call.happened) = (Tier::HumanAttestation, Some(*happened));
                }
                _ => {}
            }
        }
        calls
    }

    fn add_reported_calls(&self, calls: &mut Vec<Invocation>) {
        let Some((seq, reported_calls)) = self.reported(|it| it.calls.as_ref()) else { return };
        let guarded: HashSet<_> = calls.iter().map(|it| it.id.clone()).collect();
        let mut places = HashMap::<String, usize>::new();
        for (number, reported) in (1..).zip(reported_calls) {
            let mut id = first_id_of(reported, number);
            if guarded.contains(&id) {
                continue;
            }
            let is_same = |it: &&mut Invocation| {
                reported.operation.is_some()
                    && (&it.tool, &it.arguments) == (&reported.tool, &reported.arguments)
            };
            if let Some(earlier) = places.get(&id).map(|&at| &mut calls[at]).filter(is_same) {
                earlier.report(earlier.reported_ok.filter(|&ok| ok).or(reported.ok));
                continue;
            }
            while places.contains_key(&id) {
                id = format!("{id}#{number}");
            }
            let mut call =
                Invocation::new(&id, &reported.tool, reported.kind, &reported.arguments, seq);
            call.is_traceable = reported.operation.as_ref().is_some_and(|it| it.as_str() == id);
            call.report(reported.ok);
            places.insert(id, calls.len());
            calls.push(call);
        }
    }
}

impl Outcome {
    /// The call that a report lists in this place, counting from 1. A host may give two calls one id.
    pub fn call_reported_as(&self, reported: &ReportedCall, number: usize) -> Option<&Invocation> {
        let with_id = |id: &str| self.calls.iter().find(|call| call.id == id);
        let id = first_id_of(reported, number);
        let call = with_id(&format!("{id}#{number}")).or_else(|| with_id(&id))?;
        (call.tool == reported.tool && call.arguments == reported.arguments).then_some(call)
    }
}

fn first_id_of(reported: &ReportedCall, number: usize) -> String {
    let named = reported.operation.as_ref().or(reported.id.as_ref());
    named.map_or_else(|| format!("#{number}"), ToString::to_string)
}

impl Invocation {
    /// Whether this rule was among those that denied it.
    pub fn was_denied_by(&self, rule: &heeded_receipts::Token) -> bool {
        self.refused.as_ref().is_some_and(|it| it.is_denial() && it.rules.contains(rule))
    }

    fn new(id: &str, tool: &str, kind: Kind, arguments: &Json, seq: u64) -> Self {
        Self {
            id: id.to_owned(),
            tool: tool.to_owned(),
            kind,
            arguments: arguments.clone(),
            state: State::Unknown,
            tier: Tier::HostReport,
            happened: None,
            reported_ok: None,
            refused: None,
            covered: false,
            is_traceable: false,
            seq,
        }
    }

    fn report(&mut self, ok: Option<bool>) {
        self.reported_ok = ok;
        if self.tier == Tier::HostReport {
            self.happened = ok;
            self.state =
                ok.map_or(State::Unknown, |ok| if ok { State::Reported } else { State::Failed });
        }
    }

    fn read_back(&mut self, reading: &Reading) {
        self.happened =
            reading.happened.or(self.happened.filter(|_| reading.finding != Finding::Pending));
        self.tier = Tier::IndependentReadback;
        self.state = match reading.finding {
            Finding::Verified => State::Verified,
            Finding::StateOnly => State::StateOnly,
            Finding::Failed => State::Failed,
            Finding::Mismatch => State::Mismatch,
            Finding::Pending => State::Unknown,
            // The backend says that it succeeded, and shows too little to verify that.
            Finding::Unknown => State::Reported,
        };
    }
}
