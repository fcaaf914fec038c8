//! Why a store cannot be opened, and what SQLite's failures mean to a user.

use std::io;
use std::path::{Path, PathBuf};

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;
use rusqlite::{ErrorCode, ffi};

/// Why a store cannot be opened, copied or restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The store exists and its key does not.
    #[error("the store's key is missing: there is no {0}")]
    KeyMissing(PathBuf),
    /// The key is not 64 hex digits.
    #[error("{0} does not hold a key of 64 hexadecimal digits")]
    KeyMalformed(String),
    /// The key is not the one that the store was made with.
    #[error("the key is not the one that {0} was encrypted with")]
    WrongKey(PathBuf),
    /// A later release wrote the store.
    #[error("the store has format {found}, and this release reads formats up to {supported}")]
    TooNew {
        /// The store's format.
        found: u32,
        /// The newest format that this release reads.
        supported: u32,
    },
    /// The file that would be written is there already.
    #[error("{0} already exists")]
    Exists(PathBuf),
    /// A snapshot is an unencrypted database.
    #[error("{0} is an unencrypted SQLite database, and no backup of a store")]
    Plaintext(PathBuf),
    /// No known key opens a snapshot.
    #[error("{0} was encrypted with another key, or its first page is damaged")]
    ForeignKey(PathBuf),
    /// A snapshot is of another store.
    #[error("{0} is a backup of another store")]
    Foreign(PathBuf),
    /// A snapshot fails a check.
    #[error("{0} cannot be used: {1}")]
    BadSnapshot(PathBuf, String),
    /// A restore was cut short before the store was in place.
    #[error("a restore of this store began and did not finish")]
    RestorePending,
    /// A ledger does not pass through an anchor.
    #[error(
        "the store is older than the anchor, or is another: ledger {ledger} lacks the anchored record {seq}"
    )]
    RolledBack {
        /// The start of the ledger's name.
        ledger: String,
        /// The anchored record.
        seq: u64,
    },
    /// The key cannot be rotated while the store is open.
    #[error("another process has the store open")]
    InUse,
    /// The key is in no file, so a random new one would be lost.
    #[error("the key is in HEEDED_KEY, so its successor must be given too")]
    NewKeyNeeded,
    /// The database's URL cannot be used.
    #[error("that is no usable PostgreSQL URL: {0}")]
    BadAddress(&'static str),
    /// The store was copied elsewhere, and closed here.
    #[error("this store was moved by `heeded store copy`")]
    Moved,
    /// A copy would replace another store.
    #[error("there is a store there already")]
    Occupied,
    /// Rotating the database's key would lock the home's own file.
    #[error("this home's key also opens {0}")]
    KeyShared(PathBuf),
    /// A file of the home cannot be read or written.
    #[error("cannot use {path}: {source}")]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The database failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl StoreError {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        move |source| match source.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => LedgerError::Full.into(),
            _ => Self::File { path: path.to_owned(), source },
        }
    }
}

impl Explain for StoreError {
    fn code(&self) -> &'static str {
        match self {
            Self::KeyMissing(_) => "key_missing",
            Self::KeyMalformed(_) => "key_malformed",
            Self::WrongKey(_) => "key_wrong",
            Self::TooNew { .. } => "store_too_new",
            Self::Exists(_) => "file_exists",
            Self::Plaintext(_) => "snapshot_plaintext",
            Self::ForeignKey(_) => "snapshot_foreign_key",
            Self::Foreign(_) => "snapshot_foreign",
            Self::BadSnapshot(..) => "snapshot_damaged",
            Self::RestorePending => "restore_pending",
            Self::RolledBack { .. } => "rolled_back",
            Self::InUse => "store_in_use",
            Self::NewKeyNeeded => "new_key_needed",
            Self::BadAddress(_) => "store_url_invalid",
            Self::Moved => "store_moved",
            Self::Occupied => "store_exists",
            Self::KeyShared(_) => "key_shared",
            Self::File { .. } => "store_unavailable",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::KeyMissing(_) | Self::KeyMalformed(_) | Self::WrongKey(_) => {
                "nothing was changed; put the store's key in HEEDED_KEY or in the home's `key` file, or give it to `restore` with --key-file"
            }
            Self::TooNew { .. } => "nothing was changed; upgrade heeded",
            Self::Exists(_) => "choose another name, or delete that file",
            Self::Plaintext(_) | Self::BadSnapshot(..) => {
                "nothing was changed; use a file that `heeded backup` wrote"
            }
            Self::ForeignKey(_) => "nothing was changed; give its key with --key-file",
            Self::Foreign(_) => "nothing was changed; restore it into an empty home",
            Self::RestorePending => "the owner must restore it again",
            Self::RolledBack { .. } => {
                "unless you restored it yourself, what was revoked or forgotten since may be back"
            }
            Self::InUse => {
                "nothing was changed; stop the agents' servers and the dashboard, and try again"
            }
            Self::NewKeyNeeded => {
                "put 64 random hex digits in HEEDED_NEW_KEY, as from `openssl rand -hex 32`"
            }
            Self::BadAddress(_) => {
                "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"
            }
            Self::Moved => "set HEEDED_STORE, or HEEDED_HOME, to where it went",
            Self::Occupied => "nothing was changed; choose an empty database or folder",
            Self::KeyShared(_) => {
                "nothing was changed; rotate from a home that has no store of its own"
            }
            Self::File { .. } => "check the path, and that you can read and write there",
            Self::Ledger(error) => error.hint(),
        }
    }
}

/// Gives a SQLite result the ledger's error type.
pub(crate) trait OrLedgerError<T> {
    fn or_ledger_error(self) -> Result<T, LedgerError>;
}

impl<T> OrLedgerError<T> for rusqlite::Result<T> {
    fn or_ledger_error(self) -> Result<T, LedgerError> {
        self.map_err(|error| {
            let Some(cause) = error.sqlite_error() else {
                return LedgerError::Damaged(format!("a row has the wrong shape ({error})"));
            };
            match (cause.code, cause.extended_code) {
                (ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked, _) => LedgerError::Busy,
                (ErrorCode::DiskFull, _)
                | (_, ffi::SQLITE_IOERR_SHMSIZE | ffi::SQLITE_IOERR_WRITE) => LedgerError::Full,
                (ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _) => {
                    LedgerError::Damaged("a page of the file fails its integrity check".into())
                }
                _ => LedgerError::Unavailable(error.to_string()),
            }
        })
    }
}
