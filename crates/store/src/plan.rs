//! Working out what a batch requires and writes, before any backend takes a lock.

use std::collections::HashMap;

use heeded_receipts::ledger::{Batch, Change, Key, Kind, LedgerError, Version};

use crate::chain::{Content, Entry, Revision};
use crate::home::random;
use crate::ledger::Name;

/// A backend checks `expected`, erases `erased` and appends `revisions`, in one transaction.
#[derive(Default)]
pub(crate) struct Plan<'a> {
    pub(crate) ledger: Name,
    /// Each record that the batch names, as it must be beforehand.
    pub(crate) expected: Vec<Version>,
    /// The records whose stored revisions lose their content.
    pub(crate) erased: Vec<Version>,
    /// The new revisions, in order. They are chained once the ledger's end is locked.
    pub(crate) revisions: Vec<Revision<'a>>,
}

impl<'a> Plan<'a> {
    /// A conflict if a step expects something else than the earlier steps leave.
    pub(crate) fn of(ledger: &Name, batch: &'a Batch) -> Result<Self, LedgerError> {
        let mut plan = Self { ledger: *ledger, ..Self::default() };
        // For each record, its revision so far and the positions of its new revisions.
        let mut touched = HashMap::<(Kind, Key), (u64, Vec<usize>)>::new();
        for (seen, change) in batch.steps() {
            let (latest, positions) = touched.entry((seen.kind, seen.key)).or_insert_with(|| {
                plan.expected.push(*seen);
                (seen.revision, Vec::new())
            });
            if *latest != seen.revision {
                return Err(LedgerError::Conflict);
            }
            let mut entry = Entry::new(seen.kind.0, seen.key, batch.at().as_millisecond());
            let content = match change {
                Change::Keep => continue,
                Change::Put { links, body } => {
                    entry.links = links.iter().flat_map(|link| link.0).collect();
                    Some(Content { salt: random()?, body: body.into() })
                }
                Change::Erase => {
                    positions.drain(..).for_each(|at| plan.revisions[at].content = None);
                    plan.erased.push(*seen);
                    None
                }
            };
            *latest = seen.revision.saturating_add(1);
            positions.push(plan.revisions.len());
            plan.revisions.push(Revision::new(Entry { revision: *latest, ..entry }, content));
        }
        Ok(plan)
    }
}
