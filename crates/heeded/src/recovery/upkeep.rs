//! Checking, backing up and moving the store, and its key.

use std::path::Path;

use super::{Anchor, Backup, Copied, Original, Rotated, StoreKey};
use crate::store::OpenProject;
use crate::{Error, Heeded, Result};

impl Heeded {
    /// Checks every page and every project's hash chain. Gives the number of records.
    pub fn verify(&self) -> Result<u64> {
        Ok(self.owners_memory()?.store.verify(None)?)
    }

    /// [`verify`](Self::verify), and that nothing has been rolled back since the anchor was taken.
    pub fn verify_against(&self, anchor: &Anchor) -> Result<u64> {
        Ok(self.owners_memory()?.store.verify(Some(anchor))?)
    }

    /// Where every project's chain stands, to be kept somewhere else.
    pub fn anchor(&self) -> Result<Anchor> {
        Ok(self.stored(self.owners_memory()?)?.store.anchor()?)
    }

    /// Writes all projects to a new file, under the same key, while others go on writing.
    pub fn back_up(&self, file: &Path) -> Result<Backup> {
        Ok(self.stored(self.owners_upkeep(false)?)?.store.back_up(file)?)
    }

    /// The key that opens the store and its backups.
    pub fn key(&self) -> Result<StoreKey> {
        Ok(self.stored(self.owners_upkeep(false)?)?.store.key().clone())
    }

    /// Encrypts the store under this key, or a random one. Nothing else may have it open.
    pub fn rotate_key(&self, new: Option<StoreKey>) -> Result<Rotated> {
        self.stored(self.owners_upkeep(false)?)?;
        self.close();
        Ok(self.home.rotate_key(new)?)
    }

    /// Copies all projects to a PostgreSQL URL or a folder that has no store, and verifies them there.
    pub fn copy_store(&self, to: &str, original: Original) -> Result<Copied> {
        let to = self.home.moved_to(to)?;
        self.stored(self.owners_upkeep(false)?)?;
        self.close();
        Ok(self.home.copy_store(&to, original)?)
    }

    /// Refuses the empty session that stands in where there is no store.
    fn stored(&self, project: std::sync::Arc<OpenProject>) -> Result<std::sync::Arc<OpenProject>> {
        let message = match self.is_shared() {
            true => "there is no store in that database".into(),
            false => format!("there is no store in {}", self.home_folder().display()),
        };
        self.is_open().then_some(project).ok_or_else(|| {
            Error::new("no_store", message, "check --home, HEEDED_HOME and HEEDED_STORE")
        })
    }
}
