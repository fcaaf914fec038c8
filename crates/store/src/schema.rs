//! The tables of the ledger file, and their format version.

use heeded_receipts::ledger::LedgerError;
use rusqlite::Connection;

use crate::error::OrLedgerError;
use crate::home::random;

/// The format that this release writes.
pub(crate) const FORMAT: u32 = 1;

const TABLES: &str = "
    CREATE TABLE store (
        epoch      BLOB NOT NULL,
        digest_key BLOB NOT NULL
    ) STRICT;

    CREATE TABLE ledgers (
        id    INTEGER PRIMARY KEY,
        name  BLOB NOT NULL UNIQUE,
        seq   INTEGER NOT NULL,
        chain BLOB NOT NULL
    ) STRICT;

    CREATE TABLE records (
        id         INTEGER PRIMARY KEY,
        ledger     INTEGER NOT NULL,
        seq        INTEGER NOT NULL,
        kind       TEXT NOT NULL,
        key        BLOB NOT NULL,
        revision   INTEGER NOT NULL,
        at_ms      INTEGER NOT NULL,
        links      BLOB NOT NULL,
        commitment BLOB NOT NULL,
        chain      BLOB NOT NULL,
        salt       BLOB,
        body       BLOB
    ) STRICT;
    CREATE UNIQUE INDEX records_by_key ON records (ledger, kind, key, revision);
    CREATE UNIQUE INDEX records_by_kind ON records (ledger, kind, seq);

    CREATE TABLE links (
        ledger INTEGER NOT NULL,
        kind   TEXT NOT NULL,
        target BLOB NOT NULL,
        seq    INTEGER NOT NULL,
        PRIMARY KEY (ledger, kind, target, seq)
    ) STRICT, WITHOUT ROWID;
";

pub(crate) fn set_up(db: &Connection) -> Result<(), LedgerError> {
    let (epoch, digest_key) = (random::<16>()?, random::<32>()?);
    let write = || {
        db.execute_batch(&format!("BEGIN; PRAGMA user_version = {FORMAT}; {TABLES}"))?;
        db.execute("INSERT INTO store VALUES (?, ?)", (epoch, digest_key))?;
        db.execute_batch("COMMIT; PRAGMA journal_mode = WAL;")
    };
    write().or_ledger_error()
}
