//! Why a required action was missed. A cause names a step of the chain, and nothing in a model's mind.

mod checker;
mod facts;

use heeded_receipts::{Json, Sha256, named_enum};
use serde::{Deserialize, Serialize};

use crate::mention::differ_only_in_form;
use crate::{Action, Chain, Difference, Event, Memory, Outcome, State};
pub use checker::{Archive, Case, Checker, Claim, Passage, PastLesson};
pub use facts::FactChecker;

named_enum! {
    /// Why a required action was missed.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Cause {
        /// No lesson stated the fact.
        SourceFactAbsent = "source_fact_absent",
        /// A lesson stated it, and was not delivered.
        RetrievalMiss = "retrieval_miss",
        /// A check on the recall, or the guard, held something back.
        AuthorityWithheld = "authority_withheld",
        /// Only a lesson that was no longer in force stated it, or the backend disagrees.
        StaleOrConflictingState = "stale_or_conflicting_state",
        /// It was delivered, and the call lacks it.
        DeliveredNotApplied = "delivered_not_applied",
        /// The call had another value.
        WrongArgument = "wrong_argument",
        /// The call had the right letters and digits, in another form.
        Wording = "wording",
        /// The tool was not called.
        NoCall = "no_call",
        /// The call was right, and failed.
        ExecutionFailure = "execution_failure",
        /// The evidence does not say, or has been erased.
        Unknown = "unknown",
    }
}

/// A cause for one required action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnosis {
    /// Which required action, counting from 0. `None` is the run as a whole.
    pub action: Option<usize>,
    /// The cause.
    pub cause: Cause,
    /// Whether a registered checker has proved it. Otherwise it is only proposed.
    pub verified: bool,
    /// Who says so: `trace`, an agent or a checker.
    pub by: String,
    /// Why.
    pub note: String,
    /// What the checker tied it to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
}

/// What a checker's claim is tied to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Proof {
    /// The checker's registration.
    pub registration_sha256: Sha256,
    /// The recall that it rests on.
    pub decision: Option<String>,
    /// How far the ledger had come at that recall.
    pub memory_seq: Option<u64>,
    /// The lesson that it rests on.
    pub lesson: Option<String>,
    /// The digest of that lesson's text, as it was then.
    pub lesson_sha256: Option<Sha256>,
    /// The call that it explains.
    pub call: Option<String>,
    /// The digest of that call's arguments.
    pub arguments_sha256: Option<Sha256>,
    /// The checker's own record, as it gave it.
    pub original: Json,
}

impl Diagnosis {
    /// Somebody's view, which stays a proposal.
    pub fn proposed(action: Option<usize>, cause: Cause, by: &str, note: &str) -> Self {
        Self {
            action,
            cause,
            verified: false,
            by: by.to_owned(),
            note: note.to_owned(),
            proof: None,
        }
    }
}

impl Chain {
    /// What has been proved of the calls as they now stand, what has been proposed, and what the
    /// trace suggests for a miss that nothing proves.
    pub fn diagnoses(&self, outcome: &Outcome) -> Vec<Diagnosis> {
        let still_applies = |it: &&Diagnosis| {
            let Some((proof, action)) = it.proof.as_ref().zip(it.action) else { return true };
            let call = outcome.calls.iter().find(|call| Some(&call.id) == proof.call.as_ref());
            outcome
                .actions
                .get(action)
                .is_some_and(|it| it.met != Some(true) && it.call == proof.call)
                && call.map(|it| it.arguments.digest()) == proof.arguments_sha256
        };
        let recorded = self.links.iter().filter_map(|link| match &link.event {
            Event::Diagnosed(diagnosis) => Some(diagnosis),
            _ => None,
        });
        let mut all: Vec<_> = recorded.filter(still_applies).cloned().collect();
        for (at, action) in outcome.actions.iter().enumerate().filter(|_| self.has_ended()) {
            if action.met != Some(true)
                && !all.iter().any(|it| it.verified && it.action == Some(at))
            {
                let (cause, note) = trace(action);
                all.push(Diagnosis::proposed(Some(at), cause, "trace", note));
            }
        }
        let proved = Vec::from_iter(
            all.iter().filter(|it| it.verified).map(|it| (it.action, it.by.clone())),
        );
        all.retain(|it| {
            it.cause != Cause::Unknown || !proved.contains(&(it.action, it.by.clone()))
        });
        all.sort_by_key(|it| (it.action, !it.verified));
        all
    }
}

fn trace(action: &Action) -> (Cause, &'static str) {
    let was_ignored =
        action.facts.iter().any(|it| it.memory == Memory::Delivered && it.in_call == Some(false));
    match action.state {
        State::WrongArguments if action.differences.iter().all(is_wording) => {
            (Cause::Wording, "Only case, spacing or punctuation differs.")
        }
        State::WrongArguments if was_ignored => {
            (Cause::DeliveredNotApplied, "A delivered fact is not in the call.")
        }
        State::WrongArguments => (
            Cause::WrongArgument,
            "The tool was called, but never with all the required arguments right.",
        ),
        State::NoCall => (Cause::NoCall, "The agent did not make this call."),
        State::Refused => (Cause::AuthorityWithheld, "The guard did not run the call."),
        State::Failed => (Cause::ExecutionFailure, "The call was right, and took no effect."),
        State::Mismatch | State::Disputed => (
            Cause::StaleOrConflictingState,
            "The backend's records disagree with the call, or with each other.",
        ),
        _ => (Cause::Unknown, "Nothing shows whether the call took effect."),
    }
}

fn is_wording(difference: &Difference) -> bool {
    let check = difference.check.as_ref();
    let wanted = difference.expected.as_ref().or(check.and_then(|it| it.equals.as_ref()));
    let wanted = wanted.and_then(Json::as_str).or(check.and_then(|it| it.mentions.as_deref()));
    let actual = difference.actual.as_ref().and_then(Json::as_str);
    wanted.zip(actual).is_some_and(|(wanted, actual)| differ_only_in_form(wanted, actual))
}
