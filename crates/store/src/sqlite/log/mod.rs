//! The log in a SQLCipher file of its own, or in memory.

mod file;
mod tables;
pub(super) mod whole;

use std::sync::{Mutex, PoisonError};

use heeded_receipts::ledger::{Key, LedgerError};
use heeded_receipts::log::{Appended, Durability, Entry, Stream, Which};
use rusqlite::Connection;

use super::connection;
use crate::Home;
use crate::backend::Keys;
use crate::ledger::Name;
use crate::log::{LogBackend, StreamId};
use file::{IfMissing, LogFile};
use tables::Owner;

/// Nothing is opened until it is first used.
pub(super) enum SqliteLog {
    InFile(Box<LogFile>),
    InMemory(Mutex<Option<Connection>>),
}

impl SqliteLog {
    /// A store that has no home keeps its log in memory.
    pub(super) fn new(home: Option<&Home>, keys: &Keys) -> Self {
        match home {
            Some(home) => Self::InFile(LogFile::new(home, keys).into()),
            None => Self::InMemory(Mutex::default()),
        }
    }

    /// Does some work in one transaction. Gives `None` if it was skipped for want of a file.
    fn transact<T>(
        &self,
        if_missing: IfMissing,
        durability: Durability,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, LedgerError> {
        match self {
            Self::InFile(file) => file.transact(if_missing, durability, work),
            Self::InMemory(kept) => {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                let db = kept.take().map_or_else(connection::in_memory, Ok)?;
                tables::transact(kept.insert(db), Owner::default(), durability, work).map(Some)
            }
        }
    }

    /// Like `transact`, for work that comes to nothing where there is no log.
    fn if_present<T: Default>(
        &self,
        durability: Durability,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, LedgerError> {
        self.transact(IfMissing::Skip, durability, work).map(Option::unwrap_or_default)
    }
}

impl LogBackend for SqliteLog {
    fn append(
        &self,
        stream: StreamId,
        label: &[u8],
        entry: &Entry,
        durability: Durability,
    ) -> Result<Appended, LedgerError> {
        self.transact(IfMissing::Create, durability, |db| tables::append(db, stream, label, entry))?
            .ok_or_else(|| {
                LedgerError::Unavailable("sessions.db was deleted as it was made".into())
            })
    }

    fn amend(&self, stream: StreamId, name: Key, sequel: &[u8]) -> Result<bool, LedgerError> {
        self.if_present(Durability::Eventual, |db| tables::amend(db, stream, name, sequel))
    }

    fn entries(&self, stream: StreamId, which: Which) -> Result<Vec<Entry>, LedgerError> {
        self.if_present(Durability::Eventual, |db| tables::entries(db, stream, which))
    }

    fn remove(&self, stream: StreamId) -> Result<bool, LedgerError> {
        self.if_present(Durability::Flushed, |db| tables::remove(db, stream))
    }

    fn streams(&self, project: Name) -> Result<Vec<Stream>, LedgerError> {
        Ok(self.idle(project, i64::MAX, i64::MAX)?.into_iter().rev().collect())
    }

    fn idle(&self, project: Name, before: i64, most: i64) -> Result<Vec<Stream>, LedgerError> {
        self.if_present(Durability::Eventual, |db| tables::oldest(db, project, before, most))
    }
}
