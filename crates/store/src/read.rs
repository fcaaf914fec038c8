//! Reading a ledger from a file.

use heeded_receipts::ledger::{Head, Key, Kind, LedgerError, Record, Scan, Version};
use jiff::Timestamp;
use rusqlite::{Connection, Row, ToSql};

use crate::chain;
use crate::error::OrLedgerError;
use crate::ledger::{Name, Wanted};

const COLUMNS: &str = "r.key, r.revision, r.seq, r.at_ms, r.links, r.body, r.chain";
const THIS_LEDGER: &str = "(SELECT id FROM ledgers WHERE name = ?1)";
const IS_LATEST: &str = "NOT EXISTS (
    SELECT 1 FROM records later
    WHERE later.ledger = r.ledger AND later.kind = r.kind AND later.key = r.key
      AND later.revision > r.revision)";

pub(crate) fn head(db: &Connection, name: &Name) -> Result<Head, LedgerError> {
    let sql = "SELECT epoch, seq, chain FROM store LEFT JOIN ledgers ON name = ?";
    let read = || db.prepare_cached(sql)?.query_row([name], |row| row.try_into());
    let (epoch, seq, chain): (_, Option<u64>, Option<_>) = read().or_ledger_error()?;
    Ok(Head {
        epoch: Key(epoch),
        seq: seq.unwrap_or(0),
        chain: chain.unwrap_or_else(|| chain::start(name)),
    })
}

pub(crate) fn records(
    db: &Connection,
    name: &Name,
    wanted: Wanted,
) -> Result<Vec<Record>, LedgerError> {
    let kind = wanted.kind();
    let select = |from: String, more: &[&dyn ToSql]| {
        db.prepare_cached(&format!("SELECT {COLUMNS} FROM {from}"))?
            .query_map([&[name as &dyn ToSql, &kind.0], more].concat().as_slice(), |row| {
                record(kind, row)
            })?
            .collect::<Result<_, _>>()
    };
    let of_kind =
        |rest: &str| format!("records r WHERE r.ledger = {THIS_LEDGER} AND r.kind = ?2 AND {rest}");
    match wanted {
        Wanted::Newest(_, key) => {
            select(of_kind("r.key = ?3 ORDER BY r.revision DESC LIMIT 1"), &[&key.0])
        }
        Wanted::History(_, key) => select(of_kind("r.key = ?3 ORDER BY r.revision"), &[&key.0]),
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

fn record(kind: Kind, row: &Row<'_>) -> rusqlite::Result<Record> {
    let at_ms = row.get(3)?;
    let links: Vec<u8> = row.get(4)?;
    Ok(Record {
        version: Version { kind, key: Key(row.get(0)?), revision: row.get(1)? },
        seq: row.get(2)?,
        at: Timestamp::from_millisecond(at_ms)
            .map_err(|_| rusqlite::Error::IntegralValueOutOfRange(3, at_ms))?,
        links: links.as_chunks().0.iter().copied().map(Key).collect(),
        body: row.get(5)?,
        chain: row.get(6)?,
    })
}
