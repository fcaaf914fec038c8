//! An open store.

use std::fs::File;
use std::sync::Arc;

use heeded_receipts::ledger::{Key, LedgerError};
use rusqlite::Connection;
use secrecy::ExposeSecret;

use crate::backend::Backend;
use crate::error::OrLedgerError;
use crate::sqlite::{FileStore, connection};
use crate::{Copies, Draft, Home, StoreError, StoreKey, StoreLedger, StoreLog, files};

/// The ledgers of every project in one home. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Arc<dyn Backend>,
}

/// Held until it is dropped, or the process ends.
pub struct Lock {
    _held: Box<dyn Send>,
}

impl Store {
    /// Opens the home's store. Gives `None`, and creates nothing, if there is none.
    pub fn open(home: &Home) -> Result<Option<Self>, StoreError> {
        home.location().open(home)
    }

    /// Opens the home's store, making folder, key and store if needed. Processes may race here.
    pub fn open_or_create(home: &Home) -> Result<Self, StoreError> {
        home.location().open_or_create(home)
    }

    /// A store that never touches the disk.
    pub fn in_memory() -> Result<Self, StoreError> {
        FileStore::in_memory().map(Self::on)
    }

    /// The same store as a restore has left it.
    pub fn reopened(&self) -> Result<Self, StoreError> {
        self.backend.reopened()
    }

    pub(crate) fn on(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend) }
    }

    /// A project's ledger. It exists once something is committed to it.
    pub fn ledger(&self, project: &str) -> StoreLedger {
        let mut hasher = blake3::Hasher::new_keyed(self.digest_key());
        let ledger_key = hasher.update(b"project\0").update(project.as_bytes()).finalize();
        StoreLedger::new(self.clone(), ledger_key.into())
    }

    /// A project's log. Nothing is opened until it is first used.
    pub fn log(&self, project: &str) -> StoreLog {
        StoreLog::new(self.clone(), self.ledger(project).name())
    }

    /// The ledger that is reserved for the owner. No project's name leads to it.
    pub fn owner_ledger(&self) -> StoreLedger {
        StoreLedger::new(self.clone(), blake3::keyed_hash(self.digest_key(), b"owner").into())
    }

    /// The key that opened it.
    pub fn key(&self) -> &StoreKey {
        &self.backend.keys().store
    }

    /// Opens another encrypted database, `NAME.db`, for whatever can be rebuilt from the ledger.
    ///
    /// It has a rollback journal and no write-ahead log, so that it is one file, which can be
    /// deleted while it is open.
    pub fn open_cache(&self, name: &str) -> Result<Connection, StoreError> {
        let db = match self.home() {
            None => connection::in_memory()?,
            Some(home) => {
                let file = home.cache_file(name);
                if !file.exists() {
                    // Any write fixes the file's cipher salt.
                    let set_up = |db: &Connection| db.execute_batch("VACUUM").or_ledger_error();
                    connection::create(home, &file, self.key(), set_up)?;
                }
                connection::open(&file, self.key(), home.patience)?
            }
        };
        connection::tune(&db)?;
        Ok(db)
    }

    /// Deletes the file behind [`open_cache`](Self::open_cache).
    pub fn delete_cache(&self, name: &str) -> Result<(), StoreError> {
        self.home().map_or(Ok(()), |home| files::remove(&home.cache_file(name)))
    }

    /// Makes this process the only one at some piece of work, until the result is dropped or the
    /// process ends. `Busy` if another is at it.
    pub fn lock_work(&self, work: Key) -> Result<Lock, StoreError> {
        Ok(Lock { _held: self.backend.lock_work(work)? })
    }

    /// Waits until nobody else makes a copy of the store's content or erases from one, and keeps
    /// it so until the result is dropped. Otherwise a copy could miss an erasure.
    pub fn lock_copies(&self) -> Result<Option<File>, StoreError> {
        self.home().map(Home::lock_copies).transpose()
    }

    /// Empties a file's write-ahead log, which holds earlier versions of pages. `Busy` while a reader still needs the log.
    pub fn empty_log(&self) -> Result<(), LedgerError> {
        self.backend.empty_log()
    }

    /// Shrinks a file by the room that erased records took.
    pub fn give_room_back(&self) -> Result<(), LedgerError> {
        self.backend.give_room_back()
    }

    /// Removes the copy of the store that a killed backup, restore or rotation left. Lock the copies first.
    pub fn remove_leftovers(&self) -> Result<(), StoreError> {
        for backup in Copies(&self.owner_ledger()).all()? {
            // Its folder may be out of reach by now. An erasure reports that, and a backup need not.
            let _ = Draft::remove_leftover(&backup.path);
        }
        self.home().map_or(Ok(()), |home| {
            Draft::remove_leftover(&home.ledger_file())?;
            Draft::remove_leftover(&home.log_file())?;
            home.remove_scratch_files()
        })
    }

    /// Its home, unless it is in memory or a backup.
    pub fn home(&self) -> Option<&Home> {
        self.backend.home()
    }

    /// Whether it is in PostgreSQL, where other machines may use it too.
    pub fn is_shared(&self) -> bool {
        self.home().is_some_and(Home::is_shared)
    }

    fn digest_key(&self) -> &[u8; 32] {
        self.backend.keys().digest.expose_secret()
    }
}
