//! The log's tables. The first release knows nothing of them, and they are made on first use.

use crate::StoreKey;
use crate::log::{FORMAT, require_known_format};
use crate::pg::link::{Fault, Link};
use crate::pg::rows::column;

const NAMES: [&str; 3] = ["heeded_log", "heeded_log_streams", "heeded_log_entries"];

const TABLES: &str = "
    CREATE TABLE heeded_log (
        format      integer PRIMARY KEY,
        fingerprint text NOT NULL
    );
    CREATE TABLE heeded_log_streams (
        id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        first_us bigint NOT NULL,
        last_us  bigint NOT NULL,
        entries  bigint NOT NULL,
        project  bytea NOT NULL,
        key      bytea NOT NULL,
        label    bytea NOT NULL,
        UNIQUE (key, project)
    );
    CREATE INDEX ON heeded_log_streams (project, last_us, id);
    CREATE TABLE heeded_log_entries (
        stream    bigint NOT NULL REFERENCES heeded_log_streams ON DELETE CASCADE,
        position  bigint NOT NULL,
        at_us     bigint NOT NULL,
        is_marked boolean NOT NULL,
        name      bytea NOT NULL,
        body      bytea NOT NULL,
        sequel    bytea,
        PRIMARY KEY (stream, name)
    );
    CREATE INDEX ON heeded_log_entries (stream) WHERE is_marked;
    ALTER TABLE heeded_log_entries ALTER body SET STORAGE EXTERNAL, ALTER sequel SET STORAGE EXTERNAL;";

/// Leaves a log that this key reads. One that lacks a table is made anew, and one under another key,
/// as the first release's rotation leaves it, is emptied. The caller holds the store's lock.
pub(super) fn prepare(link: &mut Link, key: &StoreKey) -> Result<(), Fault> {
    let sql = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND tablename = ANY ($1::text[])";
    let tables = link.query(sql, &[&&NAMES[..]])?;
    let has_header = tables.iter().any(|row| column(row, "tablename") == Ok(NAMES[0]));
    let mut is_under_key = false;
    if has_header && let Some(header) = link.query_unprepared("TABLE heeded_log", &[])?.pop() {
        require_known_format(column::<i32>(&header, "format")?.unsigned_abs())?;
        is_under_key = column(&header, "fingerprint") == Ok(key.fingerprint());
    }
    if tables.len() < NAMES.len() {
        drop_tables(link)?;
        link.run(TABLES)?;
    } else if is_under_key {
        return Ok(());
    }
    empty(link).and_then(|()| note_key(link, key))
}

pub(in crate::pg) fn empty(link: &mut Link) -> Result<(), Fault> {
    link.run("DELETE FROM heeded_log_streams")
}

pub(in crate::pg) fn drop_tables(link: &mut Link) -> Result<(), Fault> {
    // The search path may lead on to another schema's store.
    let schema = link.query_one("SELECT quote_ident(current_schema()) AS name", &[])?;
    let schema: &str = column(&schema, "name")?;
    let tables = NAMES.map(|table| format!("{schema}.{table}")).join(", ");
    link.run(&format!("DROP TABLE IF EXISTS {tables}"))
}

/// Says which key the rows are sealed under.
pub(super) fn note_key(link: &mut Link, key: &StoreKey) -> Result<(), Fault> {
    link.run("DELETE FROM heeded_log")?;
    let sql = "INSERT INTO heeded_log VALUES ($1, $2)";
    link.query(sql, &[&FORMAT.cast_signed(), &key.fingerprint()]).map(drop)
}
