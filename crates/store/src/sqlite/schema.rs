//! The tables of the ledger file, and their format version.

use heeded_receipts::ledger::{Key, LedgerError};
use rusqlite::{Connection, TransactionBehavior};

use crate::error::OrLedgerError;
use crate::home::random;

/// The statements that lead from each format to the next, starting at 1.
const MIGRATIONS: &[&str] = &[];

/// The format that this release writes.
pub(crate) const FORMAT: u32 = 1 + MIGRATIONS.len() as u32;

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
    super::room::allow_shrinking(db).or_ledger_error()?;
    create(db, random()?, &random()?)?;
    db.execute_batch("PRAGMA journal_mode = WAL").or_ledger_error()
}

pub(crate) fn create(
    db: &Connection,
    epoch: [u8; 16],
    digest_key: &[u8; 32],
) -> Result<(), LedgerError> {
    let write = || {
        db.execute_batch(&format!("BEGIN; PRAGMA user_version = {FORMAT}; {TABLES}"))?;
        db.execute("INSERT INTO store VALUES (?, ?)", (epoch, digest_key))?;
        db.execute_batch("COMMIT")
    };
    write().or_ledger_error()
}

/// Brings a store to today's format, in one transaction.
pub(crate) fn migrate(db: &mut Connection) -> Result<(), LedgerError> {
    apply(db, MIGRATIONS).or_ledger_error()
}

pub(crate) fn format_of(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub(super) fn epoch_of(db: &Connection) -> Result<Key, LedgerError> {
    db.query_row("SELECT epoch FROM store", [], |row| row.get(0)).map(Key).or_ledger_error()
}

pub(super) fn change_epoch(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("UPDATE main.store SET epoch = randomblob(16)")
}

fn apply(db: &mut Connection, migrations: &[&str]) -> rusqlite::Result<()> {
    if format_of(db)? as usize > migrations.len() {
        return Ok(());
    }
    // Another process may have done the work while this one waited for the lock.
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (format, statements) in (2..).zip(migrations) {
        if format_of(&tx)? < format {
            tx.execute_batch(&format!("{statements}; PRAGMA user_version = {format}"))?;
        }
    }
    tx.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_that_fails_leaves_the_format_that_it_found() {
        let mut db = Connection::open_in_memory().unwrap();
        db.execute_batch("PRAGMA user_version = 1").unwrap();
        assert!(apply(&mut db, &["CREATE TABLE a (x)", "not SQL"]).is_err());
        assert_eq!(format_of(&db), Ok(1));
        apply(&mut db, &["CREATE TABLE a (x)", "CREATE TABLE b (x)"]).unwrap();
        assert_eq!(format_of(&db), Ok(3));
    }
}
