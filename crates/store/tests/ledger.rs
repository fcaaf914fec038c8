//! The ledger port's contract, and what the store does with files that are not as it left them.
#![cfg(test)]

use std::collections::BTreeMap;
use std::fs;

use heeded_receipts::Explain;
use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Scan, Version};
use heeded_store::{Home, Recovery, Store};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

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

/// A closed store with three notes.
fn saved_home() -> (TempDir, Home) {
    let folder = TempDir::new().unwrap();
    let home = Home::new(folder.path());
    let ledger = Store::open_or_create(&home).unwrap().ledger("p");
    for key in 1..=3 {
        put(&ledger, version(key, 0), &[], "text").unwrap();
    }
    (folder, home)
}

/// Changes the file as somebody who holds the key could.
fn tamper(home: &Home, sql: &str) {
    let key = fs::read_to_string(home.folder().join("key")).unwrap();
    let db = rusqlite::Connection::open(home.folder().join("ledger.db")).unwrap();
    db.execute_batch(&format!("PRAGMA key = \"x'{key}'\"; {sql}")).unwrap();
}

#[test]
fn scans_follow_the_latest_revision() {
    let ledger = Store::in_memory().unwrap().ledger("p");
    let tag = Key([9; 16]);
    put(&ledger, version(1, 0), &[tag], "a1").unwrap();
    put(&ledger, version(2, 0), &[tag, tag], "b1").unwrap();
    put(&ledger, version(1, 1), &[], "a2").unwrap();

    assert_eq!(bodies(&ledger, Scan::Revisions(NOTE)), ["a1", "b1", "a2"]);
    assert_eq!(bodies(&ledger, Scan::Latest(NOTE)), ["b1", "a2"]);
    assert_eq!(bodies(&ledger, Scan::Linked(NOTE, tag)), ["b1"]);
    assert_eq!(ledger.scan(Scan::Revisions(NOTE), 1, 1).unwrap()[0].seq, 2);
    assert_eq!(ledger.head().unwrap().seq, 3);
}

#[test]
fn projects_share_neither_records_nor_keys() {
    let store = Store::in_memory().unwrap();
    let (kiln, loom) = (store.ledger("kiln"), store.ledger("loom"));
    put(&kiln, version(1, 0), &[], "kiln's").unwrap();
    assert_eq!(loom.get(NOTE, Key([1; 16])), Ok(None));
    assert_ne!(kiln.key_for(NOTE, b"same"), loom.key_for(NOTE, b"same"));
}

#[test]
fn verification_names_the_first_changed_record() {
    for (sql, expected) in [
        ("UPDATE records SET body = x'00' WHERE seq = 2", "record 2 (note)"),
        ("UPDATE records SET body = NULL, salt = NULL WHERE seq = 1", "record 1 (note)"),
        ("UPDATE records SET at_ms = 5 WHERE seq = 3", "record 3 (note)"),
        ("DELETE FROM records WHERE seq = 2", "record 2 (note)"),
        ("DELETE FROM records WHERE seq = 3", "the records after 2 of ledger"),
    ] {
        let (_folder, home) = saved_home();
        tamper(&home, sql);
        let error = Store::open(&home).unwrap().unwrap().verify(None).unwrap_err();
        assert!(error.to_string().contains(expected), "{sql}: {error}");
    }
}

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
    let (_folder, home) = saved_home();
    let ledger = Store::open(&home).unwrap().unwrap().ledger("p");
    tamper(&home, "UPDATE store SET epoch = randomblob(16)");
    assert_eq!(put(&ledger, version(4, 0), &[], "late"), Err(LedgerError::Restored));
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_untouched() {
    let (_folder, home) = saved_home();
    tamper(&home, "PRAGMA user_version = 99");
    let file = home.folder().join("ledger.db");
    let before = fs::read(&file).unwrap();
    let error = Store::open_or_create(&home).err().unwrap();
    assert_eq!(error.code(), "store_too_new");
    assert!(error.to_string().contains("format 99"));
    assert!(fs::read(&file).unwrap() == before);
}

#[derive(Clone, Debug)]
enum Step {
    Require,
    Put(u8),
    Erase,
}

fn steps() -> impl Strategy<Value = Vec<(u8, bool, Step)>> {
    let step = prop_oneof![Just(Step::Require), any::<u8>().prop_map(Step::Put), Just(Step::Erase)];
    prop::collection::vec((0..4u8, prop::bool::weighted(0.15), step), 0..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The model is each key's list of bodies.
    #[test]
    fn a_batch_applies_whole_or_not_at_all(batches in prop::collection::vec(steps(), 0..12)) {
        let store = Store::in_memory().unwrap();
        let ledger = store.ledger("p");
        let mut model: BTreeMap<u8, Vec<Option<Vec<u8>>>> = (0..4).map(|k| (k, vec![])).collect();
        for steps in batches {
            let mut batch = Batch::new(Timestamp::UNIX_EPOCH);
            let mut changed = model.clone();
            for (key, stale, step) in &steps {
                let history = changed.get_mut(key).unwrap();
                let seen = version(*key, history.len() as u64 + u64::from(*stale));
                match step {
                    Step::Require => batch.require(seen),
                    Step::Put(byte) => {
                        batch.put_bytes(seen, vec![], vec![*byte]);
                        history.push(Some(vec![*byte]));
                    }
                    Step::Erase => {
                        batch.erase(seen);
                        *history = vec![None; history.len() + 1];
                    }
                }
            }
            if steps.iter().any(|(_, stale, _)| *stale) {
                prop_assert_eq!(ledger.commit(&batch), Err(LedgerError::Conflict));
            } else {
                ledger.commit(&batch).unwrap();
                model = changed;
            }
        }
        for (key, expected) in &model {
            let history = ledger.history(NOTE, Key([*key; 16])).unwrap();
            prop_assert_eq!(&history.into_iter().map(|r| r.body).collect::<Vec<_>>(), expected);
        }
        prop_assert_eq!(store.verify(None).unwrap(), model.values().map(|h| h.len() as u64).sum::<u64>());
    }
}
