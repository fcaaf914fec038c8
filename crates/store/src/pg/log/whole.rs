//! A whole log at once, a stream at a time. The caller has the store to itself.

use heeded_receipts::ledger::LedgerError;
use tokio_postgres::Row;

use super::rows::{self, SealedEntry};
use super::schema;
use crate::StoreKey;
use crate::log::{WholeLog, WholeStream};
use crate::pg::link::{Fault, Link};
use crate::pg::rows::column;
use crate::pg::seal::Seal;

/// Keeps a statement far below the protocol's limit of 1 GB.
const ENTRIES_A_STATEMENT: usize = 500;

const STREAMS: &str = "SELECT * FROM heeded_log_streams ORDER BY id";

/// Rows that fail their seals are left out.
pub(in crate::pg) fn read<'a>(link: &'a mut Link, key: &StoreKey) -> Result<WholeLog<'a>, Fault> {
    schema::prepare(link, key)?;
    let seal = Seal::new(key);
    let streams = link.query(STREAMS, &[])?;
    Ok(Box::new(streams.into_iter().filter_map(move |stream| {
        read_stream(link, &stream, &seal).map_err(LedgerError::from).transpose()
    })))
}

/// Puts a log in place of any that is there.
pub(in crate::pg) fn load(link: &mut Link, log: WholeLog<'_>, key: &StoreKey) -> Result<(), Fault> {
    schema::prepare(link, key)?;
    schema::empty(link)?;
    let seal = Seal::new(key);
    log.into_iter().try_for_each(|stream| insert(link, &stream?, &seal))
}

/// Leaves no row under the old key. Those that fail their seals are dropped.
pub(in crate::pg) fn reseal(link: &mut Link, old: &StoreKey, new: &StoreKey) -> Result<(), Fault> {
    schema::prepare(link, old)?;
    let [old_seal, new_seal] = [old, new].map(Seal::new);
    for row in link.query(STREAMS, &[])? {
        let stream = read_stream(link, &row, &old_seal)?;
        link.query("DELETE FROM heeded_log_streams WHERE id = $1", &[&column::<i64>(&row, "id")?])?;
        stream.iter().try_for_each(|stream| insert(link, stream, &new_seal))?;
    }
    schema::note_key(link, new)
}

fn read_stream(link: &mut Link, row: &Row, seal: &Seal) -> Result<Option<WholeStream>, Fault> {
    let Some((id, stream)) = rows::id_of(row).zip(rows::stream_of(row, seal)) else {
        return Ok(None);
    };
    let sql = "SELECT * FROM heeded_log_entries WHERE stream = $1 ORDER BY position";
    let found = link.query(sql, &[&column::<i64>(row, "id")?])?;
    let entries = found.iter().filter_map(|row| rows::entry_of(row, id, seal)).collect();
    Ok(Some(WholeStream { id, label: stream.label, entries }))
}

fn insert(link: &mut Link, stream: &WholeStream, seal: &Seal) -> Result<(), Fault> {
    let WholeStream { id, label, entries } = stream;
    let times = entries.iter().map(|entry| entry.at.as_microsecond());
    let Some((first_us, last_us)) = times.clone().min().zip(times.max()) else { return Ok(()) };
    let row = link.query_one(
        "INSERT INTO heeded_log_streams VALUES (DEFAULT, $1, $2, $3, $4, $5, $6) RETURNING id",
        &[
            &first_us,
            &last_us,
            &(entries.len() as i64),
            &&id.project[..],
            &&id.key.0[..],
            &rows::seal_label(*id, label, seal)?,
        ],
    )?;
    let earlier = (0_i64..).step_by(ENTRIES_A_STATEMENT);
    for (earlier, chunk) in earlier.zip(entries.chunks(ENTRIES_A_STATEMENT)) {
        let sealed = chunk.iter().map(|entry| SealedEntry::new(*id, entry, seal));
        let sealed = sealed.collect::<Result<Vec<_>, _>>()?;
        link.query(
            "INSERT INTO heeded_log_entries SELECT $1, $2 + place, at_us, is_marked, name, body, sequel
             FROM unnest($3::bigint[], $4::boolean[], $5::bytea[], $6::bytea[], $7::bytea[])
             WITH ORDINALITY entry (at_us, is_marked, name, body, sequel, place)",
            &[
                &column::<i64>(&row, "id")?,
                &earlier,
                &Vec::from_iter(sealed.iter().map(|entry| entry.at_us)),
                &Vec::from_iter(sealed.iter().map(|entry| entry.is_marked)),
                &Vec::from_iter(sealed.iter().map(|entry| &entry.name)),
                &Vec::from_iter(sealed.iter().map(|entry| &entry.body)),
                &Vec::from_iter(sealed.iter().map(|entry| &entry.sequel)),
            ],
        )?;
    }
    Ok(())
}
