//! How a ledger can fail.

use crate::Explain;

/// Why a ledger could not be read or changed. A failed commit has changed nothing, unless it is
/// [in doubt](Self::InDoubt).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// A record is no longer at the version that the batch names.
    #[error("another writer changed the same record")]
    Conflict,
    /// The store's epoch has changed since this ledger was opened.
    #[error("the store was restored while it was open")]
    Restored,
    /// Another writer held the lock for too long.
    #[error("the store is locked by another process")]
    Busy,
    /// There is no room to write.
    #[error("the store could not be written: the disk is full, or a size limit was reached")]
    Full,
    /// What was read is not what was written.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The answer to a commit was lost, and the ledger could not be read back.
    #[error(
        "the connection was lost during a commit, and whether it took effect could not be read back"
    )]
    InDoubt,
    /// Any other failure of the backend.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}

impl Explain for LedgerError {
    fn code(&self) -> &'static str {
        match self {
            Self::Conflict => "store_conflict",
            Self::Restored => "store_restored",
            Self::Busy => "store_busy",
            Self::Full => "disk_full",
            Self::Damaged(_) => "store_damaged",
            Self::InDoubt => "store_commit_unknown",
            Self::Unavailable(_) => "store_unavailable",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Conflict | Self::Busy => "nothing was changed; try again",
            Self::Restored => "open the store again",
            Self::Full => "nothing was lost; free some space and try again",
            Self::Damaged(_) => "nothing was changed; the owner can restore a backup",
            Self::InDoubt => "once the database is back, look before you try again",
            Self::Unavailable(cause) if cause.contains("certificate") => {
                "check sslrootcert, sslcert and sslkey in the database's URL, and that its host is the name in the server's certificate"
            }
            Self::Unavailable(cause) if cause.contains("PostgreSQL") => {
                "check that its URL names a running database, and a role that may sign in and create tables"
            }
            Self::Unavailable(_) => "check that the home folder can be written",
        }
    }
}
