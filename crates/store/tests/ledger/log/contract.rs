//! What a log does on every backend.

use std::sync::Barrier;
use std::thread;

use heeded_receipts::log::{Appended, Durability, Entry, Log, Stream, Which};
use jiff::Timestamp;

use super::{LABEL, add, bodies, entry, key, marked, second};
use crate::place::Place;

on_every_backend![
    entries_keep_their_order_and_each_name_is_taken_once,
    a_sequel_replaces_the_one_before,
    streams_are_listed_by_their_latest_entry,
    projects_share_no_streams,
    any_time_and_any_size_can_be_kept,
    rivals_add_each_entry_once_and_agree_on_the_order,
];

type New = fn() -> Place;

fn entries_keep_their_order_and_each_name_is_taken_once(new: New) {
    let place = new();
    let log = place.open().log("p");
    assert!(bodies(&log, 1).is_empty());
    let added = [marked(entry(30, "a")), entry(10, "b"), marked(entry(20, "c"))];
    assert_eq!(add(&log, 1, &added[0]), Appended::ToNewStream);
    assert_eq!(add(&log, 2, &added[0]), Appended::ToNewStream);
    assert_eq!(add(&log, 1, &added[1]), Appended::ToStream);
    let flushed = log.append(key(1), b"another label", &added[2], Durability::Flushed);
    assert_eq!(flushed, Ok(Appended::ToStream));
    let repeated = Entry::new(key(10), second(99), b"again".into());
    assert_eq!(add(&log, 1, &repeated), Appended::AlreadyThere);

    let log = place.open().log("p");
    assert_eq!(log.entries(key(1), Which::All).unwrap(), added);
    assert_eq!(log.entries(key(1), Which::Marked).unwrap(), [added[0].clone(), added[2].clone()]);
    let expected = Stream::new(key(1), LABEL.into(), second(10), second(30), 3);
    assert_eq!(log.streams().unwrap()[1], expected);
}

fn a_sequel_replaces_the_one_before(new: New) {
    let place = new();
    let log = place.open().log("p");
    let sequel = |stream| log.entries(key(stream), Which::All).unwrap().remove(0).sequel;
    assert_eq!(log.amend(key(1), key(1), b"early"), Ok(false));
    let mut finished = entry(1, "call");
    finished.sequel = Some(b"first".into());
    add(&log, 1, &finished);
    add(&log, 2, &entry(1, "call"));
    assert_eq!(sequel(1), finished.sequel);
    for later in [&b"second"[..], b""] {
        assert_eq!(log.amend(key(1), key(1), later), Ok(true));
        assert_eq!(sequel(1).as_deref(), Some(later));
    }
    assert_eq!(log.amend(key(1), key(2), b"stray"), Ok(false));
    assert_eq!(sequel(2), None);
}

fn streams_are_listed_by_their_latest_entry(new: New) {
    let place = new();
    let log = place.open().log("p");
    let keys = |streams: Vec<Stream>| Vec::from_iter(streams.iter().map(|stream| stream.key));
    let idle = |time, most| keys(log.idle_since(second(time), most).unwrap());
    for (stream, time) in [(1, 10), (2, 20), (3, 30), (1, 40)] {
        add(&log, stream, &entry(time, "text"));
    }
    assert_eq!(keys(log.streams().unwrap()), [1, 3, 2].map(key));
    assert_eq!(idle(40, usize::MAX), [2, 3].map(key));
    assert_eq!(idle(41, 1), [key(2)]);
    assert!(idle(20, 9).is_empty() && idle(41, 0).is_empty());

    assert_eq!(log.remove(key(3)), Ok(true));
    assert_eq!(log.remove(key(3)), Ok(false));
    assert_eq!(keys(log.streams().unwrap()), [1, 2].map(key));
    assert_eq!(add(&log, 3, &entry(30, "anew")), Appended::ToNewStream);
    assert_eq!(bodies(&log, 3), ["anew"]);
}

fn projects_share_no_streams(new: New) {
    let place = new();
    let [ours, theirs] = ["p", "q"].map(|project| place.open().log(project));
    add(&ours, 1, &entry(1, "ours"));
    assert!(bodies(&theirs, 1).is_empty() && theirs.streams().unwrap().is_empty());
    assert_eq!(theirs.amend(key(1), key(1), b"theirs"), Ok(false));
    assert_eq!(add(&theirs, 1, &entry(1, "theirs")), Appended::ToNewStream);
    assert_eq!(theirs.remove(key(1)), Ok(true));
    assert_eq!(ours.entries(key(1), Which::All).unwrap(), [entry(1, "ours")]);
}

fn any_time_and_any_size_can_be_kept(new: New) {
    let place = new();
    let log = place.open().log("p");
    let empty = Entry::new(key(1), Timestamp::MIN, Vec::new());
    let large = Entry::new(key(2), Timestamp::MAX, vec![7; 100_000]);
    for entry in [&empty, &large] {
        log.append(key(1), b"", entry, Durability::Eventual).unwrap();
    }
    let found = log.entries(key(1), Which::All).unwrap();
    assert_eq!(found[0], empty);
    assert_eq!(found[1].at.as_microsecond(), large.at.as_microsecond());
    assert!(found[1].body == large.body && log.streams().unwrap()[0].label.is_empty());
}

/// Each rival has its own connection, and they also race to make the file or the tables.
fn rivals_add_each_entry_once_and_agree_on_the_order(new: New) {
    const RIVALS: u32 = 6;
    const ROUNDS: u32 = 15;
    let place = new();
    let start = Barrier::new(RIVALS as usize);
    let race = |rival: u32| {
        let log = place.open().log("p");
        start.wait();
        let mut outcomes = Vec::new();
        for round in 0..ROUNDS {
            outcomes.push(add(&log, 1, &entry(round, "contested")));
            outcomes.push(add(&log, 1, &entry(rival * 100 + round, "own")));
        }
        (outcomes, log.entries(key(1), Which::All).unwrap())
    };
    let results: Vec<_> = thread::scope(|scope| {
        let rivals = Vec::from_iter((1..=RIVALS).map(|rival| scope.spawn(move || race(rival))));
        rivals.into_iter().map(|rival| rival.join().unwrap()).collect()
    });

    let log = place.open().log("p");
    let all = log.entries(key(1), Which::All).unwrap();
    let outcomes = results.iter().flat_map(|(outcomes, _)| outcomes);
    let count = |wanted| outcomes.clone().filter(|outcome| **outcome == wanted).count();
    assert_eq!(all.len() as u32, (RIVALS + 1) * ROUNDS);
    assert_eq!(log.streams().unwrap()[0].entries, all.len() as u64);
    assert_eq!(count(Appended::ToNewStream), 1);
    assert_eq!(count(Appended::ToStream), all.len() - 1);
    assert!(results.iter().all(|(_, seen)| all.starts_with(seen)));
}
