//! Putting a snapshot in a store's place. `specs/recovery.md` defines the steps.

use std::fs;
use std::path::PathBuf;

use heeded_receipts::ledger::{Key, Kind, LedgerError};
use jiff::Timestamp;
use rusqlite::{Connection, TransactionBehavior};

use crate::commit::Tail;
use crate::error::OrLedgerError;
use crate::files::{self, Draft};
use crate::home::{Sharing, random};
use crate::pg::Database;
use crate::witness::{HISTORY_LOST, MARK, OPEN, RESTORED, Stage, Witness};
use crate::{Home, Snapshot, Store, StoreError, chain, copies, database};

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

/// What a restore came to.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// How many revisions were carried over from the store that was replaced.
    pub carried: usize,
    /// Whether some of what happened after the snapshot is not known.
    pub history_lost: bool,
    /// The file that keeps the store that was replaced.
    pub replaced: Option<PathBuf>,
}

struct Revision {
    ledger: [u8; 16],
    kind: String,
    key: Key,
    at_ms: i64,
    links: Vec<u8>,
    /// `None` for a tombstone.
    content: Option<([u8; 16], Vec<u8>)>,
}

impl Store {
    /// Opens the home's store if it is there and passes every check, so that a restore can carry
    /// its history forward.
    pub fn open_intact(home: &Home) -> Result<Option<Self>, StoreError> {
        if home.witness().is_some_and(|it| it.is_pending() && it.history_lost) {
            return Ok(None);
        }
        let checked = |store: Self| store.verify(None).map(|_| store);
        match Self::open(home).and_then(|store| store.map(checked).transpose()) {
            Err(StoreError::Ledger(LedgerError::Damaged(_))) => Ok(None),
            Err(StoreError::WrongKey(_))
                if !home.is_shared() && !home.fingerprint_file().exists() =>
            {
                Ok(None)
            }
            opened => opened,
        }
    }

    /// Replaces every ledger by the snapshot's, in one transaction, and carries forward all
    /// tombstones and the records of these kinds. Use [`reopened`](Self::reopened) afterwards.
    pub fn restore(&self, snapshot: &Snapshot, carried: &[Kind]) -> Result<Restored, StoreError> {
        if !snapshot.store().is_same_as(self) {
            return Err(StoreError::Foreign(snapshot.store().file()));
        }
        let _alone = self.lock_copies()?;
        let beside = self.home().map_or_else(|| snapshot.store().file(), Home::ledger_file);
        let staged = Draft::replacing(&beside)?;
        snapshot.stage(&staged, self.key())?;
        let replaced = self.home().map(|home| home.place_for("replaced")).transpose()?;
        replaced
            .iter()
            .chain([&snapshot.store().file()])
            .try_for_each(|file| self.register_backup(file))?;

        let keep = |current: &Self| {
            replaced.iter().try_for_each(|file| current.write_backup(Draft::of(file)?).map(drop))
        };
        let (carried, history_lost) = match self.postgres().zip(self.home()) {
            Some((database, home)) => database.rewrite(home, [self.key(); 2], |copy| {
                keep(copy).and_then(|()| copy.take(&staged, carried, || Ok(())))
            })?,
            None => {
                let witness = begun(false)?;
                self.testify(witness)?;
                // A second connection, to read through while this one holds the write lock.
                let reader = self
                    .home()
                    .map(|home| Self::of_file(&home.ledger_file(), self.key()))
                    .transpose()?;
                let taken =
                    self.take(&staged, carried, move || reader.iter().try_for_each(keep))?;
                self.testify(Witness { state: Stage::Complete, ..witness })?;
                // The log holds pages of what was replaced. The last connection to close also empties it.
                let _ = self.empty_log();
                taken
            }
        };
        Ok(Restored { carried, history_lost, replaced })
    }

    /// Replaces a file's ledgers in one transaction, which starts with `first`. Gives how many
    /// revisions were carried, and whether the history has a gap.
    fn take(
        &self,
        staged: &Draft,
        carried: &[Kind],
        first: impl FnOnce() -> Result<(), StoreError>,
    ) -> Result<(usize, bool), StoreError> {
        let taken = database::with_attached(&mut *self.db()?, staged.path(), self.key(), |db| {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if let Err(error) = first() {
                return Ok(Err(error));
            }
            let (mut later, ledgers) = (missing(&tx, carried, false)?, names(&tx)?);
            let has_gap = later.iter().any(|it| it.kind == MARK.0 && it.key == HISTORY_LOST);
            if has_gap {
                later = missing(&tx, carried, true)?;
            }
            tx.execute_batch(TAKE_SNAPSHOT)?;
            later.iter().try_for_each(|revision| revision.append_to(&tx))?;
            begin_epoch(
                &tx,
                ledgers,
                if has_gap { &[RESTORED, HISTORY_LOST] } else { &[RESTORED] },
            )?;
            tx.commit().map(|()| Ok((later.len(), has_gap)))
        });
        taken.or_ledger_error()?
    }

    /// Makes the snapshot the home's store, where that is missing or cannot be read. A damaged file
    /// is set aside, and a home without a key takes the snapshot's.
    pub fn rebuild(
        home: &Home,
        snapshot: &Snapshot,
        carried: &[Kind],
    ) -> Result<Restored, StoreError> {
        let (key, live) = (home.prepare(Some(snapshot.store().key()))?, home.ledger_file());
        let _in_use = (home.enter(Sharing::WithOthers)?, home.lock_copies()?);
        let (draft, aside) = (Draft::replacing(&live)?, home.place_for("damaged")?);
        let staged = snapshot.stage(&draft, &key)?;
        staged.register_backup(&snapshot.store().file())?;
        if let Some(address) = &home.address {
            let salvaged = Database::rebuild(home, address, &staged, &aside, carried)?;
            return Ok(Restored {
                carried: salvaged.unwrap_or(0),
                history_lost: true,
                replaced: salvaged.map(|_| aside),
            });
        }
        let replaced = live.exists().then_some(aside.clone());
        replaced.iter().try_for_each(|file| staged.register_backup(file))?;
        let carried = mark_rebuilt(&staged, Self::open(home).ok().flatten().as_ref(), carried)?;
        staged.db()?.execute_batch("PRAGMA journal_mode = WAL").or_ledger_error()?;
        drop(staged);

        let witness = begun(true)?;
        home.testify(witness)?;
        // Renamed and never opened: see `database`.
        for suffix in ["", "-wal", "-shm"] {
            let (from, to) =
                (files::with_suffix(&live, suffix), files::with_suffix(&aside, suffix));
            files::unless_absent(fs::rename(&from, to)).map_err(StoreError::file(&from))?;
        }
        home.delete_caches()?;
        draft.replace()?;
        home.note_key(&key)?;
        home.testify(Witness { state: Stage::Complete, ..witness })?;
        Ok(Restored { carried, history_lost: true, replaced })
    }
}

impl Home {
    /// Mends a key file that is lost or garbled, if the snapshot's key is known to be the store's.
    pub fn take_key_from(&self, snapshot: &Snapshot) -> Result<(), StoreError> {
        let key = snapshot.store().key();
        if self.key().is_err() && !self.has_given_key() && self.recognises(key) {
            self.adopt_key(key)
        } else {
            Ok(())
        }
    }

    pub(crate) fn place_for(&self, what: &str) -> Result<PathBuf, StoreError> {
        let (day, tag) = (Timestamp::now().strftime("%Y-%m-%d"), hex::encode(random::<4>()?));
        std::path::absolute(self.folder().join(format!("{what}-{day}-{tag}.backup")))
            .map_err(StoreError::file(self.folder()))
    }
}

impl Revision {
    fn append_to(&self, db: &Connection) -> rusqlite::Result<()> {
        let mut tail = Tail::find(db, &self.ledger, self.at_ms)?;
        let seen = tail.latest(&self.kind, self.key)?;
        match &self.content {
            Some((salt, body)) => tail.append(&seen, &self.links, Some((*salt, body)))?,
            None => tail.erase(&seen)?,
        }
        tail.save()
    }
}

/// Marks a staged snapshot as having lost its history, and gives how many revisions were carried.
/// Whatever can still be read of the damaged store only takes more out of force.
pub(crate) fn mark_rebuilt(
    staged: &Store,
    damaged: Option<&Store>,
    carried: &[Kind],
) -> Result<usize, LedgerError> {
    let salvage = |it: &Store| {
        database::with_attached(&mut *it.db().ok()?, &staged.file(), staged.key(), |db| {
            missing(db, carried, false)
        })
        .ok()
    };
    let salvage = damaged.filter(|it| it.is_same_as(staged)).and_then(salvage).unwrap_or_default();
    let mark = |db: &mut Connection| {
        let tx = db.transaction()?;
        salvage.iter().try_for_each(|revision| revision.append_to(&tx))?;
        begin_epoch(&tx, Vec::new(), &[RESTORED, HISTORY_LOST])?;
        tx.commit()
    };
    mark(&mut *staged.db()?).or_ledger_error().map(|()| salvage.len())
}

fn begun(history_lost: bool) -> Result<Witness, LedgerError> {
    Ok(Witness { state: Stage::Pending, restore: u32::from_le_bytes(random()?), history_lost })
}

fn missing(db: &Connection, carried: &[Kind], has_gap: bool) -> rusqlite::Result<Vec<Revision>> {
    let kinds = carried.iter().chain(&[MARK, copies::COPY]).map(|kind| format!(" {} ", kind.0));
    let revision = |row: &rusqlite::Row<'_>| {
        let (ledger, kind, key, at_ms, links, salt, body) = row.try_into()?;
        Ok(Revision { ledger, kind, key: Key(key), at_ms, links, content: Option::zip(salt, body) })
    };
    db.prepare(MISSING)?
        .query_map((String::from_iter(kinds), chain::TOMBSTONE, has_gap), revision)?
        .collect()
}

fn names(db: &Connection) -> rusqlite::Result<Vec<[u8; 16]>> {
    db.prepare("SELECT name FROM main.ledgers")?.query_map([], |row| row.get(0))?.collect()
}

/// Changes the epoch, and marks every ledger, with these that the snapshot may lack.
fn begin_epoch(db: &Connection, also: Vec<[u8; 16]>, marks: &[Key]) -> rusqlite::Result<()> {
    db.execute("UPDATE main.store SET epoch = randomblob(16)", [])?;
    for ledger in std::collections::BTreeSet::from_iter(names(db)?.into_iter().chain(also)) {
        for &key in marks {
            let salt = db.query_row("SELECT randomblob(16)", [], |row| row.get(0))?;
            let (at_ms, content) = (Timestamp::now().as_millisecond(), Some((salt, OPEN.into())));
            Revision { ledger, kind: MARK.0.into(), key, at_ms, links: Vec::new(), content }
                .append_to(db)?;
        }
    }
    Ok(())
}
