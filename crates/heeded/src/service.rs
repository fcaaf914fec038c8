//! The service, and when it opens its store.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use heeded_store::Store;

use crate::session::Session;
use crate::{Error, Home, Project, Result};

/// One project's memory, for the owner of the home. Threads may share it, and processes may share
/// its home.
pub struct Heeded {
    home: Home,
    pub(crate) project: Project,
    session: OnceLock<Arc<Session>>,
}

/// The platform's data folder for Heeded.
pub fn default_home() -> Result<PathBuf> {
    let missing = "this account has no data folder";
    let folder = dirs::data_local_dir()
        .ok_or_else(|| Error::new("home_unknown", missing, "set HEEDED_HOME or pass --home"))?;
    Ok(folder.join("heeded"))
}

impl Heeded {
    /// Touches nothing yet. The store is opened by the first call, and made by the first write.
    pub fn new(home: Home, project: Project) -> Self {
        Self { home, project, session: OnceLock::new() }
    }

    /// Checks the store's structure and this project's hash chain. Gives the number of records.
    pub fn verify(&self) -> Result<u64> {
        Ok(self.existing()?.ledger.verify()?)
    }

    /// For a call that adds nothing. A home with no store reads as an empty one.
    pub(crate) fn existing(&self) -> Result<Arc<Session>> {
        if let Some(session) = self.session.get() {
            return Ok(session.clone());
        }
        Ok(match Store::open(&self.home)? {
            Some(store) => self.keep(store),
            None => Arc::new(Session::new(Store::in_memory()?, &self.project)),
        })
    }

    /// For a call that adds something.
    pub(crate) fn created(&self) -> Result<Arc<Session>> {
        match self.session.get() {
            Some(session) => Ok(session.clone()),
            None => Ok(self.keep(Store::open_or_create(&self.home)?)),
        }
    }

    fn keep(&self, store: Store) -> Arc<Session> {
        self.session.get_or_init(|| Arc::new(Session::new(store, &self.project))).clone()
    }
}
