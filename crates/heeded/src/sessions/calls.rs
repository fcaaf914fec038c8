//! A call's part in its session: what came before it, and what is recorded of it.

use heeded_evidence::sessions::{Step, StepKind, Trace};
use heeded_guard::{Call, Effect, Refusal, RuleSet};
use heeded_memory::masked;
use heeded_receipts::Json;
use heeded_receipts::ledger::{Batch, Kind, Ledger};
use heeded_receipts::occasion::{Ended, Ending, Occasion};
use jiff::Timestamp;

use super::{answers, described, described_arguments};
use crate::access::Access;
use crate::{ErrorKind, Result};

/// What Heeded answered to a call.
#[derive(Clone, Copy)]
pub(crate) enum Answered<'a> {
    /// It may run, and its host will say how it went.
    LetThrough,
    /// Its host is to ask the user.
    Asked,
    Refused(&'a Refusal),
    /// It may run, and will be settled by this receipt's id.
    Admitted(&'a str),
    /// It has run, or is about to and will not be heard of again.
    Ran {
        receipt: Option<&'a str>,
        ending: Ending,
    },
}

impl Access<'_> {
    /// A host's call, with its session's history if a gate needs that.
    pub(crate) fn with_history(&self, call: Call) -> Result<Call> {
        let rules = self.standing_rules()?;
        let is_gated = call.action().is_some_and(|action| rules.gates(action));
        Ok(if is_gated { call.after(self.history(&rules)) } else { call })
    }

    /// A host's call, of which the ledger is to get only an outline, unless it is in a declared run.
    pub(crate) fn outlined(&self, call: Call) -> Result<Call> {
        let is_declared = self.joined()?.is_some_and(|joined| joined.declaration.is_some());
        if is_declared || call.action().is_none() {
            return Ok(call);
        }
        let digest = self.project.ledger.key_for(Kind("call.outline"), call.arguments().as_bytes());
        let outline = [("call", in_brief(&call)), ("digest", digest.to_string())];
        let outline = outline.map(|(key, text)| (key.to_owned(), text.as_str().into()));
        Ok(call.outlined_as(Json::Object(outline.into())))
    }

    /// A call with an id in its session. Some hosts give none, so the event after a call is matched
    /// with the latest one before it that had the same arguments.
    pub(crate) fn identified(&self, call: Call, is_new: bool) -> Call {
        let numbered = || {
            let name = format!("{} {}", call.tool(), crate::Sha256::of(call.arguments()));
            self.project.sessions().numbered(&self.session()?, &name, is_new).ok()?
        };
        match call.id_in_session().is_none().then(numbered).flatten() {
            Some(id) => call.with_id_in_host(&id),
            None => call,
        }
    }

    /// Records a call. One that is in no session is recorded only if a rule stopped it, in a session of
    /// its agent's for that day, so that the rule's story is whole.
    pub(crate) fn record_call(&self, conversation: &str, call: &Call, answered: Answered<'_>) {
        let is_stopped =
            matches!(answered, Answered::Refused(refusal) if !refusal.rules.is_empty());
        let of_the_day = || {
            let name = format!("{}-{}", self.agent_name()?, Timestamp::now().strftime("%Y-%m-%d"));
            self.session_named(&name).filter(|_| is_stopped)
        };
        let Some(session) = self.session().or_else(of_the_day) else { return };
        let mut step = self.step_of(conversation, call);
        let id = match answered {
            Answered::LetThrough => call.id_in_session(),
            Answered::Asked => {
                step.answer = Some("ask".into());
                call.id_in_session()
            }
            Answered::Refused(refusal) if refusal.is_a_repeat() => return,
            Answered::Refused(refusal) => {
                step.answer = Some(refusal.code.to_owned());
                step.rules = refusal.rules.iter().map(|reason| reason.rule.clone()).collect();
                step.receipt = refusal.approval.clone().or(refusal.call.clone());
                let may_have_run = refusal.kind() == ErrorKind::AlreadyMade;
                step.ending = (!may_have_run).then(|| Ended::Refused.into());
                // Once it is approved, the same operation may come again.
                call.id_in_host()
            }
            Answered::Admitted(receipt) => {
                step.receipt = Some(receipt.to_owned());
                step.sealed_to = call.action().and_then(|_| answers::public_key_of(call));
                Some(receipt)
            }
            Answered::Ran { receipt, ending } => {
                step.receipt = receipt.map(String::from);
                step.ending = Some(ending);
                receipt.or(call.id_in_session())
            }
        };
        self.record_in(&session, id, step);
    }

    /// Records how the call with this id ended. False if the session has no such call. If that cannot
    /// be recorded, the call stays unknown, which opens no gate.
    pub(crate) fn record_ending(&self, id: &str, ending: Ending) -> bool {
        let sessions = self.project.sessions();
        self.session().is_some_and(|session| sessions.end(&session, id, ending).unwrap_or(true))
    }

    /// Records how an admitted call ended. A result that is JSON has what was printed under `output`.
    pub(crate) fn record_effect(&self, receipt: &str, effect: &Effect) {
        let (ended, result) = match effect {
            Effect::Answered(result) => (Ended::Succeeded, result),
            Effect::Failed(result) => (Ended::Failed, result),
            Effect::Unknown(_) => return,
        };
        let json = Json::parse_without_bulk(result, |_| false).unwrap_or_default();
        let output = json.get("output").and_then(Json::as_str).unwrap_or(result);
        let ending = Ending::from(ended).showing_failure(heeded_actions::shows_failure(output));
        if let Some(session) = self.session() {
            let seal = |key: &str| answers::seal(result, key);
            // If this fails, the call stays unknown, which opens no gate.
            let _ = self.project.sessions().end_with_answer(&session, receipt, ending, seal);
        }
    }

    /// What a host's own tool answered when this call was first made, if that is still kept.
    pub(crate) fn earlier_answer(&self, receipt: &str, call: &Call) -> Option<String> {
        let sealed = self.project.sessions().sealed_answer(&self.session()?, receipt).ok()??;
        answers::unseal(&sealed, call)
    }

    fn step_of(&self, conversation: &str, call: &Call) -> Step {
        let finishes = call.action().is_some_and(|action| action.finishes);
        let kind = if finishes { StepKind::Finish } else { StepKind::Call };
        let mut step = self.step(kind, conversation);
        step.tool = Some(format!("{:.100}", call.tool())).filter(|_| !finishes);
        step.text = in_brief(call);
        step.trace = call.action().map(|action| Trace::of(action, masked)).unwrap_or_default();
        step.occasions = self.occasions_of(call).unwrap_or_default();
        for occasion in &mut step.occasions {
            occasion.subject = format!("{:.200}", masked(&occasion.subject));
        }
        step
    }

    fn occasions_of(&self, call: &Call) -> Result<Vec<Occasion>> {
        let unused = &mut Batch::new(Timestamp::now());
        let rules = self.rules_on(call.tool(), self.joined()?.as_ref(), unused)?;
        let of_action = call.action().map(|action| rules.occasions(call.history(), action));
        let mut occasions = of_action.unwrap_or_default();
        if rules.covers(call.tool())
            && let Ok(arguments) = call.arguments_for(&rules)
        {
            occasions.extend(rules.occasions_on(call.tool(), &arguments));
        }
        Ok(occasions)
    }
}

fn in_brief(call: &Call) -> String {
    match call.action().filter(|action| !action.is_empty()) {
        Some(action) => described(action),
        None => described_arguments(&call.arguments_for(&RuleSet::default()).unwrap_or_default()),
    }
}
