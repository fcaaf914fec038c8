//! The owner's decisions about one id.
//!
//! A measure and a candidate can share an id and say different things, and an agent can edit its
//! candidate at any time. So each decision takes `shown`, the start of the digest that the owner
//! saw, and acts on no other body. That is a measure's body's digest, or a candidate's own.

use heeded_receipts::ledger::{Batch, Ledger};
use heeded_receipts::{Json, Token};

use super::{Measure, POLICY, Policy, State};
use crate::{AuthorityError, Candidate, Candidates, is_shown};

impl Policy {
    /// Makes a measure or a candidate the owner's own policy.
    ///
    /// Without a digest, the id means the measure unless that is revoked. It means a candidate
    /// only if the owner wrote that or accepted it in a review.
    pub fn mandate_existing(
        self,
        ledger: &dyn Ledger,
        id: &Token,
        shown: Option<&str>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let candidate = self.candidate(ledger, id, batch)?.filter(Candidate::is_open);
        let body = match (shown, self.find(id), &candidate) {
            (_, None, None) => return Err(self.not_found(id)),
            (Some(shown), ..) => self.shown_body(id, candidate.as_ref(), shown)?,
            (None, Some(measure), None) => &measure.body,
            (None, Some(measure), _) if measure.state != State::Revoked => &measure.body,
            (None, _, Some(candidate)) if candidate.is_known_to_owner() => &candidate.draft.body,
            (None, _, Some(_)) => return Err(AuthorityError::Unreviewed(id.to_string())),
        };
        let measures = vec![(id.clone(), body.clone())];
        self.mandate(measures, batch)
    }

    /// Takes a measure out of force, until a rollback or until it is put in force again.
    pub fn suspend(
        self,
        ledger: &dyn Ledger,
        id: &Token,
        shown: Option<&str>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let measure = self.find(id).ok_or_else(|| self.not_found(id))?;
        let candidate = self.candidate(ledger, id, batch)?;
        self.require_shown(measure, candidate.as_ref(), shown)?;
        self.withdraw(id, State::Suspended, batch)
    }

    /// Revokes a measure, and any candidate with its id. No rollback brings either back.
    pub fn revoke(
        self,
        ledger: &dyn Ledger,
        id: &Token,
        shown: Option<&str>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let candidate = self.candidate(ledger, id, batch)?;
        let measure = self.last_known(ledger, id)?;
        let standing = self.find(id).filter(|measure| measure.state != State::Revoked);
        match (standing, &candidate, &measure) {
            (Some(measure), ..) | (None, None, Some(measure)) => {
                self.require_shown(measure, candidate.as_ref(), shown)?;
            }
            (None, Some(_), _) => Candidates(ledger).require_shown(id, shown, batch)?,
            (None, None, None) => return Err(self.not_found(id)),
        }
        if candidate.is_some() {
            Candidates(ledger).revoke(id, batch)?;
        }
        let Some(measure) = measure else {
            batch.require(self.seen);
            return Ok(self);
        };
        let mut next = self.measures.clone();
        super::upsert(&mut next, Measure { state: State::Revoked, ..measure });
        self.replace(next, batch)
    }

    /// The measure with this id, even if a rollback has dropped it, since another could bring it back.
    fn last_known(
        &self,
        ledger: &dyn Ledger,
        id: &Token,
    ) -> Result<Option<Measure>, AuthorityError> {
        if let Some(measure) = self.find(id) {
            return Ok(Some(measure.clone()));
        }
        for record in ledger.history(POLICY, self.seen.key)?.iter().rev() {
            let measures: Vec<Measure> = record.decode()?.unwrap_or_default();
            if let Some(measure) = measures.into_iter().find(|measure| measure.id == *id) {
                return Ok(Some(measure));
            }
        }
        Ok(None)
    }

    fn candidate(
        &self,
        ledger: &dyn Ledger,
        id: &Token,
        batch: &mut Batch,
    ) -> Result<Option<Candidate>, AuthorityError> {
        let (candidate, seen) = Candidates(ledger).read(id)?;
        batch.require(seen);
        Ok(candidate.filter(|candidate| candidate.draft.kind == self.kind))
    }

    /// The body that has this digest now.
    fn shown_body<'a>(
        &'a self,
        id: &Token,
        candidate: Option<&'a Candidate>,
        shown: &str,
    ) -> Result<&'a Json, AuthorityError> {
        match (self.find(id), candidate) {
            (Some(measure), _) if is_shown(measure.body.digest(), shown) => Ok(&measure.body),
            (_, Some(candidate)) if is_shown(candidate.sha256, shown) => Ok(&candidate.draft.body),
            (None, _) => Err(AuthorityError::CandidateChanged(id.to_string())),
            (Some(_), _) => Err(self.changed(id)),
        }
    }

    /// A candidate's digest also stands for a measure that says the same.
    fn require_shown(
        &self,
        measure: &Measure,
        candidate: Option<&Candidate>,
        shown: Option<&str>,
    ) -> Result<(), AuthorityError> {
        let Some(shown) = shown else { return Ok(()) };
        let twin = candidate.filter(|candidate| candidate.draft.body == measure.body);
        if is_shown(measure.body.digest(), shown)
            || twin.is_some_and(|candidate| is_shown(candidate.sha256, shown))
        {
            return Ok(());
        }
        Err(self.changed(&measure.id))
    }

    fn changed(&self, id: &Token) -> AuthorityError {
        AuthorityError::MeasureChanged(format!("{} {id}", self.kind))
    }
}
