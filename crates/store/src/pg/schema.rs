//! The tables, and the one row that says which store they hold.

use heeded_receipts::ledger::{Key, LedgerError};
use jiff::Timestamp;
use secrecy::SecretBox;
use secrecy::zeroize::Zeroizing;

use super::link::{Fault, Link};
use super::rows::{column, fixed};
use super::seal::Seal;
use crate::StoreError;
use crate::home::random;
use crate::sqlite::schema::FORMAT;

const DIGEST_KEY: &[u8] = b"digest key";

const TABLES: &str = r#"
    CREATE TABLE heeded_store (
        format     integer NOT NULL,
        lineage    bytea NOT NULL,
        epoch      bytea NOT NULL,
        generation bigint NOT NULL,
        digest_key bytea NOT NULL,
        moved      boolean NOT NULL
    );
    CREATE TABLE heeded_ledgers (
        name  bytea PRIMARY KEY,
        seq   bigint NOT NULL,
        chain bytea NOT NULL
    ) WITH (fillfactor = 20);
    CREATE TABLE heeded_records (
        ledger     bytea NOT NULL,
        seq        bigint NOT NULL,
        kind       text COLLATE "C" NOT NULL,
        key        bytea NOT NULL,
        revision   bigint NOT NULL,
        at_ms      bigint NOT NULL,
        links      bytea NOT NULL,
        commitment bytea NOT NULL,
        chain      bytea NOT NULL,
        sealed     bytea,
        PRIMARY KEY (ledger, kind, seq),
        UNIQUE (key, ledger, kind, revision)
    );
    ALTER TABLE heeded_records ALTER sealed SET STORAGE EXTERNAL;
    CREATE TABLE heeded_links (
        ledger bytea NOT NULL,
        kind   text COLLATE "C" NOT NULL,
        target bytea NOT NULL,
        seq    bigint NOT NULL,
        PRIMARY KEY (ledger, kind, target, seq)
    );"#;

/// The row of `heeded_store`.
#[derive(Default)]
pub(super) struct Root {
    format: u32,
    /// A dump keeps it, and a copy by `store copy` gets its own.
    pub(super) lineage: [u8; 16],
    pub(super) epoch: Key,
    /// Grows with each new epoch, so that an older one can be told from a newer.
    pub(super) generation: i64,
    sealed_digest_key: Vec<u8>,
    pub(super) moved: bool,
}

impl Root {
    /// Of a later format, only the number is read.
    pub(super) fn read(link: &mut Link) -> Result<Option<Self>, Fault> {
        let tables = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'heeded_store'";
        if link.query(tables, &[])?.is_empty() {
            return Ok(None);
        }
        let row = link.query_one("SELECT * FROM heeded_store", &[])?;
        let format = column::<i32>(&row, "format")?.unsigned_abs();
        if format > FORMAT {
            return Ok(Some(Self { format, ..Self::default() }));
        }
        Ok(Some(Self {
            format,
            lineage: fixed(&row, "lineage")?,
            epoch: Key(fixed(&row, "epoch")?),
            generation: column(&row, "generation")?,
            sealed_digest_key: column(&row, "digest_key")?,
            moved: column(&row, "moved")?,
        }))
    }

    pub(super) fn require_usable(&self) -> Result<(), StoreError> {
        match self.format {
            found if found > FORMAT => Err(StoreError::TooNew { found, supported: FORMAT }),
            _ if self.moved => Err(StoreError::Moved),
            _ => Ok(()),
        }
    }

    /// `None` under another key than the store's.
    pub(super) fn digest_key(&self, seal: &Seal) -> Option<SecretBox<[u8; 32]>> {
        let opened = Zeroizing::new(seal.open(DIGEST_KEY, &self.sealed_digest_key)?);
        Some(SecretBox::new(Box::new(opened[..].try_into().ok()?)))
    }
}

/// Leaves empty tables in a new epoch, in place of any `earlier` store.
pub(super) fn start_afresh(
    link: &mut Link,
    earlier: Option<&Root>,
    seal: &Seal,
    digest_key: &[u8; 32],
) -> Result<(), Fault> {
    // Not TRUNCATE: a reader must go on seeing the earlier store until this commits.
    let emptied = "DELETE FROM heeded_links; DELETE FROM heeded_records; DELETE FROM heeded_ledgers; DELETE FROM heeded_store";
    link.run(if earlier.is_some() { emptied } else { TABLES })?;
    let (generation, lineage) = earlier.map_or((0, random()?), |it| (it.generation, it.lineage));
    link.query(
        "INSERT INTO heeded_store VALUES ($1, $2, '', $3, $4, false)",
        &[&FORMAT.cast_signed(), &&lineage[..], &generation, &seal.close(DIGEST_KEY, digest_key)?],
    )?;
    begin_epoch(link, generation)
}

/// The clock keeps generations growing even across a database that was dropped and made again.
pub(super) fn begin_epoch(link: &mut Link, after_generation: i64) -> Result<(), Fault> {
    let least = after_generation.saturating_add(1).max(Timestamp::now().as_millisecond());
    let sql = "UPDATE heeded_store SET epoch = $1, generation = greatest(generation + 1, $2)";
    link.query(sql, &[&&random::<16>()?[..], &least]).map(drop)
}

pub(super) fn misshapen() -> LedgerError {
    LedgerError::Damaged("a row has the wrong shape".into())
}
