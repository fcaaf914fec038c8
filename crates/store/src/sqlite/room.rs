//! How much room a file takes, on disk and in memory, and giving it back.

use heeded_receipts::ledger::Record;
use rusqlite::Connection;

use crate::ledger::Name;

/// A scan that reads more than this at once would fill the cache with pages that it never needs again.
const LARGE_READ_BYTES: usize = 128 << 10;

const INCREMENTAL: u8 = 2;

/// Lets a new file shrink later. It must come before the first table.
pub(super) fn allow_shrinking(db: &Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "auto_vacuum", INCREMENTAL)
}

pub(super) fn free_memory_after(db: &Connection, read: &[Record]) {
    let bytes: usize = read.iter().flat_map(|record| &record.body).map(Vec::len).sum();
    if bytes > LARGE_READ_BYTES {
        // If this fails, the cache only stays as full as it is.
        let _ = db.execute_batch("PRAGMA shrink_memory");
    }
}

/// Cuts the free pages off the file, 8 MB at a time, so that other writers get their turns. A file that
/// was not made for that is rewritten once, with what it still holds in memory.
pub(super) fn give_back(db: &Connection) -> rusqlite::Result<()> {
    let number = |name| db.pragma_query_value(None, name, |row| row.get::<_, u64>(0));
    let pieces = number("freelist_count")?.div_ceil(2048);
    if pieces > 0 && number("auto_vacuum")? != u64::from(INCREMENTAL) {
        return allow_shrinking(db).and_then(|()| db.execute_batch("VACUUM"));
    }
    for _ in 0..pieces {
        db.pragma(None, "incremental_vacuum", 2048, |_| Ok(()))?;
        db.execute_batch("PRAGMA shrink_memory")?;
    }
    Ok(())
}

pub(super) fn bytes_by_kind(
    db: &Connection,
    ledger: &Name,
) -> rusqlite::Result<Vec<(String, u64)>> {
    let sql = "SELECT kind, coalesce(sum(length(body)), 0) FROM records
        WHERE ledger = (SELECT id FROM ledgers WHERE name = ?) GROUP BY kind";
    db.prepare(sql)?.query_map([ledger], |row| row.try_into())?.collect()
}
