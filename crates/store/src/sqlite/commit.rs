//! Committing a batch to a file.

use heeded_receipts::ledger::{Key, LedgerError};
use rusqlite::{Connection, TransactionBehavior};

use super::schema;
use crate::chain::{self, End, Revision};
use crate::error::OrLedgerError;
use crate::ledger::Name;
use crate::plan::Plan;

pub(super) fn apply(db: &mut Connection, epoch: Key, plan: Plan<'_>) -> Result<(), LedgerError> {
    if plan.expected.is_empty() {
        return Ok(());
    } else if plan.revisions.is_empty() {
        return check(db, epoch, &plan);
    }
    // The write lock is held from the first read, so sequence order is commit order.
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate).or_ledger_error()?;
    if schema::epoch_of(&tx)? != epoch {
        return Err(LedgerError::Restored);
    }
    let mut tail = Tail::find(&tx, &plan.ledger).or_ledger_error()?;
    for seen in &plan.expected {
        if tail.latest(seen.kind.0, seen.key).or_ledger_error()? != seen.revision {
            return Err(LedgerError::Conflict);
        }
    }
    plan.erased.iter().try_for_each(|seen| tail.erase(seen.kind.0, seen.key)).or_ledger_error()?;
    tail.append(plan.revisions).or_ledger_error()?;
    tx.commit().or_ledger_error()?;

    if !plan.erased.is_empty() {
        // The log still holds the erased pages. The commit stands even if it cannot be emptied
        // now: the last connection to close removes it.
        let _ = db.execute_batch("PRAGMA shrink_memory; PRAGMA wal_checkpoint(TRUNCATE)");
    }
    Ok(())
}

/// Checks a batch that writes nothing against one snapshot, and so waits for no writer.
fn check(db: &mut Connection, epoch: Key, plan: &Plan<'_>) -> Result<(), LedgerError> {
    let tx = db.transaction().or_ledger_error()?;
    if schema::epoch_of(&tx)? != epoch {
        return Err(LedgerError::Restored);
    }
    let sql = "SELECT coalesce(max(revision), 0) FROM records
        WHERE ledger = (SELECT id FROM ledgers WHERE name = ?) AND kind = ? AND key = ?";
    let mut latest = tx.prepare_cached(sql).or_ledger_error()?;
    for seen in &plan.expected {
        let found =
            latest.query_row((plan.ledger, seen.kind.0, seen.key.0), |row| row.get::<_, u64>(0));
        if found.or_ledger_error()? != seen.revision {
            return Err(LedgerError::Conflict);
        }
    }
    Ok(())
}

/// The growing end of a ledger, inside a write transaction.
pub(super) struct Tail<'a> {
    db: &'a Connection,
    ledger: i64,
    end: End,
}

impl<'a> Tail<'a> {
    pub(super) fn find(db: &'a Connection, name: &Name) -> rusqlite::Result<Self> {
        db.prepare_cached("INSERT OR IGNORE INTO ledgers (name, seq, chain) VALUES (?, 0, ?)")?
            .execute((name, chain::start(name)))?;
        let (ledger, seq, chain) = db
            .prepare_cached("SELECT id, seq, chain FROM ledgers WHERE name = ?")?
            .query_row([name], |row| row.try_into())?;
        Ok(Self { db, ledger, end: End { seq, chain } })
    }

    /// A record's latest revision, which is 0 if it has none.
    pub(super) fn latest(&self, kind: &str, key: Key) -> rusqlite::Result<u64> {
        let sql = "SELECT coalesce(max(revision), 0) FROM records WHERE ledger = ? AND kind = ? AND key = ?";
        self.db.prepare_cached(sql)?.query_row((self.ledger, kind, key.0), |row| row.get(0))
    }

    pub(super) fn erase(&self, kind: &str, key: Key) -> rusqlite::Result<()> {
        let sql = "UPDATE records INDEXED BY records_by_key SET salt = NULL, body = NULL
            WHERE ledger = ? AND kind = ? AND key = ?";
        self.db.prepare_cached(sql)?.execute((self.ledger, kind, key.0)).map(drop)
    }

    pub(super) fn append(&mut self, revisions: Vec<Revision<'_>>) -> rusqlite::Result<()> {
        for mut revision in revisions {
            self.end.push(&mut revision.entry);
            insert(self.db, self.ledger, &revision)?;
        }
        let sql = "UPDATE ledgers SET seq = ?, chain = ? WHERE id = ?";
        self.db.prepare_cached(sql)?.execute((self.end.seq, self.end.chain, self.ledger)).map(drop)
    }
}

/// Adds a revision's row, and its links.
pub(crate) fn insert(db: &Connection, ledger: i64, row: &Revision<'_>) -> rusqlite::Result<()> {
    let Revision { entry, content } = row;
    let (salt, body) = content.as_ref().map(|content| (content.salt, &*content.body)).unzip();
    let sql = "INSERT INTO records
            (ledger, seq, kind, key, revision, at_ms, links, commitment, chain, salt, body)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.prepare_cached(sql)?.execute((
        ledger,
        entry.seq,
        &entry.kind,
        entry.key.0,
        entry.revision,
        entry.at_ms,
        &entry.links,
        entry.commitment,
        entry.chain,
        salt,
        body,
    ))?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)")?;
    for link in entry.links.as_chunks::<16>().0 {
        insert.execute((ledger, &entry.kind, link, entry.seq))?;
    }
    Ok(())
}
