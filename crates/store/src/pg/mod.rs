//! The ledger on PostgreSQL. `specs/postgres.md` defines its tables and its steps.
//!
//! Bodies are sealed before they leave the process. Whatever works on a whole store, such as a
//! check or a restore, takes it out into an encrypted file and uses the code for files.

mod address;
mod commit;
mod link;
mod location;
mod log;
mod passwords;
mod pool;
mod read;
mod recent;
mod rows;
mod schema;
mod seal;
mod tls;
mod turns;
mod whole;
mod witness;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use heeded_receipts::ledger::{Head, Key, Kind, LedgerError, Record};

use crate::backend::{Backend, Keys, Location};
use crate::ledger::{Name, Wanted};
use crate::log::LogBackend;
use crate::plan::Plan;
use crate::restore::Restore;
use crate::{Anchor, Home, Restored, Store, StoreError, StoreKey, chain, files};
pub(crate) use address::Address;
use pool::Pool;
use recent::Recent;
pub use recent::RecentReads;
use rows::{count, fixed};
use schema::Root;
use seal::Seal;
use turns::Turns;
use whole::Scratch;
use witness::Witness;

/// An open store in one database.
struct Database {
    home: Home,
    keys: Keys,
    pool: Pool,
    seal: Seal,
    epoch: Key,
    generation: i64,
    witness: Witness,
    is_stale: AtomicBool,
    recent: Recent,
    turns: Turns,
}

impl Database {
    /// `None` if the database holds no store.
    fn open(home: &Home, address: &Address) -> Result<Option<Self>, StoreError> {
        let pool = Pool::connect(address, home.patience)?;
        let folder = address.local_folder(home);
        let Some(root) = pool.retrying(Root::read)? else {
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

        files::make_private_folder(&folder)?;
        let database = Self {
            pool,
            seal: Seal::new(&key),
            epoch: root.epoch,
            generation: root.generation,
            witness: Witness::of(home, folder, &digest_key, root.lineage),
            home: home.clone(),
            keys: Keys { store: key, digest: digest_key },
            is_stale: false.into(),
            recent: Recent::default(),
            turns: Turns::default(),
        };
        match database.check_every_ledger() {
            Err(LedgerError::Restored) => Self::open(home, address),
            checked => Ok(checked.map(|()| Some(database))?),
        }
    }

    fn require_epoch(&self, epoch: Key) -> Result<(), LedgerError> {
        if epoch == self.epoch { Ok(()) } else { Err(self.gone_stale()) }
    }

    fn gone_stale(&self) -> LedgerError {
        self.is_stale.store(true, Ordering::Relaxed);
        LedgerError::Restored
    }
}

impl Backend for Database {
    fn keys(&self) -> &Keys {
        &self.keys
    }

    fn home(&self) -> Option<&Home> {
        Some(&self.home)
    }

    fn log(&self) -> &dyn LogBackend {
        self
    }

    fn head(&self, ledger: &Name) -> Result<Head, LedgerError> {
        let sql = "SELECT seq, chain FROM heeded_ledgers WHERE name = $1";
        let (seq, chain) = match self.select(ledger, sql, &[])?.pop() {
            Some(row) => (count(&row, "seq")?, fixed(&row, "chain")?),
            None => (0, chain::start(ledger)),
        };
        Ok(Head { epoch: self.epoch, seq, chain })
    }

    fn records(&self, name: &Name, kind: Kind, wanted: Wanted) -> Result<Vec<Record>, LedgerError> {
        self.read_recent(name, kind, wanted)
    }

    fn bytes_by_kind(&self, ledger: &Name) -> Result<Vec<(String, u64)>, LedgerError> {
        let sql = "SELECT kind, min(seq) AS seq, coalesce(sum(octet_length(sealed)), 0) AS bytes
            FROM heeded_records WHERE ledger = $1 GROUP BY kind";
        let rows = self.select(ledger, sql, &[])?;
        rows.iter().map(|row| Ok((rows::column(row, "kind")?, count(row, "bytes")?))).collect()
    }

    fn commit(&self, plan: Plan<'_>) -> Result<(), LedgerError> {
        self.apply(&plan)
    }

    fn anchor(&self) -> Result<Anchor, LedgerError> {
        let (epoch, heads) = self.pool.retrying(whole::heads)?;
        self.require_epoch(epoch).map(|()| Anchor { heads })
    }

    fn verify(&self, anchor: Option<&Anchor>) -> Result<u64, StoreError> {
        self.at_one_instant(|link| {
            let records = Scratch::of(link, &self.home, &self.keys.store)?.store.verify(anchor)?;
            whole::check_links(link).map(|()| records)
        })
    }

    /// It is stale once a statement has met another epoch.
    fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Relaxed)
    }

    fn reopened(&self) -> Result<Store, StoreError> {
        Store::open_or_create(&self.home)
    }

    /// The lock lasts as long as its connection.
    fn lock_work(&self, work: Key) -> Result<Box<dyn Send>, StoreError> {
        let mut link = self.pool.new_link()?;
        let number = u128::from_le_bytes(work.0) as i64;
        match link.query("SELECT WHERE pg_try_advisory_lock($1)", &[&number])?.is_empty() {
            true => Err(LedgerError::Busy.into()),
            false => Ok(Box::new(link)),
        }
    }

    fn empty_log(&self) -> Result<(), LedgerError> {
        Err(LedgerError::Unavailable("this is only for a store in a file".into()))
    }

    fn restore(&self, restore: &Restore<'_>) -> Result<Restored, StoreError> {
        self.rewrite(&self.keys.store, |_, copy| copy.replace_ledgers(restore))
    }

    fn copy_to(&self, empty_file: &Path, key: &StoreKey) -> Result<(), StoreError> {
        self.at_one_instant(|link| whole::export(link, &self.seal, empty_file, key))
    }
}
