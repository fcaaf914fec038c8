//! Rules and profiles as the owner is shown them, and the one way to change which are in force.

use heeded_authority::{Candidate, Candidates, Measure, MeasureKind, Policy, Sources, State};
use heeded_guard::AnyRule;
use heeded_qualify::{ShadowReport, Shadows};
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;
use serde::Serialize;

use crate::access::Heeded;
use crate::store::OpenProject;
use crate::{Result, Sha256, Token};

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
    /// What a rule does. A profile has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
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
    pub(crate) fn change_policy(
        &self,
        kind: MeasureKind,
        change: impl Fn(Policy, &OpenProject, &mut Batch) -> Result<()>,
    ) -> Result<Measures> {
        let project = self.owners_action(false)?;
        project.commit(|batch| change(Policy::read(&project.ledger, kind)?, &project, batch))?;
        self.note_coverage(&project);
        project.measures(kind)
    }
}

impl OpenProject {
    pub(crate) fn measures(&self, kind: MeasureKind) -> Result<Measures> {
        let policy = Policy::read(&self.ledger, kind)?;
        let view = |measure: &Measure| {
            let basis = measure
                .learned
                .as_ref()
                .filter(|_| measure.state != State::Revoked)
                .map(|learned| &learned.qualification.basis[..]);
            let invalidated =
                self.changes(basis.unwrap_or_default(), &mut Batch::new(Timestamp::now()))?;
            let rule = (kind == MeasureKind::Rule).then(|| AnyRule::from_stored(&measure.body));
            Ok(MeasureView {
                measure: measure.clone(),
                body_sha256: measure.body.digest(),
                sentence: rule.and_then(|rule| rule.ok()).map(|rule| rule.sentence()),
                invalidated,
            })
        };
        let mut candidates = Candidates(&self.ledger).all()?;
        candidates
            .retain(|candidate| candidate.draft.kind == kind && !policy.stands_for(candidate));
        Ok(Measures {
            generation: policy.version().revision,
            rolls_back_to: policy.previous_generation(&self.ledger)?,
            rules: policy.measures().iter().map(view).collect::<Result<_>>()?,
            candidates: candidates
                .into_iter()
                .map(|candidate| self.view_of(candidate))
                .collect::<Result<_>>()?,
        })
    }

    pub(crate) fn view_of(&self, candidate: Candidate) -> Result<CandidateView> {
        let policy = Policy::read(&self.ledger, candidate.draft.kind)?;
        let (state, invalidated) = candidate.state(&policy, self, Timestamp::now())?;
        let shadow = Shadows(&self.ledger).report(candidate.sha256)?;
        Ok(CandidateView { id: candidate.draft.id.clone(), state, invalidated, candidate, shadow })
    }
}
