//! The store's tests. Those that need PostgreSQL are ignored, and `cargo xtask postgres` runs them.
#![cfg(test)]

macro_rules! on_every_backend {
    ($($case:ident),* $(,)?) => {
        mod file {
            $(#[test] fn $case() { super::$case(super::Place::file) })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $case() { super::$case(super::Place::postgres) })*
        }
    };
}

mod contract;
mod file;
mod log;
mod place;
mod postgres;
mod severing;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Scan, Version};
use jiff::Timestamp;

const NOTE: Kind = Kind("note");

fn version(key: u8, revision: u64) -> Version {
    Version { kind: NOTE, key: Key([key; 16]), revision }
}

fn put(ledger: &dyn Ledger, seen: Version, links: &[Key], body: &str) -> Result<(), LedgerError> {
    let mut batch = Batch::new(Timestamp::UNIX_EPOCH);
    batch.put_bytes(seen, links.to_vec(), body.into());
    ledger.commit(&batch)
}

fn bodies(ledger: &dyn Ledger, scan: Scan) -> Vec<String> {
    let records = ledger.scan(scan, 0, usize::MAX).unwrap();
    records.into_iter().map(|r| String::from_utf8(r.body.unwrap_or_default()).unwrap()).collect()
}

fn notes(ledger: &dyn Ledger) -> Vec<String> {
    bodies(ledger, Scan::Revisions(NOTE))
}
