//! The folder that holds a store, and the key that opens it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempPath;

use crate::backend::Location;
use crate::pg::Address;
use crate::sqlite::InFolder;
use crate::{StoreError, StoreKey, files};

/// Long enough for a command to end, and a server never does.
const ROTATION_PATIENCE: Duration = Duration::from_secs(5);

/// Long enough to outlast the commit of the largest import.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

/// The files that a new key or a new ledger file makes useless.
const CACHES: [&str; 2] = ["index", "scores"];

const SCRATCH_PREFIX: &str = ".scratch-";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    WithOthers,
    Alone,
}

/// Where a store lives. Naming a home touches nothing on disk.
#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
    given_key: Option<SecretString>,
    address: Option<Box<Address>>,
    pub(crate) patience: Duration,
}

impl Home {
    /// A home whose key is in its `key` file.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), given_key: None, address: None, patience: LOCK_PATIENCE }
    }

    /// Uses this key, 64 hex digits, and neither reads nor writes a key file.
    pub fn with_key(self, hex: &str) -> Self {
        Self { given_key: Some(hex.into()), ..self }
    }

    /// Keeps the ledger in PostgreSQL. The folder then holds only the key, caches and witness.
    ///
    /// Calls block, so in an async program make them, and drop the store, on a blocking thread.
    pub fn with_postgres(self, url: &str) -> Result<Self, StoreError> {
        Ok(Self { address: Some(Address::parse(url)?.into()), ..self })
    }

    /// The home that a store here has once it is copied to a URL or a folder.
    pub fn moved_to(&self, place: &str) -> Result<Self, StoreError> {
        // A mistyped URL must not become a folder that is named after its password.
        let has_password = place
            .split_once('@')
            .is_some_and(|(user, _)| user.get(2..).is_some_and(|it| it.contains(':')));
        let has_scheme = place.contains("://")
            || place.starts_with("postgres:")
            || place.starts_with("postgresql:");
        match has_scheme || has_password || place.contains('=') {
            true => self.clone().with_postgres(place),
            false => Ok(Self { folder: place.into(), address: None, ..self.clone() }),
        }
    }

    /// Whether its ledger is in PostgreSQL.
    pub fn is_shared(&self) -> bool {
        self.address.is_some()
    }

    /// Gives up sooner when another process holds the write lock.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The one place that chooses between the backends.
    pub(crate) fn location(&self) -> &dyn Location {
        self.address.as_deref().map_or(&InFolder, |address| address)
    }

    pub(crate) fn ledger_file(&self) -> PathBuf {
        self.folder.join("ledger.db")
    }

    pub(crate) fn log_file(&self) -> PathBuf {
        self.folder.join("sessions.db")
    }

    /// The local folders of every database that it has used.
    pub(crate) fn local_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.files_named("postgres-")
    }

    pub(crate) fn cache_file(&self, name: &str) -> PathBuf {
        self.location().local_folder(self).join(format!("{name}.db"))
    }

    pub(crate) fn moved_file(&self) -> PathBuf {
        self.folder.join("ledger.db.moved")
    }

    /// An empty private file, for a copy of a store that is in PostgreSQL.
    pub(crate) fn scratch_file(&self) -> Result<TempPath, StoreError> {
        let made = tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempfile_in(&self.folder);
        Ok(made.map_err(StoreError::file(&self.folder))?.into_temp_path())
    }

    pub(crate) fn remove_scratch_files(&self) -> Result<(), StoreError> {
        self.files_named(SCRATCH_PREFIX).try_for_each(|it| files::remove(&it))
    }

    pub(crate) fn files_named(&self, prefix: &str) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files
            .filter(move |it| it.file_name().to_string_lossy().starts_with(prefix))
            .map(|it| it.path())
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.folder.join("key")
    }

    /// SQLCipher fails alike on a wrong key and a damaged first page. This file tells them apart.
    pub(crate) fn fingerprint_file(&self) -> PathBuf {
        self.folder.join("key.fingerprint")
    }

    /// Whether a store was ever made here.
    pub(crate) fn has_store(&self) -> Result<bool, StoreError> {
        let file = self.ledger_file();
        // Looked at first: each is only ever made after the database.
        let had_store = self.fingerprint_file().exists();
        let has_log = self.folder.join("ledger.db-wal").exists();
        let damaged = |how| Err(LedgerError::Damaged(format!("{} {how}", file.display())).into());
        match fs::metadata(&file) {
            _ if self.moved_file().exists() => Err(StoreError::Moved),
            // SQLite would take either for a new database, and discard the log.
            Ok(found) if found.len() == 0 => damaged("is empty"),
            Err(_) if has_log => damaged("is missing, though ledger.db-wal is there"),
            Err(_)
                if had_store
                    && !file.exists()
                    && !self.witness().is_some_and(|it| it.is_pending()) =>
            {
                damaged("is missing; to start afresh, delete key.fingerprint too")
            }
            Ok(_) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(StoreError::file(&self.folder)(error)),
        }
    }

    /// Whether its key was given, and so is in no file.
    pub fn has_given_key(&self) -> bool {
        self.given_key.is_some()
    }

    pub(crate) fn key(&self) -> Result<StoreKey, StoreError> {
        match &self.given_key {
            Some(hex) => StoreKey::parse(hex.expose_secret().as_bytes(), "HEEDED_KEY"),
            None => StoreKey::read(&self.key_file()),
        }
    }

    /// Every open store shares this lock, so that a rotation can have the file to itself.
    pub(crate) fn enter(&self, sharing: Sharing) -> Result<File, StoreError> {
        match sharing {
            Sharing::WithOthers => self.lock(".in-use", File::try_lock_shared, self.patience),
            Sharing::Alone => match self.lock(".in-use", File::try_lock, ROTATION_PATIENCE) {
                Err(StoreError::Ledger(LedgerError::Busy)) => Err(StoreError::InUse),
                locked => locked,
            },
        }
    }

    pub(crate) fn lock_copies(&self) -> Result<File, StoreError> {
        self.lock(".copying", File::try_lock, self.patience)
    }

    /// The lock lasts until the result is dropped or the process ends.
    pub(crate) fn lock(
        &self,
        name: &str,
        take: fn(&File) -> Result<(), TryLockError>,
        patience: Duration,
    ) -> Result<File, StoreError> {
        let path = self.folder.join(name);
        let file = File::open(&path)
            .or_else(|_| files::private().create(true).open(&path))
            .map_err(StoreError::file(&path))?;
        match files::wait_for_lock(&file, take, patience).map_err(StoreError::file(&path))? {
            true => Ok(file),
            false => Err(LedgerError::Busy.into()),
        }
    }

    pub(crate) fn delete_caches(&self) -> Result<(), StoreError> {
        CACHES.iter().try_for_each(|name| files::remove(&self.cache_file(name)))
    }

    /// Makes the folder and, unless there is one, a key: this one, or a random one.
    pub(crate) fn prepare(&self, key: Option<&StoreKey>) -> Result<StoreKey, StoreError> {
        files::make_private_folder(&self.folder)?;
        match self.key() {
            Err(StoreError::KeyMissing(file)) => {
                let draft =
                    self.draft(key.cloned().map_or_else(StoreKey::random, Ok)?.hex().as_bytes())?;
                self.publish(draft, &file)?;
                // Whichever process published first, its key is the key.
                self.key()
            }
            found => found,
        }
    }

    pub(crate) fn note_key(&self, key: &StoreKey) -> Result<(), StoreError> {
        self.write(&self.fingerprint_file(), key.fingerprint().as_bytes())
    }

    /// Replaces a small file, durably. Processes may race here.
    pub(crate) fn write(&self, file: &Path, content: &[u8]) -> Result<(), StoreError> {
        let renamed = self.draft(content)?.persist(file).map_err(|failed| failed.error);
        renamed.and_then(|()| files::sync_folder_of(file)).map_err(StoreError::file(&self.folder))
    }

    /// Whether this key is known to be the store's.
    pub(crate) fn recognises(&self, key: &StoreKey) -> bool {
        fs::read_to_string(self.fingerprint_file()).is_ok_and(|noted| noted == key.fingerprint())
    }

    /// A private file under a temporary name. It is closed, so that SQLite may open it.
    pub(crate) fn draft(&self, content: &[u8]) -> Result<TempPath, StoreError> {
        let write = || {
            let mut file = tempfile::Builder::new().prefix(".new-").tempfile_in(&self.folder)?;
            file.as_file_mut().write_all(content)?;
            file.as_file().sync_all()?;
            Ok(file.into_temp_path())
        };
        write().map_err(StoreError::file(&self.folder))
    }

    /// Gives a finished draft its name, unless another process did so first. No one ever sees a
    /// half-made file. Returns whether this draft won.
    pub(crate) fn publish(&self, draft: TempPath, file: &Path) -> Result<bool, StoreError> {
        let won = match draft.persist_noclobber(file) {
            Ok(()) => true,
            Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => false,
            Err(failed) => return Err(StoreError::file(file)(failed.error)),
        };
        files::sync_folder_of(file).map_err(StoreError::file(&self.folder))?;
        Ok(won)
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], LedgerError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| LedgerError::Unavailable(format!("no random numbers: {error}")))?;
    Ok(bytes)
}
