//! Checking every chain and every page of a file.

use std::collections::HashMap;

use heeded_receipts::ledger::LedgerError;
use rusqlite::{Connection, Row};

use super::read::{self, REVISION};
use crate::chain::{self, Revision};
use crate::error::OrLedgerError;
use crate::ledger::Name;
use crate::verify::Head;
use crate::{Anchor, StoreError};

/// Whether a tombstone accounts for the missing body of `r`.
const IS_ERASED: &str = "
    body IS NULL AND EXISTS (
        SELECT 1 FROM records t
        WHERE t.ledger = r.ledger AND t.kind = r.kind AND t.key = r.key
          AND t.revision >= r.revision AND t.commitment = zeroblob(32))";

pub(super) fn check(db: &Connection, anchor: Option<&Anchor>) -> Result<u64, StoreError> {
    let anchored = anchor.iter().flat_map(|anchor| &anchor.heads);
    let mut unmet = anchored.map(|head| (head.ledger, head)).collect();
    let records = walk(db, &mut unmet)?;
    let integrity = db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0));
    if integrity.or_ledger_error()? != "ok" {
        let how = "every record is intact, and an index is not";
        return Err(LedgerError::Damaged(how.into()).into());
    }
    match unmet.into_values().min_by_key(|head| head.ledger) {
        Some(head) => Err(StoreError::RolledBack { ledger: name(head), seq: head.seq }),
        None => Ok(records),
    }
}

/// The end of each ledger that has records, with its row's id.
pub(super) fn heads(db: &Connection) -> Result<Vec<(i64, Head)>, LedgerError> {
    let head = |row: &Row<'_>| {
        let (id, ledger, seq, chain) = row.try_into()?;
        Ok((id, Head { ledger, seq, chain }))
    };
    let read = || {
        db.prepare("SELECT id, name, seq, chain FROM ledgers WHERE seq > 0")?
            .query_map([], head)?
            .collect::<Result<_, _>>()
    };
    read().or_ledger_error()
}

/// Takes each head that it passes out of `unmet`.
fn walk(db: &Connection, unmet: &mut HashMap<Name, &Head>) -> Result<u64, LedgerError> {
    let heads = heads(db)?;
    let start = |(id, head): &(i64, Head)| {
        (*id, Head { seq: 0, chain: chain::start(&head.ledger), ..*head })
    };
    let mut reached: HashMap<_, _> = heads.iter().map(start).collect();
    // Rows are appended in commit order, so `id` order is sequence order.
    let sql =
        format!("SELECT {REVISION}, {IS_ERASED}, ledger FROM records r NOT INDEXED ORDER BY id");
    let mut statement = db.prepare(&sql).or_ledger_error()?;
    let mut rows = statement.query([]).or_ledger_error()?;
    let mut last: Option<Head> = None;
    loop {
        let unreadable = |error| match (error, &last) {
            (LedgerError::Damaged(_), Some(last)) => LedgerError::Damaged(format!(
                "the record written after record {} of ledger {} cannot be read",
                last.seq,
                name(last)
            )),
            (LedgerError::Damaged(_), None) => {
                LedgerError::Damaged("its first record cannot be read".into())
            }
            (other, _) => other,
        };
        let Some(row) = rows.next().or_ledger_error().map_err(unreadable)? else { break };
        let at = reached.get_mut(&row.get(11).or_ledger_error()?);
        let at = at.ok_or_else(|| LedgerError::Damaged("a record belongs to no ledger".into()))?;
        at.seq += 1;
        at.chain = next_hash(row, at).ok().flatten().ok_or_else(|| {
            let kind: String = row.get(1).unwrap_or_default();
            LedgerError::Damaged(format!(
                "record {} ({kind:.32}) of ledger {} does not match the chain",
                at.seq,
                name(at)
            ))
        })?;
        if unmet.get(&at.ledger) == Some(&&*at) {
            unmet.remove(&at.ledger);
        }
        last = Some(at.clone());
    }
    match heads.iter().find_map(|(id, head)| reached.get(id).filter(|at| *at != head)) {
        Some(at) => Err(LedgerError::Damaged(format!(
            "the records after {} of ledger {} are missing",
            at.seq,
            name(at)
        ))),
        None => Ok(heads.iter().map(|(_, head)| head.seq).sum()),
    }
}

/// The chain's hash after this row, if the row is intact. `at` has its number and the hash before it.
fn next_hash(row: &Row<'_>, at: &Head) -> rusqlite::Result<Option<[u8; 32]>> {
    let Revision { entry, content } = read::revision(row)?;
    let body_is_intact = match content {
        Some(content) => content.commitment() == entry.commitment,
        None => row.get(10)?,
    };
    let is_next = entry.seq == at.seq && entry.chained_to(&at.chain) == entry.chain;
    Ok((body_is_intact && is_next).then_some(entry.chain))
}

fn name(head: &Head) -> String {
    hex::encode(&head.ledger[..4])
}
