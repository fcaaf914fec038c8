//! Revisions and their hash chain. `specs/ledger.md` defines these bytes.

use std::borrow::Cow;

use heeded_receipts::ledger::{Key, Kind, Record, Version};
use jiff::Timestamp;

/// Stands where a tombstone's commitment would be.
pub(crate) const TOMBSTONE: [u8; 32] = [0; 32];

/// One revision of a record. A tombstone, and whatever it has erased, has no content.
pub(crate) struct Revision<'a> {
    pub(crate) entry: Entry,
    pub(crate) content: Option<Content<'a>>,
}

/// The part of a revision that the chain covers. It holds no content, so it outlives an erasure.
#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub(crate) seq: u64,
    pub(crate) kind: String,
    pub(crate) key: Key,
    pub(crate) revision: u64,
    pub(crate) at_ms: i64,
    pub(crate) links: Vec<u8>,
    pub(crate) commitment: [u8; 32],
    /// The ledger's hash up to and including this entry.
    pub(crate) chain: [u8; 32],
}

/// The part of a revision that an erasure removes.
pub(crate) struct Content<'a> {
    pub(crate) salt: [u8; 16],
    pub(crate) body: Cow<'a, [u8]>,
}

/// The end of a ledger.
#[derive(Clone, Copy)]
pub(crate) struct End {
    pub(crate) seq: u64,
    pub(crate) chain: [u8; 32],
}

impl<'a> Revision<'a> {
    /// Commits the entry to its content. Without any, it is a tombstone.
    pub(crate) fn new(entry: Entry, content: Option<Content<'a>>) -> Self {
        let commitment = content.as_ref().map_or(TOMBSTONE, Content::commitment);
        Self { entry: Entry { commitment, ..entry }, content }
    }
}

impl Entry {
    /// An entry that has no links, and no place in a ledger yet.
    pub(crate) fn new(kind: impl Into<String>, key: Key, at_ms: i64) -> Self {
        Self { kind: kind.into(), key, at_ms, ..Self::default() }
    }

    /// The revision as the port gives it. `None` if its time is out of range.
    pub(crate) fn to_record(&self, kind: Kind, body: Option<Vec<u8>>) -> Option<Record> {
        let version = Version { kind, key: self.key, revision: self.revision };
        let at = Timestamp::from_millisecond(self.at_ms).ok()?;
        let links = self.links.as_chunks().0.iter().copied().map(Key).collect();
        Some(Record { version, seq: self.seq, at, links, body, chain: self.chain })
    }

    /// The chain's hash once this entry follows `previous`.
    pub(crate) fn chained_to(&self, previous: &[u8; 32]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(previous)
            .update(&self.seq.to_le_bytes())
            .update(&self.key.0)
            .update(&self.revision.to_le_bytes())
            .update(&self.at_ms.to_le_bytes())
            .update(&self.commitment)
            .update(&(self.kind.len() as u64).to_le_bytes())
            .update(self.kind.as_bytes())
            .update(&self.links);
        hasher.finalize().into()
    }
}

impl Content<'_> {
    /// Binds the body. Once the salt is erased, a guess at the body can no longer be checked.
    pub(crate) fn commitment(&self) -> [u8; 32] {
        blake3::Hasher::new().update(&self.salt).update(&self.body).finalize().into()
    }
}

impl End {
    /// Numbers and chains the entry as the next one, and moves past it.
    pub(crate) fn push(&mut self, entry: &mut Entry) {
        entry.seq = self.seq + 1;
        entry.chain = entry.chained_to(&self.chain);
        *self = Self { seq: entry.seq, chain: entry.chain };
    }
}

/// The hash of an empty ledger.
pub(crate) fn start(ledger_name: &[u8; 16]) -> [u8; 32] {
    blake3::derive_key("heeded ledger start v1", ledger_name)
}
