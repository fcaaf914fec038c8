//! Following the ledger.

use heeded_receipts::ledger::{Head, Key, Record, Scan};
use indexmap::IndexMap;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::Project;
use super::collection::Collection;
use super::order::{self, ORDER};
use super::postings::{Edits, Posting};
use super::terms::{Analyzer, Document};
use super::vectors::{self, SIGNS};
use crate::{MemoryError, Progress};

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
    of: Collection<'_>,
    progress: &mut dyn FnMut(Progress),
) -> Result<(), MemoryError> {
    let head = of.ledger.head()?;
    if let Lag::None = lag(Project::find(db, of)?.as_ref(), of, &head)? {
        return Ok(());
    }
    // Another process may have done the work while this one waited for the lock.
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = Project::find(&db, of)?;
    let mut project = match (lag(found.as_ref(), of, &head)?, found) {
        (Lag::None, _) => return Ok(()),
        (Lag::Behind, Some(project)) => project,
        (_, stale) => start_again(&db, stale, &head)?,
    };

    let (start, mut analyzer) = (project.seq, Analyzer::new());
    loop {
        let page = of.ledger.scan(Scan::Revisions(of.kind()), project.seq, PAGE)?;
        let Some(last) = page.last() else { break };
        (project.seq, project.chain) = (last.seq, last.chain);
        index_page(&db, of, &mut project, &page, &mut analyzer)?;
        let total = head.seq.max(project.seq) - start;
        progress(Progress::Indexing { done: project.seq - start, total });
    }
    let Project { id, epoch, seq, chain, next_doc, docs, total_length, model } = project;
    db.execute(
        "REPLACE INTO projects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (id, of.name(), epoch, seq, chain, next_doc, docs, total_length, model),
    )?;
    Ok(db.commit()?)
}

fn lag(project: Option<&Project>, of: Collection<'_>, head: &Head) -> Result<Lag, MemoryError> {
    let from = project.map_or(0, |project| project.seq.saturating_sub(1));
    let records = of.ledger.scan(Scan::Revisions(of.kind()), from, 2)?;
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
        for table in ["postings", "docs", "columns", "vectors"] {
            db.execute(&format!("DELETE FROM {table} WHERE project = ?"), [stale.id])?;
        }
    }
    let id = db.query_row("SELECT coalesce(max(id), 0) + 1 FROM projects", [], |row| row.get(0))?;
    Ok(Project { id, epoch: head.epoch.0, ..Project::default() })
}

fn index_page(
    db: &Connection,
    of: Collection<'_>,
    project: &mut Project,
    page: &[Record],
    analyzer: &mut Analyzer,
) -> Result<(), MemoryError> {
    let latest: IndexMap<_, _> = page.iter().map(|record| (record.version.key, record)).collect();
    let (mut edits, mut ordered, mut places, mut stale_signs) =
        (Edits::default(), Vec::new(), Vec::new(), Vec::new());
    for (key, record) in latest {
        let (earlier, entry) = (remove(db, project, key, &mut edits)?, of.entry(record)?);
        let said = entry.as_ref().map(|it| vectors::digest(&it.text()));
        let has_vector = earlier.as_ref().is_some_and(|it| it.has_vector && Some(it.said) == said);
        if let Some(earlier) = earlier.as_ref().filter(|it| it.has_vector && !has_vector) {
            db.prepare_cached("DELETE FROM vectors WHERE project = ? AND doc = ?")?
                .execute((project.id, earlier.doc))?;
            stale_signs.push((earlier.doc, Vec::new()));
        }
        places.extend(earlier.as_ref().map(|it| (it.doc, Vec::new())));
        let Some(entry) = entry else { continue };
        let doc = earlier.map_or(project.next_doc, |it| it.doc);
        let Document { weights, length } = analyzer.document(&entry);
        let terms = Vec::from_iter(weights.keys().map(|term| &**term)).join("\n");
        let expires_ms = entry.expires.map(Timestamp::as_millisecond);
        db.prepare_cached("INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute((project.id, doc, key.0, length, expires_ms, terms, said, has_vector))?;
        for (term, weight) in weights {
            edits.add(term, Posting { doc, weight, length });
        }
        ordered.extend(entry.order.map(|after| (doc, after, length)));
        project.next_doc = project.next_doc.max(doc + 1);
        project.docs += 1;
        project.total_length += u64::from(length);
    }
    // Only now does every record of the page have its number.
    for (doc, after, length) in ordered {
        let after = after.map(|key| find(db, project, key)).transpose()?.flatten();
        places.push((doc, order::cell(after.map(|it| it.doc), length)));
    }
    ORDER.write(db, project.id, &places)?;
    SIGNS.write(db, project.id, &stale_signs)?;
    Ok(edits.apply(db, project.id)?)
}

/// A record as it is in the index.
struct Indexed {
    doc: u32,
    length: u64,
    terms: String,
    said: i64,
    has_vector: bool,
}

fn find(db: &Connection, project: &Project, key: Key) -> rusqlite::Result<Option<Indexed>> {
    let sql = "SELECT doc, length, terms, said, has_vector FROM docs INDEXED BY docs_by_key
        WHERE project = ? AND key = ?";
    let found =
        db.prepare_cached(sql)?.query_row((project.id, key.0), |row| row.try_into()).optional()?;
    Ok(found.map(|(doc, length, terms, said, has_vector)| Indexed {
        doc,
        length,
        terms,
        said,
        has_vector,
    }))
}

/// Takes a record's terms out of the index.
fn remove(
    db: &Connection,
    project: &mut Project,
    key: Key,
    edits: &mut Edits,
) -> rusqlite::Result<Option<Indexed>> {
    let Some(indexed) = find(db, project, key)? else { return Ok(None) };
    db.prepare_cached("DELETE FROM docs WHERE project = ? AND doc = ?")?
        .execute((project.id, indexed.doc))?;
    indexed.terms.lines().for_each(|term| edits.remove(term.into(), indexed.doc));
    project.docs = project.docs.saturating_sub(1);
    project.total_length = project.total_length.saturating_sub(indexed.length);
    Ok(Some(indexed))
}
