//! What SQLCipher and PostgreSQL each provide. The rest of the crate knows them only through this.

use std::path::{Path, PathBuf};

use heeded_receipts::ledger::{Head, Key, Kind, LedgerError, Record};
use secrecy::{ExposeSecret, SecretBox};

use crate::ledger::{Name, Wanted};
use crate::log::{LogBackend, WholeLog};
use crate::plan::Plan;
use crate::restore::{Rebuild, Restore};
use crate::sqlite::FileStore;
use crate::witness::Witness;
use crate::{Anchor, Copied, Home, Original, Restored, Store, StoreError, StoreKey};

/// The secrets of an open store.
pub(crate) struct Keys {
    pub(crate) store: StoreKey,
    /// The root of every keyed digest. No restore or rotation changes it.
    pub(crate) digest: SecretBox<[u8; 32]>,
}

impl Keys {
    /// Whether both were made for one store.
    pub(crate) fn are_of_same_store(&self, other: &Self) -> bool {
        self.digest.expose_secret() == other.digest.expose_secret()
    }
}

/// An open store. [`Store`] and its ledgers document the methods that they pass on.
pub(crate) trait Backend: Send + Sync {
    fn keys(&self) -> &Keys;
    fn home(&self) -> Option<&Home>;
    fn log(&self) -> &dyn LogBackend;
    fn head(&self, ledger: &Name) -> Result<Head, LedgerError>;
    fn records(&self, name: &Name, kind: Kind, wanted: Wanted) -> Result<Vec<Record>, LedgerError>;
    fn bytes_by_kind(&self, ledger: &Name) -> Result<Vec<(String, u64)>, LedgerError>;
    fn commit(&self, plan: Plan<'_>) -> Result<(), LedgerError>;
    fn anchor(&self) -> Result<Anchor, LedgerError>;
    fn verify(&self, anchor: Option<&Anchor>) -> Result<u64, StoreError>;
    fn is_stale(&self) -> bool;
    fn reopened(&self) -> Result<Store, StoreError>;
    fn lock_work(&self, work: Key) -> Result<Box<dyn Send>, StoreError>;
    fn empty_log(&self) -> Result<(), LedgerError>;
    fn restore(&self, restore: &Restore<'_>) -> Result<Restored, StoreError>;

    /// Writes the store, as it is at one instant, into an empty file under this key.
    fn copy_to(&self, empty_file: &Path, key: &StoreKey) -> Result<(), StoreError>;

    /// A database server does this by itself.
    fn give_room_back(&self) -> Result<(), LedgerError> {
        Ok(())
    }

    /// What is noted of the last restore, on a backend where one can be cut short.
    fn witness(&self) -> Option<Witness> {
        None
    }
}

/// Where a home keeps its store: how a [`Backend`] is opened, and what is done without an open one.
pub(crate) trait Location {
    /// The folder for the caches and notes that the home keeps of this store.
    fn local_folder(&self, home: &Home) -> PathBuf;
    fn open(&self, home: &Home) -> Result<Option<Store>, StoreError>;
    fn open_or_create(&self, home: &Home) -> Result<Store, StoreError>;

    /// Like `open`, but also `None` for a store whose history a restore must do without.
    fn open_to_restore(&self, home: &Home) -> Result<Option<Store>, StoreError> {
        self.open(home)
    }

    /// Makes a staged snapshot the store, in place of one that is missing or damaged.
    fn rebuild(&self, home: &Home, rebuild: Rebuild<'_>) -> Result<Restored, StoreError>;

    /// Encrypts the store anew, and gives the file that keeps the old key, if there is one.
    fn rotate_key(&self, home: &Home, new: &StoreKey) -> Result<Option<PathBuf>, StoreError>;

    /// Has another home [`receive`](Self::receive) the store, while nobody commits to it.
    fn hand_over(&self, home: &Home, to: &Home, original: Original) -> Result<Copied, StoreError>;

    /// Takes in a store and its log, and gives its number of revisions.
    fn receive(&self, home: &Home, from: &FileStore, log: WholeLog<'_>) -> Result<u64, StoreError>;
}
