//! What becomes of a log, on every backend, as its store is looked after.

use std::fs;

use heeded_receipts::log::{Durability, Entry, Log, Which};
use heeded_store::{Original, Store};

use super::{add, bodies, contents, entry, fill, key, second};
use crate::notes;
use crate::place::Place;

on_every_backend![
    nothing_is_stored_in_plaintext,
    entries_are_small_and_their_room_is_used_again,
    a_rotation_keeps_every_stream,
    a_copy_takes_the_log_along_and_a_closed_original_keeps_none,
    a_backup_has_no_log_and_a_restore_leaves_it,
    a_later_format_is_named_and_left_alone,
    a_store_that_is_started_afresh_drops_the_log_before_it,
];

type New = fn() -> Place;

/// The file, or the columns of every row.
fn stored(place: &Place) -> Vec<u8> {
    if place.url.is_none() {
        return fs::read(place.log_file()).unwrap_or_default();
    }
    let sql = "SELECT project || key || label FROM heeded_log_streams
               UNION ALL SELECT name || body || coalesce(sequel, '') FROM heeded_log_entries";
    place
        .client()
        .query(sql, &[])
        .unwrap()
        .iter()
        .flat_map(|row| row.get::<_, Vec<u8>>(0))
        .collect()
}

fn nothing_is_stored_in_plaintext(new: New) {
    let place = new();
    fill(&place.open());
    let stored = stored(&place);
    assert!(stored.len() > 20_000 && !stored.windows(7).any(|bytes| bytes == b"private"));
}

fn entries_are_small_and_their_room_is_used_again(new: New) {
    // Enough to outweigh what an empty table takes.
    const ENTRIES: u32 = 800;
    let place = new();
    let log = place.open().log("p");
    let room = || match place.url {
        None => fs::metadata(place.log_file()).unwrap().len() as i64,
        Some(_) => place.number("SELECT pg_total_relation_size('heeded_log_entries')"),
    };
    let mut sizes = Vec::new();
    for streams in [[1, 2], [3, 4], [5, 6]] {
        for name in 0..ENTRIES {
            add(&log, streams[name as usize % 2], &entry(name, &"x".repeat(400)));
        }
        sizes.push(room());
        assert_eq!(streams.map(|stream| log.remove(key(stream))), [Ok(true), Ok(true)]);
        // PostgreSQL does this by itself, sooner or later.
        place.tamper("", "VACUUM heeded_log_entries");
    }
    assert!(sizes[0] < i64::from(ENTRIES) * 800, "{sizes:?}");
    assert!(sizes[2] < sizes[0] * 5 / 4, "{sizes:?}");
}

fn a_rotation_keeps_every_stream(new: New) {
    let place = new().with_notes();
    fill(&place.open());
    let (before, old) = (contents(&place.open()), place.key());
    place.home().rotate_key(None).unwrap();
    match place.url {
        None => assert!(place.log_database(&old).execute_batch("SELECT * FROM streams").is_err()),
        // Every row is read below, so none is left under the old key.
        Some(_) => assert_eq!(place.number("SELECT count(*) FROM heeded_log_entries"), 6),
    }
    assert_eq!(contents(&place.open()), before);
    let log = place.open().log("q");
    add(&log, 1, &entry(1, "later"));
    assert_eq!(bodies(&log, 1), ["at the same time", "later"]);
}

fn a_copy_takes_the_log_along_and_a_closed_original_keeps_none(new: New) {
    let places = [Place::file().with_notes(), new(), new(), Place::file()];
    let store = places[0].open();
    fill(&store);
    // This is more than one statement carries, and against the order of both names and times.
    (0..600).rev().for_each(|name| _ = add(&store.log("q"), 3, &entry(name, "one of many")));
    let (before, store_key) = (contents(&store), places[0].key());
    drop(store);
    let home = |place: &Place| place.home().with_key(&store_key);
    let contents_of = |place| contents(&Store::open(&home(place)).unwrap().unwrap());

    for [from, to] in places.array_windows() {
        let trial = Place::file();
        home(from).copy_store(&trial.home(), Original::Kept).unwrap();
        assert_eq!(contents(&trial.open()), before);
        home(from).copy_store(&home(to), Original::Closed).unwrap();
        assert_eq!(contents_of(to), before);
        assert!(stored(from).is_empty());
    }
}

fn a_backup_has_no_log_and_a_restore_leaves_it(new: New) {
    let place = new().with_notes();
    let (store, backup) = (place.open(), place.folder.path().join("backup"));
    add(&store.log("p"), 1, &entry(1, "before"));
    store.back_up(&backup).unwrap();
    add(&store.log("p"), 1, &entry(2, "after"));

    let bytes = fs::read(&backup).unwrap();
    let in_backup = store.open_backup(&backup).unwrap().log("p");
    assert!(in_backup.streams().unwrap().is_empty());
    add(&in_backup, 1, &entry(3, "in memory"));
    assert!(fs::read(&backup).unwrap() == bytes);

    store.restore(&store.snapshot(&backup).unwrap(), &[]).unwrap();
    assert_eq!(bodies(&store.reopened().unwrap().log("p"), 1), ["before", "after"]);
}

fn a_later_format_is_named_and_left_alone(new: New) {
    let place = new().with_notes();
    let log = place.open().log("p");
    add(&log, 1, &entry(1, "kept"));
    match place.url {
        None => place.log_database(&place.key()).execute_batch("PRAGMA user_version = 99").unwrap(),
        Some(_) => place.tamper("", "UPDATE heeded_log SET format = 99"),
    }
    let before = stored(&place);
    let late = Entry::new(key(2), second(2), Vec::new());
    let mut errors = vec![
        log.append(key(1), b"", &late, Durability::Eventual).unwrap_err().to_string(),
        log.entries(key(1), Which::All).unwrap_err().to_string(),
        log.remove(key(1)).unwrap_err().to_string(),
    ];
    drop(log);
    errors.push(place.home().rotate_key(None).unwrap_err().to_string());
    let elsewhere = Place::file();
    errors.push(
        place.home().copy_store(&elsewhere.home(), Original::Closed).unwrap_err().to_string(),
    );
    assert!(errors.iter().all(|error| error.contains("format 99")), "{errors:?}");
    assert!(stored(&place) == before);
    assert_eq!(notes(&place.open().ledger("p")), ["text"; 3]);
}

fn a_store_that_is_started_afresh_drops_the_log_before_it(new: New) {
    let place = new();
    fill(&place.open());
    place.tamper("", "DROP TABLE heeded_store, heeded_ledgers, heeded_records, heeded_links");
    for file in fs::read_dir(place.folder.path()).unwrap().map(|file| file.unwrap().path()) {
        if !file.ends_with("key") && !file.ends_with("sessions.db") {
            fs::remove_file(&file).or_else(|_| fs::remove_dir_all(&file)).unwrap();
        }
    }
    assert!(contents(&place.open()).is_empty() && stored(&place).is_empty());
}
