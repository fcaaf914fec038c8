//! The folder that holds a store, and the key that opens it.

use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretBox, SecretString};
use tempfile::TempPath;

use crate::StoreError;

/// Long enough to outlast the commit of the largest import.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

/// Where a store lives. Naming a home touches nothing on disk.
#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
    given_key: Option<SecretString>,
    pub(crate) patience: Duration,
}

impl Home {
    /// A home whose key is in its `key` file.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), given_key: None, patience: LOCK_PATIENCE }
    }

    /// Uses this key, 64 hex digits, and neither reads nor writes a key file.
    pub fn with_key(self, hex: &str) -> Self {
        Self { given_key: Some(hex.into()), ..self }
    }

    /// Gives up sooner when another process holds the write lock.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn ledger_file(&self) -> PathBuf {
        self.folder.join("ledger.db")
    }

    pub(crate) fn cache_file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.db"))
    }

    fn key_file(&self) -> PathBuf {
        self.folder.join("key")
    }

    /// SQLCipher fails alike on a wrong key and a damaged first page. This file tells them apart.
    fn fingerprint_file(&self) -> PathBuf {
        self.folder.join("key.fingerprint")
    }

    /// Whether a store was ever made here.
    pub(crate) fn has_store(&self) -> Result<bool, StoreError> {
        let file = self.ledger_file();
        // Looked at first: a log is only ever made after its database.
        let has_log = self.folder.join("ledger.db-wal").exists();
        let damaged = |how| Err(LedgerError::Damaged(format!("{} {how}", file.display())).into());
        match fs::metadata(&file) {
            // SQLite would take either for a new database, and discard the log.
            Ok(found) if found.len() == 0 => damaged("is empty"),
            Err(_) if has_log => damaged("is missing, though ledger.db-wal is there"),
            Ok(_) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(StoreError::file(&self.folder)(error)),
        }
    }

    pub(crate) fn key(&self) -> Result<StoreKey, StoreError> {
        if let Some(hex) = &self.given_key {
            return StoreKey::parse(hex.expose_secret().as_bytes())
                .ok_or_else(|| StoreError::KeyMalformed("HEEDED_KEY".into()));
        }
        let file = self.key_file();
        match fs::read(&file).map(Zeroizing::new) {
            Ok(hex) => StoreKey::parse(&hex)
                .ok_or_else(|| StoreError::KeyMalformed(file.display().to_string())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(StoreError::KeyMissing(file))
            }
            Err(error) => Err(StoreError::file(&file)(error)),
        }
    }

    /// Makes the folder and, unless there is one, a key.
    pub(crate) fn prepare(&self) -> Result<StoreKey, StoreError> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(StoreError::file(&self.folder))?;

        match self.key() {
            Err(StoreError::KeyMissing(file)) => {
                let draft = self.draft(StoreKey::random()?.hex().as_bytes())?;
                self.publish(draft, &file)?;
                // Whichever process published first, its key is the key.
                self.key()
            }
            found => found,
        }
    }

    pub(crate) fn note_key(&self, key: &StoreKey) -> Result<(), StoreError> {
        let file = self.fingerprint_file();
        let draft = self.draft(key.fingerprint().as_bytes())?;
        draft.persist(&file).map_err(|failed| StoreError::file(&file)(failed.error))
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
        #[cfg(unix)]
        fs::File::open(&self.folder)
            .and_then(|folder| folder.sync_all())
            .map_err(StoreError::file(&self.folder))?;
        Ok(won)
    }
}

/// The 256 random bits that encrypt a store.
pub(crate) struct StoreKey(SecretBox<[u8; 32]>);

impl StoreKey {
    pub(crate) fn random() -> Result<Self, LedgerError> {
        Ok(Self(SecretBox::new(Box::new(random()?))))
    }

    fn parse(hex: &[u8]) -> Option<Self> {
        let hex = hex.strip_prefix("\u{feff}".as_bytes()).unwrap_or(hex).trim_ascii();
        hex::FromHex::from_hex(hex).ok().map(|bytes| Self(SecretBox::new(Box::new(bytes))))
    }

    pub(crate) fn hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(self.0.expose_secret()))
    }

    /// A public name for the key.
    pub(crate) fn fingerprint(&self) -> String {
        hex::encode(&blake3::derive_key("heeded key fingerprint v1", self.0.expose_secret())[..8])
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], LedgerError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| LedgerError::Unavailable(format!("no random numbers: {error}")))?;
    Ok(bytes)
}
