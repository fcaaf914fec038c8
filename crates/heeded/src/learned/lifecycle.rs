//! The owner's steps, which rules and profiles share.

use heeded_authority::{AuthorityError, Candidates, Generation, Policy};
use heeded_guard::{AnyRule, Catalog};

use super::{CandidateView, MeasureKind, Measures, Review, judging, propose};
use crate::{Heeded, Result, Token};

/// What the owner can decide about one rule or profile.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MeasureAction {
    /// As [`Heeded::activate`], by this evaluation or by the latest that accepted it.
    Activate(Option<Token>),
    /// As [`Heeded::mandate`].
    Mandate,
    /// As [`Heeded::suspend`].
    Suspend,
    /// As [`Heeded::revoke`].
    Revoke,
}

impl Heeded {
    /// The project's rules or profiles.
    pub fn measures(&self, kind: MeasureKind) -> Result<Measures> {
        self.owners_view()?.measures(kind)
    }

    /// A page of the generations that a rollback can return to, the latest first.
    pub fn generations(
        &self,
        kind: MeasureKind,
        skip: usize,
        limit: usize,
    ) -> Result<Vec<Generation>> {
        let project = self.owners_view()?;
        Ok(Policy::read(&project.ledger, kind)?.generations(&project.ledger, skip, limit)?)
    }

    /// A candidate.
    pub fn candidate(&self, id: &Token) -> Result<CandidateView> {
        let project = self.owners_view()?;
        project.view_of(Candidates(&project.ledger).get(id)?)
    }

    /// Accepts or rejects exactly the candidate whose digest starts with `shown`.
    pub fn review_candidate(
        &self,
        id: &Token,
        shown: &str,
        accepted: bool,
        (reviewer, reason): (&str, &str),
    ) -> Result<CandidateView> {
        let project = self.owners_action(false)?;
        let reviewed = project.commit(|batch| {
            let review = Review {
                accepted,
                reviewer: reviewer.into(),
                reason: reason.into(),
                at: batch.at(),
            };
            Ok(Candidates(&project.ledger).review(id, shown, review, &*project, batch)?)
        })?;
        project.view_of(reviewed)
    }

    /// Puts a candidate in force by this evaluation, or by the latest that accepted it.
    pub fn activate(&self, id: &Token, evaluation: Option<&Token>) -> Result<Measures> {
        self.activate_shown(id, evaluation, None)
    }

    fn activate_shown(
        &self,
        id: &Token,
        evaluation: Option<&Token>,
        shown: Option<&str>,
    ) -> Result<Measures> {
        let (project, environment) = (self.owners_action(false)?, self.environment()?);
        let candidates = Candidates(&project.ledger);
        let kind = project.commit(|batch| {
            candidates.require_shown(id, shown, batch)?;
            let candidate = candidates.get(id)?;
            let by = evaluation.map_or(candidate.accepted_by(), |id| {
                candidate.evaluations.iter().find(|evaluated| evaluated.id == *id)
            });
            let by = by.ok_or_else(|| {
                AuthorityError::Unqualified("no such evaluation has accepted it".into())
            })?;
            candidates.activate(id, by, &environment, &*project, batch)?;
            judging::require_unchanged(&project, &by.id)?;
            if candidate.draft.kind == MeasureKind::Rule {
                Catalog(&project.ledger).require_enforcing(&candidate.draft.topic)?;
            }
            Ok(candidate.draft.kind)
        })?;
        project.measures(kind)
    }

    /// Makes a measure the owner's own policy, which claims no benefit. If there is none with this
    /// id, it may be a candidate that the owner wrote or has reviewed.
    pub fn mandate(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_measure(kind, id, MeasureAction::Mandate, None)
    }

    /// Takes a measure out of force, until a rollback or until it is put in force again.
    pub fn suspend(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_measure(kind, id, MeasureAction::Suspend, None)
    }

    /// Revokes a measure, and any candidate with its id. No rollback brings it back.
    pub fn revoke(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_measure(kind, id, MeasureAction::Revoke, None)
    }

    /// Acts on a rule or a profile, on condition that it is the one whose digest starts with
    /// `shown`: a measure's [`body_sha256`](super::MeasureView::body_sha256), or a candidate's `sha256`.
    pub fn change_measure(
        &self,
        kind: MeasureKind,
        id: &Token,
        action: MeasureAction,
        shown: Option<&str>,
    ) -> Result<Measures> {
        match action {
            MeasureAction::Activate(evaluation) => {
                self.activate_shown(id, evaluation.as_ref(), shown)
            }
            MeasureAction::Mandate => self.change_policy(kind, |policy, project, batch| {
                let after = policy.mandate_existing(&project.ledger, id, shown, batch)?;
                let Some(mandated) = after.find(id) else { return Ok(()) };
                match kind {
                    MeasureKind::Profile => {
                        propose::named(project, kind, &mandated.body, batch).map(drop)
                    }
                    MeasureKind::Rule => match AnyRule::from_json(&mandated.body)? {
                        AnyRule::Tool(rule) => Ok(Catalog(&project.ledger).check(&rule, batch)?),
                        _ => Ok(()),
                    },
                }
            }),
            MeasureAction::Suspend => self.change_policy(kind, |policy, project, batch| {
                Ok(policy.suspend(&project.ledger, id, shown, batch).map(drop)?)
            }),
            MeasureAction::Revoke => self.change_policy(kind, |policy, project, batch| {
                Ok(policy.revoke(&project.ledger, id, shown, batch).map(drop)?)
            }),
        }
    }

    /// Returns to an earlier generation, if that is still valid. With no number, each rollback goes
    /// one change further back.
    pub fn roll_back(&self, kind: MeasureKind, to: Option<u64>) -> Result<Measures> {
        self.roll_back_from(kind, None, to)
    }

    /// The same, on condition that the generation in force is the one that was seen.
    pub fn roll_back_from(
        &self,
        kind: MeasureKind,
        seen: Option<u64>,
        to: Option<u64>,
    ) -> Result<Measures> {
        let environment = self.environment()?;
        self.change_policy(kind, |policy, project, batch| {
            if seen.is_some_and(|generation| generation != policy.version().revision) {
                return Err(crate::Error::new(
                    "policy_changed",
                    "what is in force has changed since it was shown",
                    "look again, and then decide",
                ));
            }
            let before = policy.measures().to_vec();
            let after = policy.roll_back(&project.ledger, to, (&environment, project), batch)?;
            let returning = after.active_besides(None).filter(|measure| !before.contains(measure));
            returning.filter_map(|measure| measure.learned.as_ref()).try_for_each(|learned| {
                judging::require_unchanged(project, &learned.qualification.id)
            })
        })
    }
}
