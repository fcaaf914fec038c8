//! One project's log, on either backend. `specs/log.md` defines it.

use heeded_receipts::ledger::{Key, LedgerError};
use heeded_receipts::log::{Appended, Durability, Entry, Log, Stream, Which};
use jiff::Timestamp;

use crate::Store;
use crate::ledger::Name;

/// The format of the log's tables, which is counted apart from the ledger's.
pub(crate) const FORMAT: u32 = 1;

/// One project's log in a [`Store`]. All the logs of a store share their connections.
#[derive(Clone)]
pub struct StoreLog {
    store: Store,
    project: Name,
}

/// Names a stream among those of all projects.
#[derive(Clone, Copy)]
pub(crate) struct StreamId {
    pub(crate) project: Name,
    pub(crate) key: Key,
}

/// A stream on its way to another file, database or key.
pub(crate) struct WholeStream {
    pub(crate) id: StreamId,
    pub(crate) label: Vec<u8>,
    pub(crate) entries: Vec<Entry>,
}

/// The streams of every project, in the order in which they began. Each is read when it is reached.
pub(crate) type WholeLog<'a> = Box<dyn Iterator<Item = Result<WholeStream, LedgerError>> + 'a>;

/// The logs of every project. [`Log`] documents the methods.
pub(crate) trait LogBackend {
    fn append(
        &self,
        stream: StreamId,
        label: &[u8],
        entry: &Entry,
        durability: Durability,
    ) -> Result<Appended, LedgerError>;
    fn amend(&self, stream: StreamId, name: Key, sequel: &[u8]) -> Result<bool, LedgerError>;
    fn entries(&self, stream: StreamId, which: Which) -> Result<Vec<Entry>, LedgerError>;
    fn remove(&self, stream: StreamId) -> Result<bool, LedgerError>;
    fn streams(&self, project: Name) -> Result<Vec<Stream>, LedgerError>;

    /// At most `most` streams whose last entry is before a microsecond, the oldest first.
    fn idle(&self, project: Name, before: i64, most: i64) -> Result<Vec<Stream>, LedgerError>;
}

impl StoreLog {
    pub(crate) fn new(store: Store, project: Name) -> Self {
        Self { store, project }
    }

    fn backend(&self) -> &dyn LogBackend {
        self.store.backend.log()
    }

    fn id(&self, key: Key) -> StreamId {
        StreamId { project: self.project, key }
    }
}

impl Log for StoreLog {
    fn append(
        &self,
        stream: Key,
        label: &[u8],
        entry: &Entry,
        durability: Durability,
    ) -> Result<Appended, LedgerError> {
        self.backend().append(self.id(stream), label, entry, durability)
    }

    fn amend(&self, stream: Key, name: Key, sequel: &[u8]) -> Result<bool, LedgerError> {
        self.backend().amend(self.id(stream), name, sequel)
    }

    fn entries(&self, stream: Key, which: Which) -> Result<Vec<Entry>, LedgerError> {
        self.backend().entries(self.id(stream), which)
    }

    fn streams(&self) -> Result<Vec<Stream>, LedgerError> {
        self.backend().streams(self.project)
    }

    fn idle_since(&self, time: Timestamp, most: usize) -> Result<Vec<Stream>, LedgerError> {
        let most = most.try_into().unwrap_or(i64::MAX);
        self.backend().idle(self.project, time.as_microsecond(), most)
    }

    fn remove(&self, stream: Key) -> Result<bool, LedgerError> {
        self.backend().remove(self.id(stream))
    }
}

/// The time of a stored microsecond, or the nearest that there is.
pub(crate) fn time_of(microsecond: i64) -> Timestamp {
    let nearest = if microsecond < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_microsecond(microsecond).unwrap_or(nearest)
}

/// Refuses a log that a later release wrote.
pub(crate) fn require_known_format(found: u32) -> Result<(), LedgerError> {
    if found <= FORMAT {
        return Ok(());
    }
    Err(LedgerError::Unavailable(format!(
        "the log of sessions has format {found}, and this release reads formats up to {FORMAT}; upgrade heeded"
    )))
}
