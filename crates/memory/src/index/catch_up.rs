//! Following the ledger.

use heeded_receipts::ledger::{Head, Key, Ledger, Record, Scan};
use indexmap::IndexMap;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::Project;
use super::postings::{Edits, Posting};
use super::terms::{Analyzer, Document};
use crate::shelf::LESSON;
use crate::{Lesson, MemoryError, Progress, Standing};

/// How many revisions are indexed between two rewrites of the postings.
const PAGE: usize = 4096;

enum Lag {
    None,
    Behind,
    /// The ledger is not the one that was indexed: it was restored, or its file was swapped.
    Diverged,
}

pub(super) fn run(
    db: &mut Connection,
    ledger: &dyn Ledger,
    progress: &mut dyn FnMut(Progress),
) -> Result<(), MemoryError> {
    let head = ledger.head()?;
    if let Lag::None = lag(Project::find(db, ledger)?, ledger, &head)? {
        return Ok(());
    }
    // Another process may have done the work while this one waited for the lock.
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = Project::find(&db, ledger)?;
    let mut project = match (lag(found, ledger, &head)?, found) {
        (Lag::None, _) => return Ok(()),
        (Lag::Behind, Some(project)) => project,
        (_, stale) => start_again(&db, stale, &head)?,
    };

    let (start, mut analyzer) = (project.seq, Analyzer::new());
    loop {
        let page = ledger.scan(Scan::Revisions(LESSON), project.seq, PAGE)?;
        let Some(last) = page.last() else { break };
        (project.seq, project.chain) = (last.seq, last.chain);
        index_page(&db, &mut project, &page, &mut analyzer)?;
        let total = head.seq.max(project.seq) - start;
        progress(Progress::Indexing { done: project.seq - start, total });
    }
    let Project { id, epoch, seq, chain, next_doc, docs, total_length } = project;
    db.execute(
        "REPLACE INTO projects VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (id, Project::name(ledger), epoch, seq, chain, next_doc, docs, total_length),
    )?;
    Ok(db.commit()?)
}

fn lag(project: Option<Project>, ledger: &dyn Ledger, head: &Head) -> Result<Lag, MemoryError> {
    let from = project.map_or(0, |project| project.seq.saturating_sub(1));
    let records = ledger.scan(Scan::Revisions(LESSON), from, 2)?;
    Ok(match (project, records.as_slice()) {
        (None, []) => Lag::None,
        (Some(project), [last, newer @ ..])
            if last.chain == project.chain && head.epoch == Key(project.epoch) =>
        {
            if newer.is_empty() { Lag::None } else { Lag::Behind }
        }
        _ => Lag::Diverged,
    })
}

fn start_again(db: &Connection, stale: Option<Project>, head: &Head) -> rusqlite::Result<Project> {
    if let Some(stale) = stale {
        db.execute("DELETE FROM postings WHERE project = ?", [stale.id])?;
        db.execute("DELETE FROM docs WHERE project = ?", [stale.id])?;
    }
    let id = db.query_row("SELECT coalesce(max(id), 0) + 1 FROM projects", [], |row| row.get(0))?;
    Ok(Project { id, epoch: head.epoch.0, ..Project::default() })
}

fn index_page(
    db: &Connection,
    project: &mut Project,
    page: &[Record],
    analyzer: &mut Analyzer,
) -> Result<(), MemoryError> {
    let latest: IndexMap<_, _> = page.iter().map(|record| (record.version.key, record)).collect();
    let mut edits = Edits::default();
    for (key, record) in latest {
        let earlier_doc = remove(db, project, key, &mut edits)?;
        // Expiry is left to the search, which knows the time.
        let is_active = |lesson: &Lesson| lesson.standing(Timestamp::MIN) == Standing::Active;
        let Some(lesson) = record.decode()?.filter(is_active) else { continue };
        let doc = earlier_doc.unwrap_or(project.next_doc);
        let Document { weights, length } = analyzer.document(&lesson);
        let terms = Vec::from_iter(weights.keys().map(|term| &**term)).join("\n");
        let expires_ms = lesson.expires().map(Timestamp::as_millisecond);
        db.prepare_cached("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?)")?
            .execute((project.id, doc, key.0, length, expires_ms, terms))?;
        for (term, weight) in weights {
            edits.add(term, Posting { doc, weight, length });
        }
        project.next_doc = project.next_doc.max(doc + 1);
        project.docs += 1;
        project.total_length += u64::from(length);
    }
    Ok(edits.apply(db, project.id)?)
}

/// Takes a lesson out of the index, and gives the number that it had.
fn remove(
    db: &Connection,
    project: &mut Project,
    key: Key,
    edits: &mut Edits,
) -> rusqlite::Result<Option<u32>> {
    let sql = "SELECT doc, length, terms FROM docs INDEXED BY docs_by_key
        WHERE project = ? AND key = ?";
    let found: Option<(u32, u64, String)> =
        db.prepare_cached(sql)?.query_row((project.id, key.0), |row| row.try_into()).optional()?;
    let Some((doc, length, terms)) = found else { return Ok(None) };
    db.prepare_cached("DELETE FROM docs WHERE project = ? AND doc = ?")?
        .execute((project.id, doc))?;
    terms.lines().for_each(|term| edits.remove(term.into(), doc));
    project.docs = project.docs.saturating_sub(1);
    project.total_length = project.total_length.saturating_sub(length);
    Ok(Some(doc))
}
