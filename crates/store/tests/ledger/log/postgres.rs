//! What is peculiar to a log in PostgreSQL.

use std::thread;
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use heeded_receipts::log::{Appended, Durability, Log};

use super::{LABEL, add, bodies, contents, entry, fill, key, second};
use crate::place::Place;

#[test]
#[ignore = "needs PostgreSQL"]
fn an_entry_that_fails_its_seal_is_passed_over() {
    let place = Place::postgres();
    let log = place.open().log("p");
    for name in 1..=5 {
        add(&log, 1, &entry(name, &name.to_string()));
    }
    place.tamper("", "
        UPDATE heeded_log_entries SET body = (SELECT body FROM heeded_log_entries WHERE position = 5) WHERE position = 1;
        UPDATE heeded_log_entries SET is_marked = true WHERE position = 2;
        UPDATE heeded_log_entries SET at_us = 0 WHERE position = 3;
        UPDATE heeded_log_entries SET sequel = body WHERE position = 4");
    assert_eq!(bodies(&log, 1), ["5"]);
    place.home().rotate_key(None).unwrap();
    assert_eq!(bodies(&place.open().log("p"), 1), ["5"]);
    assert_eq!(place.number("SELECT count(*) FROM heeded_log_entries"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stream_that_fails_its_seal_is_passed_over_and_still_expires() {
    let place = Place::postgres();
    let log = place.open().log("p");
    for stream in 1..=3 {
        add(&log, stream, &entry(stream, "text"));
    }
    place.tamper(
        "",
        "UPDATE heeded_log_streams SET label = (SELECT label FROM heeded_log_streams WHERE id = 3)",
    );
    let readable = log.streams().unwrap();
    assert!(readable.len() == 1 && readable[0].key == key(3));
    assert_eq!(log.idle_since(second(9), 1).unwrap(), readable);
    assert_eq!(place.number("SELECT count(*) FROM heeded_log_entries"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_log_under_another_key_or_without_a_table_is_started_afresh() {
    for damage in ["UPDATE heeded_log SET fingerprint = 'earlier'", "DROP TABLE heeded_log_entries"]
    {
        let place = Place::postgres();
        let store = place.open();
        fill(&store);
        place.tamper("", damage);
        assert_eq!(add(&store.log("q"), 1, &entry(5, "anew")), Appended::ToNewStream);
        assert_eq!(contents(&store).len(), 1);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_writer_that_waits_out_a_rotation_writes_nothing_under_the_old_key() {
    let place = Place::postgres().with_notes();
    let store = place.open();
    let stale = store.log("p");
    add(&stale, 1, &entry(1, "kept"));
    let await_waiters = |waiters| {
        let sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        while place.number(sql) < waiters {
            thread::sleep(Duration::from_millis(10));
        }
    };
    // This stops the rotation after it has sealed the log anew, and before it commits.
    let mut obstacle = place.client();
    obstacle.batch_execute("BEGIN; LOCK heeded_links IN SHARE MODE").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| place.home().rotate_key(None).unwrap());
        await_waiters(1);
        let late = scope.spawn(|| stale.append(key(2), LABEL, &entry(2, ""), Durability::Eventual));
        await_waiters(2);
        obstacle.batch_execute("COMMIT").unwrap();
        assert_eq!(late.join().unwrap(), Err(LedgerError::Restored));
    });
    assert_eq!(stale.amend(key(1), key(1), b"late"), Err(LedgerError::Restored));
    assert_eq!(stale.idle_since(second(9), 9), Err(LedgerError::Restored));
    assert!(store.is_stale());
    assert_eq!(bodies(&place.open().log("p"), 1), ["kept"]);
    assert_eq!(place.number("SELECT count(*) FROM heeded_log_streams"), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_an_eventual_write_commits_without_waiting_for_the_disk() {
    let place = Place::postgres();
    let log = place.open().log("p");
    add(&log, 1, &entry(1, "makes the tables"));
    // A deferred trigger runs as its transaction commits.
    place.tamper("", "
        CREATE TABLE seen (id serial, setting text);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO seen (setting) VALUES (current_setting(''synchronous_commit'')); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE ON heeded_log_entries
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()");
    add(&log, 1, &entry(2, "eventual"));
    log.append(key(1), LABEL, &entry(3, "flushed"), Durability::Flushed).unwrap();
    log.amend(key(1), key(1), b"eventual").unwrap();
    let seen = place.client().query("SELECT setting FROM seen ORDER BY id", &[]).unwrap();
    assert_eq!(Vec::from_iter(seen.iter().map(|row| row.get::<_, &str>(0))), ["off", "on", "off"]);
}
