//! A whole log at once: out of its file, and into a new one.

use heeded_receipts::ledger::LedgerError;
use heeded_receipts::log::{Durability, Which};

use super::tables::{self, Owner};
use super::{SqliteLog, file};
use crate::error::OrLedgerError;
use crate::log::{LogBackend, WholeLog, WholeStream};
use crate::sqlite::{FileStore, connection};
use crate::{Draft, Home, StoreError};

/// A log that is ready to take the place of a home's.
pub(in crate::sqlite) struct StagedLog<'a> {
    home: &'a Home,
    /// `None` if there are no streams.
    draft: Option<Draft>,
}

impl SqliteLog {
    /// Reads one stream at a time. If it meets damage, the streams after that are empty.
    pub(in crate::sqlite) fn whole(&self) -> Result<WholeLog<'_>, LedgerError> {
        let streams = self.if_present(Durability::Eventual, tables::labels)?;
        Ok(Box::new(streams.into_iter().map(|(id, label)| {
            Ok(WholeStream { id, label, entries: self.entries(id, Which::All)? })
        })))
    }
}

impl<'a> StagedLog<'a> {
    /// Writes a draft under the key of the store that the log is to stand beside.
    pub(in crate::sqlite) fn new(
        home: &'a Home,
        beside: &FileStore,
        log: WholeLog<'_>,
    ) -> Result<Self, StoreError> {
        let mut log = log.peekable();
        if log.peek().is_none() {
            return Ok(Self { home, draft: None });
        }
        let draft = Draft::replacing(&home.log_file())?;
        let mut db = connection::open(draft.path(), beside.key(), home.patience)?;
        connection::tune(&db)?;
        // A draft that is cut short is thrown away, so it needs no journal on disk.
        db.execute_batch("PRAGMA journal_mode = MEMORY").or_ledger_error()?;
        for stream in log {
            let WholeStream { id, label, entries } = stream?;
            tables::transact(&mut db, Owner::of(&beside.open.keys), Durability::Eventual, |db| {
                entries.iter().try_for_each(|entry| tables::append(db, id, &label, entry).map(drop))
            })?;
        }
        Ok(Self { home, draft: Some(draft) })
    }

    /// Nobody may be using the home's log.
    pub(in crate::sqlite) fn install(self) -> Result<(), StoreError> {
        match self.draft {
            Some(draft) => file::delete_journal(self.home).and_then(|()| draft.replace()),
            None => delete(self.home),
        }
    }
}

/// Deletes a home's log, and any draft of it that a killed process left. Nobody may be using it.
pub(in crate::sqlite) fn delete(home: &Home) -> Result<(), StoreError> {
    file::delete(home).and_then(|()| Draft::remove_leftover(&home.log_file()))
}
