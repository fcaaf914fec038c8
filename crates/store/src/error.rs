//! Why a store cannot be opened, and what SQLite's failures mean to a user.

use std::io;
use std::path::{Path, PathBuf};

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;
use rusqlite::{ErrorCode, ffi};

/// Why a store cannot be opened. The store is left as it was.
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
            Self::File { .. } => "store_unavailable",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::KeyMissing(_) | Self::KeyMalformed(_) | Self::WrongKey(_) => {
                "nothing was changed; put the store's key in HEEDED_KEY or in the home's `key` file"
            }
            Self::TooNew { .. } => "nothing was changed; upgrade heeded",
            Self::File { .. } => "check that the home is a folder that you can read and write",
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
