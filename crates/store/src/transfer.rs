//! Moving a store to another backend, or another folder.

use std::path::PathBuf;

use crate::log::WholeLog;
use crate::sqlite::FileStore;
use crate::{Home, StoreError};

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
    /// Copies every ledger and log to a place that has no store. Nothing else may have a file open
    /// meanwhile, and nobody commits to a database.
    pub fn copy_store(&self, to: &Self, original: Original) -> Result<Copied, StoreError> {
        self.location().hand_over(self, to, original)
    }

    pub(crate) fn receive(&self, from: &FileStore, log: WholeLog<'_>) -> Result<u64, StoreError> {
        self.location().receive(self, from, log)
    }
}
