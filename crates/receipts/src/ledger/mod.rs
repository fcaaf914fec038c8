//! The port through which all state is read and committed.
//!
//! A ledger is an append-only, hash-chained list of [`Record`]s. It has one way to change: commit
//! a [`Batch`], all or nothing, on condition that the records it names are still as they were
//! read. Idempotency, single use and stale-review detection are all made from that.

mod batch;
mod error;
mod record;

use jiff::Timestamp;
use serde::de::DeserializeOwned;

pub use batch::{Batch, Change};
pub use error::LedgerError;
pub use record::{Head, Key, Kind, Record, Version};

/// How many records [`scan_all`] reads first, and at most. It reads fewer of large ones.
const FIRST_PAGE: usize = 32;
const LARGEST_PAGE: usize = 512;
const PAGE_BYTES: usize = 4 << 20;

/// How often [`retrying`] starts again. A conflict means that another writer made progress.
const ATTEMPTS: usize = 64;

/// One project's ledger.
pub trait Ledger: Send + Sync {
    /// Where the ledger stands now.
    fn head(&self) -> Result<Head, LedgerError>;

    /// The latest revision of a record, a tombstone included.
    fn get(&self, kind: Kind, key: Key) -> Result<Option<Record>, LedgerError>;

    /// Every revision of a record, oldest first.
    fn history(&self, kind: Kind, key: Key) -> Result<Vec<Record>, LedgerError>;

    /// At most `limit` records whose sequence number is above `after`, in commit order.
    fn scan(&self, scan: Scan, after: u64, limit: usize) -> Result<Vec<Record>, LedgerError>;

    /// Applies the whole batch durably, or none of it.
    fn commit(&self, batch: &Batch) -> Result<(), LedgerError>;

    /// A key for this name, which cannot be guessed or matched across ledgers without the store's
    /// key.
    fn key_for(&self, kind: Kind, name: &[u8]) -> Key;

    /// A random key.
    fn random_key(&self) -> Result<Key, LedgerError>;
}

/// Which records a scan visits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// The latest revision of each record of a kind.
    Latest(Kind),
    /// The records of a kind whose latest revision links to a key.
    Linked(Kind, Key),
    /// Every revision of a kind.
    Revisions(Kind),
}

/// Visits every record of a scan, a page at a time.
pub fn scan_all<E: From<LedgerError>>(
    ledger: &dyn Ledger,
    scan: Scan,
    visit: impl FnMut(Record) -> Result<(), E>,
) -> Result<(), E> {
    follow(ledger, scan, &mut 0, visit)
}

/// [`scan_all`] of what comes after a sequence number, which moves past each record that is visited.
pub fn follow<E: From<LedgerError>>(
    ledger: &dyn Ledger,
    scan: Scan,
    after: &mut u64,
    mut visit: impl FnMut(Record) -> Result<(), E>,
) -> Result<(), E> {
    let mut limit = FIRST_PAGE;
    loop {
        let page = ledger.scan(scan, *after, limit)?;
        let is_last = page.len() < limit;
        let largest = page.iter().flat_map(|record| &record.body).map(Vec::len).fold(1, usize::max);
        limit = (PAGE_BYTES / largest).clamp(1, LARGEST_PAGE.min(4 * limit));
        for record in page {
            let seq = record.seq;
            visit(record)?;
            *after = seq;
        }
        if is_last {
            return Ok(());
        }
    }
}

/// A record's JSON body, unless it is absent or erased, and the version that a change must name.
pub fn read<T: DeserializeOwned>(
    ledger: &dyn Ledger,
    kind: Kind,
    key: Key,
) -> Result<(Option<T>, Version), LedgerError> {
    match ledger.get(kind, key)? {
        Some(record) => Ok((record.decode()?, record.version)),
        None => Ok((None, Version::absent(kind, key))),
    }
}

/// The JSON body of every record of a scan that is not erased.
pub fn read_all<T: DeserializeOwned>(
    ledger: &dyn Ledger,
    scan: Scan,
) -> Result<Vec<T>, LedgerError> {
    let mut bodies = Vec::new();
    scan_all(ledger, scan, |record| record.decode::<T>().map(|body| bodies.extend(body)))?;
    Ok(bodies)
}

/// Adds the erasure of each record of a scan that is meant, by its time and its body, and says how
/// many there are.
pub fn erase_where(
    ledger: &dyn Ledger,
    scan: Scan,
    is_meant: impl Fn(Timestamp, &[u8]) -> bool,
    batch: &mut Batch,
) -> Result<usize, LedgerError> {
    let before = batch.steps().len();
    scan_all(ledger, scan, |record| {
        if record.body.is_some_and(|body| is_meant(record.at, &body)) {
            batch.erase(record.version);
        }
        Ok::<_, LedgerError>(())
    })?;
    Ok(batch.steps().len() - before)
}

/// Reads, plans and commits, starting again when another writer got there first.
pub fn retrying<T, E: From<LedgerError>>(
    ledger: &dyn Ledger,
    mut plan: impl FnMut() -> Result<(T, Batch), E>,
) -> Result<T, E> {
    for _ in 0..ATTEMPTS {
        let (outcome, batch) = plan()?;
        match ledger.commit(&batch) {
            Ok(()) => return Ok(outcome),
            Err(LedgerError::Conflict) => {}
            Err(other) => return Err(other.into()),
        }
    }
    Err(LedgerError::Conflict.into())
}
