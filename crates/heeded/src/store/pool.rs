//! The open projects of agents, which a server shares between its requests.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use heeded_authority::{AuthorityError, Directory};
use heeded_receipts::ledger::Key;
use heeded_store::Store;

use super::OpenProject;
use crate::{Home, Project, Result};

/// One open store, and each project that a token has named.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Open>);

#[derive(Default)]
struct Open {
    store: Option<Store>,
    by_handle: HashMap<Key, Arc<OpenProject>>,
}

impl Pool {
    /// The project that a token claims. The token itself is not checked.
    pub(crate) fn of_token(&self, home: &Home, token: &str) -> Result<Arc<OpenProject>> {
        let (store, handle) = self
            .store(home)?
            .zip(Directory::handle_in(token))
            .ok_or(AuthorityError::TokenUnknown)?;
        if let Some(known) =
            self.open().by_handle.get(&handle).filter(|known| !known.store.is_stale())
        {
            return Ok(known.clone());
        }
        let project = Project::named(&Directory(&store.owner_ledger()).project_of(token)?);
        let (mut open, new) = (self.open(), Arc::new(OpenProject::new(store, &project)));
        open.by_handle.retain(|_, known| !known.store.is_stale());
        Ok(open.by_handle.entry(handle).or_insert(new).clone())
    }

    pub(crate) fn store(&self, home: &Home) -> Result<Option<Store>> {
        let mut open = self.open();
        if open.store.as_ref().is_none_or(Store::is_stale) {
            open.store = Store::open(home)?;
        }
        Ok(open.store.clone())
    }

    pub(crate) fn close(&self) {
        *self.open() = Open::default();
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
