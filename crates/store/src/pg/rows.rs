//! A revision as the database holds it.

use heeded_receipts::ledger::{Key, LedgerError};
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::link::{Fault, Link, Parameters};
use super::schema::misshapen;
use super::seal::Seal;
use crate::chain::{Content, Entry, Revision};
use crate::ledger::Name;

/// Keeps a statement far below the protocol's limit of 1 GB.
pub(super) const BYTES_A_STATEMENT: usize = 8 << 20;

/// Each link of each of some revisions, which are named `r`.
pub(super) const THEIR_LINKS: &str = "
    SELECT DISTINCT r.ledger, r.kind, substring(r.links FROM start FOR 16), r.seq
    FROM r, generate_series(1, length(r.links), 16) start";

/// A row of `heeded_records`.
pub(super) struct SealedRevision {
    pub(super) ledger: Name,
    pub(super) entry: Entry,
    /// The salt and the body, unless they are erased.
    pub(super) sealed: Option<Vec<u8>>,
}

impl SealedRevision {
    pub(super) fn of(row: &Row) -> Result<Self, LedgerError> {
        let entry = Entry {
            seq: count(row, "seq")?,
            kind: column(row, "kind")?,
            key: Key(fixed(row, "key")?),
            revision: count(row, "revision")?,
            at_ms: column(row, "at_ms")?,
            links: column(row, "links")?,
            commitment: fixed(row, "commitment")?,
            chain: fixed(row, "chain")?,
        };
        Ok(Self { ledger: fixed(row, "ledger")?, entry, sealed: column(row, "sealed")? })
    }

    pub(super) fn new(
        ledger: Name,
        revision: &Revision<'_>,
        seal: &Seal,
    ) -> Result<Self, LedgerError> {
        let mut row = Self { ledger, entry: revision.entry.clone(), sealed: None };
        if let Some(Content { salt, body }) = &revision.content {
            row.sealed = Some(seal.close(&row.place(), &[&salt[..], body].concat())?);
        }
        Ok(row)
    }

    /// `None` if the content is erased, or is not this revision's.
    pub(super) fn content(&self, seal: &Seal) -> Option<Content<'static>> {
        let opened = seal.open(&self.place(), self.sealed.as_ref()?)?;
        let (salt, body) = opened.split_first_chunk()?;
        Some(Content { salt: *salt, body: body.to_vec().into() })
    }

    /// About what it adds to a statement.
    pub(super) fn size(&self) -> usize {
        200 + self.entry.links.len() + self.sealed.as_ref().map_or(0, Vec::len)
    }

    fn place(&self) -> Vec<u8> {
        let Entry { kind, key, revision, at_ms, links, .. } = &self.entry;
        let numbers = [*revision, at_ms.cast_unsigned(), kind.len() as u64].map(u64::to_le_bytes);
        [&self.ledger, &key.0, numbers.as_flattened(), kind.as_bytes(), links].concat()
    }
}

/// Adds revisions and their links.
pub(super) fn insert(link: &mut Link, revisions: &[SealedRevision]) -> Result<(), Fault> {
    let mut bytes = 0;
    let fits = |_: &SealedRevision, next: &SealedRevision| {
        bytes = Some(bytes + next.size()).filter(|it| *it <= BYTES_A_STATEMENT).unwrap_or(0);
        bytes > 0
    };
    revisions
        .chunk_by(fits)
        .try_for_each(|chunk| insert_after(link, "SELECT", &[], chunk).map(drop))
}

pub(super) fn fit_one_statement(revisions: &[SealedRevision]) -> bool {
    revisions.len() <= 64
        && revisions.iter().map(SealedRevision::size).sum::<usize>() <= BYTES_A_STATEMENT
}

/// Inserts the rows if the statement `first` gives a row, and gives that row. The parameters of
/// `first` start at `$11`.
pub(super) fn insert_after(
    link: &mut Link,
    first: &str,
    parameters: Parameters<'_>,
    rows: &[SealedRevision],
) -> Result<Option<Row>, Fault> {
    let sql = format!(
        "WITH first AS ({first}), r AS (
            INSERT INTO heeded_records SELECT * FROM unnest($1::bytea[], $2::bigint[], $3::text[], $4::bytea[],
                $5::bigint[], $6::bigint[], $7::bytea[], $8::bytea[], $9::bytea[], $10::bytea[])
            WHERE EXISTS (TABLE first) RETURNING ledger, kind, links, seq),
         linked AS (INSERT INTO heeded_links {THEIR_LINKS}) SELECT * FROM first"
    );
    let bytes = |of: fn(&SealedRevision) -> &[u8]| Vec::from_iter(rows.iter().map(of));
    let numbers = |of: fn(&SealedRevision) -> i64| Vec::from_iter(rows.iter().map(of));
    let columns: Parameters<'_> = &[
        &bytes(|row| &row.ledger),
        &numbers(|row| row.entry.seq.cast_signed()),
        &Vec::from_iter(rows.iter().map(|row| &row.entry.kind)),
        &bytes(|row| &row.entry.key.0),
        &numbers(|row| row.entry.revision.cast_signed()),
        &numbers(|row| row.entry.at_ms),
        &bytes(|row| &row.entry.links),
        &bytes(|row| &row.entry.commitment),
        &bytes(|row| &row.entry.chain),
        &Vec::from_iter(rows.iter().map(|row| &row.sealed)),
    ];
    Ok(link.query(&sql, &[columns, parameters].concat())?.pop())
}

pub(super) fn column<'a, T: FromSql<'a>>(row: &'a Row, name: &str) -> Result<T, LedgerError> {
    row.try_get(name).map_err(|_| misshapen())
}

pub(super) fn fixed<const N: usize>(row: &Row, name: &str) -> Result<[u8; N], LedgerError> {
    column::<&[u8]>(row, name)?.try_into().map_err(|_| misshapen())
}

/// Null counts as zero.
pub(super) fn count(row: &Row, name: &str) -> Result<u64, LedgerError> {
    column::<Option<i64>>(row, name)?.unwrap_or(0).try_into().map_err(|_| misshapen())
}
