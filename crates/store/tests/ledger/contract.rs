//! What a ledger does on every backend.

use std::collections::BTreeMap;
use std::thread;

use heeded_receipts::Explain;
use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Scan, Version};
use heeded_store::{Original, Recovery, Store};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::place::Place;
use crate::{NOTE, bodies, notes, put, version};

on_every_backend![
    scans_follow_the_latest_revision,
    projects_share_neither_records_nor_keys,
    a_batch_applies_whole_or_not_at_all,
    rivals_win_each_revision_once_and_in_order,
    a_batch_may_be_large,
    verification_names_the_first_changed_record,
    a_restore_carries_rights_forward_and_stops_whoever_had_the_store_open,
    a_damaged_store_is_set_aside_and_rebuilt_with_the_erasures_that_can_be_read,
    a_rotation_keeps_everything_and_shuts_out_the_old_key,
    a_copy_has_the_same_chains_and_closes_its_original,
    a_newer_format_is_refused_by_name,
    work_is_locked_until_its_holder_lets_go,
];

type New = fn() -> Place;

fn scans_follow_the_latest_revision(new: New) {
    let place = new();
    let (ledger, tag) = (place.open().ledger("p"), Key([9; 16]));
    put(&ledger, version(1, 0), &[tag], "a1").unwrap();
    put(&ledger, version(2, 0), &[tag, tag], "b1").unwrap();
    put(&ledger, version(1, 1), &[], "a2").unwrap();

    assert_eq!(notes(&ledger), ["a1", "b1", "a2"]);
    assert_eq!(bodies(&ledger, Scan::Latest(NOTE)), ["b1", "a2"]);
    assert_eq!(bodies(&ledger, Scan::Linked(NOTE, tag)), ["b1"]);
    assert_eq!(ledger.scan(Scan::Revisions(NOTE), 1, 1).unwrap()[0].seq, 2);
    assert_eq!(ledger.head().unwrap().seq, 3);
}

fn projects_share_neither_records_nor_keys(new: New) {
    let place = new();
    let [kiln, loom] = ["kiln", "loom"].map(|name| place.open().ledger(name));
    put(&kiln, version(1, 0), &[], "kiln's").unwrap();
    assert_eq!(loom.get(NOTE, Key([1; 16])), Ok(None));
    assert_ne!(kiln.key_for(NOTE, b"same"), loom.key_for(NOTE, b"same"));
}

#[derive(Clone, Debug)]
enum Step {
    Require,
    Put(u8),
    Erase,
}

/// The model is each key's list of bodies.
fn a_batch_applies_whole_or_not_at_all(new: New) {
    let step = prop_oneof![Just(Step::Require), any::<u8>().prop_map(Step::Put), Just(Step::Erase)];
    let steps = prop::collection::vec((0..4u8, prop::bool::weighted(0.15), step), 0..5);
    let config = ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let place = new();
    let store = place.open();
    let outcome = TestRunner::new(config).run(&prop::collection::vec(steps, 0..12), |batches| {
        let ledger = store.ledger(&store.owner_ledger().random_key().unwrap().to_string());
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
        prop_assert_eq!(
            ledger.head().unwrap().seq,
            model.values().map(|h| h.len() as u64).sum::<u64>()
        );
        Ok(())
    });
    outcome.unwrap();
    store.verify(None).unwrap();
}

/// They also race to make the store.
fn rivals_win_each_revision_once_and_in_order(new: New) {
    let place = new();
    let rival = || {
        let ledger = place.open().ledger("p");
        (0..30)
            .filter(|at| match put(&ledger, version(1, *at), &[], &at.to_string()) {
                Err(LedgerError::Conflict) => false,
                outcome => outcome.map(|()| true).unwrap(),
            })
            .count()
    };
    let wins: usize = thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(rival)).map(|it| it.join().unwrap()).iter().sum()
    });
    assert_eq!((wins, place.open().verify(None).unwrap()), (30, 30));
    assert_eq!(notes(&place.open().ledger("p")), Vec::from_iter((0..30).map(|it| it.to_string())));
}

fn a_batch_may_be_large(new: New) {
    let place = new();
    let (ledger, mut batch) = (place.open().ledger("p"), Batch::new(Timestamp::UNIX_EPOCH));
    (1..=3).for_each(|key| batch.put_bytes(version(key, 0), vec![], vec![key; 3 << 20]));
    (0..2000).for_each(|at| batch.put_bytes(version(9, at), vec![Key([7; 16])], vec![]));
    ledger.commit(&batch).unwrap();
    assert!(ledger.get(NOTE, Key([3; 16])).unwrap().unwrap().body == Some(vec![3; 3 << 20]));
    assert_eq!(ledger.scan(Scan::Linked(NOTE, Key([7; 16])), 0, 9).unwrap()[0].seq, 2003);
}

fn verification_names_the_first_changed_record(new: New) {
    for (in_file, in_postgres, expected) in [
        (
            "UPDATE records SET body = x'00' WHERE seq = 2",
            "UPDATE heeded_records SET sealed = (SELECT sealed FROM heeded_records WHERE seq = 1) WHERE seq = 2",
            "record 2 (note)",
        ),
        (
            "UPDATE records SET body = NULL, salt = NULL WHERE seq = 1",
            "UPDATE heeded_records SET sealed = NULL WHERE seq = 1",
            "record 1 (note)",
        ),
        (
            "UPDATE records SET at_ms = 5 WHERE seq = 3",
            "UPDATE heeded_records SET at_ms = 5 WHERE seq = 3",
            "record 3 (note)",
        ),
        (
            "DELETE FROM records WHERE seq = 2",
            "DELETE FROM heeded_records WHERE seq = 2",
            "record 2 (note)",
        ),
        (
            "DELETE FROM records WHERE seq = 3",
            "DELETE FROM heeded_records WHERE seq = 3",
            "the records after 2 of ledger",
        ),
    ] {
        let place = new().with_notes();
        place.tamper(in_file, in_postgres);
        let error = place.open().verify(None).unwrap_err();
        assert!(error.to_string().contains(expected), "{in_file}: {error}");
    }
}

fn a_restore_carries_rights_forward_and_stops_whoever_had_the_store_open(new: New) {
    const RIGHT: Kind = Kind("right");
    let place = new();
    let (file, store, other) =
        (place.folder.path().join("backup"), place.open(), place.open().ledger("p"));
    put(&other, version(1, 0), &[], "before").unwrap();
    store.back_up(&file).unwrap();
    put(&other, version(2, 0), &[], "after").unwrap();
    put(&other, Version { kind: RIGHT, ..version(1, 0) }, &[], "revoked").unwrap();

    let restored = store.restore(&store.snapshot(&file).unwrap(), &[RIGHT]).unwrap();
    assert!(!restored.history_lost && store.is_stale());
    assert_eq!(put(&other, version(3, 0), &[], "late"), Err(LedgerError::Restored));
    let now = place.open().ledger("p");
    assert_eq!(
        [NOTE, RIGHT].map(|it| bodies(&now, Scan::Revisions(it))),
        [["before"], ["revoked"]]
    );
    assert_eq!((now.recovery(), now.has_lost_history()), (Ok(Recovery::Restored), Ok(false)));
    assert_eq!(
        notes(&store.open_backup(&restored.replaced.unwrap()).unwrap().ledger("p")),
        ["before", "after"]
    );
}

fn a_damaged_store_is_set_aside_and_rebuilt_with_the_erasures_that_can_be_read(new: New) {
    let place = new().with_notes();
    let (home, file) = (place.home(), place.folder.path().join("backup"));
    place.open().back_up(&file).unwrap();
    let mut erasure = Batch::new(Timestamp::UNIX_EPOCH);
    erasure.erase(version(2, 1));
    place.open().ledger("p").commit(&erasure).unwrap();
    assert!(Store::open_intact(&home).unwrap().is_some());
    place.tamper(
        "UPDATE records SET at_ms = 5 WHERE kind = 'note' AND seq = 1",
        "UPDATE heeded_records SET at_ms = 5 WHERE kind = 'note' AND seq = 1",
    );
    assert!(Store::open_intact(&home).unwrap().is_none());

    let rebuilt = Store::rebuild(&home, &home.snapshot(&file, None).unwrap(), &[]).unwrap();
    assert_eq!((rebuilt.carried, rebuilt.history_lost), (1, true));
    assert!(rebuilt.replaced.unwrap().exists());
    let store = place.open();
    store.verify(None).unwrap();
    assert_eq!(notes(&store.ledger("p")), ["text", "", "text", ""]);
    assert_eq!(store.ledger("p").recovery(), Ok(Recovery::HistoryLost));
}

fn a_rotation_keeps_everything_and_shuts_out_the_old_key(new: New) {
    let place = new().with_notes();
    let (old, anchor) = (place.key(), place.open().anchor().unwrap());
    place.home().rotate_key(None).unwrap();
    assert_eq!(Store::open(&place.home().with_key(&old)).err().unwrap().code(), "key_wrong");
    place.open().verify(Some(&anchor)).unwrap();
    assert_eq!(notes(&place.open().ledger("p")), ["text"; 3]);
}

fn a_copy_has_the_same_chains_and_closes_its_original(new: New) {
    let (first, second, third) = (Place::file().with_notes(), new(), Place::file());
    let mut erasure = Batch::new(Timestamp::UNIX_EPOCH);
    erasure.erase(version(2, 1));
    first.open().ledger("p").commit(&erasure).unwrap();
    let (anchor, key) = (first.open().anchor().unwrap(), first.key());
    let homes = [&first, &second, &third].map(|it| it.home().with_key(&key));

    let taken = new().with_notes();
    assert_eq!(
        homes[0].copy_store(&taken.home(), Original::Closed).unwrap_err().code(),
        "store_exists"
    );
    for [from, to] in homes.array_windows() {
        from.copy_store(to, Original::Closed).unwrap();
        assert_eq!(Store::open_or_create(from).err().unwrap().code(), "store_moved");
        let copy = Store::open(to).unwrap().unwrap();
        copy.verify(Some(&anchor)).unwrap();
        assert_eq!(notes(&copy.ledger("p")), ["text", "", "text", ""]);
    }
}

fn a_newer_format_is_refused_by_name(new: New) {
    let place = new().with_notes();
    place.tamper("PRAGMA user_version = 99", "UPDATE heeded_store SET format = 99");
    let file = || std::fs::read(place.folder.path().join("ledger.db")).ok();
    let before = file();
    let error = Store::open_or_create(&place.home()).err().unwrap();
    assert!(error.code() == "store_too_new" && error.to_string().contains("format 99"));
    assert!(file() == before);
}

fn work_is_locked_until_its_holder_lets_go(new: New) {
    let (place, work) = (new(), Key([1; 16]));
    let held = place.open().lock_work(work).unwrap();
    assert_eq!(place.open().lock_work(work).err().unwrap().code(), "store_busy");
    place.open().lock_work(Key([2; 16])).unwrap();
    drop(held);
    // A database learns of a closed connection a little later.
    assert!((0..1000).any(|_| place.open().lock_work(work).is_ok()));
}
