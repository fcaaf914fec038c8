//! Reading. Each statement also gives the epoch and the ledger's length, so none can miss a restore.

use heeded_receipts::ledger::{Key, Kind, LedgerError, Record, Scan};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::Database;
use super::link::Parameters;
use super::rows::{SealedRevision, column, count, fixed};
use super::schema::misshapen;
use crate::ledger::{Name, Wanted};

const OF_KIND: &str = "SELECT * FROM heeded_records r WHERE r.ledger = $1 AND r.kind = $2";
const IS_LATEST: &str = "r.revision = (
    SELECT max(revision) FROM heeded_records WHERE key = r.key AND ledger = r.ledger AND kind = r.kind)";

impl Database {
    pub(super) fn read(
        &self,
        name: &Name,
        kind: Kind,
        wanted: Wanted,
    ) -> Result<Vec<Record>, LedgerError> {
        let select = |sql: String, more: Parameters<'_>| {
            self.select(name, &sql, &[&[&kind.0 as &(dyn ToSql + Sync)], more].concat())
        };
        let rows = match wanted {
            Wanted::Newest(key) => select(
                format!("{OF_KIND} AND r.key = $3 ORDER BY r.revision DESC LIMIT 1"),
                &[&&key.0[..]],
            ),
            // In the order of the key's index, so that the planner takes that one.
            Wanted::History(key) => select(
                format!("{OF_KIND} AND r.key = $3 ORDER BY r.revision OFFSET 0"),
                &[&&key.0[..]],
            ),
            Wanted::Page { scan: Scan::Revisions(_), after, limit } => select(
                format!("{OF_KIND} AND r.seq > $3 ORDER BY r.seq LIMIT $4"),
                &[&after, &limit],
            ),
            Wanted::Page { scan: Scan::Latest(_), after, limit } => select(
                format!("{OF_KIND} AND r.seq > $3 AND {IS_LATEST} ORDER BY r.seq LIMIT $4"),
                &[&after, &limit],
            ),
            Wanted::Page { scan: Scan::Linked(_, target), after, limit } => {
                // The record's own links are sealed to its body, and the table of links is not.
                let sql = format!(
                    "SELECT r.* FROM heeded_links l, LATERAL ({OF_KIND} AND r.seq = l.seq AND position($5::bytea IN r.links) > 0 AND {IS_LATEST} LIMIT 1) r
                     WHERE l.ledger = $1 AND l.kind = $2 AND l.target = $5::bytea AND l.seq > $3 ORDER BY l.seq LIMIT $4"
                );
                select(sql, &[&after, &limit, &&target.0[..]])
            }
        };
        rows?.iter().map(|row| self.record(kind, &SealedRevision::of(row)?)).collect()
    }

    /// The rows of a query that has a `seq` column, and whose first parameter is the ledger's name.
    pub(super) fn select(
        &self,
        name: &Name,
        sql: &str,
        more: Parameters<'_>,
    ) -> Result<Vec<Row>, LedgerError> {
        let mut rows = self.select_all(name, sql, more)?;
        rows.retain(|row| column::<i64>(row, "seq").is_ok());
        Ok(rows)
    }

    /// The same, with one row of nulls if the query has none.
    pub(super) fn select_all(
        &self,
        name: &Name,
        sql: &str,
        more: Parameters<'_>,
    ) -> Result<Vec<Row>, LedgerError> {
        let sql = format!(
            "SELECT (SELECT epoch FROM heeded_store), (SELECT seq FROM heeded_ledgers WHERE name = $1) AS length, found.*
             FROM (SELECT) always LEFT JOIN ({sql}) found ON true ORDER BY found.seq"
        );
        let (known, as_bytes) = (self.witness.known(name), &name[..]);
        let parameters = [&[&as_bytes as &(dyn ToSql + Sync)], more].concat();
        let rows = self.pool.retrying(|link| link.query(&sql, &parameters))?;
        let first = rows.first().ok_or_else(misshapen)?;
        self.require_epoch(Key(fixed(first, "epoch")?))?;
        self.observe(name, known, count(first, "length")?)?;
        Ok(rows)
    }

    pub(super) fn record(&self, kind: Kind, row: &SealedRevision) -> Result<Record, LedgerError> {
        let body = row.content(&self.seal).map(|content| content.body.into_owned());
        let SealedRevision { entry, sealed, .. } = row;
        if body.is_none() && sealed.is_some() {
            return Err(LedgerError::Damaged(format!("record {} fails its seal", entry.seq)));
        }
        entry.to_record(kind, body).ok_or_else(misshapen)
    }
}
