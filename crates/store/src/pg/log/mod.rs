//! The log on PostgreSQL. Each call is one statement, and one round trip.

mod rows;
mod schema;
pub(super) mod whole;

use heeded_receipts::ledger::{Key, LedgerError};
use heeded_receipts::log::{Appended, Durability, Entry, Stream, Which};
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::Database;
use super::link::{Fault, Link, TypedParameters};
use super::rows::{column, count};
use super::schema::{Root, misshapen};
use super::whole::LOCK_STORE;
use crate::ledger::Name;
use crate::log::{FORMAT, LogBackend, StreamId};
use rows::SealedEntry;
pub(super) use schema::{drop_tables, empty};

/// A statement can fail once for want of tables, and once to a rival's entry of the same name.
const RETRIES: usize = 2;

/// How every statement begins. It locks no row, but waits for any work on the whole store, such as a
/// rotation, and holds off the next. The statement sees the store as it is after that wait.
const GATE: &str = "gate AS (SELECT FROM heeded_ledgers WHERE false FOR KEY SHARE)";

/// The row of the stream `$4`, as `stream`.
const STREAM: &str =
    "stream AS (SELECT id FROM heeded_log_streams, usable WHERE project = $3 AND key = $4)";

/// Updating the stream's row locks it, so the order of positions is the order of commits.
const APPEND: &str = "
    counted AS (
        INSERT INTO heeded_log_streams AS s (project, key, first_us, last_us, entries, label)
        SELECT $3, $4, $6, $6, 1, $10 FROM usable
        WHERE NOT EXISTS (SELECT FROM heeded_log_entries WHERE stream = (TABLE stream) AND name = $5)
        ON CONFLICT (project, key) DO UPDATE
        SET first_us = least(s.first_us, $6), last_us = greatest(s.last_us, $6), entries = s.entries + 1
        RETURNING id, entries),
    found AS (
        INSERT INTO heeded_log_entries SELECT id, entries, $6, $7, $5, $8, $9 FROM counted RETURNING position)";

const AMEND: &str = "found AS (
    UPDATE heeded_log_entries SET sequel = $6 WHERE stream = (TABLE stream) AND name = $5 RETURNING position)";

const ALL: &str = "found AS (SELECT * FROM heeded_log_entries WHERE stream = (TABLE stream))";

const MARKED: &str = "found AS (
    SELECT * FROM heeded_log_entries WHERE stream = (TABLE stream) AND is_marked)";

const REMOVE: &str = "found AS (
    DELETE FROM heeded_log_streams WHERE id = (TABLE stream) RETURNING id AS position)";

const DISCARD: &str = "found AS (
    DELETE FROM heeded_log_streams USING usable WHERE id = ANY ($4) RETURNING id AS position)";

const OLDEST: &str = "found AS (
    SELECT *, row_number() OVER (ORDER BY last_us, id) AS position FROM (
        SELECT * FROM heeded_log_streams WHERE project = $3 AND last_us < $4 ORDER BY last_us, id LIMIT $5) page)";

impl LogBackend for Database {
    fn append(
        &self,
        stream: StreamId,
        label: &[u8],
        entry: &Entry,
        durability: Durability,
    ) -> Result<Appended, LedgerError> {
        let sealed = SealedEntry::new(stream, entry, &self.seal)?;
        let label = rows::seal_label(stream, label, &self.seal)?;
        let parameters: TypedParameters<'_> = &[
            (&sealed.name, Type::BYTEA),
            (&sealed.at_us, Type::INT8),
            (&sealed.is_marked, Type::BOOL),
            (&sealed.body, Type::BYTEA),
            (&sealed.sequel, Type::BYTEA),
            (&label, Type::BYTEA),
        ];
        let added = self.on_stream(stream, APPEND, parameters, durability)?;
        Ok(match added.first().map(|row| count(row, "position")).transpose()? {
            None => Appended::AlreadyThere,
            Some(1) => Appended::ToNewStream,
            Some(_) => Appended::ToStream,
        })
    }

    fn amend(&self, stream: StreamId, name: Key, sequel: &[u8]) -> Result<bool, LedgerError> {
        let sequel = rows::seal_sequel(stream, name, sequel, &self.seal)?;
        let parameters: TypedParameters<'_> =
            &[(&&name.0[..], Type::BYTEA), (&sequel, Type::BYTEA)];
        Ok(!self.on_stream(stream, AMEND, parameters, Durability::Eventual)?.is_empty())
    }

    fn entries(&self, stream: StreamId, which: Which) -> Result<Vec<Entry>, LedgerError> {
        let steps = match which {
            Which::All => ALL,
            Which::Marked => MARKED,
        };
        let found = self.on_stream(stream, steps, &[], Durability::Eventual)?;
        Ok(found.iter().filter_map(|row| rows::entry_of(row, stream, &self.seal)).collect())
    }

    fn remove(&self, stream: StreamId) -> Result<bool, LedgerError> {
        Ok(!self.on_stream(stream, REMOVE, &[], Durability::Flushed)?.is_empty())
    }

    fn streams(&self, project: Name) -> Result<Vec<Stream>, LedgerError> {
        let found = self.oldest(project, i64::MAX, i64::MAX)?;
        Ok(found.iter().rev().filter_map(|row| rows::stream_of(row, &self.seal)).collect())
    }

    /// An idle stream whose label fails its seal is deleted. No caller could name it, so it would
    /// never expire, and would stand before the others for ever.
    fn idle(&self, project: Name, before: i64, most: i64) -> Result<Vec<Stream>, LedgerError> {
        loop {
            let mut idle = Vec::new();
            let mut unreadable = Vec::<i64>::new();
            for row in self.oldest(project, before, most)? {
                match rows::stream_of(&row, &self.seal) {
                    Some(stream) => idle.push(stream),
                    None => unreadable.push(column(&row, "id")?),
                }
            }
            if unreadable.is_empty() {
                return Ok(idle);
            }
            let ids: TypedParameters<'_> = &[(&unreadable, Type::INT8_ARRAY)];
            if self.on_log(project, DISCARD, ids, Durability::Eventual)?.is_empty() {
                return Ok(idle);
            }
        }
    }
}

impl Database {
    fn oldest(&self, project: Name, before: i64, most: i64) -> Result<Vec<Row>, LedgerError> {
        let parameters: TypedParameters<'_> = &[(&before, Type::INT8), (&most, Type::INT8)];
        self.on_log(project, OLDEST, parameters, Durability::Eventual)
    }

    /// Like `on_log`, for steps that use [`STREAM`]. Their own parameters start at `$5`.
    fn on_stream(
        &self,
        stream: StreamId,
        steps: &str,
        more: TypedParameters<'_>,
        durability: Durability,
    ) -> Result<Vec<Row>, LedgerError> {
        let key = &stream.key.0[..];
        let parameters = [&[(&key as &(dyn ToSql + Sync), Type::BYTEA)], more].concat();
        self.on_log(stream.project, &format!("{STREAM}, {steps}"), &parameters, durability)
    }

    /// Runs some `WITH` steps, and gives the rows of the step `found` in the order of its column
    /// `position`. `$3` is the project, and the steps' own parameters start at `$4`.
    ///
    /// A step that writes must depend on `usable`, which is empty unless this process has the
    /// store's current key.
    fn on_log(
        &self,
        project: Name,
        steps: &str,
        more: TypedParameters<'_>,
        durability: Durability,
    ) -> Result<Vec<Row>, LedgerError> {
        let haste = match durability {
            Durability::Eventual => "set_config('synchronous_commit', 'off', true) AS haste",
            Durability::Flushed => "NULL AS haste",
        };
        let sql = format!(
            "WITH {GATE},
             usable AS (SELECT FROM heeded_store, heeded_log log WHERE epoch = $1 AND fingerprint = $2 AND log.format = {FORMAT}),
             {steps}
             SELECT always.*, found.* FROM (SELECT EXISTS (TABLE usable) AS is_usable, {haste}) always
             LEFT JOIN found ON true ORDER BY found.position"
        );
        let common: TypedParameters<'_> = &[
            (&&self.epoch.0[..], Type::BYTEA),
            (&self.keys.store.fingerprint(), Type::TEXT),
            (&&project[..], Type::BYTEA),
        ];
        let parameters = [common, more].concat();
        self.pool.retrying(|link| {
            for _ in 0..RETRIES {
                match run_guarded(link, &sql, &parameters) {
                    Err(Fault::Final(LedgerError::Unavailable(_))) => self.prepare_log(link)?,
                    outcome => return outcome,
                }
            }
            run_guarded(link, &sql, &parameters)
        })
    }

    /// Makes the log usable, or says why it is not.
    fn prepare_log(&self, link: &mut Link) -> Result<(), Fault> {
        link.transaction(|link| {
            link.run(LOCK_STORE)?;
            self.require_epoch(Root::read(link)?.unwrap_or_default().epoch)?;
            schema::prepare(link, &self.keys.store)
        })
    }
}

fn run_guarded(
    link: &mut Link,
    sql: &str,
    parameters: TypedParameters<'_>,
) -> Result<Vec<Row>, Fault> {
    let mut rows = link.query_unprepared(sql, parameters)?;
    if !column::<bool>(rows.first().ok_or_else(misshapen)?, "is_usable")? {
        return Err(LedgerError::Unavailable("the log of sessions is being replaced".into()).into());
    }
    rows.retain(|row| column::<i64>(row, "position").is_ok());
    Ok(rows)
}
