//! One project's ledger, on either backend.

use heeded_receipts::ledger::{Batch, Head, Key, Kind, Ledger, LedgerError, Record, Scan};
use secrecy::{ExposeSecret, SecretBox};

use crate::Store;
use crate::home::random;
use crate::plan::Plan;

/// A ledger's keyed name, which does not give its project away.
pub(crate) type Name = [u8; 16];

/// Which revisions of a kind a backend is asked for. It gives them in commit order.
#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    Newest(Key),
    History(Key),
    Page { scan: Scan, after: i64, limit: i64 },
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

    /// Each kind of record that it has, with the bytes of their content.
    pub fn bytes_by_kind(&self) -> Result<Vec<(String, u64)>, LedgerError> {
        self.store.backend.bytes_by_kind(&self.name)
    }

    pub(crate) fn name(&self) -> Name {
        self.name
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }
}

impl Ledger for StoreLedger {
    fn head(&self) -> Result<Head, LedgerError> {
        self.store.backend.head(&self.name)
    }

    fn get(&self, kind: Kind, key: Key) -> Result<Option<Record>, LedgerError> {
        Ok(self.store.backend.records(&self.name, kind, Wanted::Newest(key))?.pop())
    }

    fn history(&self, kind: Kind, key: Key) -> Result<Vec<Record>, LedgerError> {
        self.store.backend.records(&self.name, kind, Wanted::History(key))
    }

    fn scan(&self, scan: Scan, after: u64, limit: usize) -> Result<Vec<Record>, LedgerError> {
        let (after, limit) =
            (after.try_into().unwrap_or(i64::MAX), limit.try_into().unwrap_or(i64::MAX));
        let (Scan::Latest(kind) | Scan::Linked(kind, _) | Scan::Revisions(kind)) = scan;
        self.store.backend.records(&self.name, kind, Wanted::Page { scan, after, limit })
    }

    fn commit(&self, batch: &Batch) -> Result<(), LedgerError> {
        self.store.backend.commit(Plan::of(&self.name, batch)?)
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
