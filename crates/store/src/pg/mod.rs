//! The ledger on PostgreSQL. `specs/postgres.md` defines its tables and its steps.
//!
//! Bodies are sealed before they leave the process. Whatever works on a whole store, such as a
//! check or a restore, takes it out into an encrypted file and uses the code for files.

mod address;
mod commit;
mod link;
mod pool;
mod read;
mod rows;
mod schema;
mod seal;
mod upkeep;
mod whole;
mod witness;

use std::sync::atomic::{AtomicBool, Ordering};

use heeded_receipts::ledger::{Key, LedgerError};
use secrecy::SecretBox;

use crate::home::random;
use crate::{Home, StoreError, StoreKey, files};
pub(crate) use address::Address;
use pool::Pool;
use schema::Root;
use seal::Seal;
use witness::Witness;

/// An open store in one database.
pub(crate) struct Database {
    pool: Pool,
    seal: Seal,
    epoch: Key,
    generation: i64,
    witness: Witness,
    is_stale: AtomicBool,
}

/// A database, with what a [`Store`](crate::Store) over it needs.
pub(crate) struct Opened {
    pub(crate) database: Database,
    pub(crate) key: StoreKey,
    pub(crate) digest_key: SecretBox<[u8; 32]>,
}

impl Database {
    /// `None` if the database holds no store.
    pub(crate) fn open(home: &Home, address: &Address) -> Result<Option<Opened>, StoreError> {
        let pool = Pool::connect(address, home.patience)?;
        let Some(root) = pool.retrying(Root::read)? else {
            let folder = home.local_folder();
            let how = format!(
                "the database holds none, though this home has used one there; to start afresh, delete {}",
                folder.display()
            );
            return if folder.exists() { Err(LedgerError::Damaged(how).into()) } else { Ok(None) };
        };
        root.require_usable()?;
        let unlock =
            |key: StoreKey| root.digest_key(&Seal::new(&key)).map(|digest_key| (key, digest_key));
        let (key, digest_key) = match (unlock(home.key()?), home.next_key()) {
            (None, Some(next)) => unlock(next).filter(|(key, _)| home.adopt_key(key).is_ok()),
            (unlocked, _) => unlocked,
        }
        .ok_or(StoreError::WrongKey("the store in PostgreSQL".into()))?;

        files::make_private_folder(&home.local_folder())?;
        let database = Self {
            pool,
            seal: Seal::new(&key),
            epoch: root.epoch,
            generation: root.generation,
            witness: Witness::of(home, &digest_key, root.lineage),
            is_stale: false.into(),
        };
        match database.check_every_ledger() {
            Err(LedgerError::Restored) => Self::open(home, address),
            checked => Ok(checked.map(|()| Some(Opened { database, key, digest_key }))?),
        }
    }

    /// Makes an empty store, unless another process has just done so.
    pub(crate) fn create(home: &Home, address: &Address, key: &StoreKey) -> Result<(), StoreError> {
        Pool::connect(address, home.patience)?.exclusively(|link, root| match root {
            Some(_) => Ok(()),
            None => Ok(schema::start_afresh(link, None, &Seal::new(key), &random()?)?),
        })
    }

    pub(crate) fn epoch(&self) -> Key {
        self.epoch
    }

    /// Whether a statement has met another epoch.
    pub(crate) fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Relaxed)
    }

    fn require_epoch(&self, epoch: Key) -> Result<(), LedgerError> {
        if epoch == self.epoch { Ok(()) } else { Err(self.gone_stale()) }
    }

    fn gone_stale(&self) -> LedgerError {
        self.is_stale.store(true, Ordering::Relaxed);
        LedgerError::Restored
    }
}
