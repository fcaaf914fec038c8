//! A revision as the database holds it.

use heeded_receipts::ledger::LedgerError;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::link::{Fault, Link};
use super::schema::misshapen;
use super::seal::Seal;
use crate::chain::{self, Entry};
use crate::ledger::Name;

/// Keeps a statement far below the protocol's limit of 1 GB.
pub(super) const BYTES_A_STATEMENT: usize = 8 << 20;

/// Each link of each of some revisions, which are named `r`.
pub(super) const THEIR_LINKS: &str = "
    SELECT DISTINCT r.ledger, r.kind, substring(r.links FROM start FOR 16), r.seq
    FROM r, generate_series(1, length(r.links), 16) start";

/// A row of `heeded_records`.
#[derive(Default)]
pub(super) struct Revision {
    pub(super) ledger: Name,
    pub(super) seq: u64,
    pub(super) kind: String,
    pub(super) key: [u8; 16],
    pub(super) revision: u64,
    pub(super) at_ms: i64,
    pub(super) links: Vec<u8>,
    pub(super) commitment: [u8; 32],
    pub(super) chain: [u8; 32],
    /// The salt and the body, unless they are erased.
    pub(super) sealed: Option<Vec<u8>>,
}

impl Revision {
    pub(super) fn of(row: &Row) -> Result<Self, LedgerError> {
        Ok(Self {
            ledger: fixed(row, "ledger")?,
            seq: count(row, "seq")?,
            kind: column(row, "kind")?,
            key: fixed(row, "key")?,
            revision: count(row, "revision")?,
            at_ms: column(row, "at_ms")?,
            links: column(row, "links")?,
            commitment: fixed(row, "commitment")?,
            chain: fixed(row, "chain")?,
            sealed: column(row, "sealed")?,
        })
    }

    pub(super) fn holding(
        self,
        seal: &Seal,
        salt: &[u8; 16],
        body: &[u8],
    ) -> Result<Self, LedgerError> {
        let sealed = Some(seal.close(&self.place(), &[salt, body].concat())?);
        Ok(Self { commitment: chain::commitment(salt, body), sealed, ..self })
    }

    /// Its salt and its body. `None` if they are erased, or are not this revision's.
    pub(super) fn content(&self, seal: &Seal) -> Option<([u8; 16], Vec<u8>)> {
        let opened = seal.open(&self.place(), self.sealed.as_ref()?)?;
        opened.split_first_chunk().map(|(salt, body)| (*salt, body.to_vec()))
    }

    /// Makes it the revision after this one in its ledger.
    pub(super) fn follow(&mut self, seq: u64, chain: &[u8; 32]) {
        self.seq = seq + 1;
        let Self { seq, key, revision, at_ms, commitment, .. } = *self;
        self.chain =
            Entry { seq, kind: &self.kind, key, revision, at_ms, links: &self.links, commitment }
                .chained_to(chain);
    }

    /// About what it adds to a statement.
    pub(super) fn size(&self) -> usize {
        200 + self.links.len() + self.sealed.as_ref().map_or(0, Vec::len)
    }

    fn place(&self) -> Vec<u8> {
        let numbers = [self.revision, self.at_ms.cast_unsigned(), self.kind.len() as u64]
            .map(u64::to_le_bytes);
        [&self.ledger, &self.key, numbers.as_flattened(), self.kind.as_bytes(), &self.links]
            .concat()
    }
}

/// Adds revisions and their links.
pub(super) fn insert(link: &mut Link, revisions: &[Revision]) -> Result<(), Fault> {
    let sql = format!(
        "WITH r AS (
            INSERT INTO heeded_records SELECT * FROM unnest($1::bytea[], $2::bigint[], $3::text[], $4::bytea[],
                $5::bigint[], $6::bigint[], $7::bytea[], $8::bytea[], $9::bytea[], $10::bytea[])
            RETURNING ledger, kind, links, seq)
         INSERT INTO heeded_links {THEIR_LINKS}"
    );
    let mut bytes = 0;
    let fits = |_: &Revision, next: &Revision| {
        bytes = Some(bytes + next.size()).filter(|it| *it <= BYTES_A_STATEMENT).unwrap_or(0);
        bytes > 0
    };
    for chunk in revisions.chunk_by(fits) {
        let bytes = |of: fn(&Revision) -> &[u8]| Vec::from_iter(chunk.iter().map(of));
        let numbers = |of: fn(&Revision) -> i64| Vec::from_iter(chunk.iter().map(of));
        link.query(
            &sql,
            &[
                &bytes(|it| &it.ledger),
                &numbers(|it| it.seq.cast_signed()),
                &Vec::from_iter(chunk.iter().map(|it| &it.kind)),
                &bytes(|it| &it.key),
                &numbers(|it| it.revision.cast_signed()),
                &numbers(|it| it.at_ms),
                &bytes(|it| &it.links),
                &bytes(|it| &it.commitment),
                &bytes(|it| &it.chain),
                &Vec::from_iter(chunk.iter().map(|it| &it.sealed)),
            ],
        )?;
    }
    Ok(())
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
