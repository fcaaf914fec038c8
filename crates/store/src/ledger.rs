//! Reading one project's ledger.

use heeded_receipts::ledger::{Batch, Head, Key, Kind, Ledger, LedgerError, Record, Scan, Version};
use jiff::Timestamp;
use rusqlite::{Row, ToSql};
use secrecy::{ExposeSecret, SecretBox};

use crate::error::OrLedgerError;
use crate::home::random;
use crate::{Store, chain, commit};

const COLUMNS: &str = "r.key, r.revision, r.seq, r.at_ms, r.links, r.body, r.chain";
const THIS_LEDGER: &str = "(SELECT id FROM ledgers WHERE name = ?1)";
const IS_LATEST: &str = "NOT EXISTS (
    SELECT 1 FROM records later
    WHERE later.ledger = r.ledger AND later.kind = r.kind AND later.key = r.key
      AND later.revision > r.revision)";

/// One project's ledger in a [`Store`].
pub struct SqliteLedger {
    store: Store,
    digest_key: SecretBox<[u8; 32]>,
    name: [u8; 16],
}

impl SqliteLedger {
    pub(crate) fn new(store: Store, digest_key: [u8; 32]) -> Self {
        let name = shortened(blake3::keyed_hash(&digest_key, b"name"));
        Self { store, digest_key: SecretBox::new(Box::new(digest_key)), name }
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// Runs a query whose first two parameters are the ledger's name and the kind.
    fn records(
        &self,
        kind: Kind,
        from: &str,
        more: &[&dyn ToSql],
    ) -> Result<Vec<Record>, LedgerError> {
        let parameters = [&[&self.name as &dyn ToSql, &kind.0], more].concat();
        let db = self.store.db();
        let read = || {
            db.prepare_cached(&format!("SELECT {COLUMNS} FROM {from}"))?
                .query_map(parameters.as_slice(), |row| record(kind, row))?
                .collect::<Result<_, _>>()
        };
        read().or_ledger_error()
    }

    fn revisions(&self, kind: Kind, key: Key, order: &str) -> Result<Vec<Record>, LedgerError> {
        let from = format!(
            "records r WHERE r.ledger = {THIS_LEDGER} AND r.kind = ?2 AND r.key = ?3
             ORDER BY r.revision {order}"
        );
        self.records(kind, &from, &[&key.0])
    }
}

impl Ledger for SqliteLedger {
    fn head(&self) -> Result<Head, LedgerError> {
        let sql = "SELECT epoch, seq, chain FROM store LEFT JOIN ledgers ON name = ?";
        let db = self.store.db();
        let read = || db.prepare_cached(sql)?.query_row([self.name], |row| row.try_into());
        let (epoch, seq, chain): (_, Option<u64>, Option<_>) = read().or_ledger_error()?;
        let chain = chain.unwrap_or_else(|| chain::start(&self.name));
        Ok(Head { epoch: Key(epoch), seq: seq.unwrap_or(0), chain })
    }

    fn get(&self, kind: Kind, key: Key) -> Result<Option<Record>, LedgerError> {
        Ok(self.revisions(kind, key, "DESC LIMIT 1")?.pop())
    }

    fn history(&self, kind: Kind, key: Key) -> Result<Vec<Record>, LedgerError> {
        self.revisions(kind, key, "ASC")
    }

    fn scan(&self, scan: Scan, after: u64, limit: usize) -> Result<Vec<Record>, LedgerError> {
        let after = i64::try_from(after).unwrap_or(i64::MAX);
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let of_kind = |condition| {
            format!(
                "records r WHERE r.ledger = {THIS_LEDGER} AND r.kind = ?2 AND r.seq > ?3
                 AND {condition} ORDER BY r.seq LIMIT ?4"
            )
        };
        match scan {
            Scan::Revisions(kind) => self.records(kind, &of_kind("TRUE"), &[&after, &limit]),
            Scan::Latest(kind) => self.records(kind, &of_kind(IS_LATEST), &[&after, &limit]),
            Scan::Linked(kind, target) => {
                let from = format!(
                    "links l CROSS JOIN records r USING (ledger, kind, seq)
                     WHERE l.ledger = {THIS_LEDGER} AND l.kind = ?2 AND l.seq > ?3
                       AND l.target = ?5 AND {IS_LATEST}
                     ORDER BY l.seq LIMIT ?4"
                );
                self.records(kind, &from, &[&after, &limit, &target.0])
            }
        }
    }

    fn commit(&self, batch: &Batch) -> Result<(), LedgerError> {
        // A damaged file is set aside and not rewritten, so its epoch never changes.
        if self.store.witness().is_some_and(|it| {
            it.history_lost && (it.is_pending() || Some(it) != self.store.witness_at_opening())
        }) {
            return Err(LedgerError::Restored);
        }
        commit::apply(&mut self.store.db(), self.store.epoch(), &self.name, batch)
    }

    fn key_for(&self, kind: Kind, name: &[u8]) -> Key {
        let mut hasher = blake3::Hasher::new_keyed(self.digest_key.expose_secret());
        Key(shortened(hasher.update(kind.0.as_bytes()).update(b"\0").update(name).finalize()))
    }

    fn random_key(&self) -> Result<Key, LedgerError> {
        random().map(Key)
    }
}

fn shortened(hash: blake3::Hash) -> [u8; 16] {
    std::array::from_fn(|at| hash.as_bytes()[at])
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
