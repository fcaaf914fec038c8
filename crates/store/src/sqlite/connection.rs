//! Opening and creating SQLCipher files.
//!
//! A live database file is never opened outside SQLite: closing it would drop the process's POSIX
//! locks, and another process could then remove the write-ahead log from under it.

use std::path::Path;
use std::sync::Once;
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use secrecy::zeroize::Zeroizing;

use super::schema;
use crate::error::OrLedgerError;
use crate::{Home, StoreError, StoreKey};

/// SQLite tells other threads that it is ready before SQLCipher has started, which then refuses their keys.
fn start_once() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(Connection::open_in_memory()));
}

pub(crate) fn in_memory() -> Result<Connection, LedgerError> {
    start_once();
    Connection::open_in_memory().or_ledger_error()
}

/// Opens an existing file. The key is not tried until the first read.
pub(crate) fn open(
    file: &Path,
    key: &StoreKey,
    patience: Duration,
) -> Result<Connection, LedgerError> {
    start_once();
    // An absolute path cannot be mistaken for a `file:` URI.
    let file = std::path::absolute(file).map_err(|e| LedgerError::Unavailable(e.to_string()))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(file, flags).or_ledger_error()?;
    let unlock = Zeroizing::new(format!(
        "PRAGMA key = \"{}\"; PRAGMA cipher_log_level = NONE;",
        key.for_sqlcipher().as_str()
    ));
    db.execute_batch(&unlock).or_ledger_error()?;
    db.busy_timeout(patience).or_ledger_error()?;
    Ok(db)
}

/// Opens a file, tries the key on it, and checks that it holds a ledger that this release reads.
pub(super) fn open_ledger(
    file: &Path,
    key: &StoreKey,
    patience: Duration,
) -> Result<Connection, StoreError> {
    let db = open(file, key, patience)?;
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

/// Works with a second file attached as `other`.
pub(super) fn with_attached<T>(
    db: &mut Connection,
    file: &Path,
    key: &StoreKey,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let names = (file.as_os_str().as_encoded_bytes(), key.for_sqlcipher());
    db.execute("ATTACH CAST(? AS TEXT) AS other KEY ?", (names.0, names.1.as_str()))?;
    let outcome = work(db);
    let detached = db.execute_batch("DETACH other");
    outcome.and_then(|value| detached.map(|()| value))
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
    let db = open(&draft, key, home.patience)?;
    set_up(&db)?;
    db.close().map_err(|(_, error)| error).or_ledger_error()?;
    home.publish(draft, file)
}
