//! One candidate, and where it stands.

use heeded_receipts::ledger::{Batch, LedgerError};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AuthorityError, Dependency, MeasureKind, Policy, Sources, State};

named_enum! {
    /// How far it was taken. Its [`State`] also depends on the time, its sources and the policy.
    pub(super) enum Stage {
        Proposed = "proposed",
        Reviewed = "reviewed",
        Shadow = "shadow",
        Activated = "activated",
        Rejected = "rejected",
        Revoked = "revoked",
    }
}

/// What is proposed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// Its id, which it keeps when it is in force.
    pub id: Token,
    /// What it is.
    pub kind: MeasureKind,
    /// What it says.
    pub body: Json,
    /// What it is about, such as its tool. Its shadow is found by that.
    pub topic: String,
    /// What it is meant to show. Its rivals share this.
    pub hypothesis: Token,
    /// The lessons and the evidence that it cites.
    pub sources: Vec<Dependency>,
}

impl Draft {
    /// The topic of an action rule. No tool has a space in its name.
    pub const ACTIONS: &str = "any action";

    /// Whether it is an action rule. Such a rule claims no benefit, so it cites no evidence, is never
    /// evaluated, and comes into force only by a mandate.
    pub fn is_about_actions(&self) -> bool {
        self.kind == MeasureKind::Rule && self.topic == Self::ACTIONS
    }
}

/// A rule or a profile on the learned route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// What is proposed.
    pub draft: Draft,
    /// The digest of that.
    pub sha256: Sha256,
    /// Counts its edits.
    pub edition: u64,
    /// The agent that proposed it. `None` is the owner.
    pub by: Option<Token>,
    /// When.
    pub at: Timestamp,
    /// The review of this edition.
    pub review: Option<Review>,
    /// The evaluations of this edition.
    pub evaluations: Vec<Evaluated>,
    pub(super) stage: Stage,
}

/// The owner's say on one exact candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// Whether it may go on.
    pub accepted: bool,
    /// Who reviewed it.
    pub reviewer: String,
    /// Why.
    pub reason: String,
    /// When.
    pub at: Timestamp,
}

/// An evaluation of a candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evaluated {
    /// Its id.
    pub id: Token,
    /// Where it is measured.
    pub environment: Token,
    /// What it rests on.
    pub basis: Vec<Dependency>,
    /// Until when it can activate. `None` unless it has accepted.
    pub activates_until: Option<Timestamp>,
}

impl Evaluated {
    /// Refuses unless it can activate here and now.
    pub(crate) fn check(
        &self,
        environment: &Token,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<(), AuthorityError> {
        let changes = sources.changes(&self.basis, batch)?;
        let why = match self.activates_until {
            None => "has not accepted it".into(),
            Some(_) if !changes.is_empty() => format!("is void: {}", changes.join("; ")),
            Some(until) if until <= batch.at() => "has expired".into(),
            Some(_) if self.environment != *environment => {
                format!("was measured in {}, and this is {environment}", self.environment)
            }
            Some(_) => return Ok(()),
        };
        Err(AuthorityError::Unqualified(format!("the evaluation {} {why}", self.id)))
    }
}

impl Candidate {
    pub(super) fn new(draft: Draft, by: Option<Token>, at: Timestamp) -> Self {
        Self {
            sha256: draft.digest(),
            draft,
            edition: 1,
            by,
            at,
            review: None,
            evaluations: Vec::new(),
            stage: Stage::Proposed,
        }
    }

    /// Whether it has been neither rejected nor revoked.
    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Rejected | Stage::Revoked)
    }

    /// Whether the owner wrote this edition, or accepted it by its digest.
    pub(crate) fn is_known_to_owner(&self) -> bool {
        self.by.is_none() || self.review.as_ref().is_some_and(|review| review.accepted)
    }

    /// Its latest evaluation that has accepted it.
    pub fn accepted_by(&self) -> Option<&Evaluated> {
        self.evaluations.iter().rfind(|it| it.activates_until.is_some())
    }

    /// Where it stands, and what has changed under it.
    pub fn state(
        &self,
        policy: &Policy,
        sources: &dyn Sources,
        now: Timestamp,
    ) -> Result<(State, Vec<String>), LedgerError> {
        let changes = |basis: &[Dependency]| sources.changes(basis, &mut Batch::new(now));
        let in_force =
            policy.find(&self.draft.id).and_then(|it| Some((it.state, it.learned.as_ref()?)));
        let in_force = in_force.filter(|(_, it)| self.evaluations.contains(&it.qualification));
        let void = changes(&self.draft.sources)?;
        Ok(match (self.stage, in_force, self.accepted_by()) {
            (Stage::Rejected, ..) => (State::Rejected, Vec::new()),
            (Stage::Revoked, ..) => (State::Revoked, Vec::new()),
            (_, Some((state, learned)), _) => (state, changes(&learned.qualification.basis)?),
            (stage, ..) if stage == Stage::Proposed || !void.is_empty() => (State::Proposed, void),
            (Stage::Reviewed, ..) => (State::Reviewed, void),
            (_, None, None) => (State::Shadow, void),
            (_, None, Some(accepted)) => match changes(&accepted.basis)? {
                changed if !changed.is_empty() => (State::Shadow, changed),
                _ if accepted.activates_until.is_some_and(|until| until > now) => {
                    (State::Qualified, void)
                }
                _ => (State::Expired, void),
            },
        })
    }

    pub(super) fn require(
        &self,
        stages: &[Stage],
        to: &'static str,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<(), AuthorityError> {
        self.require_stage(stages, to)?;
        match sources.changes(&self.draft.sources, batch)?.as_slice() {
            [] => Ok(()),
            changes => Err(AuthorityError::SourceChanged(changes.join("; "))),
        }
    }

    pub(super) fn require_stage(
        &self,
        stages: &[Stage],
        to: &'static str,
    ) -> Result<(), AuthorityError> {
        let out_of_order = || AuthorityError::OutOfOrder {
            id: self.draft.id.to_string(),
            stage: self.stage.as_str(),
            to,
        };
        stages.contains(&self.stage).then_some(()).ok_or_else(out_of_order)
    }
}
