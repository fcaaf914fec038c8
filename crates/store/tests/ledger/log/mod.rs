//! The log beside the ledger.

mod contract;

use heeded_receipts::ledger::Key;
use heeded_receipts::log::{Appended, Durability, Entry, Log, Which};
use jiff::Timestamp;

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
