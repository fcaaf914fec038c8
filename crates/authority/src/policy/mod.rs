//! The measures in force. Those of one kind are one record, so every change is atomic and is a generation.

mod decisions;
mod rollback;

pub use rollback::{Difference, Generation};

use std::collections::HashMap;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Version};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AuthorityError, Candidate, Evaluated};

pub(crate) const POLICY: Kind = Kind("policy");

named_enum! {
    /// What a measure or a candidate is.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum MeasureKind {
        /// A typed rule on a tool's calls.
        Rule = "rule",
        /// A ranking profile. At most one is active.
        Profile = "profile",
    }
}

named_enum! {
    /// How a measure came into force.
    #[non_exhaustive]
    pub enum Route {
        /// The owner's own policy, which claims no benefit.
        Mandated = "mandated",
        /// It cites its lessons, and has passed review, shadow and qualification.
        Learned = "learned",
    }
}

named_enum! {
    /// Where a measure or a candidate stands.
    #[non_exhaustive]
    pub enum State {
        /// It waits for review.
        Proposed = "proposed",
        /// The owner has read it.
        Reviewed = "reviewed",
        /// It is tried, with no effect.
        Shadow = "shadow",
        /// An evaluation has accepted it, and it can be activated.
        Qualified = "qualified",
        /// That was too long ago.
        Expired = "expired",
        /// A review or an evaluation has rejected it.
        Rejected = "rejected",
        /// It is enforced.
        Active = "active",
        /// It was active when the store was restored. A rule denies its tool's writes, and a profile
        /// is not used, until the owner decides.
        Quarantined = "quarantined",
        /// It is not enforced, and a rollback can bring it back.
        Suspended = "suspended",
        /// It is not enforced, and no rollback brings it back.
        Revoked = "revoked",
    }
}

/// A rule or a profile, and its standing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measure {
    /// Its id.
    pub id: Token,
    /// How it came into force.
    pub route: Route,
    /// Where it stands.
    pub state: State,
    /// What it says.
    pub body: Json,
    /// What a learned one rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub learned: Option<Learned>,
    /// Whether it was accepted from a checkout's rule file, which may also lift it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_checkout: bool,
}

impl Measure {
    fn mandated((id, body): (Token, Json)) -> Self {
        Self {
            id,
            route: Route::Mandated,
            state: State::Active,
            body,
            learned: None,
            from_checkout: false,
        }
    }

    /// Whether the owner has decided on it as it stands: it is in force, or was taken out of force
    /// while a checkout's file had it.
    pub fn is_decided(&self) -> bool {
        self.from_checkout || matches!(self.state, State::Active | State::Quarantined)
    }
}

/// What a learned measure rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Learned {
    /// The candidate that it was.
    pub candidate_sha256: Sha256,
    /// The evaluation that accepted it.
    pub qualification: Evaluated,
}

/// One generation of a project's measures.
#[derive(Clone, Debug)]
pub struct Policy {
    kind: MeasureKind,
    measures: Vec<Measure>,
    seen: Version,
    is_rollback: bool,
}

impl Policy {
    /// The generation in force.
    pub fn read(ledger: &dyn Ledger, kind: MeasureKind) -> Result<Self, LedgerError> {
        let key = ledger.key_for(POLICY, kind.as_str().as_bytes());
        let Some(record) = ledger.get(POLICY, key)? else {
            let seen = Version::absent(POLICY, key);
            return Ok(Self { kind, measures: Vec::new(), seen, is_rollback: false });
        };
        let measures = record.decode()?.unwrap_or_default();
        Ok(Self { kind, measures, seen: record.version, is_rollback: !record.links.is_empty() })
    }

    /// Which generation is in force, without parsing it.
    pub fn current_version(ledger: &dyn Ledger, kind: MeasureKind) -> Result<Version, LedgerError> {
        let key = ledger.key_for(POLICY, kind.as_str().as_bytes());
        Ok(ledger.get(POLICY, key)?.map_or(Version::absent(POLICY, key), |record| record.version))
    }

    /// The record that was read. Its revision is the generation.
    pub fn version(&self) -> Version {
        self.seen
    }

    /// Its measures, of every standing.
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Since when each active measure has been in force without a break, whatever its wording was.
    pub fn active_since(
        &self,
        ledger: &dyn Ledger,
    ) -> Result<HashMap<Token, Timestamp>, LedgerError> {
        let mut since = HashMap::new();
        for generation in ledger.history(POLICY, self.seen.key)? {
            let measures: Vec<Measure> = generation.decode()?.unwrap_or_default();
            let active = measures.into_iter().filter(|measure| measure.state == State::Active);
            let dated = active.map(|measure| {
                let began = since.get(&measure.id).copied().unwrap_or(generation.at);
                (measure.id, began)
            });
            since = dated.collect();
        }
        Ok(since)
    }

    /// A measure of any standing.
    pub fn find(&self, id: &Token) -> Option<&Measure> {
        self.measures.iter().find(|it| it.id == *id)
    }

    /// The active measures, less the learned one that a candidate would replace.
    pub fn active_besides(&self, candidate: Option<&Candidate>) -> impl Iterator<Item = &Measure> {
        let is_replaced = move |it: &Measure| {
            it.learned.is_some()
                && candidate
                    .is_some_and(|new| (&new.draft.id, new.draft.kind) == (&it.id, self.kind))
        };
        self.measures.iter().filter(move |it| it.state == State::Active && !is_replaced(it))
    }

    /// Whether a measure is this very candidate, so that it is no longer on its way.
    pub fn stands_for(&self, candidate: &Candidate) -> bool {
        self.find(&candidate.draft.id).is_some_and(|it| match &it.learned {
            Some(learned) => candidate.accepted_by() == Some(&learned.qualification),
            None => it.body == candidate.draft.body,
        })
    }

    pub(crate) fn is_mandated(&self, id: &Token) -> bool {
        self.find(id).is_some_and(|it| it.route == Route::Mandated && it.state != State::Revoked)
    }

    /// Puts the owner's measures in force, in place of any with the same ids.
    pub fn mandate(
        self,
        measures: Vec<(Token, Json)>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        self.put_in_force(measures.into_iter().map(Measure::mandated), batch)
    }

    /// In one generation, puts some of a checkout's rules in force and lifts others.
    pub fn accept_from_checkout(
        self,
        rules: Vec<(Token, Json)>,
        lifted: &[&Token],
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let mut next = self.measures.clone();
        for measure in next.iter_mut().filter(|measure| lifted.contains(&&measure.id)) {
            measure.from_checkout = false;
            if measure.state != State::Revoked {
                measure.state = State::Suspended;
            }
        }
        for rule in rules {
            upsert(&mut next, Measure { from_checkout: true, ..Measure::mandated(rule) });
        }
        self.replace(next, batch)
    }

    pub(crate) fn activate(
        self,
        measure: Measure,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        if self.is_mandated(&measure.id) {
            return Err(AuthorityError::IdTaken(measure.id.to_string()));
        }
        self.put_in_force([measure].into_iter(), batch)
    }

    fn put_in_force(
        self,
        measures: impl Iterator<Item = Measure>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let mut next = self.measures.clone();
        let rivals = next
            .iter_mut()
            .filter(|it| self.kind == MeasureKind::Profile && it.state == State::Active);
        rivals.for_each(|it| it.state = State::Suspended);
        for measure in measures {
            upsert(&mut next, measure);
        }
        self.replace(next, batch)
    }

    /// Suspends or revokes a measure. A revoked one stays revoked.
    pub fn withdraw(
        self,
        id: &Token,
        state: State,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let mut next = self.measures.clone();
        let measure = next.iter_mut().find(|measure| measure.id == *id);
        let measure = measure.ok_or_else(|| self.not_found(id))?;
        measure.state = if measure.state == State::Revoked { State::Revoked } else { state };
        self.replace(next, batch)
    }

    /// Quarantines every active measure, and gives their ids.
    pub fn quarantine(self, batch: &mut Batch) -> Result<Vec<Token>, AuthorityError> {
        let (mut next, mut ids) = (self.measures.clone(), Vec::new());
        for measure in next.iter_mut().filter(|it| it.state == State::Active) {
            measure.state = State::Quarantined;
            ids.push(measure.id.clone());
        }
        self.replace(next, batch).map(|_| ids)
    }

    fn not_found(&self, id: &Token) -> AuthorityError {
        AuthorityError::NotFound(format!("{} {id}", self.kind))
    }

    fn replace(self, measures: Vec<Measure>, batch: &mut Batch) -> Result<Self, AuthorityError> {
        if measures == self.measures {
            return Ok(self);
        }
        self.write(measures, None, batch)
    }

    fn write(
        self,
        measures: Vec<Measure>,
        returned_to: Option<Key>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        batch.put(self.seen, Vec::from_iter(returned_to), &measures)?;
        Ok(Self {
            kind: self.kind,
            measures,
            seen: Version { revision: self.seen.revision + 1, ..self.seen },
            is_rollback: returned_to.is_some(),
        })
    }
}

/// Adds a measure, in place of any with its id.
fn upsert(measures: &mut Vec<Measure>, measure: Measure) {
    match measures.iter_mut().find(|known| known.id == measure.id) {
        Some(known) => *known = measure,
        None => measures.push(measure),
    }
}
