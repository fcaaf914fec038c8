//! Putting a snapshot in a store's place. `specs/recovery.md` defines the steps.

use std::path::PathBuf;

use heeded_receipts::ledger::{Kind, LedgerError};
use jiff::Timestamp;

use crate::backend::Backend;
use crate::home::{Sharing, random};
use crate::sqlite::FileStore;
use crate::{Draft, Home, Snapshot, Store, StoreError};

/// What a restore came to.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// How many revisions were carried over from the store that was replaced.
    pub carried: usize,
    /// Whether some of what happened after the snapshot is not known.
    pub history_lost: bool,
    /// The file that keeps the store that was replaced.
    pub replaced: Option<PathBuf>,
}

/// A snapshot that is ready to replace an intact store.
pub(crate) struct Restore<'a> {
    pub(crate) staged: Draft,
    /// Where to back up the store first.
    pub(crate) replaced: Option<PathBuf>,
    pub(crate) carried: &'a [Kind],
}

/// A snapshot that is ready to replace a missing or damaged store.
pub(crate) struct Rebuild<'a> {
    pub(crate) staged: FileStore,
    /// The file that `staged` has open.
    pub(crate) draft: Draft,
    /// Where to keep a damaged store.
    pub(crate) aside: PathBuf,
    pub(crate) carried: &'a [Kind],
}

impl Store {
    /// Opens the home's store if it is there and passes every check, so that a restore can carry
    /// its history forward.
    pub fn open_intact(home: &Home) -> Result<Option<Self>, StoreError> {
        let checked = |store: Self| store.verify(None).map(|_| store);
        match home.location().open_to_restore(home).and_then(|store| store.map(checked).transpose())
        {
            Err(StoreError::Ledger(LedgerError::Damaged(_))) => Ok(None),
            opened => opened,
        }
    }

    /// Replaces every ledger by the snapshot's, in one transaction, and carries forward all
    /// tombstones and the records of these kinds. Use [`reopened`](Self::reopened) afterwards.
    pub fn restore(&self, snapshot: &Snapshot, carried: &[Kind]) -> Result<Restored, StoreError> {
        if !snapshot.file.keys().are_of_same_store(self.backend.keys()) {
            return Err(StoreError::Foreign(snapshot.file.path()));
        }
        let _alone = self.lock_copies()?;
        let beside = self.home().map_or_else(|| snapshot.file.path(), Home::ledger_file);
        let staged = Draft::replacing(&beside)?;
        snapshot.stage(&staged, self.key())?;
        let replaced = self.home().map(|home| home.place_for("replaced")).transpose()?;
        replaced
            .iter()
            .chain([&snapshot.file.path()])
            .try_for_each(|file| self.register_backup(file))?;
        self.backend.restore(&Restore { staged, replaced, carried })
    }

    /// Makes the snapshot the home's store, where that is missing or cannot be read. A damaged file
    /// is set aside, and a home without a key takes the snapshot's.
    pub fn rebuild(
        home: &Home,
        snapshot: &Snapshot,
        carried: &[Kind],
    ) -> Result<Restored, StoreError> {
        let key = home.prepare(Some(snapshot.file.key()))?;
        let _in_use = home.enter(Sharing::WithOthers)?;
        let _alone = home.lock_copies()?;
        let draft = Draft::replacing(&home.ledger_file())?;
        let aside = home.place_for("damaged")?;
        let staged = snapshot.stage(&draft, &key)?;
        Self::on(staged.clone()).register_backup(&snapshot.file.path())?;
        home.location().rebuild(home, Rebuild { staged, draft, aside, carried })
    }
}

impl Home {
    /// Mends a key file that is lost or garbled, if the snapshot's key is known to be the store's.
    pub fn take_key_from(&self, snapshot: &Snapshot) -> Result<(), StoreError> {
        let key = snapshot.store().key();
        if self.key().is_err() && !self.has_given_key() && self.recognises(key) {
            self.adopt_key(key)
        } else {
            Ok(())
        }
    }

    pub(crate) fn place_for(&self, what: &str) -> Result<PathBuf, StoreError> {
        let (day, tag) = (Timestamp::now().strftime("%Y-%m-%d"), hex::encode(random::<4>()?));
        std::path::absolute(self.folder().join(format!("{what}-{day}-{tag}.backup")))
            .map_err(StoreError::file(self.folder()))
    }
}
