//! Writing a store to another file, and checking such a file.

use std::path::{Path, PathBuf};

use heeded_receipts::ledger::{Batch, LedgerError, retrying};
use jiff::Timestamp;

use crate::backend::Backend;
use crate::files::{self, Draft};
use crate::sqlite::{FileStore, schema};
use crate::{Copies, CopyKind, Home, RegisteredCopy, Store, StoreError, StoreKey};

const PAGE_BYTES: u64 = 4096;

/// A backup that has passed every check.
pub struct Snapshot {
    pub(crate) file: FileStore,
    store: Store,
}

/// A backup that has been written.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Backup {
    /// Its file.
    pub path: PathBuf,
    /// The records of all projects in it.
    pub records: u64,
    /// The public name of the key that opens it.
    pub key_fingerprint: String,
}

impl Store {
    /// Writes every ledger, as it is at one instant, to a new file under the same key, and checks
    /// that file. Others may write meanwhile.
    pub fn back_up(&self, file: &Path) -> Result<Backup, StoreError> {
        let _alone = self.lock_copies()?;
        self.remove_leftovers()?;
        let draft = Draft::of(file)?;
        self.register_backup(draft.target())?;
        write(&*self.backend, draft)
    }

    pub(crate) fn register_backup(&self, file: &Path) -> Result<(), LedgerError> {
        let (ledger, copy) = (self.owner_ledger(), RegisteredCopy::new(CopyKind::Backup, file));
        retrying(&ledger, || {
            let mut batch = Batch::new(Timestamp::now());
            Copies(&ledger).register(&copy, &mut batch).map(|()| ((), batch))
        })
    }

    /// Opens one of this store's backups, to erase from it.
    pub fn open_backup(&self, file: &Path) -> Result<Self, StoreError> {
        let retired = self.home().into_iter().flat_map(Home::retired_keys);
        let backup = unlocked(file, [self.key().clone()].into_iter().chain(retired))?;
        let is_own = backup.keys().are_of_same_store(self.backend.keys());
        is_own.then(|| Self::on(backup)).ok_or_else(|| StoreError::Foreign(file.to_owned()))
    }

    /// Checks a backup of a store that has no home.
    pub fn snapshot(&self, file: &Path) -> Result<Snapshot, StoreError> {
        Snapshot::checked(file, [self.key().clone()].into_iter())
    }
}

impl Home {
    /// Checks a backup, under this key, the home's, or one that a rotation has retired. Nothing is
    /// written.
    pub fn snapshot(&self, file: &Path, key: Option<StoreKey>) -> Result<Snapshot, StoreError> {
        if file
            .canonicalize()
            .ok()
            .zip(self.ledger_file().canonicalize().ok())
            .is_some_and(|(a, b)| a == b)
        {
            return Err(StoreError::BadSnapshot(file.to_owned(), "it is the store itself".into()));
        }
        let own = if key.is_some() { self.key().ok() } else { Some(self.key()?) };
        Snapshot::checked(
            file,
            key.into_iter().chain(own).chain(self.next_key()).chain(self.retired_keys()),
        )
    }
}

impl Snapshot {
    fn checked(file: &Path, keys: impl Iterator<Item = StoreKey>) -> Result<Self, StoreError> {
        let checked = unlocked(file, keys).and_then(|file| {
            file.verify(None)?;
            Ok(Self { store: Store::on(file.clone()), file })
        });
        checked.map_err(|error| match error {
            StoreError::Ledger(LedgerError::Damaged(how)) => {
                StoreError::BadSnapshot(file.to_owned(), how)
            }
            other => other,
        })
    }

    /// What it holds.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Copies it to a draft under this key, in today's format.
    pub(crate) fn stage(&self, draft: &Draft, key: &StoreKey) -> Result<FileStore, StoreError> {
        let staged = FileStore::copy_of(&self.file, draft.path(), key)?;
        schema::migrate(&mut staged.db())?;
        Ok(staged)
    }
}

/// Copies a store into a draft under the same key, checks the copy, and publishes it.
pub(crate) fn write(store: &dyn Backend, draft: Draft) -> Result<Backup, StoreError> {
    let key = &store.keys().store;
    let records = FileStore::copy_of(store, draft.path(), key)?.verify(None)?;
    let path = draft.target().to_owned();
    draft.publish().map(|()| Backup { path, records, key_fingerprint: key.fingerprint() })
}

fn unlocked(file: &Path, keys: impl Iterator<Item = StoreKey>) -> Result<FileStore, StoreError> {
    let found = file.metadata().map_err(StoreError::file(file))?;
    let bad = |how: &str| Err(StoreError::BadSnapshot(file.to_owned(), how.into()));
    if !found.is_file() {
        return bad("it is not a file");
    } else if files::start_of(file, 16).map_err(StoreError::file(file))? == b"SQLite format 3\0" {
        return Err(StoreError::Plaintext(file.to_owned()));
    } else if found.len() == 0 || found.len() % PAGE_BYTES != 0 {
        return bad("it is cut short, or is no backup at all");
    }
    for key in keys {
        match FileStore::open(file, &key) {
            Err(StoreError::WrongKey(_)) => {}
            opened => return opened,
        }
    }
    Err(StoreError::ForeignKey(file.to_owned()))
}
