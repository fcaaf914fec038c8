//! For each term, the lessons that hold it. A term's list is stored in blocks, so that saving one
//! lesson rewrites a few kilobytes however long the lists are.

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, OptionalExtension};

use super::terms::Term;

const DOCS_PER_BLOCK: u32 = 4096;
const ENTRY_BYTES: usize = 5;

/// One lesson's use of one term.
#[derive(Clone, Copy)]
pub(super) struct Posting {
    pub(super) doc: u32,
    /// Twice the term's count in the body, plus its count in the context.
    pub(super) weight: u8,
    /// The lesson's length, in the same units.
    pub(super) length: u16,
}

impl Posting {
    /// How often the lesson uses the term. A use in its context counts half.
    pub(super) fn count(self) -> f32 {
        f32::from(self.weight) / 2.0
    }

    fn encode(self) -> [u8; ENTRY_BYTES] {
        let [doc_low, doc_high, ..] = (self.doc % DOCS_PER_BLOCK).to_le_bytes();
        let [length_low, length_high] = self.length.to_le_bytes();
        [doc_low, doc_high, self.weight, length_low, length_high]
    }

    fn decode_all(block: u32, entries: &[u8]) -> impl Iterator<Item = Self> {
        let first_doc = block.saturating_mul(DOCS_PER_BLOCK);
        entries.as_chunks().0.iter().map(move |&[doc_low, doc_high, weight, low, high]| Self {
            doc: first_doc.saturating_add(u16::from_le_bytes([doc_low, doc_high]).into()),
            weight,
            length: u16::from_le_bytes([low, high]),
        })
    }
}

pub(super) fn of(db: &Connection, project: i64, term: &str) -> rusqlite::Result<Vec<Posting>> {
    let mut statement =
        db.prepare_cached("SELECT block, entries FROM postings WHERE project = ? AND term = ?")?;
    let (mut rows, mut postings) = (statement.query((project, term))?, Vec::new());
    while let Some(row) = rows.next()? {
        postings.extend(Posting::decode_all(row.get(0)?, row.get_ref(1)?.as_blob()?));
    }
    Ok(postings)
}

pub(super) fn is_known(db: &Connection, project: i64, term: &str) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM postings WHERE project = ? AND term = ?")?
        .exists((project, term))
}

/// The terms that start with `prefix`.
pub(super) fn terms_under(
    db: &Connection,
    project: i64,
    prefix: &str,
) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT DISTINCT term FROM postings WHERE project = ? AND term >= ? AND term < ?";
    let end = format!("{prefix}{}", char::MAX);
    db.prepare_cached(sql)?.query_map((project, prefix, end), |row| row.get(0))?.collect()
}

/// Changes gathered so that each block is rewritten once.
#[derive(Default)]
pub(super) struct Edits(HashMap<(Term, u32), BlockEdit>);

#[derive(Default)]
struct BlockEdit {
    removed: HashSet<u32>,
    added: Vec<u8>,
}

impl Edits {
    pub(super) fn add(&mut self, term: Term, posting: Posting) {
        self.block(term, posting.doc).added.extend(posting.encode());
    }

    /// Removes a stored posting, and never one that was added to these edits.
    pub(super) fn remove(&mut self, term: Term, doc: u32) {
        self.block(term, doc).removed.insert(doc);
    }

    fn block(&mut self, term: Term, doc: u32) -> &mut BlockEdit {
        self.0.entry((term, doc / DOCS_PER_BLOCK)).or_default()
    }

    pub(super) fn apply(self, db: &Connection, project: i64) -> rusqlite::Result<()> {
        let this_block = "FROM postings WHERE project = ? AND term = ? AND block = ?";
        let mut read = db.prepare_cached(&format!("SELECT entries {this_block}"))?;
        let mut delete = db.prepare_cached(&format!("DELETE {this_block}"))?;
        let mut write = db.prepare_cached("REPLACE INTO postings VALUES (?, ?, ?, ?)")?;
        // In key order, neighbouring writes share their pages.
        let mut edits = Vec::from_iter(self.0);
        edits.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        for ((term, block), edit) in edits {
            let stored: Option<Vec<u8>> =
                read.query_row((project, &term, block), |row| row.get(0)).optional()?;
            let stored = stored.unwrap_or_default();
            let kept =
                Posting::decode_all(block, &stored).filter(|p| !edit.removed.contains(&p.doc));
            let entries: Vec<u8> = kept.flat_map(Posting::encode).chain(edit.added).collect();
            if entries.is_empty() {
                delete.execute((project, &term, block))?;
            } else {
                write.execute((project, &term, block, entries))?;
            }
        }
        Ok(())
    }
}
