//! The log beside the ledger.

mod contract;
mod file;
mod postgres;
mod upkeep;

use std::path::PathBuf;

use ::postgres::{Client, NoTls};
use heeded_receipts::ledger::Key;
use heeded_receipts::log::{Appended, Durability, Entry, Log, Stream, Which};
use heeded_store::Store;
use jiff::Timestamp;

use crate::place::Place;

const LABEL: &[u8] = b"a private label";

fn key(number: u32) -> Key {
    Key(u128::from(number).to_le_bytes())
}

fn second(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// An entry whose name is also its time.
fn entry(name: u32, body: &str) -> Entry {
    Entry::new(key(name), second(name.into()), body.into())
}

fn marked(mut entry: Entry) -> Entry {
    entry.is_marked = true;
    entry
}

fn add(log: &dyn Log, stream: u32, entry: &Entry) -> Appended {
    log.append(key(stream), LABEL, entry, Durability::Eventual).unwrap()
}

fn bodies(log: &dyn Log, stream: u32) -> Vec<String> {
    let entries = log.entries(key(stream), Which::All).unwrap();
    entries.into_iter().map(|entry| String::from_utf8(entry.body).unwrap()).collect()
}

/// Gives two projects streams of every sort.
fn fill(store: &Store) {
    for log in ["private-project", "q"].map(|project| store.log(project)) {
        add(&log, 2, &marked(entry(5, "a private body")));
        add(&log, 1, &entry(5, "at the same time"));
        add(&log, 2, &entry(3, &"long ".repeat(2000)));
        log.amend(key(2), key(5), b"a private sequel").unwrap();
    }
}

/// All that can be read of the projects that `fill` fills.
fn contents(store: &Store) -> Vec<(Stream, Vec<Entry>)> {
    let mut contents = Vec::new();
    for log in ["private-project", "q"].map(|project| store.log(project)) {
        for stream in log.streams().unwrap() {
            let entries = log.entries(stream.key, Which::All).unwrap();
            contents.push((stream, entries));
        }
    }
    contents
}

impl Place {
    fn log_file(&self) -> PathBuf {
        self.folder.path().join("sessions.db")
    }

    /// Opens the log's file behind the store's back.
    fn log_database(&self, key: &str) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.log_file()).unwrap();
        let unlock = format!("PRAGMA key = \"x'{key}'\"; PRAGMA cipher_log_level = NONE");
        db.execute_batch(&unlock).unwrap();
        db
    }

    fn client(&self) -> Client {
        Client::connect(self.url.as_ref().unwrap(), NoTls).unwrap()
    }

    /// The number that a query gives in PostgreSQL.
    fn number(&self, sql: &str) -> i64 {
        self.client().query_one(sql, &[]).unwrap().get(0)
    }
}
