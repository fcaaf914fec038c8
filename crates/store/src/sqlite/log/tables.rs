//! The log's tables, and the statements on them.

use heeded_receipts::ledger::{Key, LedgerError};
use heeded_receipts::log::{Appended, Durability, Entry, Stream, Which};
use rusqlite::{Connection, Row, TransactionBehavior};
use secrecy::ExposeSecret;

use crate::backend::Keys;
use crate::error::OrLedgerError;
use crate::ledger::Name;
use crate::log::{FORMAT, StreamId, require_known_format, time_of};
use crate::sqlite::schema::format_of;

/// A new row's id is above every other, so ids give the order of addition.
const TABLES: &str = "
    CREATE TABLE streams (
        id       INTEGER PRIMARY KEY,
        project  BLOB NOT NULL,
        key      BLOB NOT NULL,
        first_us INTEGER NOT NULL,
        last_us  INTEGER NOT NULL,
        entries  INTEGER NOT NULL,
        label    BLOB NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX streams_by_key ON streams (project, key);
    CREATE INDEX streams_by_age ON streams (project, last_us);

    CREATE TABLE entries (
        id        INTEGER PRIMARY KEY,
        stream    INTEGER NOT NULL,
        name      BLOB NOT NULL,
        at_us     INTEGER NOT NULL,
        is_marked INTEGER NOT NULL,
        body      BLOB NOT NULL,
        sequel    BLOB
    ) STRICT;
    CREATE UNIQUE INDEX entries_by_name ON entries (stream, name);
    CREATE INDEX marked_entries ON entries (stream) WHERE is_marked;
";

/// True of the entries of the stream that the first two parameters name.
const IN_STREAM: &str = "stream = (SELECT id FROM streams WHERE project = ?1 AND key = ?2)";

/// Says which store a log belongs to. A store that is started afresh under the same key names its
/// projects differently, so the streams of the one before would never be found, and never expire.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Owner(i32);

impl Owner {
    pub(super) fn of(keys: &Keys) -> Self {
        let digest = blake3::keyed_hash(keys.digest.expose_secret(), b"log");
        Self(i32::from_le_bytes(std::array::from_fn(|at| digest.as_bytes()[at])))
    }
}

/// Does some work in one transaction, which also makes the tables if the database is empty.
pub(super) fn transact<T>(
    db: &mut Connection,
    owner: Owner,
    durability: Durability,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T, LedgerError> {
    // A commit is the deletion of the journal, which only EXTRA flushes.
    let synchronous = match durability {
        Durability::Eventual => "PRAGMA synchronous = OFF",
        Durability::Flushed => "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON",
    };
    db.execute_batch(synchronous).or_ledger_error()?;
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate).or_ledger_error()?;
    let outcome = prepare(&tx, owner).and_then(|()| work(&tx).or_ledger_error());
    require_sound_pages(&tx)?;
    let outcome = outcome?;
    tx.commit().or_ledger_error().map(|()| outcome)
}

/// SQLCipher gives zeros for a page that fails its check. On the last page of a large value, SQLite
/// takes them for content and reports nothing.
fn require_sound_pages(db: &Connection) -> Result<(), LedgerError> {
    let is_in_memory = db.path() == Some("");
    let status = db.pragma_query_value(None, "cipher_status", |row| row.get::<_, String>(0));
    match is_in_memory || status.or_ledger_error()? == "1" {
        true => Ok(()),
        false => Err(LedgerError::Damaged("a page of the log fails its integrity check".into())),
    }
}

fn prepare(db: &Connection, owner: Owner) -> Result<(), LedgerError> {
    let format = format_of(db).or_ledger_error()?;
    if format == 0 {
        let header = format!("PRAGMA user_version = {FORMAT}; PRAGMA application_id = {}", owner.0);
        return db.execute_batch(&format!("{header}; {TABLES}")).or_ledger_error();
    }
    require_known_format(format)?;
    let found = db.pragma_query_value(None, "application_id", |row| row.get(0));
    match Owner(found.or_ledger_error()?) == owner {
        true => Ok(()),
        false => Err(LedgerError::Damaged("the log is another store's".into())),
    }
}

pub(super) fn append(
    db: &Connection,
    stream: StreamId,
    label: &[u8],
    entry: &Entry,
) -> rusqlite::Result<Appended> {
    let named = format!("SELECT 1 FROM entries WHERE {IN_STREAM} AND name = ?3");
    if db.prepare_cached(&named)?.exists((stream.project, stream.key.0, entry.name.0))? {
        return Ok(Appended::AlreadyThere);
    }
    let at = entry.at.as_microsecond();
    let (id, length): (i64, i64) = db
        .prepare_cached(
            "INSERT INTO streams VALUES (NULL, ?1, ?2, ?3, ?3, 1, ?4) ON CONFLICT (project, key) DO UPDATE
             SET first_us = min(first_us, ?3), last_us = max(last_us, ?3), entries = entries + 1
             RETURNING id, entries",
        )?
        .query_row((stream.project, stream.key.0, at, label), |row| row.try_into())?;
    let row = (id, entry.name.0, at, entry.is_marked, &entry.body, &entry.sequel);
    db.prepare_cached("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)")?.execute(row)?;
    Ok(if length == 1 { Appended::ToNewStream } else { Appended::ToStream })
}

pub(super) fn amend(
    db: &Connection,
    stream: StreamId,
    name: Key,
    sequel: &[u8],
) -> rusqlite::Result<bool> {
    let sql = format!("UPDATE entries SET sequel = ?4 WHERE {IN_STREAM} AND name = ?3");
    Ok(db.prepare_cached(&sql)?.execute((stream.project, stream.key.0, name.0, sequel))? > 0)
}

pub(super) fn entries(
    db: &Connection,
    stream: StreamId,
    which: Which,
) -> rusqlite::Result<Vec<Entry>> {
    // Either index gives the ids alone, so no body is sorted, and none is read in vain.
    let wanted = match which {
        Which::All => format!("entries WHERE {IN_STREAM}"),
        Which::Marked => {
            format!("entries INDEXED BY marked_entries WHERE {IN_STREAM} AND is_marked")
        }
    };
    let sql = format!("SELECT * FROM entries WHERE id IN (SELECT id FROM {wanted}) ORDER BY id");
    db.prepare_cached(&sql)?.query_map((stream.project, stream.key.0), entry_of)?.collect()
}

pub(super) fn remove(db: &Connection, stream: StreamId) -> rusqlite::Result<bool> {
    let names = (stream.project, stream.key.0);
    db.execute(&format!("DELETE FROM entries WHERE {IN_STREAM}"), names)?;
    Ok(db.execute("DELETE FROM streams WHERE project = ? AND key = ?", names)? > 0)
}

pub(super) fn oldest(
    db: &Connection,
    project: Name,
    before: i64,
    most: i64,
) -> rusqlite::Result<Vec<Stream>> {
    let sql = "SELECT * FROM streams INDEXED BY streams_by_age
               WHERE project = ? AND last_us < ? ORDER BY last_us, id LIMIT ?";
    db.prepare_cached(sql)?.query_map((project, before, most), stream_of)?.collect()
}

/// The streams of every project, in the order in which they began.
pub(super) fn labels(db: &Connection) -> rusqlite::Result<Vec<(StreamId, Vec<u8>)>> {
    let labelled = |row: &Row<'_>| {
        let id = StreamId { project: row.get("project")?, key: Key(row.get("key")?) };
        Ok((id, row.get("label")?))
    };
    db.prepare("SELECT * FROM streams ORDER BY id")?.query_map([], labelled)?.collect()
}

fn entry_of(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let mut entry = Entry::new(Key(row.get("name")?), time_of(row.get("at_us")?), row.get("body")?);
    entry.is_marked = row.get("is_marked")?;
    entry.sequel = row.get("sequel")?;
    Ok(entry)
}

fn stream_of(row: &Row<'_>) -> rusqlite::Result<Stream> {
    Ok(Stream::new(
        Key(row.get("key")?),
        row.get("label")?,
        time_of(row.get("first_us")?),
        time_of(row.get("last_us")?),
        row.get("entries")?,
    ))
}
