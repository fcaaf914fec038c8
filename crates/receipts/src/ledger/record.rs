//! What a ledger holds.

use std::fmt;

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::LedgerError;

/// What sort of thing a record is. Each owner names its own kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind(pub &'static str);

/// Names a record: random bytes or a keyed digest, never content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(pub [u8; 16]);

impl Key {
    /// The first `length` (at most 25) characters of the key, in an alphabet without look-alikes.
    pub fn abbreviated(self, length: usize) -> String {
        const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let bits = u128::from_le_bytes(self.0);
        (0..length.min(25))
            .map(|at| char::from(ALPHABET[(bits >> (5 * at)) as usize & 31]))
            .collect()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// A record as somebody last saw it. Every write names the version that it replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// The record's kind.
    pub kind: Kind,
    /// The record's key.
    pub key: Key,
    /// Counts from 1; 0 means that the record does not exist.
    pub revision: u64,
}

impl Version {
    /// The record does not exist.
    pub fn absent(kind: Kind, key: Key) -> Self {
        Self { kind, key, revision: 0 }
    }
}

/// One revision of a record.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    /// Which record this is, and which revision.
    pub version: Version,
    /// Its place in the ledger, counting from 1.
    pub seq: u64,
    /// When it was written, by the writer's clock.
    pub at: Timestamp,
    /// The keys under which [`Scan::Linked`](super::Scan::Linked) finds it.
    pub links: Vec<Key>,
    /// The content, or `None` once it is erased.
    pub body: Option<Vec<u8>>,
    /// The hash of the ledger up to and including this revision.
    pub chain: [u8; 32],
}

impl Record {
    /// Reads a JSON body. An erased record gives `None`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<Option<T>, LedgerError> {
        // The parser's message could quote the body, so it is dropped.
        let unreadable = |_| LedgerError::Damaged(format!("record {} cannot be read", self.seq));
        self.body.as_deref().map(serde_json::from_slice).transpose().map_err(unreadable)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("version", &self.version)
            .field("seq", &self.seq)
            .finish_non_exhaustive()
    }
}

/// The end of a ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    /// Changes when the store is restored, since sequence numbers may then repeat.
    pub epoch: Key,
    /// The last sequence number; 0 for an empty ledger.
    pub seq: u64,
    /// The hash of the whole ledger.
    pub chain: [u8; 32],
}
