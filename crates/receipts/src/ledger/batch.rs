//! Changes that are committed together.

use jiff::Timestamp;
use serde::Serialize;

use super::{Key, LedgerError, Version};

/// Conditions and writes that are applied in order, all or nothing.
pub struct Batch {
    at: Timestamp,
    steps: Vec<(Version, Change)>,
}

/// What a batch does to a record, provided that it is still at the named version.
pub enum Change {
    /// Nothing: the record was only read.
    Keep,
    /// Adds a revision.
    Put {
        /// The keys under which the revision can be found.
        links: Vec<Key>,
        /// Its content.
        body: Vec<u8>,
    },
    /// Removes the content of every revision, and adds a tombstone.
    Erase,
}

impl Batch {
    /// An empty batch whose records will carry this time.
    pub fn new(at: Timestamp) -> Self {
        Self { at, steps: Vec::new() }
    }

    /// Makes the batch depend on a record that it does not write.
    pub fn require(&mut self, seen: Version) {
        self.steps.push((seen, Change::Keep));
    }

    /// Writes the revision after `seen`.
    pub fn put_bytes(&mut self, seen: Version, links: Vec<Key>, body: Vec<u8>) {
        self.steps.push((seen, Change::Put { links, body }));
    }

    /// Writes the revision after `seen`, with a JSON body.
    pub fn put(
        &mut self,
        seen: Version,
        links: Vec<Key>,
        body: &impl Serialize,
    ) -> Result<(), LedgerError> {
        let body = serde_json::to_vec(body)
            .map_err(|_| LedgerError::Unavailable("a record could not be encoded".into()))?;
        self.put_bytes(seen, links, body);
        Ok(())
    }

    /// Erases every revision of a record and leaves a tombstone, whose version it gives.
    pub fn erase(&mut self, seen: Version) -> Version {
        self.steps.push((seen, Change::Erase));
        Version { revision: seen.revision + 1, ..seen }
    }

    /// Appends another owner's conditions and writes.
    pub fn join(&mut self, other: Self) {
        self.steps.extend(other.steps);
    }

    /// Cuts it into batches of about this many steps, for work that need not be done all at once. Steps
    /// on one record that follow each other stay together.
    pub fn into_pieces(self, steps: usize) -> Vec<Self> {
        let mut pieces = Vec::<Self>::new();
        for (seen, change) in self.steps {
            let is_same_record =
                |(last, _): &(Version, _)| (last.kind, last.key) == (seen.kind, seen.key);
            match pieces.last_mut() {
                Some(piece)
                    if piece.steps.len() < steps
                        || piece.steps.last().is_some_and(is_same_record) =>
                {
                    piece.steps.push((seen, change));
                }
                _ => pieces.push(Self { at: self.at, steps: vec![(seen, change)] }),
            }
        }
        pieces
    }

    /// The time that the records will carry.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// The conditions and writes, in order.
    pub fn steps(&self) -> &[(Version, Change)] {
        &self.steps
    }
}
