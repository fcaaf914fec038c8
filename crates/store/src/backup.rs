//! Writing a store to another file, and checking such a file.

use std::path::{Path, PathBuf};

use heeded_receipts::ledger::{Batch, LedgerError, retrying};
use jiff::Timestamp;

use crate::error::OrLedgerError;
use crate::files::{self, Draft};
use crate::{
    Copies, CopyKind, Home, RegisteredCopy, Store, StoreError, StoreKey, database, schema,
};

const PAGE_BYTES: u64 = 4096;

/// A backup that has passed every check.
pub struct Snapshot {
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
        let draft = Draft::of(file)?;
        self.register_backup(draft.target())?;
        self.write_backup(draft)
    }

    pub(crate) fn register_backup(&self, file: &Path) -> Result<(), LedgerError> {
        let (ledger, copy) = (self.owner_ledger(), RegisteredCopy::new(CopyKind::Backup, file));
        retrying(&ledger, || {
            let mut batch = Batch::new(Timestamp::now());
            Copies(&ledger).register(&copy, &mut batch).map(|()| ((), batch))
        })
    }

    pub(crate) fn write_backup(&self, draft: Draft) -> Result<Backup, StoreError> {
        self.copy_to(draft.path(), self.key())?;
        let records = Self::of_file(draft.path(), self.key())?.verify(None)?;
        let (path, key_fingerprint) = (draft.target().to_owned(), self.key().fingerprint());
        draft.publish().map(|()| Backup { path, records, key_fingerprint })
    }

    pub(crate) fn copy_to(&self, empty_file: &Path, key: &StoreKey) -> Result<(), StoreError> {
        if let Some(database) = self.postgres() {
            return database.write_to(empty_file, key);
        }
        let copied = database::with_attached(&mut *self.db()?, empty_file, key, |db| {
            // A draft that is cut short is thrown away, so it needs no journal.
            db.execute_batch("PRAGMA other.journal_mode = OFF; PRAGMA other.synchronous = OFF")?;
            let tx = db.transaction()?;
            let format: u32 =
                tx.pragma_query_value(Some("main"), "user_version", |it| it.get(0))?;
            tx.query_row("SELECT sqlcipher_export('other')", [], |_| Ok(()))?;
            tx.pragma_update(Some("other"), "user_version", format)?;
            tx.commit()
        });
        Ok(copied.or_ledger_error()?)
    }

    /// Opens one of this store's backups, to erase from it.
    pub fn open_backup(&self, file: &Path) -> Result<Self, StoreError> {
        let retired = self.home().into_iter().flat_map(Home::retired_keys);
        let backup = unlocked(file, [self.key().clone()].into_iter().chain(retired))?;
        backup
            .is_same_as(self)
            .then_some(backup)
            .ok_or_else(|| StoreError::Foreign(file.to_owned()))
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
        let checked = unlocked(file, keys).and_then(|store| {
            store.verify(None)?;
            Ok(Self { store })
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
    pub(crate) fn stage(&self, draft: &Draft, key: &StoreKey) -> Result<Store, StoreError> {
        self.store.copy_to(draft.path(), key)?;
        let staged = Store::of_file(draft.path(), key)?;
        schema::migrate(&mut *staged.db()?)?;
        Ok(staged)
    }
}

fn unlocked(file: &Path, keys: impl Iterator<Item = StoreKey>) -> Result<Store, StoreError> {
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
        match Store::of_file(file, &key) {
            Err(StoreError::WrongKey(_)) => {}
            opened => return opened,
        }
    }
    Err(StoreError::ForeignKey(file.to_owned()))
}
