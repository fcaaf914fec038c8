//! The encrypted files beside the ledger, which can be rebuilt from it at any time.

use std::sync::{Mutex, PoisonError};

use heeded_evidence::{EvidenceError, Scoreboard};
use heeded_memory::{Index, MemoryError};
use heeded_receipts::ledger::LedgerError;
use heeded_receipts::{ErrorKind, Explain};
use heeded_store::{Connection, Store, StoreError};

/// What an owner keeps in such a file.
pub(crate) trait Cached: Sized {
    const FILE: &str;
    type Error: Explain + From<LedgerError>;

    fn over(db: Connection) -> Result<Self, Self::Error>;

    /// The error that starting again with an empty file cures.
    fn broken(cause: String) -> Self::Error;
}

impl Cached for Index {
    const FILE: &str = "index";
    type Error = MemoryError;

    fn over(db: Connection) -> Result<Self, MemoryError> {
        Self::new(db)
    }

    fn broken(cause: String) -> MemoryError {
        MemoryError::Index(cause)
    }
}

impl Cached for Scoreboard {
    const FILE: &str = "scores";
    type Error = EvidenceError;

    fn over(db: Connection) -> Result<Self, EvidenceError> {
        Self::new(db)
    }

    fn broken(cause: String) -> EvidenceError {
        EvidenceError::Cache(cause)
    }
}

/// One such file, opened when it is first needed.
pub(crate) struct Cache<C>(Mutex<Option<C>>);

impl<C> Default for Cache<C> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<C: Cached> Cache<C> {
    /// If the file fails it is opened again, since it may have been deleted, and then made anew,
    /// since it may be damaged.
    pub(crate) fn with<T>(
        &self,
        store: &Store,
        mut work: impl FnMut(&mut C) -> Result<T, C::Error>,
    ) -> crate::Result<T> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = || {
            let mut cache = kept.take().map_or_else(|| open(store), Ok)?;
            let outcome = work(&mut cache)?;
            *kept = Some(cache);
            Ok(outcome)
        };
        let is_broken = |outcome: &Result<T, C::Error>| {
            outcome.as_ref().is_err_and(|error| ErrorKind::of(error.code()) == ErrorKind::Cache)
        };
        let mut outcome = attempt();
        if is_broken(&outcome) {
            outcome = attempt();
        }
        if is_broken(&outcome) {
            store.delete_cache(C::FILE)?;
            outcome = attempt();
        }
        Ok(outcome?)
    }
}

fn open<C: Cached>(store: &Store) -> Result<C, C::Error> {
    C::over(store.open_cache(C::FILE).map_err(|error| match error {
        StoreError::Ledger(error @ (LedgerError::Full | LedgerError::Busy)) => error.into(),
        other => C::broken(other.to_string()),
    })?)
}
