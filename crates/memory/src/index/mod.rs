//! The search index: an inverted index in a SQLite database that the caller opens.
//!
//! It is not FTS5, whose ranking has fixed constants, takes its statistics from every project in
//! the table, and cannot say how much of a question a lesson covers.

mod bm25;
mod catch_up;
mod collection;
mod columns;
mod cues;
mod marks;
mod order;
mod postings;
mod rank;
mod select;
mod terms;
mod ties;
mod vectors;
mod views;
mod vocabulary;
mod wanted;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use heeded_receipts::Token;
use heeded_receipts::ledger::{Key, Ledger, LedgerError, Record};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use crate::documents::{Passage, Query, Source, StoredPassage};
use crate::{Lesson, MAX_LESSON_BYTES, MemoryError, Profile, Progress, Standing, View};
use collection::Collection;
pub use cues::Cue;
pub(crate) use marks::marks_of;
use rank::Matches;
pub use select::{Because, Need, Selection, Situation};
pub(crate) use terms::overlap;
use terms::{Role, Term};
pub(crate) use ties::paths_named_in;
pub use vectors::Embedder;
pub(crate) use vocabulary::is_grammar;

/// How many records that have no vector yet a search makes one for. A recall has a model waiting.
const EMBEDDED_BY_RECALL: usize = 1;
const EMBEDDED_BY_SEARCH: usize = 1000;

/// For so long after waiting in vain for another writer, a search does not wait again.
const TRUCE: Duration = Duration::from_secs(1);

/// Raise this when the tables or the terms change. An index of another version is rebuilt.
const VERSION: u32 = 3;

const TABLES: &str = "
    CREATE TABLE projects (
        id           INTEGER PRIMARY KEY,
        name         BLOB NOT NULL UNIQUE,
        epoch        BLOB NOT NULL,
        seq          INTEGER NOT NULL,
        chain        BLOB NOT NULL,
        next_doc     INTEGER NOT NULL,
        docs         INTEGER NOT NULL,
        total_length INTEGER NOT NULL,
        model        TEXT NOT NULL
    ) STRICT;

    CREATE TABLE docs (
        project    INTEGER NOT NULL,
        doc        INTEGER NOT NULL,
        key        BLOB NOT NULL,
        length     INTEGER NOT NULL,
        expires_ms INTEGER,
        terms      TEXT NOT NULL,
        said       INTEGER NOT NULL,
        has_vector INTEGER NOT NULL,
        PRIMARY KEY (project, doc)
    ) STRICT, WITHOUT ROWID;
    CREATE UNIQUE INDEX docs_by_key ON docs (project, key);
    CREATE INDEX docs_by_expiry ON docs (project, expires_ms) WHERE expires_ms IS NOT NULL;
    CREATE INDEX docs_without_vector ON docs (project, doc) WHERE has_vector = 0;

    CREATE TABLE postings (
        project INTEGER NOT NULL,
        term    TEXT NOT NULL,
        block   INTEGER NOT NULL,
        entries BLOB NOT NULL,
        PRIMARY KEY (project, term, block)
    ) STRICT, WITHOUT ROWID;

    CREATE TABLE columns (
        project INTEGER NOT NULL,
        name    TEXT NOT NULL,
        block   INTEGER NOT NULL,
        cells   BLOB NOT NULL,
        PRIMARY KEY (project, name, block)
    ) STRICT;

    CREATE TABLE vectors (
        project INTEGER NOT NULL,
        doc     INTEGER NOT NULL,
        step    REAL NOT NULL,
        vector  BLOB NOT NULL,
        PRIMARY KEY (project, doc)
    ) STRICT;

    CREATE TABLE views (
        project  BLOB NOT NULL,
        checkout BLOB NOT NULL,
        view     TEXT NOT NULL,
        PRIMARY KEY (project, checkout)
    ) STRICT;
";

/// Ranks the lessons of any number of projects, and their sources' passages, each by its own statistics.
pub struct Index {
    db: Connection,
    model: Option<Arc<dyn Embedder>>,
    /// When it last waited in vain for another process that was writing to it.
    gave_up_at: Option<Instant>,
}

/// One collection's part of the index, and how far into its ledger it reaches.
#[derive(Clone, Default)]
struct Project {
    id: i64,
    epoch: [u8; 16],
    seq: u64,
    chain: [u8; 32],
    next_doc: u32,
    docs: u32,
    total_length: u64,
    /// The model that made its vectors.
    model: String,
}

/// A consistent view of one project's index, with the ledger to read hits back from.
struct Reader<'a> {
    db: Transaction<'a>,
    project: Project,
    of: Collection<'a>,
    model: Option<&'a dyn Embedder>,
    now: Timestamp,
    view: Option<&'a View>,
    remarked: HashMap<u32, &'a [String]>,
    /// The records that are not in force in this view, and count for nothing.
    hidden: HashSet<u32>,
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
        Ok(Self { db, model: None, gave_up_at: None })
    }

    /// Ranks by meaning too, with this model or with none. It is kept while it has the same identity.
    pub fn use_model(&mut self, model: Option<Arc<dyn Embedder>>) {
        if self.model.as_ref().map(|it| it.identity()) != model.as_ref().map(|it| it.identity()) {
            self.model = model;
        }
    }

    /// Takes in what a source's passages, or else the lessons, have gained, and embeds at most
    /// `most` of them. Gives how many still have no vector. Searches do some of this themselves.
    pub fn prepare(
        &mut self,
        ledger: &dyn Ledger,
        source: Option<&Token>,
        most: usize,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<u64, MemoryError> {
        let of = source
            .map_or(Collection::lessons(ledger), |it| Collection::passages(ledger, it.as_str()));
        catch_up::run(&mut self.db, of, progress)?;
        self.model
            .as_deref()
            .map_or(Ok(0), |model| vectors::catch_up(&mut self.db, of, model, most, progress))
    }

    /// The passages of an embedded source that pass a query's filters, best first.
    pub fn passages(
        &mut self,
        ledger: &dyn Ledger,
        source: &Source,
        query: &Query,
    ) -> Result<Vec<Passage>, MemoryError> {
        let reader = self.reader(
            ledger,
            Some(&source.name),
            &query.query,
            Some(EMBEDDED_BY_RECALL),
            Timestamp::UNIX_EPOCH,
        )?;
        let read = |doc| {
            Ok(reader.record(doc)?.map(|it| it.decode::<StoredPassage>()).transpose()?.flatten())
        };
        let found = reader.ranked(&query.query)?.filter_map(|doc| read(doc).transpose());
        let found = found
            .map(|it| it.map(|it| Passage { revision: source.revision.clone(), ..it.passage }));
        let passing = found.filter(|it| it.as_ref().map_or(true, |it| it.facts.pass(query)));
        let mut best: Vec<Passage> =
            passing.take(query.limit * 4).collect::<Result<_, MemoryError>>()?;
        // A document's third passage gives way to other documents, so that one cannot fill the list.
        let mut counts = HashMap::<String, usize>::new();
        best.sort_by_cached_key(|it| {
            *counts.entry(it.document.clone()).and_modify(|it| *it += 1).or_default() >= 2
        });
        best.truncate(query.limit);
        Ok(best)
    }

    /// The active lessons that share a term with the query or are close to it, best first.
    pub fn search(
        &mut self,
        ledger: &dyn Ledger,
        query: &str,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        self.search_in(&View::default(), ledger, query, limit, now)
    }

    /// The same, among a checkout's lessons.
    pub fn search_in(
        &mut self,
        view: &View,
        ledger: &dyn Ledger,
        query: &str,
        limit: usize,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        let reader = self.reader(ledger, None, query, Some(EMBEDDED_BY_SEARCH), now)?;
        reader.through(view)?.lessons(query, limit)
    }

    /// The keys of all that [`search_in`](Self::search_in) would find, for whoever holds a [`Roll`](crate::Roll).
    pub fn keys_found_in(
        &mut self,
        view: &View,
        ledger: &dyn Ledger,
        query: &str,
        now: Timestamp,
    ) -> Result<Vec<Key>, MemoryError> {
        let reader =
            self.reader(ledger, None, query, Some(EMBEDDED_BY_SEARCH), now)?.through(view)?;
        reader.ranked(query)?.map(|doc| Ok(reader.key_of(doc)?)).collect()
    }

    /// The lessons to deliver for a need: pinned, tied to its files, or relevant to its question.
    pub fn select(
        &mut self,
        ledger: &dyn Ledger,
        need: &Need<'_>,
        now: Timestamp,
    ) -> Result<Selection, MemoryError> {
        self.select_in(&Situation::default(), ledger, need, now)
    }

    /// The same, for an asker in this situation.
    pub fn select_in(
        &mut self,
        situation: &Situation,
        ledger: &dyn Ledger,
        need: &Need<'_>,
        now: Timestamp,
    ) -> Result<Selection, MemoryError> {
        let embedding = (!need.question.is_empty()).then_some(EMBEDDED_BY_RECALL);
        let reader = self.reader(ledger, None, need.question, embedding, now)?;
        select::select(&reader.through(&situation.view)?, need, situation)
    }

    /// Up to three active lessons that use mostly the same words as this text.
    pub fn similar(
        &mut self,
        ledger: &dyn Ledger,
        text: &str,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        self.overlapping(ledger, text, 0.6, now)
    }

    /// Up to three active lessons on the same subject as this text, which it may repeat or contradict.
    pub fn related(
        &mut self,
        ledger: &dyn Ledger,
        text: &str,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        self.overlapping(ledger, text, 0.3, now)
    }

    fn overlapping(
        &mut self,
        ledger: &dyn Ledger,
        text: &str,
        least_overlap: f32,
        now: Timestamp,
    ) -> Result<Vec<Lesson>, MemoryError> {
        let mut found = self.reader(ledger, None, text, None, now)?.lessons(text, 10)?;
        found.retain(|lesson| terms::overlap(text, lesson.body()) >= least_overlap);
        found.truncate(3);
        Ok(found)
    }

    /// Takes in what the lessons have gained, unless another process is busy with that.
    pub fn refresh(&mut self, ledger: &dyn Ledger) -> Result<(), MemoryError> {
        self.catch_up_unless_busy(Collection::lessons(ledger), None)
    }

    /// While another process indexes a large import, what was indexed before can still be searched.
    /// Each hit is read back from the ledger, so nothing that has gone since is found.
    fn catch_up_unless_busy(
        &mut self,
        of: Collection<'_>,
        embedding: Option<usize>,
    ) -> Result<(), MemoryError> {
        if self.gave_up_at.is_some_and(|then| then.elapsed() < TRUCE) {
            return Ok(());
        }
        let mut caught_up = catch_up::run(&mut self.db, of, &mut |_| {});
        if let Some((model, most)) =
            self.model.as_deref().zip(embedding).filter(|_| caught_up.is_ok())
        {
            caught_up = vectors::catch_up(&mut self.db, of, model, most, &mut |_| {}).map(drop);
        }
        match caught_up {
            Err(MemoryError::Ledger(LedgerError::Busy))
                if Project::find(&self.db, of)?.is_some() =>
            {
                self.gave_up_at = Some(Instant::now());
                Ok(())
            }
            other => other,
        }
    }

    /// With no number of records to embed, the reader goes by words alone.
    fn reader<'a>(
        &'a mut self,
        ledger: &'a dyn Ledger,
        source: Option<&Token>,
        query: &str,
        embedding: Option<usize>,
        now: Timestamp,
    ) -> Result<Reader<'a>, MemoryError> {
        if query.len() > MAX_LESSON_BYTES {
            return Err(MemoryError::QueryTooLong);
        }
        let of = source
            .map_or(Collection::lessons(ledger), |it| Collection::passages(ledger, it.as_str()));
        self.catch_up_unless_busy(of, embedding)?;
        let db = self.db.transaction()?;
        let project = Project::find(&db, of)?.unwrap_or_default();
        let mut reader = Reader {
            db,
            project,
            of,
            model: self.model.as_deref().filter(|_| embedding.is_some()),
            now,
            view: None,
            remarked: HashMap::new(),
            hidden: HashSet::new(),
        };
        reader.hidden = reader.marked(marks::HIDDEN)?;
        Ok(reader)
    }
}

impl Project {
    fn find(db: &Connection, of: Collection<'_>) -> rusqlite::Result<Option<Self>> {
        let sql = "SELECT id, epoch, seq, chain, next_doc, docs, total_length, model
            FROM projects WHERE name = ?";
        let read = |row: &rusqlite::Row<'_>| {
            let (id, epoch, seq, chain, next_doc, docs, total_length, model) = row.try_into()?;
            Ok(Self { id, epoch, seq, chain, next_doc, docs, total_length, model })
        };
        db.prepare_cached(sql)?.query_row([of.name()], read).optional()
    }
}

impl<'a> Reader<'a> {
    fn through(mut self, view: &'a View) -> rusqlite::Result<Self> {
        self.view = Some(view);
        if !view.remarked.is_empty() {
            self.remarked = self.find_remarked()?;
            self.hidden = self.marked(marks::HIDDEN)?;
        }
        Ok(self)
    }

    fn matches(
        &self,
        query: &str,
        terms: BTreeMap<Term, Role>,
        profile: &Profile,
    ) -> Result<Matches, MemoryError> {
        let mut matches = rank::matches(self, terms, profile)?;
        self.model.map_or(Ok(()), |model| vectors::fuse(self, model, query, &mut matches))?;
        Ok(matches)
    }

    fn ranked(&self, query: &str) -> Result<Box<dyn Iterator<Item = u32>>, MemoryError> {
        let (terms, profile) = (wanted::as_written(query), Profile::default());
        if self.model.is_some() {
            let found = self.matches(query, terms, &profile)?.found;
            return Ok(Box::new(rank::best_first(found).map(|found| found.doc)));
        }
        let mut scores = bm25::Scores::new(self, &profile)?;
        for (term, role) in terms {
            scores.add(self, &term, role)?;
        }
        let expired = rank::out_of_force(self)?;
        Ok(Box::new(scores.best_first().filter(move |doc| !expired.contains(doc))))
    }

    fn lessons(&self, query: &str, limit: usize) -> Result<Vec<Lesson>, MemoryError> {
        self.ranked(query)?.filter_map(|doc| self.lesson(doc).transpose()).take(limit).collect()
    }

    /// The lesson as the ledger has it now, if it is still active.
    fn lesson(&self, doc: u32) -> Result<Option<Lesson>, MemoryError> {
        let lesson = self.record(doc)?.map(|it| it.decode::<Lesson>()).transpose()?.flatten();
        let lesson =
            lesson.map(|stored| self.view.iter().fold(stored, |stored, view| view.apply(stored)));
        Ok(lesson.filter(|it| it.standing(self.now) == Standing::Active))
    }

    fn record(&self, doc: u32) -> Result<Option<Record>, MemoryError> {
        Ok(self.of.ledger.get(self.of.kind(), self.key_of(doc)?)?)
    }

    fn key_of(&self, doc: u32) -> rusqlite::Result<Key> {
        let sql = "SELECT key FROM docs WHERE project = ? AND doc = ?";
        self.db.prepare_cached(sql)?.query_row((self.project.id, doc), |row| row.get(0)).map(Key)
    }
}
