//! The search index: an inverted index in a SQLite database that the caller opens.
//!
//! It is not FTS5, whose ranking has fixed constants, takes its statistics from every project in
//! the table, and cannot say how much of a question a lesson covers.

mod catch_up;
mod postings;
mod rank;
mod select;
mod terms;
mod vocabulary;

use heeded_receipts::ledger::{Key, Kind, Ledger};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use crate::{Lesson, MAX_LESSON_BYTES, MemoryError, Profile, Progress, Shelf, Standing};
pub use select::{Because, Need, Selection};

/// Raise this when the tables or the terms change. An index of another version is rebuilt.
const VERSION: u32 = 1;

const TABLES: &str = "
    CREATE TABLE projects (
        id           INTEGER PRIMARY KEY,
        name         BLOB NOT NULL UNIQUE,
        epoch        BLOB NOT NULL,
        seq          INTEGER NOT NULL,
        chain        BLOB NOT NULL,
        next_doc     INTEGER NOT NULL,
        docs         INTEGER NOT NULL,
        total_length INTEGER NOT NULL
    ) STRICT;

    CREATE TABLE docs (
        project    INTEGER NOT NULL,
        doc        INTEGER NOT NULL,
        key        BLOB NOT NULL,
        length     INTEGER NOT NULL,
        expires_ms INTEGER,
        terms      TEXT NOT NULL,
        PRIMARY KEY (project, doc)
    ) STRICT, WITHOUT ROWID;
    CREATE UNIQUE INDEX docs_by_key ON docs (project, key);
    CREATE INDEX docs_by_expiry ON docs (project, expires_ms) WHERE expires_ms IS NOT NULL;

    CREATE TABLE postings (
        project INTEGER NOT NULL,
        term    TEXT NOT NULL,
        block   INTEGER NOT NULL,
        entries BLOB NOT NULL,
        PRIMARY KEY (project, term, block)
    ) STRICT, WITHOUT ROWID;
";

/// Ranks the lessons of any number of projects, each by its own statistics.
pub struct Index {
    db: Connection,
}

/// One project's part of the index, and how far into its ledger it reaches.
#[derive(Clone, Copy, Default)]
struct Project {
    id: i64,
    epoch: [u8; 16],
    seq: u64,
    chain: [u8; 32],
    next_doc: u32,
    docs: u32,
    total_length: u64,
}

/// A consistent view of one project's index, with the ledger to read hits back from.
struct Reader<'a> {
    db: Transaction<'a>,
    project: Project,
    shelf: Shelf<'a>,
    now: Timestamp,
}

impl Index {
    /// Uses this database, which must be empty or an index. Any [`MemoryError::Index`], here or
    /// later, is cured by starting again with an empty one.
    pub fn new(mut db: Connection) -> Result<Self, MemoryError> {
        let version = |db: &Connection| db.pragma_query_value(None, "user_version", |r| r.get(0));
        if version(&db)? != VERSION {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            match version(&tx)? {
                VERSION => {}
                0 => tx.execute_batch(&format!("{TABLES} PRAGMA user_version = {VERSION};"))?,
                _ => return Err(MemoryError::Index("another release made it".into())),
            }
            tx.commit()?;
        }
        Ok(Self { db })
    }

    /// Takes in what the ledger has gained. Searches do this themselves.
    pub fn catch_up(
        &mut self,
        ledger: &dyn Ledger,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(), MemoryError> {
        catch_up::run(&mut self.db, ledger, progress)
    }

    /// The active lessons that share a term with the query, best first.
    pub fn search(
        &mut self,
        ledger: &dyn Ledger,
        query: &str,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        let reader = self.reader(ledger, query, now)?;
        let matches = rank::matches(&reader, query, &Profile::default())?;
        reader.read_back(rank::best_first(matches.found).map(|found| found.doc), limit)
    }

    /// The lessons to deliver for a need: pinned, tied to its files, or relevant to its question.
    pub fn select(
        &mut self,
        ledger: &dyn Ledger,
        need: &Need<'_>,
        now: Timestamp,
    ) -> Result<Selection, MemoryError> {
        select::select(&self.reader(ledger, need.question, now)?, need)
    }

    /// Up to three active lessons that use mostly the same words as this text.
    pub fn similar(
        &mut self,
        ledger: &dyn Ledger,
        text: &str,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        let mut found = self.search(ledger, text, 10, now)?;
        found.retain(|lesson| terms::overlap(text, lesson.body()) >= 0.6);
        found.truncate(3);
        Ok(found)
    }

    fn reader<'a>(
        &'a mut self,
        ledger: &'a dyn Ledger,
        query: &str,
        now: Timestamp,
    ) -> Result<Reader<'a>, MemoryError> {
        if query.len() > MAX_LESSON_BYTES {
            return Err(MemoryError::QueryTooLong);
        }
        self.catch_up(ledger, &mut |_| {})?;
        let db = self.db.transaction()?;
        let project = Project::find(&db, ledger)?.unwrap_or_default();
        Ok(Reader { db, project, shelf: Shelf(ledger), now })
    }
}

impl Project {
    fn name(ledger: &dyn Ledger) -> [u8; 16] {
        ledger.key_for(Kind("index"), b"").0
    }

    fn find(db: &Connection, ledger: &dyn Ledger) -> rusqlite::Result<Option<Self>> {
        let sql = "SELECT id, epoch, seq, chain, next_doc, docs, total_length
            FROM projects WHERE name = ?";
        let read = |row: &rusqlite::Row<'_>| {
            let (id, epoch, seq, chain, next_doc, docs, total_length) = row.try_into()?;
            Ok(Self { id, epoch, seq, chain, next_doc, docs, total_length })
        };
        db.prepare_cached(sql)?.query_row([Self::name(ledger)], read).optional()
    }
}

impl Reader<'_> {
    /// The lesson as the ledger has it now, if it is still active.
    fn lesson(&self, doc: u32) -> Result<Option<Lesson>, MemoryError> {
        let sql = "SELECT key FROM docs WHERE project = ? AND doc = ?";
        let key = self.db.prepare_cached(sql)?.query_row((self.project.id, doc), |r| r.get(0))?;
        Ok(self.shelf.at_key(Key(key))?.filter(|it| it.standing(self.now) == Standing::Active))
    }

    fn read_back(
        &self,
        docs: impl Iterator<Item = u32>,
        limit: usize,
    ) -> Result<Vec<Lesson>, MemoryError> {
        docs.filter_map(|doc| self.lesson(doc).transpose()).take(limit).collect()
    }
}
