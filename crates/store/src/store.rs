//! An open store.

use std::fs;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use heeded_receipts::ledger::{Key, LedgerError};
use rusqlite::Connection;
use secrecy::{ExposeSecret, SecretBox};

use crate::error::OrLedgerError;
use crate::home::StoreKey;
use crate::{Home, SqliteLedger, StoreError, database, schema};

/// The ledgers of every project in one home. Clones share one connection.
#[derive(Clone)]
pub struct Store(Arc<Open>);

struct Open {
    db: Mutex<Connection>,
    /// `None` for a store in memory.
    home: Option<Home>,
    key: StoreKey,
    digest_key: SecretBox<[u8; 32]>,
    epoch: Key,
}

impl Store {
    /// Opens the home's store. Gives `None`, and creates nothing, if there is none.
    pub fn open(home: &Home) -> Result<Option<Self>, StoreError> {
        if home.has_store()? { Self::unlock(home, home.key()?).map(Some) } else { Ok(None) }
    }

    /// Opens the home's store, making folder, key and store if needed. Processes may race here.
    pub fn open_or_create(home: &Home) -> Result<Self, StoreError> {
        if let Some(store) = Self::open(home)? {
            return Ok(store);
        }
        let key = home.prepare()?;
        if database::create(home, &home.ledger_file(), &key, schema::set_up)? {
            home.note_key(&key)?;
        }
        Self::unlock(home, key)
    }

    /// A store that never touches the disk.
    pub fn in_memory() -> Result<Self, StoreError> {
        let db = Connection::open_in_memory().or_ledger_error()?;
        schema::set_up(&db)?;
        Self::over(db, None, StoreKey::random()?)
    }

    fn unlock(home: &Home, key: StoreKey) -> Result<Self, StoreError> {
        let file = home.ledger_file();
        let db = database::open(home, &file, &key)?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0)).or_ledger_error() {
            Ok(found) if found > schema::FORMAT => {
                Err(StoreError::TooNew { found, supported: schema::FORMAT })
            }
            Ok(_) => Self::over(db, Some(home.clone()), key),
            Err(LedgerError::Damaged(_)) if !home.recognises(&key) => {
                Err(StoreError::WrongKey(file))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn over(db: Connection, home: Option<Home>, key: StoreKey) -> Result<Self, StoreError> {
        database::tune(&db)?;
        // `fullfsync` is what makes a commit durable on macOS.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;").or_ledger_error()?;
        let (epoch, digest_key) = db
            .query_row("SELECT epoch, digest_key FROM store", [], |row| row.try_into())
            .or_ledger_error()?;
        let digest_key = SecretBox::new(Box::new(digest_key));
        Ok(Self(Arc::new(Open { db: Mutex::new(db), home, key, digest_key, epoch: Key(epoch) })))
    }

    /// A project's ledger. It exists once something is committed to it.
    pub fn ledger(&self, project: &str) -> SqliteLedger {
        let mut hasher = blake3::Hasher::new_keyed(self.0.digest_key.expose_secret());
        let ledger_key = hasher.update(b"project\0").update(project.as_bytes()).finalize();
        SqliteLedger::new(self.clone(), ledger_key.into())
    }

    /// The ledger that is reserved for the owner. No project's name leads to it.
    pub fn owner_ledger(&self) -> SqliteLedger {
        SqliteLedger::new(
            self.clone(),
            blake3::keyed_hash(self.0.digest_key.expose_secret(), b"owner").into(),
        )
    }

    /// A public name for the key that opened this store.
    pub fn key_fingerprint(&self) -> String {
        self.0.key.fingerprint()
    }

    /// Opens another encrypted database, `NAME.db`, for whatever can be rebuilt from the ledger.
    ///
    /// It has a rollback journal and no write-ahead log, so that it is one file, which can be
    /// deleted while it is open.
    pub fn open_cache(&self, name: &str) -> Result<Connection, StoreError> {
        let db = match &self.0.home {
            None => Connection::open_in_memory().or_ledger_error()?,
            Some(home) => {
                let file = home.cache_file(name);
                if !file.exists() {
                    // Any write fixes the file's cipher salt.
                    let set_up = |db: &Connection| db.execute_batch("VACUUM").or_ledger_error();
                    database::create(home, &file, &self.0.key, set_up)?;
                }
                database::open(home, &file, &self.0.key)?
            }
        };
        database::tune(&db)?;
        Ok(db)
    }

    /// Deletes the file behind [`open_cache`](Self::open_cache).
    pub fn delete_cache(&self, name: &str) -> Result<(), StoreError> {
        let Some(file) = self.0.home.as_ref().map(|home| home.cache_file(name)) else {
            return Ok(());
        };
        match fs::remove_file(&file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::file(&file)(error))
            }
            _ => Ok(()),
        }
    }

    /// Makes this process the only one at some piece of work, until the result is dropped or the
    /// process ends. `Busy` if another is at it.
    pub fn lock_work(&self, work: Key) -> Result<Option<fs::File>, StoreError> {
        let Some(home) = &self.0.home else { return Ok(None) };
        let path = home.folder().join(format!(".lock-{work}"));
        let file = fs::File::create(&path).map_err(StoreError::file(&path))?;
        file.try_lock().map_err(|_| LedgerError::Busy)?;
        Ok(Some(file))
    }

    pub(crate) fn db(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls back its transaction as it unwinds, so the connection is still sound.
        self.0.db.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The epoch at which the store was opened.
    pub(crate) fn epoch(&self) -> Key {
        self.0.epoch
    }
}
