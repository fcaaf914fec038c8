//! What is peculiar to a store in a file, or in memory.

use std::fs;

use heeded_receipts::ledger::{Kind, LedgerError, Scan, Version};
use heeded_store::{Recovery, Store};
use tempfile::TempDir;

use crate::place::Place;
use crate::{NOTE, bodies, put, version};

#[test]
fn a_store_in_memory_is_restored_with_its_witness_in_memory() {
    const RIGHT: Kind = Kind("right");
    let (folder, store) = (TempDir::new().unwrap(), Store::in_memory().unwrap());
    let (file, old) = (folder.path().join("backup"), store.ledger("p"));
    put(&old, version(1, 0), &[], "before").unwrap();
    store.back_up(&file).unwrap();
    put(&old, version(2, 0), &[], "after").unwrap();
    put(&old, Version { kind: RIGHT, ..version(1, 0) }, &[], "revoked").unwrap();

    for carried in [1, 2] {
        let current = store.reopened().unwrap();
        let restored = current.restore(&store.snapshot(&file).unwrap(), &[RIGHT]).unwrap();
        assert!(restored.carried >= carried && current.is_stale());
    }
    assert_eq!(put(&old, version(3, 0), &[], "late"), Err(LedgerError::Restored));
    let new = store.reopened().unwrap().ledger("p");
    assert_eq!(
        [NOTE, RIGHT].map(|it| bodies(&new, Scan::Revisions(it))),
        [["before"], ["revoked"]]
    );
    assert_eq!(new.recovery(), Ok(Recovery::Restored));
    store.verify(None).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_changed_epoch_stops_an_open_ledger_from_committing() {
    let place = Place::file().with_notes();
    let ledger = place.open().ledger("p");
    place.tamper("UPDATE store SET epoch = randomblob(16)", "");
    assert_eq!(put(&ledger, version(4, 0), &[], "late"), Err(LedgerError::Restored));
}
