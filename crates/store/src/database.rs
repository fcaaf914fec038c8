//! Opening and creating SQLCipher files.
//!
//! A live database file is never opened outside SQLite: closing it would drop the process's POSIX
//! locks, and another process could then remove the write-ahead log from under it.

use std::path::Path;

use heeded_receipts::ledger::LedgerError;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use secrecy::zeroize::Zeroizing;

use crate::error::OrLedgerError;
use crate::home::StoreKey;
use crate::{Home, StoreError};

/// Opens an existing file. The key is not tried until the first read.
pub(crate) fn open(home: &Home, file: &Path, key: &StoreKey) -> Result<Connection, LedgerError> {
    // An absolute path cannot be mistaken for a `file:` URI.
    let file = std::path::absolute(file).map_err(|e| LedgerError::Unavailable(e.to_string()))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(file, flags).or_ledger_error()?;
    // A raw key skips the passphrase derivation, which would cost 200 ms a process.
    let unlock = Zeroizing::new(format!(
        "PRAGMA key = \"x'{}'\"; PRAGMA cipher_log_level = NONE;",
        key.hex().as_str()
    ));
    db.execute_batch(&unlock).or_ledger_error()?;
    db.busy_timeout(home.patience).or_ledger_error()?;
    Ok(db)
}

/// Settings that every connection needs once its key has been accepted.
pub(crate) fn tune(db: &Connection) -> Result<(), LedgerError> {
    // Otherwise SQLite plans a statement again for each new set of parameters.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).or_ledger_error()?;
    // Temporary files would not be encrypted. The cache is an upper bound, which only a large
    // import reaches.
    db.execute_batch(
        "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; PRAGMA cache_size = -131072;",
    )
    .or_ledger_error()
}

/// Builds a database under a temporary name and publishes it whole. Two processes that set up one
/// empty file would each pick their own cipher salt. Returns whether this process made the file.
pub(crate) fn create(
    home: &Home,
    file: &Path,
    key: &StoreKey,
    set_up: impl FnOnce(&Connection) -> Result<(), LedgerError>,
) -> Result<bool, StoreError> {
    let draft = home.draft(&[])?;
    let db = open(home, &draft, key)?;
    set_up(&db)?;
    db.close().map_err(|(_, error)| error).or_ledger_error()?;
    home.publish(draft, file)
}
