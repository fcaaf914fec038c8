//! A whole store at once: out of the database into a file, and back.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use heeded_receipts::ledger::{Key, LedgerError};
use secrecy::ExposeSecret;
use tempfile::TempPath;

use super::Database;
use super::commit::READ_BACK_PATIENCE;
use super::link::{Fault, Link};
use super::pool::{PAUSE, Pool};
use super::rows::{self, BYTES_A_STATEMENT, SealedRevision, THEIR_LINKS, column, count, fixed};
use super::schema::{self, Root, misshapen};
use super::seal::Seal;
use crate::backend::Backend;
use crate::chain::Revision;
use crate::error::OrLedgerError;
use crate::sqlite::{self, FileStore, connection, read};
use crate::verify::Head;
use crate::{Home, StoreError, StoreKey};

/// For one statement over a whole store.
const BULK_PATIENCE: Duration = Duration::from_secs(3600);

/// One lock for each schema, which exists before its tables do.
pub(super) const LOCK_STORE: &str =
    "SELECT pg_advisory_xact_lock(hashtext('heeded'), hashtext(current_schema()))";

/// A store in a file that goes when this does.
pub(super) struct Scratch {
    pub(super) store: FileStore,
    _file: TempPath,
}

impl Pool {
    /// A connection of its own, which works on files between its statements.
    fn for_bulk(&self) -> Result<Link, Fault> {
        let mut link = self.new_link()?;
        link.patience = BULK_PATIENCE;
        link.run("SET idle_in_transaction_session_timeout = 0; RESET enable_seqscan").map(|()| link)
    }

    /// Works in one transaction while nobody commits. Work that changes anything begins a new epoch,
    /// by which a lost answer is read back.
    pub(super) fn exclusively<T>(
        &self,
        work: impl FnOnce(&mut Link, Option<Root>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let link = &mut self.for_bulk()?;
        link.run(&format!("BEGIN; {LOCK_STORE}"))?;
        let root = Root::read(link)?;
        if root.is_some() {
            link.run("LOCK TABLE heeded_ledgers IN EXCLUSIVE MODE")?;
        }
        let outcome = work(link, root)?;
        let epoch_in = |link: &mut Link| Ok(Root::read(link)?.map(|it| it.epoch));
        let meant = epoch_in(link)?;
        let (Err(lost), since) = (link.run("COMMIT"), Instant::now()) else { return Ok(outcome) };
        while since.elapsed() < READ_BACK_PATIENCE {
            match self.retrying(|link| {
                link.transaction(|link| link.run(LOCK_STORE).and_then(|()| epoch_in(link)))
            }) {
                Ok(found) => return if found == meant { Ok(outcome) } else { Err(lost.into()) },
                Err(_) => std::thread::sleep(PAUSE),
            }
        }
        Err(LedgerError::InDoubt.into())
    }
}

impl Database {
    /// Works on a copy of the store in a file, in one transaction while nobody commits.
    pub(super) fn with_copy<T>(
        &self,
        work: impl FnOnce(&mut Link, &Root, &FileStore) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.pool.exclusively(|link, root| {
            let root = root.unwrap_or_default();
            self.require_epoch(root.epoch)?;
            let copy = Scratch::of(link, &self.home, &self.keys.store)?;
            work(link, &root, &copy.store)
        })
    }

    /// Has `change` edit a copy of the store, which then takes its place under this key.
    pub(super) fn rewrite<T>(
        &self,
        key: &StoreKey,
        change: impl FnOnce(&mut Link, &FileStore) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let outcome = self.with_copy(|link, root, copy| {
            let outcome = change(link, copy)?;
            load(link, Some(root), copy, &self.home, key).map(|_| outcome)
        });
        outcome.inspect(|_| drop(self.gone_stale()))
    }

    pub(super) fn at_one_instant<T>(
        &self,
        work: impl FnOnce(&mut Link) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let link = &mut self.pool.for_bulk()?;
        link.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")?;
        self.require_epoch(heads(link)?.0)?;
        work(link)
    }
}

impl Scratch {
    /// The store, as this transaction sees it.
    pub(super) fn of(link: &mut Link, home: &Home, key: &StoreKey) -> Result<Self, StoreError> {
        let file = home.scratch_file()?;
        export(link, &Seal::new(key), &file, key)?;
        Ok(Self { store: FileStore::open(&file, key)?, _file: file })
    }
}

pub(super) fn heads(link: &mut Link) -> Result<(Key, Vec<Head>), Fault> {
    let rows = link.query(
        "SELECT epoch, l.* FROM heeded_store LEFT JOIN heeded_ledgers l ON seq > 0 ORDER BY name",
        &[],
    )?;
    let head = |row| {
        Ok(Head {
            ledger: fixed(row, "name")?,
            seq: count(row, "seq")?,
            chain: fixed(row, "chain")?,
        })
    };
    let heads = rows
        .iter()
        .filter(|row| column::<i64>(row, "seq").is_ok())
        .map(head)
        .collect::<Result<_, LedgerError>>()?;
    Ok((Key(fixed(rows.first().ok_or_else(misshapen)?, "epoch")?), heads))
}

pub(super) fn check_links(link: &mut Link) -> Result<(), StoreError> {
    let sql = format!(
        "WITH r AS (SELECT * FROM heeded_records) {THEIR_LINKS} EXCEPT SELECT * FROM heeded_links LIMIT 1"
    );
    match link.query(&sql, &[])?.is_empty() {
        true => Ok(()),
        false => {
            Err(LedgerError::Damaged("every record is intact, and an index is not".into()).into())
        }
    }
}

/// A body that fails its seal is left out, so that checking the file names its record.
pub(super) fn export(
    link: &mut Link,
    seal: &Seal,
    file: &Path,
    key: &StoreKey,
) -> Result<(), StoreError> {
    let digest_key = Root::read(link)?.and_then(|it| it.digest_key(seal)).ok_or_else(misshapen)?;
    let ((epoch, heads), mut db) = (heads(link)?, connection::open(file, key, PAUSE)?);
    connection::tune(&db)?;
    db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").or_ledger_error()?;
    sqlite::schema::create(&db, epoch.0, digest_key.expose_secret())?;
    let (db, mut ids) = (db.transaction().or_ledger_error()?, HashMap::new());
    for (id, head) in (1..).zip(heads) {
        db.execute(
            "INSERT INTO ledgers VALUES (?, ?, ?, ?)",
            (id, head.ledger, head.seq, head.chain),
        )
        .or_ledger_error()?;
        ids.insert(head.ledger, id);
    }
    link.run(
        "DECLARE revisions NO SCROLL CURSOR FOR SELECT * FROM heeded_records ORDER BY ledger, seq",
    )?;
    let pages = std::iter::from_fn(|| match link.query("FETCH 200 FROM revisions", &[]) {
        Ok(rows) if rows.is_empty() => None,
        page => Some(page),
    });
    for page in pages {
        for row in page? {
            let row = SealedRevision::of(&row)?;
            let id = ids.get(&row.ledger).copied().unwrap_or(0);
            let revision = Revision { content: row.content(seal), entry: row.entry };
            sqlite::commit::insert(&db, id, &revision).or_ledger_error()?;
        }
    }
    link.run("CLOSE revisions")?;
    Ok(db.commit().or_ledger_error()?)
}

/// Puts a file's store in place of any `earlier` one, sealed under this key. Then it reads all of it
/// back, and checks it against the file. Gives the number of revisions.
pub(super) fn load(
    link: &mut Link,
    earlier: Option<&Root>,
    from: &FileStore,
    home: &Home,
    key: &StoreKey,
) -> Result<u64, StoreError> {
    let (seal, anchor) = (Seal::new(key), from.anchor()?);
    from.verify(None)?;
    schema::start_afresh(link, earlier, &seal, from.keys().digest.expose_secret())?;
    for head in &anchor.heads {
        link.query(
            "INSERT INTO heeded_ledgers VALUES ($1, $2, $3)",
            &[&&head.ledger[..], &head.seq.cast_signed(), &&head.chain[..]],
        )?;
    }
    let db = from.db();
    let sql =
        format!("SELECT {}, name FROM records r JOIN ledgers l ON l.id = r.ledger", read::REVISION);
    let mut statement = db.prepare(&sql).or_ledger_error()?;
    let mut stored = statement.query([]).or_ledger_error()?;
    let (mut pending, mut bytes) = (Vec::new(), 0);
    while let Some(row) = stored.next().or_ledger_error()? {
        let revision = read::revision(row).or_ledger_error()?;
        let sealed = SealedRevision::new(row.get(10).or_ledger_error()?, &revision, &seal)?;
        bytes += sealed.size();
        pending.push(sealed);
        if bytes > BYTES_A_STATEMENT {
            rows::insert(link, &std::mem::take(&mut pending))?;
            bytes = 0;
        }
    }
    rows::insert(link, &pending)?;
    Scratch::of(link, home, key)?.store.verify(Some(&anchor))
}
