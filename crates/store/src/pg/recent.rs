//! A copy of the records that requests keep reading, so that one round trip stands for many.
//!
//! A ledger only grows. So a request first fetches what has been added to the kinds in the copy, and
//! then reads a state that is no older than the request itself. A commit still checks every record
//! that it rests on, in the database.

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use heeded_receipts::ledger::{Key, Kind, LedgerError, Record, Scan, Version};

use super::Database;
use super::rows::{SealedRevision, column, count, fixed};
use crate::chain::{self, End};
use crate::ledger::{Name, Wanted};

/// A request that goes on for longer catches up again.
const FRESH_FOR: Duration = Duration::from_millis(250);
/// A copy that is further behind than this, or larger, is started afresh.
const MOST_BEHIND: u64 = 512;
const MOST_BYTES: usize = 4 << 20;
/// About what a record takes beside its body.
const RECORD_BYTES: usize = 200;

const ADDED: &str = "
    SELECT head.seq AS end_seq, head.chain AS end_chain, r.* FROM heeded_ledgers head LEFT JOIN LATERAL (
        SELECT * FROM heeded_records WHERE ledger = $1 AND kind = ANY ($2) AND seq > $3 AND head.seq <= $4
    ) r ON true WHERE head.name = $1";

thread_local! {
    /// While recent reads are allowed: when this thread last caught up with each ledger.
    static CAUGHT_UP: RefCell<Option<HashMap<Name, Instant>>> = const { RefCell::new(None) };
}

/// While it lives, this thread's reads from PostgreSQL may miss what others commit after it was made.
/// Make one for each request. It changes nothing for a store in a file.
pub struct RecentReads(PhantomData<*const ()>);

impl RecentReads {
    /// Allows them from now on.
    #[must_use]
    pub fn allow() -> Self {
        CAUGHT_UP.set(Some(HashMap::new()));
        Self(PhantomData)
    }
}

impl Drop for RecentReads {
    fn drop(&mut self) {
        CAUGHT_UP.set(None);
    }
}

#[derive(Default)]
pub(super) struct Recent(Mutex<HashMap<Name, LedgerCopy>>);

/// What is known of one ledger. All of it is true at `end`, or newer.
#[derive(Default)]
struct LedgerCopy {
    end: Option<End>,
    /// The kinds that have been read, each with the sequence number of its latest change.
    kinds: HashMap<Kind, u64>,
    newest: HashMap<(Kind, Key), Option<Record>>,
    pages: Vec<((Scan, i64, i64), Vec<Record>)>,
    bytes: usize,
    /// How often it has been emptied. What was read before that may have changed unseen.
    emptied: u64,
    /// How many connections the pool had lost when it last caught up.
    losses: u64,
}

impl Recent {
    fn with<T>(&self, name: &Name, work: impl FnOnce(&mut LedgerCopy) -> T) -> T {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(*name).or_default())
    }

    /// Where the ledger is thought to end, if this thread may go by that.
    pub(super) fn end(&self, name: &Name) -> Option<End> {
        CAUGHT_UP.with_borrow(Option::is_some).then(|| self.with(name, |copy| copy.end))?
    }

    /// Whether any of these records is known to have changed.
    pub(super) fn contradicts(&self, name: &Name, expected: &[Version]) -> bool {
        self.with(name, |copy| {
            expected.iter().any(|seen| {
                let newest = copy.newest.get(&(seen.kind, seen.key)).and_then(Option::as_ref);
                newest.is_some_and(|record| record.version.revision > seen.revision)
            })
        })
    }

    /// Makes this thread's next read catch up first.
    pub(super) fn doubt(&self, name: &Name) {
        CAUGHT_UP.with_borrow_mut(|times| times.as_mut()?.remove(name));
    }
}

impl LedgerCopy {
    fn find(&self, kind: Kind, wanted: Wanted) -> Option<Vec<Record>> {
        match wanted {
            Wanted::Newest(key) => {
                self.newest.get(&(kind, key)).map(|found| Vec::from_iter(found.clone()))
            }
            Wanted::Page { scan, after, limit } => self
                .pages
                .iter()
                .find(|(page, _)| *page == (scan, after, limit))
                .map(|(_, found)| found.clone()),
            Wanted::History(_) => None,
        }
    }

    /// Takes in what a read gave. `end_before` is where the copy ended when that began.
    fn keep(&mut self, kind: Kind, wanted: Wanted, found: &[Record], end_before: u64) {
        match wanted {
            Wanted::Newest(key) => self.keep_newest((kind, key), found.last().cloned()),
            Wanted::Page { scan, after, limit }
                if self.kinds.get(&kind) <= Some(&end_before) && self.pages.len() < 64 =>
            {
                self.bytes += found.iter().map(size_of_record).sum::<usize>();
                self.pages.push(((scan, after, limit), found.to_vec()));
            }
            _ => {}
        }
        self.stay_small();
    }

    fn keep_newest(&mut self, place: (Kind, Key), record: Option<Record>) {
        self.bytes += record.as_ref().map_or(RECORD_BYTES, size_of_record);
        let revision =
            |record: &Option<Record>| record.as_ref().map(|record| record.version.revision);
        let kept = self.newest.entry(place).or_default();
        if revision(&record) > revision(kept) {
            *kept = record;
        }
    }

    /// Takes in all that was added to its kinds, up to a new end.
    fn advance(&mut self, added: Vec<Record>, end: End) {
        for record in added {
            let Version { kind, key, .. } = record.version;
            self.kinds.entry(kind).and_modify(|changed| *changed = record.seq.max(*changed));
            self.pages.retain(
                |((Scan::Latest(of) | Scan::Linked(of, _) | Scan::Revisions(of), ..), _)| {
                    *of != kind
                },
            );
            self.keep_newest((kind, key), Some(record));
        }
        self.end = self.end.filter(|known| known.seq > end.seq).or(Some(end));
        self.stay_small();
    }

    fn stay_small(&mut self) {
        if self.bytes > MOST_BYTES {
            self.empty();
        }
    }

    fn empty(&mut self) {
        let kinds = std::mem::take(&mut self.kinds);
        let Self { end, losses, .. } = *self;
        *self = Self { end, kinds, losses, emptied: self.emptied + 1, ..Self::default() };
    }

    fn length(&self) -> u64 {
        self.end.map_or(0, |end| end.seq)
    }
}

impl Database {
    /// Reads from the copy where that is allowed and has the answer, and otherwise from the database.
    pub(super) fn read_recent(
        &self,
        name: &Name,
        kind: Kind,
        wanted: Wanted,
    ) -> Result<Vec<Record>, LedgerError> {
        let is_fresh = |times: &HashMap<Name, Instant>| {
            times.get(name).is_some_and(|at| at.elapsed() < FRESH_FOR)
        };
        match CAUGHT_UP.with_borrow(|times| times.as_ref().map(is_fresh)) {
            None => return self.read(name, kind, wanted),
            Some(false) => self.catch_up(name)?,
            Some(true) => {}
        }
        let (found, emptied, end) = self.recent.with(name, |copy| {
            copy.kinds.entry(kind).or_default();
            (copy.find(kind, wanted), copy.emptied, copy.length())
        });
        if let Some(found) = found {
            return Ok(found);
        }
        let found = self.read(name, kind, wanted)?;
        self.recent.with(name, |copy| {
            (copy.emptied == emptied).then(|| copy.keep(kind, wanted, &found, end))
        });
        Ok(found)
    }

    /// Fetches what has been added since the copy's end.
    pub(super) fn catch_up(&self, name: &Name) -> Result<(), LedgerError> {
        let began = Instant::now();
        let (kinds, from) = self
            .recent
            .with(name, |copy| (Vec::from_iter(copy.kinds.keys().copied()), copy.length()));
        let names = Vec::from_iter(kinds.iter().map(|kind| kind.0));
        let rows = self.select_all(
            name,
            ADDED,
            &[&names, &from.cast_signed(), &(from + MOST_BEHIND).cast_signed()],
        )?;
        let end = match rows.first().filter(|row| column::<i64>(row, "end_seq").is_ok()) {
            Some(row) => End { seq: count(row, "end_seq")?, chain: fixed(row, "end_chain")? },
            None => End { seq: 0, chain: chain::start(name) },
        };
        let added =
            rows.iter().filter(|row| column::<i64>(row, "seq").is_ok()).map(SealedRevision::of);
        let added = self.records_of(&kinds, &added.collect::<Result<Vec<_>, _>>()?)?;
        let losses = self.pool.losses();
        self.recent.with(name, |copy| {
            // After a failover, the copy may hold commits that the database has lost.
            let has_forked = copy.end.is_some_and(|it| it.seq == end.seq && it.chain != end.chain);
            if losses > copy.losses || end.seq < from || has_forked {
                copy.empty();
                (copy.end, copy.losses) = (Some(end), losses);
                return;
            }
            // What was not fetched may have changed.
            if end.seq > from + MOST_BEHIND || copy.kinds.len() != kinds.len() {
                copy.empty();
            }
            let is_new = |record: &Record| record.seq > copy.length();
            let added = added.into_iter().filter(is_new).collect();
            copy.advance(added, end);
        });
        CAUGHT_UP.with_borrow_mut(|times| times.as_mut()?.insert(*name, began));
        Ok(())
    }

    /// Takes in a commit of this process's own, which followed `from`.
    pub(super) fn note_commit(&self, name: &Name, from: End, rows: &[SealedRevision], end: End) {
        let is_noted = self.recent.with(name, |copy| {
            let added = self.records_of(&Vec::from_iter(copy.kinds.keys().copied()), rows).ok();
            if let Some(added) = added.filter(|_| copy.length() == from.seq) {
                copy.advance(added, end);
            }
            copy.length() >= end.seq
        });
        if !is_noted {
            self.recent.doubt(name);
        }
    }

    /// Those of these rows that are of these kinds.
    fn records_of(
        &self,
        kinds: &[Kind],
        rows: &[SealedRevision],
    ) -> Result<Vec<Record>, LedgerError> {
        let record = |row: &SealedRevision| {
            Some(self.record(*kinds.iter().find(|kind| kind.0 == row.entry.kind)?, row))
        };
        rows.iter().filter_map(record).collect()
    }
}

fn size_of_record(record: &Record) -> usize {
    RECORD_BYTES + record.body.as_ref().map_or(0, Vec::len)
}
