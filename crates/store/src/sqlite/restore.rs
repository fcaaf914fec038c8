//! Replacing a file's ledgers by a snapshot's, and carrying forward what must not be undone.

use std::collections::BTreeSet;

use heeded_receipts::ledger::{Key, Kind, LedgerError};
use jiff::Timestamp;
use rusqlite::{Connection, Row, TransactionBehavior};

use super::commit::Tail;
use super::{FileStore, connection, schema};
use crate::backend::Backend;
use crate::chain::{self, Content, Entry, Revision};
use crate::error::OrLedgerError;
use crate::ledger::Name;
use crate::restore::Restore;
use crate::witness::{HISTORY_LOST, MARK, OPEN, RESTORED};
use crate::{Draft, Restored, StoreError, backup, copies};

/// Each tombstone, and each revision of the kinds in `?1`, that the snapshot lacks. A revision keeps
/// its salt and its time when it is carried, so it is known again by them in any later restore.
///
/// With `?3`, the store has a gap in its history, so a record of which the snapshot knows more is
/// left as the snapshot has it.
const MISSING: &str = "
    SELECT l.name, r.kind, r.key, r.at_ms, r.links, r.salt, r.body
    FROM main.records r NOT INDEXED JOIN main.ledgers l ON l.id = r.ledger
    WHERE (r.commitment = ?2 OR (r.body IS NOT NULL AND instr(?1, ' ' || r.kind || ' ')))
      AND NOT EXISTS (
        SELECT 1 FROM other.records s
        WHERE s.ledger = (SELECT id FROM other.ledgers WHERE name = l.name)
          AND s.kind = r.kind AND s.key = r.key
          AND s.commitment = r.commitment AND s.at_ms = r.at_ms)
      AND NOT (?3 AND r.kind != 'restore' AND instr(?1, ' ' || r.kind || ' ') AND EXISTS (
        SELECT 1 FROM other.records s
        WHERE s.ledger = (SELECT id FROM other.ledgers WHERE name = l.name)
          AND s.kind = r.kind AND s.key = r.key AND s.body IS NOT NULL
          AND s.commitment NOT IN (
            SELECT commitment FROM main.records WHERE ledger = r.ledger AND kind = r.kind AND key = r.key)))
    ORDER BY r.id";

const TAKE_SNAPSHOT: &str = "
    DELETE FROM main.links; DELETE FROM main.records; DELETE FROM main.ledgers;
    INSERT INTO main.ledgers SELECT * FROM other.ledgers;
    INSERT INTO main.records SELECT * FROM other.records;
    INSERT INTO main.links SELECT * FROM other.links;";

/// A revision, and the ledger that it is to be added to.
type Carried = (Name, Revision<'static>);

impl FileStore {
    /// Backs up the ledgers and replaces them, in one transaction.
    pub(crate) fn replace_ledgers(&self, restore: &Restore<'_>) -> Result<Restored, StoreError> {
        let Restore { staged, replaced, carried } = restore;
        // A second connection reads the backup while this one holds the write lock.
        let reader = replaced.as_ref().map(|_| Self::open(&self.path(), self.key())).transpose()?;
        let outcome = connection::with_attached(&mut self.db(), staged.path(), self.key(), |db| {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if let Some((reader, file)) = reader.zip(replaced.as_ref())
                && let Err(error) = Draft::of(file).and_then(|draft| backup::write(&reader, draft))
            {
                return Ok(Err(error));
            }
            let mut later = missing(&tx, carried, false)?;
            let history_lost = later.iter().any(|(_, Revision { entry, .. })| {
                entry.kind == MARK.0 && entry.key == HISTORY_LOST
            });
            if history_lost {
                later = missing(&tx, carried, true)?;
            }
            let restored =
                Restored { carried: later.len(), history_lost, replaced: replaced.clone() };
            let ledgers = names(&tx)?;
            tx.execute_batch(TAKE_SNAPSHOT)?;
            carry(&tx, later)?;
            begin_epoch(&tx, ledgers, history_lost)?;
            tx.commit().map(|()| Ok(restored))
        });
        outcome.or_ledger_error()?
    }

    /// Marks a staged snapshot as having lost its history, and gives how many revisions were carried.
    /// Whatever can still be read of the damaged store only takes more out of force.
    pub(crate) fn mark_rebuilt(
        &self,
        damaged: Option<&Self>,
        carried: &[Kind],
    ) -> Result<usize, LedgerError> {
        let salvage = |damaged: &Self| {
            let read = |db: &mut Connection| missing(db, carried, false);
            connection::with_attached(&mut damaged.db(), &self.path(), self.key(), read).ok()
        };
        let damaged = damaged.filter(|damaged| damaged.keys().are_of_same_store(self.keys()));
        let salvaged = damaged.and_then(salvage).unwrap_or_default();
        let count = salvaged.len();
        let mark = |db: &mut Connection| {
            let tx = db.transaction()?;
            carry(&tx, salvaged)?;
            begin_epoch(&tx, Vec::new(), true)?;
            tx.commit()
        };
        mark(&mut self.db()).or_ledger_error().map(|()| count)
    }
}

fn missing(db: &Connection, carried: &[Kind], has_gap: bool) -> rusqlite::Result<Vec<Carried>> {
    let kinds = carried.iter().chain(&[MARK, copies::COPY]).map(|kind| format!(" {} ", kind.0));
    let revision = |row: &Row<'_>| {
        let (ledger, kind, key, at_ms, links, salt, body) = row.try_into()?;
        let content = Option::zip(salt, body)
            .map(|(salt, body): (_, Vec<u8>)| Content { salt, body: body.into() });
        let entry = Entry { kind, key: Key(key), at_ms, links, ..Entry::default() };
        Ok((ledger, Revision::new(entry, content)))
    };
    db.prepare(MISSING)?
        .query_map((String::from_iter(kinds), chain::TOMBSTONE, has_gap), revision)?
        .collect()
}

/// Adds each revision after whatever is its record's latest one here.
fn carry(db: &Connection, revisions: Vec<Carried>) -> rusqlite::Result<()> {
    for (ledger, mut revision) in revisions {
        let mut tail = Tail::find(db, &ledger)?;
        let entry = &mut revision.entry;
        entry.revision = tail.latest(&entry.kind, entry.key)? + 1;
        if revision.content.is_none() {
            entry.links.clear();
            tail.erase(&entry.kind, entry.key)?;
        }
        tail.append(vec![revision])?;
    }
    Ok(())
}

fn names(db: &Connection) -> rusqlite::Result<Vec<Name>> {
    db.prepare("SELECT name FROM main.ledgers")?.query_map([], |row| row.get(0))?.collect()
}

/// Changes the epoch, and marks every ledger as restored, with those that the snapshot may lack.
fn begin_epoch(db: &Connection, also: Vec<Name>, history_lost: bool) -> rusqlite::Result<()> {
    schema::change_epoch(db)?;
    for ledger in BTreeSet::from_iter(names(db)?.into_iter().chain(also)) {
        for key in [RESTORED].into_iter().chain(history_lost.then_some(HISTORY_LOST)) {
            let salt = db.query_row("SELECT randomblob(16)", [], |row| row.get(0))?;
            let entry = Entry::new(MARK.0, key, Timestamp::now().as_millisecond());
            let mark = Revision::new(entry, Some(Content { salt, body: OPEN.into() }));
            carry(db, vec![(ledger, mark)])?;
        }
    }
    Ok(())
}
