//! All of a ledger's lessons, in memory.

use heeded_receipts::ledger::{Key, LedgerError, Scan, follow};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::{LESSON, Shelf};
use crate::index::overlap;
use crate::{Lesson, Standing};

/// Every lesson of one ledger, in the order in which they were first saved.
#[derive(Default)]
pub struct Roll {
    lessons: IndexMap<Key, Option<Lesson>>,
    seq: u64,
}

impl Roll {
    /// Takes in what the ledger has gained, and drops what it has erased.
    pub fn catch_up(&mut self, shelf: Shelf<'_>) -> Result<(), LedgerError> {
        follow(shelf.0, Scan::Revisions(LESSON), &mut self.seq, |record| {
            record.decode().map(|lesson| drop(self.lessons.insert(record.version.key, lesson)))
        })
    }

    /// The lesson that has this key in the ledger.
    pub fn get(&self, key: Key) -> Option<&Lesson> {
        self.lessons.get(&key)?.as_ref()
    }

    /// Those that are out of force, and so in no index, and that share a word with a query.
    pub fn search_inactive(&self, query: &str, now: Timestamp) -> impl Iterator<Item = &Lesson> {
        self.newest_first().filter(move |lesson| {
            lesson.standing(now) != Standing::Active && overlap(query, &lesson.text()) > 0.0
        })
    }

    /// The lessons of every standing.
    pub fn newest_first(&self) -> impl Iterator<Item = &Lesson> {
        self.lessons.values().rev().flatten().filter(|lesson| !lesson.is_only_in_a_view())
    }
}
