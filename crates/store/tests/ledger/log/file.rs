//! What is peculiar to a log in a file, or in memory.

use std::time::Duration;
use std::{fs, thread};

use heeded_receipts::ledger::LedgerError;
use heeded_receipts::log::{Appended, Durability, Log, Which};
use heeded_store::Store;

use super::{LABEL, add, bodies, contents, entry, fill, key, marked, second};
use crate::notes;
use crate::place::Place;

const PAGE: usize = 4096;

fn files(place: &Place) -> Vec<String> {
    let files = fs::read_dir(place.folder.path()).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.contains("sessions")).collect()
}

#[test]
fn only_an_append_makes_the_file_and_at_rest_it_is_one_private_file() {
    let place = Place::file();
    let log = place.open().log("p");
    assert!(bodies(&log, 1).is_empty() && log.idle_since(second(9), 9).unwrap().is_empty());
    assert_eq!([log.amend(key(1), key(1), b""), log.remove(key(1))], [Ok(false), Ok(false)]);
    drop(log);
    place.home().rotate_key(None).unwrap();
    assert!(files(&place).is_empty());

    let log = place.open().log("p");
    add(&log, 1, &entry(1, "first"));
    let mut files = files(&place);
    files.sort();
    assert_eq!(files, [".sessions-lock", "sessions.db"]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(fs::metadata(place.log_file()).unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_store_in_memory_has_one_log_for_all_its_handles() {
    let store = Store::in_memory().unwrap();
    add(&store.log("p"), 1, &entry(1, "kept"));
    assert_eq!(bodies(&store.reopened().unwrap().log("p"), 1), ["kept"]);
    assert!(bodies(&Store::in_memory().unwrap().log("p"), 1).is_empty());
}

#[test]
fn damage_to_any_page_gives_no_error_and_no_wrong_entry() {
    let place = Place::file().with_notes();
    fill(&place.open());
    let (sound, expected) = (fs::read(place.log_file()).unwrap(), contents(&place.open()));
    let flipped = (100..sound.len()).step_by(PAGE).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 1;
        bytes
    });
    let cut = [0, 10, PAGE + 10, sound.len() - PAGE].map(|length| sound[..length].to_vec());
    for (case, damaged) in flipped.chain(cut).chain([b"no database".repeat(999)]).enumerate() {
        fs::write(place.log_file(), &damaged).unwrap();
        let writer = place.open().log("q");
        writer.amend(key(2), key(3), b"sequel").unwrap();
        writer.remove(key(2)).unwrap();

        fs::write(place.log_file(), &damaged).unwrap();
        let store = place.open();
        for (stream, entries) in contents(&store) {
            assert!(entries.is_empty() || expected.contains(&(stream, entries)), "case {case}");
        }
        store.log("q").entries(key(2), Which::Marked).unwrap();
        assert_eq!(add(&store.log("q"), 9, &entry(1, "anew")), Appended::ToNewStream);
        assert_eq!(bodies(&store.log("q"), 9), ["anew"], "case {case}");
    }
    assert_eq!(notes(&place.open().ledger("p")), ["text"; 3]);
}

#[test]
fn marked_entries_are_read_without_the_bodies_of_the_others() {
    let place = Place::file();
    let wanted = marked(entry(1, "small"));
    add(&place.open().log("p"), 1, &wanted);
    add(&place.open().log("p"), 1, &entry(2, &"x".repeat(10 * PAGE)));
    // The last pages hold the large body, so reading it would find the damage.
    let mut bytes = fs::read(place.log_file()).unwrap();
    let at = bytes.len() - 3 * PAGE;
    bytes[at] ^= 1;
    fs::write(place.log_file(), bytes).unwrap();
    assert_eq!(place.open().log("p").entries(key(1), Which::Marked).unwrap(), [wanted]);
    assert!(bodies(&place.open().log("p"), 1).is_empty());
}

#[test]
fn a_log_under_an_earlier_key_is_replaced_and_stops_no_rotation() {
    let place = Place::file().with_notes();
    fill(&place.open());
    let earlier = fs::read(place.log_file()).unwrap();
    for _ in 0..2 {
        place.home().rotate_key(None).unwrap();
        fs::write(place.log_file(), &earlier).unwrap();
    }
    assert_eq!(add(&place.open().log("q"), 1, &entry(1, "anew")), Appended::ToNewStream);
    assert_eq!(contents(&place.open()).len(), 1);
}

#[test]
fn rivals_replace_a_damaged_file_once() {
    let place = Place::file().with_notes();
    fs::write(place.log_file(), b"no database".repeat(999)).unwrap();
    thread::scope(|scope| {
        for rival in 0..8 {
            let log = place.open().log("p");
            scope.spawn(move || add(&log, 1, &entry(rival, "kept")));
        }
    });
    assert_eq!(bodies(&place.open().log("p"), 1), ["kept"; 8]);
}

#[test]
#[cfg(unix)]
fn a_long_lived_process_follows_a_file_that_is_deleted_replaced_or_overwritten() {
    let place = Place::file();
    let server = place.open().log("p");
    add(&server, 1, &entry(1, "first"));
    let first = fs::read(place.log_file()).unwrap();

    fs::remove_file(place.log_file()).unwrap();
    assert!(bodies(&server, 1).is_empty() && !place.log_file().exists());
    add(&server, 1, &entry(2, "second"));

    fs::remove_file(place.log_file()).unwrap();
    add(&place.open().log("p"), 1, &entry(3, "third"));
    add(&server, 1, &entry(4, "fourth"));
    assert_eq!(bodies(&place.open().log("p"), 1), ["third", "fourth"]);

    fs::write(place.log_file(), first).unwrap();
    assert_eq!(bodies(&server, 1), ["first"]);
}

#[test]
#[cfg(unix)]
fn a_process_that_outlived_its_home_leaves_the_next_one_s_log_alone() {
    let place = Place::file();
    let stale = place.open().log("p");
    fs::remove_dir_all(place.folder.path()).unwrap();
    add(&place.open().log("p"), 1, &entry(1, "kept"));
    assert_eq!(stale.streams(), Err(LedgerError::Restored));
    assert_eq!(bodies(&place.open().log("p"), 1), ["kept"]);
}

#[test]
fn a_locked_file_is_not_damaged() {
    let place = Place::file();
    add(&place.open().log("p"), 1, &entry(1, "kept"));
    let home = place.home().with_patience(Duration::from_millis(20));
    let log = Store::open_or_create(&home).unwrap().log("p");
    let append = || log.append(key(1), LABEL, &entry(2, "late"), Durability::Eventual);

    let holder = place.log_database(&place.key());
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(append(), Err(LedgerError::Busy));
    drop(holder);
    assert_eq!(bodies(&log, 1), ["kept"]);

    let turn = fs::File::open(place.folder.path().join(".sessions-lock")).unwrap();
    turn.lock().unwrap();
    assert_eq!(append(), Err(LedgerError::Busy));
    drop(turn);
    assert_eq!(append(), Ok(Appended::ToStream));
}

#[test]
fn a_removal_overwrites_every_page_that_held_the_stream() {
    let place = Place::file();
    let log = place.open().log("p");
    add(&log, 1, &entry(1, "kept"));
    let start = fs::read(place.log_file()).unwrap().len();
    add(&log, 2, &entry(1, &"x".repeat(10 * PAGE)));
    let added = || fs::read(place.log_file()).unwrap().split_off(start);
    let before = added();
    log.remove(key(2)).unwrap();
    assert!(before.len() >= 9 * PAGE);
    assert!(before.chunks(PAGE).zip(added().chunks(PAGE)).all(|(old, new)| old != new));
}
