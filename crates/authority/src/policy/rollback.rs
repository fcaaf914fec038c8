//! Returning to an earlier generation.
//!
//! A rollback is itself a generation. Its record links to the generation that it returned to, so
//! that the next rollback goes on from there and does not undo it.

use std::collections::BTreeMap;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Record};
use heeded_receipts::{Json, Token};
use jiff::Timestamp;

use super::{Measure, POLICY, Policy, State};
use crate::{AuthorityError, Sources};

const RETURNED_TO: Kind = Kind("policy.returned_to");

/// One state that the policy has been in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Generation {
    /// Its number. Before any change, that is 0.
    pub number: u64,
    /// When it began.
    pub at: Option<Timestamp>,
    /// How it differs from the one before.
    pub changed: Difference,
    /// What a rollback to it would change now.
    pub rollback_changes: Difference,
}

/// How what is in force differs between two generations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What comes into force.
    pub added: Vec<Token>,
    /// What stays in force, and says something else.
    pub changed: Vec<Token>,
    /// What goes out of force.
    pub removed: Vec<Token>,
}

impl Difference {
    fn between(before: &[Measure], after: &[Measure]) -> Self {
        fn in_force(measures: &[Measure]) -> BTreeMap<&Token, &Json> {
            let held = measures
                .iter()
                .filter(|measure| matches!(measure.state, State::Active | State::Quarantined));
            held.map(|measure| (&measure.id, &measure.body)).collect()
        }
        let (mut before, mut difference) = (in_force(before), Self::default());
        for (id, body) in in_force(after) {
            match before.remove(id) {
                None => difference.added.push(id.clone()),
                Some(earlier) if earlier != body => difference.changed.push(id.clone()),
                Some(_) => {}
            }
        }
        Self { removed: before.into_keys().cloned().collect(), ..difference }
    }
}

impl Policy {
    /// Where a rollback with no number goes: to before the latest change that no rollback has undone.
    pub fn previous_generation(&self, ledger: &dyn Ledger) -> Result<Option<u64>, LedgerError> {
        let history =
            if self.is_rollback { ledger.history(POLICY, self.seen.key)? } else { Vec::new() };
        Ok(origin(ledger, &history, self.seen.revision).checked_sub(1))
    }

    /// At most so many generations, the latest first.
    pub fn generations(
        &self,
        ledger: &dyn Ledger,
        skip: usize,
        most: usize,
    ) -> Result<Vec<Generation>, LedgerError> {
        let history = ledger.history(POLICY, self.seen.key)?;
        let record_of =
            |number: u64| history.iter().find(|record| record.version.revision == number);
        let measures_of = |number| {
            let decoded = record_of(number).map(Record::decode::<Vec<Measure>>).transpose();
            decoded.map(|measures| measures.flatten().unwrap_or_default())
        };
        let generation = |number: u64| {
            Ok(Generation {
                number,
                at: record_of(number).map(|record| record.at),
                changed: Difference::between(
                    &measures_of(number.saturating_sub(1))?,
                    &measures_of(number)?,
                ),
                rollback_changes: Difference::between(&self.measures, &as_of(&history, number)?),
            })
        };
        (0..=self.seen.revision).rev().skip(skip).take(most).map(generation).collect()
    }

    /// Makes a new generation like an earlier one, by default the
    /// [previous](Self::previous_generation). Whatever has been revoked since then stays revoked.
    /// A learned measure that this would put back in force must be one that could be activated now.
    pub fn roll_back(
        self,
        ledger: &dyn Ledger,
        to: Option<u64>,
        (environment, sources): (&Token, &dyn Sources),
        batch: &mut Batch,
    ) -> Result<Self, AuthorityError> {
        let history = ledger.history(POLICY, self.seen.key)?;
        let current = origin(ledger, &history, self.seen.revision);
        let earlier = to.or(current.checked_sub(1)).filter(|&to| to < self.seen.revision);
        let earlier = earlier
            .ok_or_else(|| AuthorityError::NotFound("earlier generation to go back to".into()))?;
        let next = as_of(&history, earlier)?;
        let returning = next
            .iter()
            .filter(|measure| measure.state == State::Active && !self.measures.contains(measure));
        for learned in returning.filter_map(|measure| measure.learned.as_ref()) {
            learned.qualification.check(environment, sources, batch)?;
        }
        // A step back over a revocation changes no measure. It is still recorded, or the next
        // rollback would take the same step again.
        let target = origin(ledger, &history, earlier);
        if next == self.measures && target == current {
            return Ok(self);
        }
        self.write(next, Some(link(ledger, target)), batch)
    }
}

/// The generation that a rollback returned to, or this one if it is an ordinary change.
fn origin(ledger: &dyn Ledger, history: &[Record], generation: u64) -> u64 {
    let record = history.iter().find(|record| record.version.revision == generation);
    let Some(returned_to) = record.and_then(|record| record.links.first()) else {
        return generation;
    };
    (0..generation).rfind(|&earlier| link(ledger, earlier) == *returned_to).unwrap_or(generation)
}

fn link(ledger: &dyn Ledger, generation: u64) -> Key {
    ledger.key_for(RETURNED_TO, &generation.to_be_bytes())
}

/// The measures of a generation, with every later revocation.
fn as_of(history: &[Record], generation: u64) -> Result<Vec<Measure>, LedgerError> {
    let mut kept = Vec::new();
    for record in history.iter().filter(|record| record.version.revision >= generation) {
        let measures: Vec<Measure> = record.decode()?.unwrap_or_default();
        if record.version.revision == generation {
            kept = measures;
            continue;
        }
        for revoked in measures.into_iter().filter(|measure| measure.state == State::Revoked) {
            super::upsert(&mut kept, revoked);
        }
    }
    Ok(kept)
}
