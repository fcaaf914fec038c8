//! `sessions.db`: making it, noticing that it is gone, and replacing one that cannot be read.
//!
//! Processes take turns by a lock on another file. SQLite's own locks would not do, since they
//! belong to a file that may be replaced: a process that still had the old one open would take the
//! new one's journal for its own.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use heeded_receipts::ledger::LedgerError;
use heeded_receipts::log::Durability;
use rusqlite::Connection;

use super::tables::{self, Owner};
use crate::backend::Keys;
use crate::error::OrLedgerError;
use crate::sqlite::connection;
use crate::{Home, StoreError, StoreKey, files};

const LOCK: &str = ".sessions-lock";

/// What to do when there is no file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum IfMissing {
    Create,
    Skip,
}

pub(in crate::sqlite) struct LogFile {
    home: Home,
    path: PathBuf,
    key: StoreKey,
    owner: Owner,
    kept: Mutex<Option<Open>>,
}

/// What is kept from one call to the next. Dropping it ends its turn.
struct Open {
    db: Connection,
    identity: Identity,
    lock: File,
}

impl LogFile {
    pub(super) fn new(home: &Home, keys: &Keys) -> Self {
        Self {
            home: home.clone(),
            path: home.log_file(),
            key: keys.store.clone(),
            owner: Owner::of(keys),
            kept: Mutex::default(),
        }
    }

    /// Does some work in one transaction. Gives `None` if it was skipped for want of a file.
    pub(super) fn transact<T>(
        &self,
        if_missing: IfMissing,
        durability: Durability,
        work: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, LedgerError> {
        let work = |db: &mut Connection| tables::transact(db, self.owner, durability, &work);
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut done = kept.take().map_or(Ok(None), |open| self.on_kept(open, work))?;
        if done.is_none() {
            done = match self.on_new(if_missing, work) {
                Err(StoreError::Ledger(error)) => return Err(error),
                done => done.map_err(|error| LedgerError::Unavailable(error.to_string()))?,
            };
        }
        Ok(done.map(|(open, outcome)| {
            *kept = open.lock.unlock().is_ok().then_some(open);
            outcome
        }))
    }

    /// Gives `None` if a new connection may do better. This one fails on a file that was
    /// overwritten with a sound log, so its failure is no proof of damage.
    fn on_kept<T>(
        &self,
        mut open: Open,
        work: impl Fn(&mut Connection) -> Result<T, LedgerError>,
    ) -> Result<Option<(Open, T)>, LedgerError> {
        match files::wait_for_lock(&open.lock, File::try_lock, self.home.patience) {
            Ok(true) => {}
            Ok(false) => return Err(LedgerError::Busy),
            Err(_) => return Ok(None),
        }
        if Identity::of(&self.path).ok().flatten() != Some(open.identity) {
            return Ok(None);
        }
        match work(&mut open.db) {
            Ok(outcome) => Ok(Some((open, outcome))),
            Err(error @ (LedgerError::Busy | LedgerError::Full)) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn on_new<T>(
        &self,
        if_missing: IfMissing,
        work: impl Fn(&mut Connection) -> Result<T, LedgerError>,
    ) -> Result<Option<(Open, T)>, StoreError> {
        if if_missing == IfMissing::Skip && Identity::of(&self.path)?.is_none() {
            return Ok(None);
        }
        let lock = self.home.lock(LOCK, File::try_lock, self.home.patience)?;
        let attempt = || -> Result<_, StoreError> {
            let Some(identity) = self.find(if_missing)? else { return Ok(None) };
            let mut db = connection::open(&self.path, &self.key, self.home.patience)?;
            connection::tune(&db)?;
            if fs::metadata(&self.path).is_ok_and(|found| found.len() == 0) {
                // Sessions expire all the time, and the file shrinks as they do.
                db.execute_batch("PRAGMA auto_vacuum = FULL").or_ledger_error()?;
            }
            let outcome = work(&mut db)?;
            Ok(Some((db, identity, outcome)))
        };
        let done = match attempt() {
            Err(StoreError::Ledger(LedgerError::Damaged(_))) => {
                self.discard()?;
                attempt()?
            }
            done => done?,
        };
        Ok(done.map(|(db, identity, outcome)| (Open { db, identity, lock }, outcome)))
    }

    /// A new file is empty, and its first transaction makes the tables.
    fn find(&self, if_missing: IfMissing) -> Result<Option<Identity>, StoreError> {
        match Identity::of(&self.path)? {
            None if if_missing == IfMissing::Create => {
                let made = files::private().create_new(true).open(&self.path);
                made.map_err(StoreError::file(&self.path))?;
                Identity::of(&self.path)
            }
            found => Ok(found),
        }
    }

    /// A process whose own key is out of date must not take the log for damaged.
    fn discard(&self) -> Result<(), StoreError> {
        if self.home.key().is_ok_and(|key| key.fingerprint() != self.key.fingerprint()) {
            return Err(LedgerError::Restored.into());
        }
        delete(&self.home)
    }
}

pub(super) fn delete(home: &Home) -> Result<(), StoreError> {
    files::remove(&home.log_file()).and_then(|()| delete_journal(home))
}

pub(super) fn delete_journal(home: &Home) -> Result<(), StoreError> {
    files::remove(&files::with_suffix(&home.log_file(), "-journal"))
}

/// Tells a file that is open from any that has taken its name.
#[derive(Clone, Copy, PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(file: &Path) -> Result<Option<Self>, StoreError> {
        match fs::metadata(file) {
            Ok(found) => Ok(Some(Self::from(found))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(StoreError::file(file)(error)),
        }
    }
}

impl From<fs::Metadata> for Identity {
    #[cfg(unix)]
    fn from(file: fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self { device: file.dev(), inode: file.ino() }
    }

    /// On Windows, a file that SQLite has open can be neither deleted nor replaced.
    #[cfg(not(unix))]
    fn from(_: fs::Metadata) -> Self {
        Self { device: 0, inode: 0 }
    }
}
