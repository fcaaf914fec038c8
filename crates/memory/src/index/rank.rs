//! Scoring lessons against a query, and judging whether a match is relevant.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, HashSet};

use super::terms::{Analyzer, Role};
use super::{Reader, postings};
use crate::{MemoryError, Profile};

/// Rarity is judged as if there were this many more lessons, or in a store of three every word
/// would look common.
const RARITY_PRIOR: f32 = 100.0;

/// A lesson that shares a term with the query.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Match {
    pub(super) doc: u32,
    pub(super) score: f32,
    /// How much of the query's information it holds.
    covered: f32,
    /// How many telling words it shares. A piece counts half.
    words: f32,
    /// How often it uses them.
    mentions: f32,
    /// Whether one of them is an act.
    shares_an_act: bool,
    length: u16,
}

pub(super) struct Matches {
    pub(super) found: Vec<Match>,
    /// How much information the query holds, counting terms that no lesson has.
    information: f32,
    /// How many telling words the query has.
    words: f32,
    strictness: f32,
}

/// Every unexpired lesson that shares a term with the query, in no order.
pub(super) fn matches(
    reader: &Reader<'_>,
    query: &str,
    profile: &Profile,
) -> Result<Matches, MemoryError> {
    let Profile { k1, b, strictness, .. } = *profile;
    let mut terms = Analyzer::new().query(query);
    if terms.values().any(|&role| role != Role::Stop) {
        terms.retain(|_, role| *role != Role::Stop);
    }
    let docs = reader.project.docs as f32;
    let average_length = (reader.project.total_length as f32 / docs.max(1.0)).max(1.0);
    let mut found = vec![Match::default(); reader.project.next_doc as usize];
    let (mut information, mut words) = (0.0, 0.0);

    for (term, role) in terms {
        let postings = postings::of(&reader.db, reader.project.id, &term)?;
        let holders = postings.len() as f32;
        let idf = (1.0 + (docs - holders + 0.5).max(0.5) / (holders + 0.5)).ln();
        let spread = docs + RARITY_PRIOR;
        let rarity = (spread / holders.max(1.0)).ln_1p() / spread.ln_1p();
        let (boost, tells, word) = match role {
            Role::Word | Role::Act => (1.0, rarity, 1.0),
            Role::Vague => (1.0, 0.3 * rarity, 0.0),
            // A piece that no lesson has is most likely no word at all.
            Role::Piece if postings.is_empty() => (0.0, 0.08, 0.0),
            Role::Piece => (0.7, 0.5 * rarity, 0.5),
            Role::Stop => (1.0, 0.0, 0.0),
        };
        information += tells;
        words += word;
        for posting in postings {
            let Some(entry) = found.get_mut(posting.doc as usize) else { continue };
            let count = f32::from(posting.weight) / 2.0;
            let norm = 1.0 - b + b * f32::from(posting.length) / average_length;
            entry.score += boost * idf * count * (k1 + 1.0) / (count + k1 * norm);
            entry.covered += tells;
            entry.words += word;
            entry.shares_an_act |= role == Role::Act;
            entry.mentions += word * count.ceil();
            (entry.doc, entry.length) = (posting.doc, posting.length);
        }
    }
    let expired = expired(reader)?;
    found.retain(|entry| entry.score > 0.0 && !expired.contains(&entry.doc));
    Ok(Matches { found, information, words, strictness })
}

pub(super) fn expired(reader: &Reader<'_>) -> rusqlite::Result<HashSet<u32>> {
    let sql =
        "SELECT doc FROM docs INDEXED BY docs_by_expiry WHERE project = ? AND expires_ms <= ?";
    // Strictly before this millisecond; the ledger's copy settles the rest.
    let parameters = (reader.project.id, reader.now.as_millisecond() - 1);
    reader.db.prepare_cached(sql)?.query_map(parameters, |row| row.get(0))?.collect()
}

impl Matches {
    /// Whether a lesson bears on the question, or merely shares a word with it. The more telling
    /// words they share, the less of the question the lesson has to cover.
    pub(super) fn is_relevant(&self, found: &Match) -> bool {
        let of_question = found.covered / self.information / self.strictness;
        // A long prompt is about many things, so what counts is how much of the lesson it names.
        let length = (f32::from(found.length) / 2.0).max(1.0);
        let of_lesson = found.words / length / self.strictness;
        let is_in_passing = found.mentions / length < 1.0 / 20.0;
        match found.words {
            _ if found.shares_an_act && !is_in_passing => true,
            words if words >= 3.0 => of_question >= 0.2 || of_lesson >= 0.25,
            words if words >= 2.0 => of_question >= 0.28 || of_lesson >= 0.34,
            words if words > 0.0 => of_question >= if is_in_passing { 0.65 } else { 0.38 },
            // The question has only vague words, and the lesson has them all.
            _ => self.words == 0.0 && of_question > 0.99 && length <= 20.0,
        }
    }
}

/// Sorts lazily, since only the first few of many thousands are wanted.
pub(super) fn best_first(found: Vec<Match>) -> impl Iterator<Item = Match> {
    let mut heap = BinaryHeap::from(found);
    std::iter::from_fn(move || heap.pop())
}

impl Eq for Match {}

impl Ord for Match {
    /// The better match is the greater. Of equals, the one that was saved first.
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(other.doc.cmp(&self.doc))
    }
}

impl PartialOrd for Match {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
