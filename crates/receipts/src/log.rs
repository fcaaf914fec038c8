//! The port for what is plentiful, short-lived and no authority.
//!
//! A log holds streams of entries. Unlike a [ledger](crate::ledger) it has no chain, it really
//! deletes, and a write need not wait for the disk. It never knows what an entry means.

use std::fmt;

use jiff::Timestamp;

use crate::ledger::{Key, LedgerError};

/// One project's streams of short-lived entries.
pub trait Log: Send + Sync {
    /// Adds an entry at the end of a stream. A new stream gets `label`. Does nothing if the stream
    /// has an entry of that name.
    fn append(
        &self,
        stream: Key,
        label: &[u8],
        entry: &Entry,
        durability: Durability,
    ) -> Result<Appended, LedgerError>;

    /// Gives an entry a sequel, in place of any that it has. False if there is no such entry.
    ///
    /// The change is [eventual](Durability::Eventual), and does not count as an addition.
    fn amend(&self, stream: Key, name: Key, sequel: &[u8]) -> Result<bool, LedgerError>;

    /// A stream's entries, in the order in which they were added. Empty for an unknown stream.
    fn entries(&self, stream: Key, which: Which) -> Result<Vec<Entry>, LedgerError>;

    /// The streams, the most recently added to first.
    fn streams(&self) -> Result<Vec<Stream>, LedgerError>;

    /// At most `most` streams to which nothing has been added since `time`, the oldest first. It
    /// uses an index, so it is cheap however many streams there are.
    fn idle_since(&self, time: Timestamp, most: usize) -> Result<Vec<Stream>, LedgerError>;

    /// Deletes a stream for good. False if there is none.
    fn remove(&self, stream: Key) -> Result<bool, LedgerError>;
}

/// One item of a stream.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// No other entry of its stream has this name.
    pub name: Key,
    /// When it happened, by the writer's clock. A log keeps whole microseconds.
    pub at: Timestamp,
    /// Whether [`Which::Marked`] finds it.
    pub is_marked: bool,
    /// The content, which never changes.
    pub body: Vec<u8>,
    /// What was learned of it later.
    pub sequel: Option<Vec<u8>>,
}

impl Entry {
    /// An entry that is not marked and has no sequel.
    pub fn new(name: Key, at: Timestamp, body: Vec<u8>) -> Self {
        Self { name, at, is_marked: false, body, sequel: None }
    }
}

/// What is known of a stream without reading its entries.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stream {
    /// Its name.
    pub key: Key,
    /// The label that came with its first entry.
    pub label: Vec<u8>,
    /// The earliest time of any of its entries.
    pub first_at: Timestamp,
    /// The latest time of any of its entries.
    pub last_at: Timestamp,
    /// How many entries it has.
    pub entries: u64,
}

impl Stream {
    /// A stream with these fields.
    pub fn new(
        key: Key,
        label: Vec<u8>,
        first_at: Timestamp,
        last_at: Timestamp,
        entries: u64,
    ) -> Self {
        Self { key, label, first_at, last_at, entries }
    }
}

/// Which of a stream's entries to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    /// Every entry.
    All,
    /// The marked entries. The bodies of the others are not read.
    Marked,
}

/// Whether a write waits for the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// It survives a killed process, and a power cut may lose it.
    Eventual,
    /// It is on the disk when the call returns.
    Flushed,
}

/// What an append came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The entry is the first of its stream.
    ToNewStream,
    /// The entry follows others.
    ToStream,
    /// The stream has an entry of that name, and nothing was changed.
    AlreadyThere,
}

/// Content is private, so it is left out.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("name", &self.name)
            .field("at", &self.at)
            .field("is_marked", &self.is_marked)
            .finish_non_exhaustive()
    }
}

/// The label is private, so it is left out.
impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("key", &self.key)
            .field("first_at", &self.first_at)
            .field("last_at", &self.last_at)
            .field("entries", &self.entries)
            .finish_non_exhaustive()
    }
}
