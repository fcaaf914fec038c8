//! Moving a store to another backend, or another folder.

use std::path::PathBuf;

use crate::error::OrLedgerError;
use crate::files::{self, Draft};
use crate::home::Sharing;
use crate::pg::Database;
use crate::{Home, Store, StoreError};

/// What becomes of the store that is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Original {
    /// It can no longer be opened, so that no approval is used in both and no revocation misses one.
    Closed,
    /// It stays in use, as another store.
    Kept,
}

/// What a copy came to.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// The records of all projects, each checked against its chain where it now is.
    pub records: u64,
    /// The backup that a closed file became.
    pub backup: Option<PathBuf>,
}

impl Home {
    /// Copies every ledger to a place that has no store. Nothing else may have a file open meanwhile,
    /// and nobody commits to a database.
    pub fn copy_store(&self, to: &Self, original: Original) -> Result<Copied, StoreError> {
        let closes = original == Original::Closed;
        let (_alone, store) = self.open_alone()?;
        let copied = match store.postgres() {
            Some(database) => Copied {
                records: database.hand_over(self, store.key(), closes, |copy| to.receive(copy))?,
                backup: None,
            },
            None if store.is_stale() => return Err(StoreError::RestorePending),
            None if closes => self.move_file(store, to)?,
            None => Copied { records: to.receive(&store)?, backup: None },
        };
        if closes {
            self.delete_caches()?;
        }
        Ok(copied)
    }

    /// A file is opened by this process alone. A database is locked by whoever changes all of it.
    pub(crate) fn open_alone(&self) -> Result<(Option<std::fs::File>, Store), StoreError> {
        match &self.address {
            Some(_) => Ok((None, Store::open_or_create(self)?)),
            None => Ok((Some(self.enter(Sharing::Alone)?), Store::unlock(self, None)?)),
        }
    }

    fn move_file(&self, store: Store, to: &Self) -> Result<Copied, StoreError> {
        let backup = self.place_for("moved")?;
        store.back_up(&backup)?;
        let records = to.receive(&store).inspect_err(|_| drop(files::remove(&backup)))?;
        self.write(&self.moved_file(), b"This home's store was moved by `heeded store copy`.\n")?;
        drop(store);
        for suffix in ["", "-wal", "-shm"] {
            files::remove(&files::with_suffix(&self.ledger_file(), suffix))?;
        }
        files::remove(&self.fingerprint_file()).map(|()| Copied { records, backup: Some(backup) })
    }

    fn receive(&self, from: &Store) -> Result<u64, StoreError> {
        if let Some(address) = &self.address {
            return Database::receive(self, address, from);
        } else if self.ledger_file().exists() {
            return Err(StoreError::Occupied);
        }
        let key = self.prepare(Some(from.key()))?;
        let draft = Draft::of(&self.ledger_file())?;
        from.copy_to(draft.path(), &key)?;
        let copy = Store::of_file(draft.path(), &key)?;
        let records = copy.verify(Some(&from.anchor()?))?;
        copy.db()?
            .execute_batch("UPDATE store SET epoch = randomblob(16); PRAGMA journal_mode = WAL")
            .or_ledger_error()?;
        drop(copy);
        self.delete_caches()?;
        draft.publish()?;
        self.note_key(&key)?;
        files::remove(&self.moved_file()).map(|()| records)
    }
}
