//! The measures in force. They are one record, so every change is atomic and is a generation.

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Version, read};
use heeded_receipts::{Json, Token, named_enum};
use serde::{Deserialize, Serialize};

use crate::AuthorityError;

const POLICY: Kind = Kind("policy");

named_enum! {
    /// How a measure came into force.
    #[non_exhaustive]
    pub enum Route {
        /// The owner's own policy, which claims no benefit.
        Mandated = "mandated",
    }
}

named_enum! {
    /// Where a measure stands.
    #[non_exhaustive]
    pub enum State {
        /// It is enforced.
        Active = "active",
        /// It is not enforced, and a rollback can bring it back.
        Suspended = "suspended",
        /// It is not enforced, and no rollback brings it back.
        Revoked = "revoked",
    }
}

/// A rule and its standing.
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
}

/// One generation of a project's measures.
#[derive(Clone, Debug)]
pub struct Policy {
    measures: Vec<Measure>,
    seen: Version,
}

impl Policy {
    /// The generation in force.
    pub fn read(ledger: &dyn Ledger) -> Result<Self, LedgerError> {
        let (measures, seen) = read(ledger, POLICY, ledger.key_for(POLICY, b""))?;
        Ok(Self { measures: measures.unwrap_or_default(), seen })
    }

    /// Which generation is in force, without parsing it.
    pub fn current_version(ledger: &dyn Ledger) -> Result<Version, LedgerError> {
        let key = ledger.key_for(POLICY, b"");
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

    /// Puts the owner's measures in force, in place of any with the same ids.
    pub fn mandate(
        self,
        measures: Vec<(Token, Json)>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let mut next = self.measures.clone();
        for (id, body) in measures {
            let measure = Measure { id, route: Route::Mandated, state: State::Active, body };
            match next.iter_mut().find(|known| known.id == measure.id) {
                Some(known) => *known = measure,
                None => next.push(measure),
            }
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
        let measure = measure.ok_or_else(|| AuthorityError::NotFound(format!("rule {id}")))?;
        measure.state = if measure.state == State::Revoked { State::Revoked } else { state };
        self.replace(next, batch)
    }

    /// Makes a new generation like an earlier one, by default the one before. Whatever has been
    /// revoked since then stays revoked.
    pub fn roll_back(
        self,
        ledger: &dyn Ledger,
        to: Option<u64>,
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let earlier =
            to.or(self.seen.revision.checked_sub(1)).filter(|&to| to < self.seen.revision);
        let earlier =
            earlier.ok_or_else(|| AuthorityError::NotFound("such earlier generation".into()))?;
        let mut next = Vec::<Measure>::new();
        for record in ledger
            .history(POLICY, self.seen.key)?
            .iter()
            .filter(|it| it.version.revision >= earlier)
        {
            let measures: Vec<Measure> = record.decode()?.unwrap_or_default();
            if record.version.revision == earlier {
                next = measures;
                continue;
            }
            for revoked in measures.into_iter().filter(|measure| measure.state == State::Revoked) {
                next.retain(|measure| measure.id != revoked.id);
                next.push(revoked);
            }
        }
        self.replace(next, batch)
    }

    fn replace(self, measures: Vec<Measure>, batch: &mut Batch) -> Result<Self, AuthorityError> {
        if measures == self.measures {
            return Ok(self);
        }
        batch.put(self.seen, Vec::new(), &measures)?;
        Ok(Self { measures, seen: Version { revision: self.seen.revision + 1, ..self.seen } })
    }
}
