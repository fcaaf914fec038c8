//! One project's ledger, on either backend.

use heeded_receipts::ledger::{Batch, Head, Key, Kind, Ledger, LedgerError, Record, Scan};
use secrecy::{ExposeSecret, SecretBox};

use crate::home::random;
use crate::{Store, commit, read};

/// A ledger's keyed name, which does not give its project away.
pub(crate) type Name = [u8; 16];

/// Which revisions a backend is asked for. It gives them in commit order.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Newest(Kind, Key),
    History(Kind, Key),
    Page { scan: Scan, after: i64, limit: i64 },
}

impl Wanted {
    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Newest(kind, _) | Self::History(kind, _) => kind,
            Self::Page {
                scan: Scan::Latest(kind) | Scan::Linked(kind, _) | Scan::Revisions(kind),
                ..
            } => kind,
        }
    }
}

/// One project's ledger in a [`Store`].
pub struct StoreLedger {
    store: Store,
    digest_key: SecretBox<[u8; 32]>,
    name: Name,
}

impl StoreLedger {
    pub(crate) fn new(store: Store, digest_key: [u8; 32]) -> Self {
        let name = shortened(blake3::keyed_hash(&digest_key, b"name"));
        Self { store, digest_key: SecretBox::new(Box::new(digest_key)), name }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    fn records(&self, wanted: Wanted) -> Result<Vec<Record>, LedgerError> {
        match self.store.postgres() {
            Some(database) => database.records(&self.name, wanted),
            None => read::records(&*self.store.db()?, &self.name, wanted),
        }
    }
}

impl Ledger for StoreLedger {
    fn head(&self) -> Result<Head, LedgerError> {
        match self.store.postgres() {
            Some(database) => database.head(&self.name),
            None => read::head(&*self.store.db()?, &self.name),
        }
    }

    fn get(&self, kind: Kind, key: Key) -> Result<Option<Record>, LedgerError> {
        Ok(self.records(Wanted::Newest(kind, key))?.pop())
    }

    fn history(&self, kind: Kind, key: Key) -> Result<Vec<Record>, LedgerError> {
        self.records(Wanted::History(kind, key))
    }

    fn scan(&self, scan: Scan, after: u64, limit: usize) -> Result<Vec<Record>, LedgerError> {
        let (after, limit) =
            (after.try_into().unwrap_or(i64::MAX), limit.try_into().unwrap_or(i64::MAX));
        self.records(Wanted::Page { scan, after, limit })
    }

    fn commit(&self, batch: &Batch) -> Result<(), LedgerError> {
        if let Some(database) = self.store.postgres() {
            return database.commit(&self.name, batch);
        }
        // A damaged file is set aside and not rewritten, so its epoch never changes.
        if self.store.witness().is_some_and(|it| {
            it.history_lost && (it.is_pending() || Some(it) != self.store.witness_at_opening())
        }) {
            return Err(LedgerError::Restored);
        }
        commit::apply(&mut *self.store.db()?, self.store.epoch(), &self.name, batch)
    }

    fn key_for(&self, kind: Kind, name: &[u8]) -> Key {
        let mut hasher = blake3::Hasher::new_keyed(self.digest_key.expose_secret());
        Key(shortened(hasher.update(kind.0.as_bytes()).update(b"\0").update(name).finalize()))
    }

    fn random_key(&self) -> Result<Key, LedgerError> {
        random().map(Key)
    }
}

fn shortened(hash: blake3::Hash) -> [u8; 16] {
    std::array::from_fn(|at| hash.as_bytes()[at])
}
