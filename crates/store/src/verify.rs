//! Checking that a ledger is what was committed.

use heeded_receipts::ledger::LedgerError;
use rusqlite::{Connection, OptionalExtension, Row};

use crate::chain::{self, Entry};
use crate::error::OrLedgerError;

/// Rows are appended in commit order, so `id` order is sequence order. The last column says
/// whether a tombstone accounts for a missing body.
const REVISIONS: &str = "
    SELECT kind, key, revision, at_ms, links, commitment, chain, salt, body,
        body IS NULL AND EXISTS (
            SELECT 1 FROM records t
            WHERE t.ledger = r.ledger AND t.kind = r.kind AND t.key = r.key
              AND t.revision >= r.revision AND t.commitment = zeroblob(32))
    FROM records r NOT INDEXED WHERE ledger = ? ORDER BY id";

pub(crate) fn ledger(db: &mut Connection, name: &[u8; 16]) -> Result<u64, LedgerError> {
    // One transaction gives one snapshot while others write.
    let db = db.transaction().or_ledger_error()?;
    let structure: String =
        db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)).or_ledger_error()?;
    if structure != "ok" {
        return Err(LedgerError::Damaged("the file fails SQLite's integrity check".into()));
    }

    let head: Option<(i64, u64, [u8; 32])> = db
        .query_row("SELECT id, seq, chain FROM ledgers WHERE name = ?", [name], |row| {
            row.try_into()
        })
        .optional()
        .or_ledger_error()?;
    let Some((ledger, head_seq, head_chain)) = head else { return Ok(0) };

    let mut statement = db.prepare(REVISIONS).or_ledger_error()?;
    let mut rows = statement.query([ledger]).or_ledger_error()?;
    let (mut seq, mut chain) = (0, chain::start(name));
    while let Some(row) = rows.next().or_ledger_error()? {
        seq += 1;
        chain = next_hash(row, seq, &chain).or_ledger_error()?.ok_or_else(|| {
            LedgerError::Damaged(format!("record {seq} does not match the chain"))
        })?;
    }
    if (seq, chain) != (head_seq, head_chain) {
        return Err(LedgerError::Damaged(format!("the records after {seq} are missing")));
    }
    Ok(seq)
}

/// The chain's hash after this row, if the row is intact.
fn next_hash(row: &Row<'_>, seq: u64, previous: &[u8; 32]) -> rusqlite::Result<Option<[u8; 32]>> {
    let entry = Entry {
        seq,
        kind: row.get_ref(0)?.as_str()?,
        key: row.get(1)?,
        revision: row.get(2)?,
        at_ms: row.get(3)?,
        links: row.get_ref(4)?.as_blob()?,
        commitment: row.get(5)?,
    };
    let salt: Option<[u8; 16]> = row.get(7)?;
    let body_is_intact = match salt.zip(row.get_ref(8)?.as_blob_or_null()?) {
        Some((salt, body)) => chain::commitment(&salt, body) == entry.commitment,
        None => row.get(9)?,
    };
    let hash = entry.chained_to(previous);
    Ok((body_is_intact && hash == row.get::<_, [u8; 32]>(6)?).then_some(hash))
}
