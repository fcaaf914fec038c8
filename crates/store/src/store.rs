//! An open store.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heeded_receipts::ledger::{Key, LedgerError};
use rusqlite::{Connection, ErrorCode};
use secrecy::{ExposeSecret, SecretBox};

use crate::error::OrLedgerError;
use crate::home::Sharing;
use crate::pg::{Database, Opened};
use crate::witness::Witness;
use crate::{Draft, Home, StoreError, StoreKey, StoreLedger, database, files, schema};

/// A backup is only ever locked by an erasure.
const BACKUP_PATIENCE: Duration = Duration::from_secs(30);

/// The ledgers of every project in one home. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    open: Arc<Open>,
    epoch: Key,
    witness_at_opening: Option<Witness>,
}

struct Open {
    backend: Backend,
    key: StoreKey,
    digest_key: SecretBox<[u8; 32]>,
    place: Place,
}

enum Backend {
    File(Mutex<Connection>),
    Postgres(Box<Database>),
}

/// Held until it is dropped, or the process ends.
pub struct Lock {
    _held: Box<dyn Send>,
}

enum Place {
    Home {
        home: Home,
        _in_use: Option<File>,
    },
    /// In memory, or a backup. It keeps its own witness.
    Elsewhere(Mutex<Option<Witness>>),
}

impl Store {
    /// Opens the home's store. Gives `None`, and creates nothing, if there is none.
    pub fn open(home: &Home) -> Result<Option<Self>, StoreError> {
        if let Some(address) = &home.address {
            return Ok(Database::open(home, address)?.map(|it| Self::in_postgres(it, home)));
        }
        match home.has_store()? {
            true => Self::unlock(home, Some(home.enter(Sharing::WithOthers)?)).map(Some),
            false if home.witness().is_some_and(Witness::is_pending) => {
                Err(StoreError::RestorePending)
            }
            false => Ok(None),
        }
    }

    /// Opens the home's store, making folder, key and store if needed. Processes may race here.
    pub fn open_or_create(home: &Home) -> Result<Self, StoreError> {
        if let Some(store) = Self::open(home)? {
            return Ok(store);
        }
        let key = home.prepare(None)?;
        if let Some(address) = &home.address {
            Database::create(home, address, &key)?;
            return Self::open_or_create(home);
        }
        if database::create(home, &home.ledger_file(), &key, schema::set_up)? {
            home.note_key(&key)?;
        }
        Self::unlock(home, Some(home.enter(Sharing::WithOthers)?))
    }

    /// A store that never touches the disk.
    pub fn in_memory() -> Result<Self, StoreError> {
        let db = database::in_memory()?;
        schema::set_up(&db)?;
        Self::over(db, StoreKey::random()?, Place::Elsewhere(Mutex::default()), None)
    }

    /// The same store as a restore has left it.
    pub fn reopened(&self) -> Result<Self, StoreError> {
        match self.home() {
            Some(home) => Self::open_or_create(home),
            None => {
                let epoch = self
                    .db()?
                    .query_row("SELECT epoch FROM store", [], |row| row.get(0))
                    .or_ledger_error()?;
                Ok(Self {
                    open: self.open.clone(),
                    epoch: Key(epoch),
                    witness_at_opening: self.witness(),
                })
            }
        }
    }

    pub(crate) fn unlock(home: &Home, in_use: Option<File>) -> Result<Self, StoreError> {
        // Read first, so that a restore or a rotation that ends meanwhile is still noticed.
        let (witness, next) = (home.witness(), home.next_key());
        let connect =
            |key: StoreKey| connect(&home.ledger_file(), &key, home.patience).map(|db| (db, key));
        let (mut db, key) = match (connect(home.key()?), next) {
            (Err(StoreError::WrongKey(_)), Some(next)) => {
                connect(next).and_then(|(db, key)| home.adopt_key(&key).map(|()| (db, key)))
            }
            (connected, _) => connected,
        }
        .map_err(|error| match error {
            StoreError::WrongKey(_) if home.key().is_ok_and(|key| home.recognises(&key)) => {
                LedgerError::Damaged("the first page of the file fails its integrity check".into())
                    .into()
            }
            other => other,
        })?;
        schema::migrate(&mut db)?;
        Self::over(db, key, Place::Home { home: home.clone(), _in_use: in_use }, witness)
    }

    fn in_postgres(Opened { database, key, digest_key }: Opened, home: &Home) -> Self {
        let (epoch, place) = (database.epoch(), Place::Home { home: home.clone(), _in_use: None });
        let open = Open { backend: Backend::Postgres(database.into()), key, digest_key, place };
        Self { open: open.into(), epoch, witness_at_opening: None }
    }

    /// A store in a file of its own, in whichever format it has.
    pub(crate) fn of_file(file: &Path, key: &StoreKey) -> Result<Self, StoreError> {
        Self::over(
            connect(file, key, BACKUP_PATIENCE)?,
            key.clone(),
            Place::Elsewhere(Mutex::default()),
            None,
        )
    }

    fn over(
        db: Connection,
        key: StoreKey,
        place: Place,
        witness_at_opening: Option<Witness>,
    ) -> Result<Self, StoreError> {
        database::tune(&db)?;
        // `fullfsync` is what makes a commit durable on macOS.
        db.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;").or_ledger_error()?;
        let (epoch, digest_key) = db
            .query_row("SELECT epoch, digest_key FROM store", [], |row| row.try_into())
            .or_ledger_error()?;
        let open = Open {
            backend: Backend::File(Mutex::new(db)),
            key,
            digest_key: SecretBox::new(Box::new(digest_key)),
            place,
        };
        Ok(Self { open: open.into(), epoch: Key(epoch), witness_at_opening })
    }

    /// A project's ledger. It exists once something is committed to it.
    pub fn ledger(&self, project: &str) -> StoreLedger {
        let mut hasher = blake3::Hasher::new_keyed(self.digest_key());
        let ledger_key = hasher.update(b"project\0").update(project.as_bytes()).finalize();
        StoreLedger::new(self.clone(), ledger_key.into())
    }

    /// The ledger that is reserved for the owner. No project's name leads to it.
    pub fn owner_ledger(&self) -> StoreLedger {
        StoreLedger::new(self.clone(), blake3::keyed_hash(self.digest_key(), b"owner").into())
    }

    /// The key that opened it.
    pub fn key(&self) -> &StoreKey {
        &self.open.key
    }

    /// Opens another encrypted database, `NAME.db`, for whatever can be rebuilt from the ledger.
    ///
    /// It has a rollback journal and no write-ahead log, so that it is one file, which can be
    /// deleted while it is open.
    pub fn open_cache(&self, name: &str) -> Result<Connection, StoreError> {
        let db = match self.home() {
            None => database::in_memory()?,
            Some(home) => {
                let file = home.cache_file(name);
                if !file.exists() {
                    // Any write fixes the file's cipher salt.
                    let set_up = |db: &Connection| db.execute_batch("VACUUM").or_ledger_error();
                    database::create(home, &file, self.key(), set_up)?;
                }
                database::open(&file, self.key(), home.patience)?
            }
        };
        database::tune(&db)?;
        Ok(db)
    }

    /// Deletes the file behind [`open_cache`](Self::open_cache).
    pub fn delete_cache(&self, name: &str) -> Result<(), StoreError> {
        self.home().map_or(Ok(()), |home| files::remove(&home.cache_file(name)))
    }

    /// Makes this process the only one at some piece of work, until the result is dropped or the
    /// process ends. `Busy` if another is at it.
    pub fn lock_work(&self, work: Key) -> Result<Lock, StoreError> {
        let held: Box<dyn Send> = match (self.postgres(), self.home()) {
            (Some(database), _) => database.lock_work(work)?,
            (_, Some(home)) => {
                Box::new(home.lock(&format!(".lock-{work}"), File::try_lock, Duration::ZERO)?)
            }
            _ => Box::new(()),
        };
        Ok(Lock { _held: held })
    }

    /// Waits until nobody else makes a copy of the store's content or erases from one, and keeps
    /// it so until the result is dropped. Otherwise a copy could miss an erasure.
    pub fn lock_copies(&self) -> Result<Option<File>, StoreError> {
        self.home().map(Home::lock_copies).transpose()
    }

    /// Empties a file's write-ahead log, which holds earlier versions of pages. `Busy` while a reader still needs the log.
    pub fn empty_log(&self) -> Result<(), LedgerError> {
        match self
            .db()?
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
            .or_ledger_error()?
        {
            true => Err(LedgerError::Busy),
            false => Ok(()),
        }
    }

    /// Removes the copy of the store that a killed restore or rotation left. Lock the copies first.
    pub fn remove_leftovers(&self) -> Result<(), StoreError> {
        self.home().map_or(Ok(()), |home| {
            Draft::remove_leftover(&home.ledger_file()).and_then(|()| home.remove_scratch_files())
        })
    }

    /// Its home, unless it is in memory or a backup.
    pub fn home(&self) -> Option<&Home> {
        if let Place::Home { home, .. } = &self.open.place { Some(home) } else { None }
    }

    /// Whether it is in PostgreSQL, where other machines may use it too.
    pub fn is_shared(&self) -> bool {
        self.postgres().is_some()
    }

    pub(crate) fn postgres(&self) -> Option<&Database> {
        if let Backend::Postgres(database) = &self.open.backend { Some(database) } else { None }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.db().ok().and_then(|db| db.path().map(PathBuf::from)).unwrap_or_default()
    }

    pub(crate) fn digest_key(&self) -> &[u8; 32] {
        self.open.digest_key.expose_secret()
    }

    /// Whether both were made as one store. No restore or rotation changes that.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.digest_key() == other.digest_key()
    }

    pub(crate) fn witness(&self) -> Option<Witness> {
        match &self.open.place {
            Place::Home { home, .. } => home.witness(),
            Place::Elsewhere(kept) => *kept.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    pub(crate) fn testify(&self, witness: Witness) -> Result<(), StoreError> {
        match &self.open.place {
            Place::Home { home, .. } => home.testify(witness)?,
            Place::Elsewhere(kept) => {
                *kept.lock().unwrap_or_else(PoisonError::into_inner) = Some(witness)
            }
        }
        Ok(())
    }

    pub(crate) fn witness_at_opening(&self) -> Option<Witness> {
        self.witness_at_opening
    }

    pub(crate) fn db(&self) -> Result<MutexGuard<'_, Connection>, LedgerError> {
        match &self.open.backend {
            // A panic rolls back its transaction as it unwinds, so the connection is still sound.
            Backend::File(db) => Ok(db.lock().unwrap_or_else(PoisonError::into_inner)),
            Backend::Postgres(_) => {
                Err(LedgerError::Unavailable("this is only for a store in a file".into()))
            }
        }
    }

    /// The epoch at which the store was opened.
    pub(crate) fn epoch(&self) -> Key {
        self.epoch
    }
}

/// Opens a file, and tries the key on it.
fn connect(file: &Path, key: &StoreKey, patience: Duration) -> Result<Connection, StoreError> {
    let db = database::open(file, key, patience)?;
    match schema::format_of(&db) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
            Err(StoreError::WrongKey(file.to_owned()))
        }
        format => match format.or_ledger_error()? {
            0 => Err(LedgerError::Damaged("the file holds no ledger".into()).into()),
            found if found > schema::FORMAT => {
                Err(StoreError::TooNew { found, supported: schema::FORMAT })
            }
            _ => Ok(db),
        },
    }
}
