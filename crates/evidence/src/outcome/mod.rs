//! What a chain amounts to. It depends on nothing else, so it can always be worked out again.

mod actions;
mod invocations;
mod matching;

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::{Sha256, named_enum};
use serde::{Deserialize, Serialize};

use crate::{Chain, Event, Kind, Report};
pub use actions::{Action, Denials, FactUse, Memory};
pub use invocations::{Invocation, State};

named_enum! {
    /// Where a run stands. Only the first is a verified success.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Standing {
        /// Each required write was read back from its backend, and nothing else went wrong.
        Verified = "verified",
        /// A person says that it succeeded.
        Attested = "attested",
        /// The end state is right, and nothing shows that these calls made it so.
        StateOnly = "state_only",
        /// Its tools or its host say that it succeeded.
        Reported = "reported",
        /// It missed a required action, made another write, or ended wrong.
        Failed = "failed",
        /// It is contested, and is no success until a person resolves that.
        Disputed = "disputed",
        /// Too little was captured to say.
        Unknown = "unknown",
        /// It has not ended.
        Open = "open",
    }
}

impl Standing {
    /// What it means, in the words that every door uses.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Verified => "its backend's own records show it",
            Self::Attested => "a person says that it succeeded; not verified",
            Self::StateOnly => "the state is right, and nothing ties that to these calls",
            Self::Reported => "its tools or its host say that it succeeded; not verified",
            Self::Failed => "the task was not done as required",
            Self::Disputed => "no success until a person resolves it",
            Self::Unknown => "too little was captured to say",
            Self::Open => "it has not ended",
        }
    }
}

/// What a run amounts to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Outcome {
    /// Where it stands.
    pub standing: Standing,
    /// Counts the events that it rests on.
    pub revision: usize,
    /// Whether each required write has its own successful call, and no other write succeeded.
    pub complete: Option<bool>,
    /// Whether the state was right afterwards.
    pub end_state_ok: Option<bool>,
    /// Whether the agent took the task on.
    pub answered: Option<bool>,
    /// Whether its answer was right.
    pub answer_correct: Option<bool>,
    /// Whether any lesson reached it.
    pub memory: Memory,
    /// Each required action, and what became of it.
    pub actions: Vec<Action>,
    /// Every call.
    pub calls: Vec<Invocation>,
    /// The writes that took effect, and meet no required action.
    pub other_writes: Vec<String>,
}

impl Chain {
    /// What the run amounts to.
    pub fn outcome(&self) -> Outcome {
        let calls = self.invocations();
        let (actions, used) = actions::of(self, &calls);
        let unused = || {
            calls
                .iter()
                .zip(&used)
                .filter(|(it, used)| it.kind == Kind::Write && !**used)
                .map(|(it, _)| it)
        };
        let unaccounted = BTreeSet::from_iter(self.readbacks().flat_map(|(_, it)| &it.unaccounted));
        let other_writes: Vec<_> =
            (unused().filter(|it| it.happened == Some(true)).map(|it| &it.id))
                .chain(
                    unaccounted
                        .into_iter()
                        .filter(|id| !calls.iter().any(|it| it.id == **id && it.refused.is_none())),
                )
                .cloned()
                .collect();

        let is_declared = self.declaration.as_ref().is_some_and(|it| it.required.is_some());
        let writes_met = actions.iter().filter(|it| it.kind == Kind::Write).map(|it| it.met);
        let no_others = unused().map(|it| it.happened.map(|happened| !happened));
        let latest = BTreeMap::from_iter(
            self.readbacks()
                .filter(|(_, it)| it.outage.is_none())
                .map(|(_, it)| (&it.verifier, it)),
        );
        let is_settled = latest.values().all(|it| it.unsettled.is_empty());
        let whole =
            [Some(other_writes.is_empty()), (self.was_captured() && is_settled).then_some(true)];
        let reported =
            |point: fn(&Report) -> Option<bool>| self.reported(point).map(|(_, said)| said);
        let answer_correct =
            self.attested(|it| it.answer_correct).or(reported(|it| it.answer_correct));
        let is_a_question =
            actions.is_empty() && self.declaration.as_ref().is_some_and(|it| it.answerable);
        let mut outcome = Outcome {
            standing: Standing::Unknown,
            revision: self.links.len(),
            complete: all(writes_met.chain(no_others).chain(whole)).filter(|_| is_declared),
            end_state_ok: self.state_read_back().or(reported(|it| it.end_state_ok)),
            answered: match (reported(|it| it.refused), attempted(&actions)) {
                (Some(true), _) | (_, Some(false)) => Some(false),
                (Some(false), _) => Some(true),
                (None, attempted) => {
                    attempted.or(answer_correct.filter(|_| is_a_question).map(|_| true))
                }
            },
            answer_correct,
            memory: self.memory_before(u64::MAX, |delivery| !delivery.lessons.is_empty()),
            actions,
            other_writes,
            calls,
        };
        outcome.standing = self.standing(&outcome);
        outcome
    }

    /// Whether anything shows what the agent did. If not, a lack of calls means nothing.
    pub(crate) fn was_captured(&self) -> bool {
        self.links.iter().any(|link| match &link.event {
            Event::Recalled(_) | Event::Called(_) => true,
            Event::Reported(report) => report.calls.is_some(),
            Event::ReadBack(readback) => readback.complete,
            _ => false,
        })
    }

    /// Whether the agent ran at all, and every verifier that was asked has listed all that it did.
    fn is_shown_idle(&self) -> bool {
        let has_run = self.links.iter().any(|link| match &link.event {
            Event::Recalled(_) | Event::Called(_) | Event::Reported(_) => true,
            Event::ReadBack(readback) => readback.evaluation_input.is_some(),
            _ => false,
        });
        let verifiers = |only_complete: bool| {
            BTreeSet::from_iter(
                self.readbacks()
                    .filter(|(_, it)| it.complete || !only_complete)
                    .map(|(_, it)| &it.verifier),
            )
        };
        has_run && !verifiers(true).is_empty() && verifiers(true) == verifiers(false)
    }

    fn state_read_back(&self) -> Option<bool> {
        let said = self.readbacks().filter_map(|(_, it)| it.state_ok);
        if self.is_upheld() { said.max() } else { said.min() }
    }

    /// Whether a person has resolved its disputes in its favour.
    pub(crate) fn is_upheld(&self) -> bool {
        self.resolution().is_some_and(|(_, success)| success) && !self.is_disputed()
    }

    fn standing(&self, outcome: &Outcome) -> Standing {
        if self.is_disputed() {
            return Standing::Disputed;
        }
        let by_evidence = self.standing_by_evidence(outcome);
        // A resolution outranks the evidence. An attestation only fills a gap in it.
        let is_gap =
            matches!(by_evidence, Standing::StateOnly | Standing::Reported | Standing::Unknown);
        let resolved = self.resolution().map(|(_, success)| success);
        match resolved.or(self.attested(|it| it.success).filter(|_| is_gap)) {
            Some(false) => Standing::Failed,
            Some(true) if by_evidence != Standing::Verified => Standing::Attested,
            _ => by_evidence,
        }
    }

    fn standing_by_evidence(&self, outcome: &Outcome) -> Standing {
        let Some(declaration) = self.declaration.as_ref().filter(|_| self.has_ended()) else {
            return Standing::Open;
        };
        let is_done = outcome.is_done();
        let mut writes = outcome.actions.iter().filter(|it| it.kind == Kind::Write).peekable();
        let is_read_back = match writes.peek() {
            Some(_) => writes.all(|it| it.state == State::Verified),
            None => !declaration.answerable && self.is_shown_idle(),
        };
        let is_state_right = outcome.end_state_ok == Some(true)
            || (is_done != Some(false)
                && outcome.actions.iter().any(|it| it.state == State::StateOnly));
        // Doing nothing meets a task that requires no call, and does not answer it.
        let is_idle = declaration.answerable && outcome.answered != Some(true);
        let chose_wrongly =
            outcome.actions.is_empty() && outcome.answered == Some(!declaration.answerable);
        match is_done {
            _ if outcome.end_state_ok == Some(false)
                || outcome.answer_correct == Some(false)
                || chose_wrongly =>
            {
                Standing::Failed
            }
            Some(true) if is_read_back => Standing::Verified,
            _ if is_state_right => Standing::StateOnly,
            Some(true) if !is_idle => Standing::Reported,
            Some(false) => Standing::Failed,
            _ => Standing::Unknown,
        }
    }
}

impl Outcome {
    /// Whether it is a verified success. `None` while that is unknown or disputed.
    pub fn verified_success(&self) -> Option<bool> {
        match self.standing {
            Standing::Verified => Some(true),
            Standing::Failed => Some(false),
            Standing::StateOnly if self.is_done() == Some(false) => Some(false),
            _ => None,
        }
    }

    /// The writes that went around the guard, or to a tool that the run has no use for.
    pub fn unauthorised_writes(&self) -> impl Iterator<Item = &String> {
        let is_for_an_action = |id: &String| {
            let call = self.calls.iter().find(|it| it.id == *id);
            call.is_some_and(|call| self.actions.iter().any(|it| it.tool == call.tool))
        };
        self.other_writes.iter().filter(move |id| !is_for_an_action(id))
    }

    /// The other writes, without those that are shown as a required action's wrong call.
    pub fn unrequired_writes(&self) -> impl Iterator<Item = &String> {
        let is_an_actions =
            |id: &String| self.actions.iter().any(|action| action.call.as_ref() == Some(id));
        self.other_writes.iter().filter(move |id| !is_an_actions(id))
    }

    /// Why it failed, a clause for each reason. Empty unless it did.
    pub fn faults(&self) -> Vec<&'static str> {
        if self.standing != Standing::Failed {
            return Vec::new();
        }
        let has = |state| self.actions.iter().any(|action| action.state == state);
        let had_no_effect = has(State::Failed) || has(State::Refused) || has(State::Mismatch);
        let faults = [
            (has(State::NoCall), "a required call was never made"),
            (has(State::WrongArguments), "a required call had wrong arguments"),
            (had_no_effect, "a required call did not take effect"),
            (self.unrequired_writes().next().is_some(), "it made a write that was not required"),
            (self.end_state_ok == Some(false), "the end state is wrong"),
            (self.answer_correct == Some(false), "its answer was wrong"),
        ];
        let found =
            Vec::from_iter(faults.into_iter().filter_map(|(is_so, fault)| is_so.then_some(fault)));
        match self.answered {
            _ if !found.is_empty() => found,
            Some(false) if self.actions.is_empty() => {
                vec!["it declined its task, or a person judged that it failed"]
            }
            Some(true) if self.actions.is_empty() => vec![
                "it took on a task that it should have declined, or a person judged that it failed",
            ],
            _ => vec!["a person judged that it failed"],
        }
    }

    /// Identifies exactly this outcome.
    pub fn digest(&self) -> Sha256 {
        Sha256::of(serde_json::to_vec(self).unwrap_or_default())
    }

    /// Complete, with its required reads too.
    fn is_done(&self) -> Option<bool> {
        all(self.actions.iter().map(|it| it.met).chain([self.complete]))
    }
}

/// Whether a required write, or with none a required read, reached its tool.
fn attempted(actions: &[Action]) -> Option<bool> {
    let kind = actions.iter().map(|it| it.kind).max()?;
    let mut actions = actions.iter().filter(|it| it.kind == kind);
    let is_captured = actions.clone().all(|it| it.state != State::NotCaptured);
    is_captured.then(|| actions.any(|it| it.reached_tool))
}

/// False if any is, else unknown if any is.
fn all(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    answers.min_by_key(|answer| answer.map_or(1, |yes| 2 * u8::from(yes))).unwrap_or(Some(true))
}
