//! Rules and profiles on the learned route: proposed, reviewed, shadowed, qualified and activated.
//! Only these methods move one on, and none reads what a lesson or a document says.

mod candidate;

use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Scan, Version, read, read_all,
};
use heeded_receipts::{Sha256, Token};
use jiff::Timestamp;

use crate::{
    AuthorityError, Credential, Dependency, Learned, Measure, MeasureKind, Policy, Route, Sources,
    State,
};
use candidate::Stage;
pub use candidate::{Candidate, Draft, Evaluated, Review};

pub(crate) const CANDIDATE: Kind = Kind("candidate");
const MAX_WAITING: usize = 100;
const MAX_SOURCES: usize = 32;
const MAX_BODY_BYTES: usize = 16 << 10;

/// One project's candidates.
#[derive(Clone, Copy)]
pub struct Candidates<'a>(pub &'a dyn Ledger);

impl Candidates<'_> {
    /// A candidate.
    pub fn find(self, id: &Token) -> Result<Option<Candidate>, LedgerError> {
        Ok(self.read(id)?.0)
    }

    /// A candidate that must exist.
    pub fn get(self, id: &Token) -> Result<Candidate, AuthorityError> {
        self.find(id)?.ok_or_else(|| AuthorityError::NotFound(format!("candidate {id}")))
    }

    /// Every candidate.
    pub fn all(self) -> Result<Vec<Candidate>, LedgerError> {
        read_all(self.0, Scan::Latest(CANDIDATE))
    }

    /// Those that are in shadow on this topic.
    pub fn in_shadow(self, topic: &str) -> Result<Vec<Candidate>, LedgerError> {
        read_all(self.0, Scan::Linked(CANDIDATE, self.link("shadow", topic)))
    }

    /// Whether a candidate is still this edition, and has not been rejected or revoked.
    pub fn is_current(
        self,
        id: &Token,
        edition: u64,
        batch: &mut Batch,
    ) -> Result<bool, LedgerError> {
        let (candidate, seen) = self.read(id)?;
        batch.require(seen);
        Ok(candidate.is_some_and(|it| it.edition == edition && it.is_open()))
    }

    /// Refuses unless the candidate's digest starts with `shown`, if that is given. The batch is
    /// made to depend on that.
    pub fn require_shown(
        self,
        id: &Token,
        shown: Option<&str>,
        batch: &mut Batch,
    ) -> Result<(), AuthorityError> {
        let unchanged = self.change(id, batch, |candidate, _| {
            if shown.is_none_or(|shown| crate::is_shown(candidate.sha256, shown)) {
                return Ok(());
            }
            Err(AuthorityError::CandidateChanged(id.to_string()))
        });
        unchanged.map(drop)
    }

    /// Proposes a candidate, or edits the one with its id, which voids its review and its
    /// qualifications. An agent edits only its own, and only until it is in shadow.
    pub fn propose(
        self,
        draft: &Draft,
        agent: Option<&Credential>,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        if draft.body.to_string().len() > MAX_BODY_BYTES {
            return Err(AuthorityError::CandidateTooLong);
        } else if draft.kind == MeasureKind::Rule
            && !draft.is_about_actions()
            && agent.is_some_and(|it| !it.may_use(&draft.topic))
        {
            return Err(AuthorityError::NotFound(format!("tool {}", draft.topic)));
        }
        let cites = |is: fn(&Dependency) -> bool| draft.sources.iter().any(is);
        let is_cited = cites(|it| matches!(it, Dependency::Lesson { .. }))
            && cites(|it| matches!(it, Dependency::Evidence(_)));
        if !(is_cited || draft.is_about_actions()) || draft.sources.len() > MAX_SOURCES {
            return Err(AuthorityError::Uncited);
        }
        let (earlier, seen) = self.read(&draft.id)?;
        if let Some(same) =
            earlier.as_ref().filter(|it| it.draft == *draft && it.stage != Stage::Revoked)
        {
            return Ok(same.clone());
        }
        let name = agent.map(|it| it.agent().name.clone());
        let may_edit = |it: &Candidate| {
            it.draft.kind == draft.kind
                && (name.is_none()
                    || (it.by == name && matches!(it.stage, Stage::Proposed | Stage::Reviewed)))
        };
        if !earlier.as_ref().is_none_or(may_edit)
            || Policy::read(self.0, draft.kind)?.is_mandated(&draft.id)
        {
            return Err(AuthorityError::IdTaken(draft.id.to_string()));
        }
        if let Some(agent) = agent {
            let waiting = self.0.scan(
                Scan::Linked(CANDIDATE, self.link("by", agent.agent().name.as_str())),
                0,
                MAX_WAITING,
            )?;
            if waiting.len() == MAX_WAITING {
                return Err(AuthorityError::TooManyProposals);
            }
            agent.require_current(batch);
        }
        let mut candidate = Candidate::new(draft.clone(), name, batch.at());
        if let Some(earlier) = earlier {
            candidate.edition = earlier.edition + 1;
        }
        self.put(seen, candidate, batch)
    }

    /// Records the owner's review of exactly the candidate whose digest starts with `shown`.
    pub fn review(
        self,
        id: &Token,
        shown: &str,
        review: Review,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        self.change(id, batch, |candidate, batch| {
            if !crate::is_shown(candidate.sha256, shown) {
                return Err(AuthorityError::CandidateChanged(id.to_string()));
            } else if review.reason.trim().is_empty() || review.reviewer.trim().is_empty() {
                return Err(AuthorityError::Unsigned);
            }
            if review.accepted {
                candidate.require(
                    &[Stage::Proposed, Stage::Reviewed],
                    "be reviewed",
                    sources,
                    batch,
                )?;
            } else {
                candidate.require_stage(
                    &[Stage::Proposed, Stage::Reviewed, Stage::Shadow],
                    "be rejected",
                )?;
            }
            candidate.stage = if review.accepted { Stage::Reviewed } else { Stage::Rejected };
            candidate.review = Some(review);
            Ok(())
        })
    }

    /// Puts a reviewed candidate in shadow.
    pub fn shadow(
        self,
        id: &Token,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        self.change(id, batch, |candidate, batch| {
            candidate.require(
                &[Stage::Reviewed, Stage::Shadow],
                "go into shadow",
                sources,
                batch,
            )?;
            candidate.stage = Stage::Shadow;
            Ok(())
        })
    }

    /// Notes what an evaluation of a shadowed candidate rests on, besides the candidate's own sources.
    /// `observed` is how many things it has been tried on in shadow.
    pub fn evaluate(
        self,
        id: &Token,
        mut evaluated: Evaluated,
        observed: u64,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        self.change(id, batch, |candidate, batch| {
            candidate.require(
                &[Stage::Shadow, Stage::Activated],
                "be evaluated",
                sources,
                batch,
            )?;
            if observed == 0 {
                let (id, stage) = (id.to_string(), "in shadow, and has seen nothing");
                return Err(AuthorityError::OutOfOrder { id, stage, to: "be evaluated" });
            }
            evaluated
                .basis
                .push(Dependency::Candidate { id: id.clone(), edition: candidate.edition });
            evaluated.basis.extend(candidate.draft.sources.iter().cloned());
            candidate.evaluations.push(evaluated);
            Ok(())
        })
    }

    /// Records that an evaluation has accepted a candidate until this time or, with `None`, has
    /// rejected it.
    pub fn conclude(
        self,
        id: &Token,
        evaluation: &Token,
        until: Option<Timestamp>,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        self.change(id, batch, |candidate, _| {
            if let Some(evaluated) =
                candidate.evaluations.iter_mut().find(|it| it.id == *evaluation)
            {
                evaluated.activates_until = until;
                candidate.stage = if until.is_some() { candidate.stage } else { Stage::Rejected };
            }
            Ok(())
        })
    }

    /// Revokes a candidate, if there is one.
    pub fn revoke(self, id: &Token, batch: &mut Batch) -> Result<bool, AuthorityError> {
        let (Some(candidate), seen) = self.read(id)? else { return Ok(false) };
        self.put(seen, Candidate { stage: Stage::Revoked, ..candidate }, batch).map(|_| true)
    }

    /// Puts a candidate in force, by one of its qualifications, in one generation of the policy.
    pub fn activate(
        self,
        id: &Token,
        by: &Evaluated,
        environment: &Token,
        sources: &dyn Sources,
        batch: &mut Batch,
    ) -> Result<Policy, AuthorityError> {
        let candidate = self.change(id, batch, |candidate, batch| {
            candidate.require(
                &[Stage::Shadow, Stage::Activated],
                "be activated",
                sources,
                batch,
            )?;
            if !candidate.evaluations.contains(by) {
                return Err(AuthorityError::Unqualified(format!(
                    "{} is not an evaluation of it as it is",
                    by.id
                )));
            }
            by.check(environment, sources, batch)?;
            candidate.stage = Stage::Activated;
            Ok(())
        })?;
        let Candidate { draft: Draft { kind, body, .. }, sha256, .. } = candidate;
        let learned = Some(Learned { candidate_sha256: sha256, qualification: by.clone() });
        Policy::read(self.0, kind)?.activate(
            Measure {
                id: id.clone(),
                route: Route::Learned,
                state: State::Active,
                body,
                learned,
                from_checkout: false,
            },
            batch,
        )
    }

    fn change(
        self,
        id: &Token,
        batch: &mut Batch,
        change: impl FnOnce(&mut Candidate, &mut Batch) -> Result<(), AuthorityError>,
    ) -> Result<Candidate, AuthorityError> {
        let (known, seen) = self.read(id)?;
        let known = known.ok_or_else(|| AuthorityError::NotFound(format!("candidate {id}")))?;
        let mut candidate = known.clone();
        change(&mut candidate, batch)?;
        if candidate == known {
            batch.require(seen);
            return Ok(candidate);
        }
        self.put(seen, candidate, batch)
    }

    fn put(
        self,
        seen: Version,
        candidate: Candidate,
        batch: &mut Batch,
    ) -> Result<Candidate, AuthorityError> {
        let link = match (candidate.stage, &candidate.by) {
            (Stage::Proposed, Some(agent)) => Some(self.link("by", agent.as_str())),
            (Stage::Shadow, _) => Some(self.link("shadow", &candidate.draft.topic)),
            _ => None,
        };
        batch.put(seen, Vec::from_iter(link), &candidate)?;
        Ok(candidate)
    }

    pub(crate) fn read(self, id: &Token) -> Result<(Option<Candidate>, Version), LedgerError> {
        read(self.0, CANDIDATE, self.0.key_for(CANDIDATE, id.as_str().as_bytes()))
    }

    fn link(self, relation: &str, name: &str) -> Key {
        self.0.key_for(Kind("candidate.link"), format!("{relation} {name}").as_bytes())
    }
}

impl Draft {
    fn digest(&self) -> Sha256 {
        let sources = serde_json::to_string(&self.sources).unwrap_or_default();
        Sha256::of(format!(
            "{} {} {} {} {sources}",
            self.kind,
            self.id,
            self.hypothesis,
            self.body.digest()
        ))
    }
}
