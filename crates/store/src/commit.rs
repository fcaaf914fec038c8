//! Committing a batch to a file.

use heeded_receipts::ledger::{Batch, Change, Key, LedgerError};
use rusqlite::{Connection, TransactionBehavior};

use crate::chain::{self, Entry};
use crate::error::OrLedgerError;
use crate::home::random;

pub(crate) fn apply(
    db: &mut Connection,
    opened_at: Key,
    ledger_name: &[u8; 16],
    batch: &Batch,
) -> Result<(), LedgerError> {
    if batch.steps().is_empty() {
        return Ok(());
    }
    // The write lock is held from the first read, so sequence order is commit order.
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate).or_ledger_error()?;
    let epoch = tx.query_row("SELECT epoch FROM store", [], |row| row.get(0)).or_ledger_error()?;
    if Key(epoch) != opened_at {
        return Err(LedgerError::Restored);
    }

    let mut tail = Tail::find(&tx, ledger_name, batch.at().as_millisecond()).or_ledger_error()?;
    for (seen, change) in batch.steps() {
        let latest = tail.latest(seen.kind.0, seen.key).or_ledger_error()?;
        if latest.revision != seen.revision {
            return Err(LedgerError::Conflict);
        }
        match change {
            Change::Keep => Ok(()),
            Change::Put { links, body } => {
                let links = Vec::from_iter(links.iter().flat_map(|link| link.0));
                tail.append(&latest, &links, Some((random()?, body)))
            }
            Change::Erase => tail.erase(&latest),
        }
        .or_ledger_error()?;
    }
    if batch.steps().iter().all(|(_, change)| matches!(change, Change::Keep)) {
        return Ok(());
    }
    tail.save().or_ledger_error()?;
    tx.commit().or_ledger_error()?;

    if batch.steps().iter().any(|(_, change)| matches!(change, Change::Erase)) {
        // The log still holds the erased pages. The commit stands even if it cannot be emptied
        // now: the last connection to close removes it.
        let _ = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
    Ok(())
}

/// A record's latest revision, which is 0 if it has none.
pub(crate) struct Latest<'a> {
    kind: &'a str,
    key: Key,
    revision: u64,
}

/// The growing end of a ledger, inside a write transaction.
pub(crate) struct Tail<'a> {
    db: &'a Connection,
    ledger: i64,
    seq: u64,
    chain: [u8; 32],
    at_ms: i64,
}

impl<'a> Tail<'a> {
    pub(crate) fn find(db: &'a Connection, name: &[u8; 16], at_ms: i64) -> rusqlite::Result<Self> {
        db.prepare_cached("INSERT OR IGNORE INTO ledgers (name, seq, chain) VALUES (?, 0, ?)")?
            .execute((name, chain::start(name)))?;
        let (ledger, seq, chain) = db
            .prepare_cached("SELECT id, seq, chain FROM ledgers WHERE name = ?")?
            .query_row([name], |row| row.try_into())?;
        Ok(Self { db, ledger, seq, chain, at_ms })
    }

    pub(crate) fn latest<'k>(&self, kind: &'k str, key: Key) -> rusqlite::Result<Latest<'k>> {
        let sql = "SELECT max(revision) FROM records WHERE ledger = ? AND kind = ? AND key = ?";
        let latest: Option<u64> =
            self.db.prepare_cached(sql)?.query_row((self.ledger, kind, key.0), |row| row.get(0))?;
        Ok(Latest { kind, key, revision: latest.unwrap_or(0) })
    }

    /// Adds the revision after `seen`: a salted body, or else a tombstone.
    pub(crate) fn append(
        &mut self,
        seen: &Latest<'_>,
        links: &[u8],
        content: Option<([u8; 16], &[u8])>,
    ) -> rusqlite::Result<()> {
        let entry = Entry {
            seq: self.seq + 1,
            kind: seen.kind,
            key: seen.key.0,
            revision: seen.revision + 1,
            at_ms: self.at_ms,
            links,
            commitment: content
                .map_or(chain::TOMBSTONE, |(salt, body)| chain::commitment(&salt, body)),
        };
        self.seq = entry.seq;
        self.chain = entry.chained_to(&self.chain);

        insert(self.db, self.ledger, &entry, self.chain, content)
    }

    pub(crate) fn erase(&mut self, seen: &Latest<'_>) -> rusqlite::Result<()> {
        let sql = "UPDATE records INDEXED BY records_by_key SET salt = NULL, body = NULL
            WHERE ledger = ? AND kind = ? AND key = ?";
        self.db.prepare_cached(sql)?.execute((self.ledger, seen.kind, seen.key.0))?;
        self.append(seen, &[], None)
    }

    pub(crate) fn save(self) -> rusqlite::Result<()> {
        let sql = "UPDATE ledgers SET seq = ?, chain = ? WHERE id = ?";
        self.db.prepare_cached(sql)?.execute((self.seq, self.chain, self.ledger)).map(drop)
    }
}

/// Adds a revision's row, and its links.
pub(crate) fn insert(
    db: &Connection,
    ledger: i64,
    entry: &Entry<'_>,
    chain: [u8; 32],
    content: Option<([u8; 16], &[u8])>,
) -> rusqlite::Result<()> {
    let (salt, body) = content.unzip();
    let sql = "INSERT INTO records
            (ledger, seq, kind, key, revision, at_ms, links, commitment, chain, salt, body)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.prepare_cached(sql)?.execute((
        ledger,
        entry.seq,
        entry.kind,
        entry.key,
        entry.revision,
        entry.at_ms,
        entry.links,
        entry.commitment,
        chain,
        salt,
        body,
    ))?;
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)")?;
    for link in entry.links.as_chunks::<16>().0 {
        insert.execute((ledger, entry.kind, link, entry.seq))?;
    }
    Ok(())
}
