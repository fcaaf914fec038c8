//! The owner's steps, which rules and profiles share.

use heeded_authority::{AuthorityError, Candidates, Policy, Sources};
use heeded_guard::Catalog;
use heeded_qualify::Shadows;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;
use serde::Serialize;

use super::{Candidate, Measure, MeasureKind, Review, ShadowReport, State, judging, propose};
use crate::session::Session;
use crate::{Heeded, Result, Token};

/// One generation of a project's rules or profiles, and the candidates that are not in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measures {
    /// Counts the changes.
    pub generation: u64,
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
        let (session, environment) = (self.owners_action(false)?, self.environment()?);
        let candidates = Candidates(&session.ledger);
        let kind = session.commit(|batch| {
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

    /// Makes a learned measure, or a candidate, the owner's own policy, which claims no benefit.
    pub fn mandate(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_policy(kind, |policy, session, batch| {
            let candidate =
                Candidates(&session.ledger).find(id)?.filter(|it| it.draft.kind == kind);
            let body = candidate
                .filter(Candidate::is_open)
                .map(|it| it.draft.body)
                .or(policy.find(id).map(|it| it.body.clone()));
            let body = body.ok_or_else(|| AuthorityError::NotFound(format!("{kind} {id}")))?;
            propose::named(session, kind, &body, batch)?;
            Ok(policy.mandate(vec![(id.clone(), body)], batch).map(drop)?)
        })
    }

    /// Takes a measure out of force, until a rollback or until it is put in force again.
    pub fn suspend(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_policy(kind, |policy, _, batch| {
            Ok(policy.withdraw(id, State::Suspended, batch).map(drop)?)
        })
    }

    /// Revokes a measure, and any candidate with its id. No rollback brings it back.
    pub fn revoke(&self, kind: MeasureKind, id: &Token) -> Result<Measures> {
        self.change_policy(kind, |policy, session, batch| {
            let candidates = Candidates(&session.ledger);
            let had_candidate = candidates.find(id)?.is_some_and(|it| it.draft.kind == kind)
                && candidates.revoke(id, batch)?;
            if policy.find(id).is_some() || !had_candidate {
                policy.withdraw(id, State::Revoked, batch)?;
            }
            Ok(())
        })
    }

    /// Returns to an earlier generation, by default the one before, if that is still valid.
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
            Ok(MeasureView { measure: measure.clone(), invalidated })
        };
        let mut candidates = Candidates(&self.ledger).all()?;
        candidates.retain(|it| it.draft.kind == kind && !policy.stands_for(it));
        Ok(Measures {
            generation: policy.version().revision,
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
