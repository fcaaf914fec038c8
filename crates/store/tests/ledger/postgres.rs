//! What only a database on a network can do to a store.

use heeded_receipts::Explain;
use heeded_receipts::ledger::{Key, Ledger, LedgerError, Scan};
use heeded_store::{Home, Original, RecentReads, Recovery, Store};

use crate::place::Place;
use crate::severing::{Loss, Severing};
use crate::{NOTE, bodies, notes, put, version};

fn at(place: &Place, url: &str) -> Home {
    Home::new(place.folder.path()).with_postgres(url).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_connection_is_lost_is_read_back_and_lands_once() {
    let place = Place::postgres().with_notes();
    let line = Severing::before(place.url.as_ref().unwrap());
    let ledger = Store::open_or_create(&at(&place, &line.url)).unwrap().ledger("q");
    for (key, loss) in (1..).zip([Loss::Answer, Loss::Commit, Loss::AnswerOfLateCommit]) {
        line.lose(loss, || ());
        assert_eq!(put(&ledger, version(key, 0), &[], "once"), Ok(()), "{loss:?}");
        assert!(line.has_cut());
    }
    assert_eq!(notes(&ledger), ["once"; 3]);
    place.open().verify(None).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rival_s_equal_commit_is_not_taken_for_the_one_that_was_lost() {
    let place = Place::postgres().with_notes();
    let line = Severing::before(place.url.as_ref().unwrap());
    let (ledger, rival) = (
        Store::open_or_create(&at(&place, &line.url)).unwrap().ledger("q"),
        place.open().ledger("q"),
    );
    line.lose(Loss::Commit, move || put(&rival, version(1, 0), &[], "used").unwrap());
    assert_eq!(put(&ledger, version(1, 0), &[], "used"), Err(LedgerError::Conflict));
    assert!(line.has_cut() && notes(&ledger) == ["used"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_cannot_be_read_back_is_said_to_be_unknown() {
    let place = Place::postgres().with_notes();
    let line = Severing::before(place.url.as_ref().unwrap());
    let ledger = Store::open_or_create(&at(&place, &line.url)).unwrap().ledger("q");
    line.lose(Loss::AnswerAndAllAfter, || ());
    assert_eq!(put(&ledger, version(1, 0), &[], "landed"), Err(LedgerError::InDoubt));
    assert_eq!(notes(&place.open().ledger("q")), ["landed"]);
}

/// Gives the way back to the database as it is now.
fn dumped(place: &Place) -> impl Fn() {
    place.tamper("", "CREATE TABLE records AS TABLE heeded_records; CREATE TABLE ledgers AS TABLE heeded_ledgers");
    || {
        place.tamper("", "TRUNCATE heeded_records, heeded_ledgers; INSERT INTO heeded_records TABLE records; INSERT INTO heeded_ledgers TABLE ledgers")
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rollback_is_noticed_by_the_home_s_other_processes_and_at_another_address() {
    for at_another_address in [false, true] {
        let place = Place::postgres().with_notes();
        let (server, load) = (place.open().ledger("p"), dumped(&place));
        assert_eq!(notes(&server).len(), 3);
        put(&place.open().ledger("p"), version(4, 0), &[], "revoked").unwrap();
        load();
        if at_another_address {
            let home = at(&place, &place.url.as_ref().unwrap().replace("127.0.0.1", "localhost"));
            assert_eq!(
                Store::open(&home).unwrap().unwrap().ledger("p").recovery(),
                Ok(Recovery::HistoryLost)
            );
        }
        assert_eq!(put(&server, version(5, 0), &[], "late"), Err(LedgerError::Restored));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn recent_reads_forget_a_commit_that_another_has_replaced() {
    let (place, elsewhere) = (Place::postgres().with_notes(), Place::file());
    let (server, load) = (place.open().ledger("p"), dumped(&place));
    let last_note_in_a_request = || {
        let _recent = RecentReads::allow();
        notes(&server).pop().unwrap()
    };
    put(&server, version(4, 0), &[], "lost").unwrap();
    assert_eq!(last_note_in_a_request(), "lost");
    load();

    let unaware = at(&elsewhere, place.url.as_ref().unwrap()).with_key(&place.key());
    put(&Store::open(&unaware).unwrap().unwrap().ledger("p"), version(5, 0), &[], "kept").unwrap();
    assert_eq!(last_note_in_a_request(), "kept");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_trial_copy_is_another_store_and_cannot_replace_what_has_moved_on() {
    let (file, trial, second, last) =
        (Place::file().with_notes(), Place::postgres(), Place::postgres(), Place::file());
    let [trial, second] = [&trial, &second].map(|it| at(&file, it.url.as_ref().unwrap()));
    let open = |home: &Home| Store::open(home).unwrap().unwrap().ledger("p");
    for home in [&trial, &second] {
        file.home().copy_store(home, Original::Kept).unwrap();
    }
    put(&open(&second), version(4, 0), &[], "revoked").unwrap();
    assert_eq!(open(&trial).recovery(), Ok(Recovery::Clear));
    second.copy_store(&last.home(), Original::Closed).unwrap();
    assert_eq!(file.home().copy_store(&second, Original::Kept).unwrap_err().code(), "store_exists");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_stops_answering_is_given_up() {
    let place = Place::postgres().with_notes();
    let line = Severing::before(place.url.as_ref().unwrap());
    let home = at(&place, &format!("{}?connect_timeout=1", line.url))
        .with_patience(std::time::Duration::from_secs(1));
    let ledger = Store::open_or_create(&home).unwrap().ledger("p");
    line.fall_silent();
    assert!(matches!(ledger.head(), Err(LedgerError::Unavailable(_))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_was_rolled_back_is_marked_so_for_every_home_and_project() {
    let (place, elsewhere) = (Place::postgres().with_notes(), Place::file());
    let load = dumped(&place);
    put(&place.open().ledger("q"), version(1, 0), &[], "revoked").unwrap();
    load();

    let newcomer = at(&elsewhere, place.url.as_ref().unwrap()).with_key(&place.key());
    let unaware = Store::open(&newcomer).unwrap().unwrap();
    assert_eq!(unaware.ledger("p").has_lost_history(), Ok(false));
    place.open();
    assert_eq!(put(&unaware.ledger("p"), version(4, 0), &[], "late"), Err(LedgerError::Restored));
    for ledger in ["p", "q"].map(|it| unaware.reopened().unwrap().ledger(it)) {
        assert_eq!(ledger.recovery(), Ok(Recovery::HistoryLost));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_emptied_database_is_not_taken_for_a_new_one() {
    let place = Place::postgres().with_notes();
    place.tamper("", "DROP TABLE heeded_store, heeded_ledgers, heeded_records, heeded_links");
    assert_eq!(Store::open_or_create(&place.home()).err().unwrap().code(), "store_damaged");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn whoever_lacks_the_key_can_neither_move_a_body_nor_add_a_link() {
    let place = Place::postgres().with_notes();
    place.tamper("", "INSERT INTO heeded_links SELECT ledger, kind, key, seq FROM heeded_records;
        UPDATE heeded_records SET sealed = (SELECT sealed FROM heeded_records WHERE seq = 3) WHERE seq = 2");
    let ledger = place.open().ledger("p");
    assert!(bodies(&ledger, Scan::Linked(NOTE, Key([1; 16]))).is_empty());
    assert!(matches!(ledger.get(NOTE, Key([2; 16])), Err(LedgerError::Damaged(_))));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_checks_the_certificate_and_its_name() {
    let place = Place::postgres().with_notes();
    let (url, root) =
        (place.url.clone().unwrap(), std::env::var("HEEDED_TEST_POSTGRES_ROOT").unwrap());
    let by_name = url.replace("127.0.0.1", "localhost");
    let store =
        Store::open(&at(&place, &format!("{by_name}?sslrootcert={root}"))).unwrap().unwrap();
    assert_eq!(notes(&store.ledger("p")), ["text"; 3]);
    for untrusted in [format!("{by_name}?sslmode=require"), format!("{url}?sslrootcert={root}")] {
        let error = Store::open(&at(&place, &untrusted)).err().unwrap();
        assert!(error.to_string().contains("certificate"), "{error}");
    }
}
