//! Reading a ledger from a file.

use heeded_receipts::ledger::{Head, Key, Kind, LedgerError, Record, Scan};
use rusqlite::{Connection, Row, ToSql};

use crate::chain::{self, Content, Entry, Revision};
use crate::error::OrLedgerError;
use crate::ledger::{Name, Wanted};

const THIS_LEDGER: &str = "(SELECT id FROM ledgers WHERE name = ?1)";
const IS_LATEST: &str = "NOT EXISTS (
    SELECT 1 FROM records later
    WHERE later.ledger = r.ledger AND later.kind = r.kind AND later.key = r.key
      AND later.revision > r.revision)";

/// The columns of `records r` that [`revision`] reads.
pub(crate) const REVISION: &str =
    "r.seq, r.kind, r.key, r.revision, r.at_ms, r.links, r.commitment, r.chain, r.salt, r.body";

pub(super) fn head(db: &Connection, name: &Name) -> Result<Head, LedgerError> {
    let sql = "SELECT epoch, seq, chain FROM store LEFT JOIN ledgers ON name = ?";
    let read = || db.prepare_cached(sql)?.query_row([name], |row| row.try_into());
    let (epoch, seq, chain): (_, Option<u64>, Option<_>) = read().or_ledger_error()?;
    Ok(Head {
        epoch: Key(epoch),
        seq: seq.unwrap_or(0),
        chain: chain.unwrap_or_else(|| chain::start(name)),
    })
}

pub(super) fn records(
    db: &Connection,
    name: &Name,
    kind: Kind,
    wanted: Wanted,
) -> Result<Vec<Record>, LedgerError> {
    let select = |from: String, more: &[&dyn ToSql]| {
        db.prepare_cached(&format!("SELECT {REVISION} FROM {from}"))?
            .query_map([&[name as &dyn ToSql, &kind.0], more].concat().as_slice(), |row| {
                record(kind, row)
            })?
            .collect::<Result<_, _>>()
    };
    let of_kind =
        |rest: &str| format!("records r WHERE r.ledger = {THIS_LEDGER} AND r.kind = ?2 AND {rest}");
    match wanted {
        Wanted::Newest(key) => {
            select(of_kind("r.key = ?3 ORDER BY r.revision DESC LIMIT 1"), &[&key.0])
        }
        Wanted::History(key) => select(of_kind("r.key = ?3 ORDER BY r.revision"), &[&key.0]),
        Wanted::Page { scan: Scan::Revisions(_), after, limit } => {
            select(of_kind("r.seq > ?3 ORDER BY r.seq LIMIT ?4"), &[&after, &limit])
        }
        Wanted::Page { scan: Scan::Latest(_), after, limit } => select(
            of_kind(&format!("r.seq > ?3 AND {IS_LATEST} ORDER BY r.seq LIMIT ?4")),
            &[&after, &limit],
        ),
        Wanted::Page { scan: Scan::Linked(_, target), after, limit } => {
            let from = format!(
                "links l CROSS JOIN records r USING (ledger, kind, seq)
                 WHERE l.ledger = {THIS_LEDGER} AND l.kind = ?2 AND l.seq > ?3
                   AND l.target = ?5 AND {IS_LATEST}
                 ORDER BY l.seq LIMIT ?4"
            );
            select(from, &[&after, &limit, &target.0])
        }
    }
    .or_ledger_error()
}

/// A whole revision, from a row that starts with the columns in [`REVISION`].
pub(crate) fn revision<'a>(row: &'a Row<'_>) -> rusqlite::Result<Revision<'a>> {
    let content = Option::zip(row.get(8)?, row.get_ref(9)?.as_blob_or_null()?);
    let content = content.map(|(salt, body)| Content { salt, body: body.into() });
    Ok(Revision { entry: entry(row)?, content })
}

fn record(kind: Kind, row: &Row<'_>) -> rusqlite::Result<Record> {
    let entry = entry(row)?;
    let out_of_range = rusqlite::Error::IntegralValueOutOfRange(4, entry.at_ms);
    entry.to_record(kind, row.get(9)?).ok_or(out_of_range)
}

fn entry(row: &Row<'_>) -> rusqlite::Result<Entry> {
    let (seq, kind, key, revision, at_ms, links, commitment, chain) = row.try_into()?;
    Ok(Entry { seq, kind, key: Key(key), revision, at_ms, links, commitment, chain })
}
