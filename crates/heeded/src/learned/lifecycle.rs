//! The owner's steps, which rules and profiles share.

use heeded_authority::{AuthorityError, Candidates, Policy, Sources};
use heeded_guard::Catalog;
use heeded_qualify::Shadows;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;
use serde::Serialize;

use super::{Candidate, Measure, MeasureKind, Review, ShadowReport, State, judging, propose};
use crate::session::Session;
use crate::{Heeded, Result, Sha256, Token};

/// One generation of a project's rules or profiles, and the candidates that are not in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// Counts the changes.
    pub generation: u64,
    /// The generation that a rollback with no number returns to.
    pub rolls_back_to: Option<u64>,
    /// Those that are or were in force.
    pub rules: Vec<MeasureView>,
    /// Those on their way.
    pub candidates: Vec<CandidateView>,
}

/// A rule or a profile that is or was in force.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MeasureView {
    /// The rule or profile.
    #[serde(flatten)]
    pub measure: Measure,
    /// The digest of its body, which binds a decision to it.
    pub body_sha256: Sha256,
    /// What has changed under its qualification.
    pub invalidated: Vec<String>,
}

/// A candidate, and where it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CandidateView {
    /// Its id.
    pub id: Token,
    /// Where it stands.
    pub state: State,
    /// What has changed under its review or its qualification.
    pub invalidated: Vec<String>,
    /// The candidate.
    #[serde(flatten)]
    pub candidate: Candidate,
    /// What it would have done.
    pub shadow: ShadowReport,
}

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

    /// A candidate.
    pub fn candidate(&self, id: &Token) -> Result<CandidateView> {
        let session = self.owners_view()?;
        session.view_of(Candidates(&session.ledger).get(id)?)
    }

    /// Accepts or rejects exactly the candidate whose digest starts with `shown`.
    pub fn review_candidate(
        &self,
        id: &Token,
        shown: &str,
        accepted: bool,
        (reviewer, reason): (&str, &str),
    ) -> Result<CandidateView> {
        let session = self.owners_action(false)?;
        let reviewed = session.commit(|batch| {
            let review = Review {
                accepted,
                reviewer: reviewer.into(),
                reason: reason.into(),
                at: batch.at(),
            };
            Ok(Candidates(&session.ledger).review(id, shown, review, &*session, batch)?)
        })?;
        session.view_of(reviewed)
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
        let (session, environment) = (self.owners_action(false)?, self.environment()?);
        let candidates = Candidates(&session.ledger);
        let kind = session.commit(|batch| {
            candidates.require_shown(id, shown, batch)?;
            let candidate = candidates.get(id)?;
            let by = evaluation.map_or(candidate.accepted_by(), |id| {
                candidate.evaluations.iter().find(|it| it.id == *id)
            });
            let by = by.ok_or_else(|| {
                AuthorityError::Unqualified("no such evaluation has accepted it".into())
            })?;
            candidates.activate(id, by, &environment, &*session, batch)?;
            judging::require_unchanged(&session, &by.id)?;
            if candidate.draft.kind == MeasureKind::Rule {
                Catalog(&session.ledger).require_enforcing(&candidate.draft.topic)?;
            }
            Ok(candidate.draft.kind)
        })?;
        session.measures(kind)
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
    /// `shown`: a measure's [`body_sha256`](MeasureView::body_sha256), or a candidate's `sha256`.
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
            MeasureAction::Mandate => self.change_policy(kind, |policy, session, batch| {
                let after = policy.mandate_existing(&session.ledger, id, shown, batch)?;
                if let Some(mandated) = after.find(id) {
                    propose::named(session, kind, &mandated.body, batch)?;
                }
                Ok(())
            }),
            MeasureAction::Suspend => self.change_policy(kind, |policy, session, batch| {
                Ok(policy.suspend(&session.ledger, id, shown, batch).map(drop)?)
            }),
            MeasureAction::Revoke => self.change_policy(kind, |policy, session, batch| {
                Ok(policy.revoke(&session.ledger, id, shown, batch).map(drop)?)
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
        self.change_policy(kind, |policy, session, batch| {
            if seen.is_some_and(|it| it != policy.version().revision) {
                return Err(crate::Error::new(
                    "policy_changed",
                    "what is in force has changed since it was shown",
                    "look again, and then decide",
                ));
            }
            let before = policy.measures().to_vec();
            let after = policy.roll_back(&session.ledger, to, (&environment, session), batch)?;
            let returning = after.active_besides(None).filter(|it| !before.contains(it));
            returning
                .filter_map(|it| it.learned.as_ref())
                .try_for_each(|it| judging::require_unchanged(session, &it.qualification.id))
        })
    }

    pub(crate) fn change_policy(
        &self,
        kind: MeasureKind,
        change: impl Fn(Policy, &Session, &mut Batch) -> Result<()>,
    ) -> Result<Measures> {
        let session = self.owners_action(false)?;
        session.commit(|batch| change(Policy::read(&session.ledger, kind)?, &session, batch))?;
        self.note_coverage(&session);
        session.measures(kind)
    }
}

impl Session {
    pub(crate) fn measures(&self, kind: MeasureKind) -> Result<Measures> {
        let policy = Policy::read(&self.ledger, kind)?;
        let view = |measure: &Measure| {
            let basis = measure
                .learned
                .as_ref()
                .filter(|_| measure.state != State::Revoked)
                .map(|it| &it.qualification.basis[..]);
            let invalidated =
                self.changes(basis.unwrap_or_default(), &mut Batch::new(Timestamp::now()))?;
            Ok(MeasureView {
                measure: measure.clone(),
                body_sha256: measure.body.digest(),
                invalidated,
            })
        };
        let mut candidates = Candidates(&self.ledger).all()?;
        candidates.retain(|it| it.draft.kind == kind && !policy.stands_for(it));
        Ok(Measures {
            generation: policy.version().revision,
            rolls_back_to: policy.previous_generation(&self.ledger)?,
            rules: policy.measures().iter().map(view).collect::<Result<_>>()?,
            candidates: candidates.into_iter().map(|it| self.view_of(it)).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn view_of(&self, candidate: Candidate) -> Result<CandidateView> {
        let policy = Policy::read(&self.ledger, candidate.draft.kind)?;
        let (state, invalidated) = candidate.state(&policy, self, Timestamp::now())?;
        let shadow = Shadows(&self.ledger).report(candidate.sha256)?;
        Ok(CandidateView { id: candidate.draft.id.clone(), state, invalidated, candidate, shadow })
    }
}
