//! The ledger in one SQLCipher file: a home's, a backup, or a working copy. It can also be in memory.

pub(crate) mod commit;
pub(crate) mod connection;
mod location;
mod log;
pub(crate) mod read;
mod restore;
mod room;
pub(crate) mod schema;
mod verify;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heeded_receipts::ledger::{Head, Key, Kind, LedgerError, Record};
use rusqlite::Connection;
use secrecy::SecretBox;

use crate::backend::{Backend, Keys};
use crate::error::OrLedgerError;
use crate::ledger::{Name, Wanted};
use crate::log::LogBackend;
use crate::plan::Plan;
use crate::restore::Restore;
use crate::witness::{Stage, Witness};
use crate::{Anchor, Home, Restored, Store, StoreError, StoreKey};
pub(crate) use location::InFolder;
use log::SqliteLog;

/// A backup is only ever locked by an erasure.
const BACKUP_PATIENCE: Duration = Duration::from_secs(30);

/// An open file. Clones share their connection.
#[derive(Clone)]
pub(crate) struct FileStore {
    open: Arc<Open>,
    /// The epoch at which it was opened.
    pub(crate) epoch: Key,
    witness_at_opening: Option<Witness>,
}

struct Open {
    db: Mutex<Connection>,
    log: SqliteLog,
    keys: Keys,
    /// `None` for a store in memory, a backup or a working copy.
    home: Option<Home>,
    /// A store that has no home keeps its witness here.
    own_witness: Mutex<Option<Witness>>,
    _in_use: Option<File>,
}

impl FileStore {
    pub(crate) fn in_memory() -> Result<Self, StoreError> {
        let db = connection::in_memory()?;
        schema::set_up(&db)?;
        Self::new(db, StoreKey::random()?, None, None)
    }

    /// Opens a file that is no home's store, in whichever format it has.
    pub(crate) fn open(file: &Path, key: &StoreKey) -> Result<Self, StoreError> {
        Self::new(connection::open_ledger(file, key, BACKUP_PATIENCE)?, key.clone(), None, None)
    }

    /// Copies a store into an empty file under this key, and opens that.
    pub(crate) fn copy_of(
        from: &dyn Backend,
        file: &Path,
        key: &StoreKey,
    ) -> Result<Self, StoreError> {
        from.copy_to(file, key)?;
        Self::open(file, key)
    }

    fn new(
        db: Connection,
        key: StoreKey,
        home: Option<Home>,
        _in_use: Option<File>,
    ) -> Result<Self, StoreError> {
        connection::tune(&db)?;
        // `fullfsync` is what makes a commit durable on macOS.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;").or_ledger_error()?;
        let (epoch, digest_key) = db
            .query_row("SELECT epoch, digest_key FROM store", [], |row| row.try_into())
            .or_ledger_error()?;
        let keys = Keys { store: key, digest: SecretBox::new(Box::new(digest_key)) };
        let log = SqliteLog::new(home.as_ref(), &keys);
        let open = Open { db: db.into(), log, keys, home, own_witness: Mutex::default(), _in_use };
        Ok(Self { open: open.into(), epoch: Key(epoch), witness_at_opening: None })
    }

    pub(crate) fn key(&self) -> &StoreKey {
        &self.open.keys.store
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.db().path().map(PathBuf::from).unwrap_or_default()
    }

    pub(crate) fn db(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls back its transaction as it unwinds, so the connection is still sound.
        self.open.db.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn own_witness(&self) -> MutexGuard<'_, Option<Witness>> {
        self.open.own_witness.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_witness(&self, witness: Witness) -> Result<(), StoreError> {
        *self.own_witness() = Some(witness);
        self.home().map_or(Ok(()), |home| home.write_witness(witness))
    }
}

impl Backend for FileStore {
    fn keys(&self) -> &Keys {
        &self.open.keys
    }

    fn home(&self) -> Option<&Home> {
        self.open.home.as_ref()
    }

    fn log(&self) -> &dyn LogBackend {
        &self.open.log
    }

    fn head(&self, ledger: &Name) -> Result<Head, LedgerError> {
        read::head(&self.db(), ledger)
    }

    fn records(&self, name: &Name, kind: Kind, wanted: Wanted) -> Result<Vec<Record>, LedgerError> {
        let db = self.db();
        read::records(&db, name, kind, wanted).inspect(|read| room::free_memory_after(&db, read))
    }

    fn bytes_by_kind(&self, ledger: &Name) -> Result<Vec<(String, u64)>, LedgerError> {
        room::bytes_by_kind(&self.db(), ledger).or_ledger_error()
    }

    fn give_room_back(&self) -> Result<(), LedgerError> {
        room::give_back(&self.db()).or_ledger_error()
    }

    fn commit(&self, plan: Plan<'_>) -> Result<(), LedgerError> {
        // A damaged file is set aside and not rewritten, so its epoch never changes.
        if let Some(witness) = self.witness().filter(|witness| witness.history_lost)
            && (witness.is_pending() || Some(witness) != self.witness_at_opening)
        {
            return Err(LedgerError::Restored);
        }
        commit::apply(&mut self.db(), self.epoch, plan)
    }

    fn anchor(&self) -> Result<Anchor, LedgerError> {
        Ok(Anchor { heads: verify::heads(&self.db())?.into_iter().map(|(_, head)| head).collect() })
    }

    fn verify(&self, anchor: Option<&Anchor>) -> Result<u64, StoreError> {
        // One transaction gives one snapshot while others write.
        verify::check(&*self.db().transaction().or_ledger_error()?, anchor)
    }

    fn is_stale(&self) -> bool {
        let now = self.witness();
        now != self.witness_at_opening || now.is_some_and(Witness::is_pending)
    }

    fn reopened(&self) -> Result<Store, StoreError> {
        if let Some(home) = self.home() {
            return Store::open_or_create(home);
        }
        let epoch = schema::epoch_of(&self.db())?;
        Ok(Store::on(Self { epoch, witness_at_opening: self.witness(), ..self.clone() }))
    }

    fn lock_work(&self, work: Key) -> Result<Box<dyn Send>, StoreError> {
        let lock =
            |home: &Home| home.lock(&format!(".lock-{work}"), File::try_lock, Duration::ZERO);
        Ok(Box::new(self.home().map(lock).transpose()?))
    }

    fn empty_log(&self) -> Result<(), LedgerError> {
        let is_busy = self.db().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        if is_busy.or_ledger_error()? { Err(LedgerError::Busy) } else { Ok(()) }
    }

    fn restore(&self, restore: &Restore<'_>) -> Result<Restored, StoreError> {
        let witness = Witness::pending(false)?;
        self.write_witness(witness)?;
        let restored = self.replace_ledgers(restore)?;
        self.write_witness(Witness { state: Stage::Complete, ..witness })?;
        // The log holds pages of what was replaced. The last connection to close also empties it.
        let _ = self.empty_log();
        Ok(restored)
    }

    fn copy_to(&self, empty_file: &Path, key: &StoreKey) -> Result<(), StoreError> {
        let copied = connection::with_attached(&mut self.db(), empty_file, key, |db| {
            // A draft that is cut short is thrown away, so it needs no journal.
            db.execute_batch("PRAGMA other.journal_mode = OFF; PRAGMA other.synchronous = OFF")?;
            let tx = db.transaction()?;
            let format = schema::format_of(&tx)?;
            tx.query_row("SELECT sqlcipher_export('other')", [], |_| Ok(()))?;
            tx.pragma_update(Some("other"), "user_version", format)?;
            tx.commit()
        });
        Ok(copied.or_ledger_error()?)
    }

    fn witness(&self) -> Option<Witness> {
        self.home().map_or_else(|| *self.own_witness(), Home::witness)
    }
}
