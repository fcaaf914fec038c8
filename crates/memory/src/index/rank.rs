//! Scoring lessons against a query, and judging whether a match is relevant.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use super::Reader;
use super::bm25::Scores;
use super::terms::{Role, Term};
use crate::prompts::Intent;
use crate::{MemoryError, Profile};

/// Rarity is judged as if there were this many more lessons, or in a store of three every word
/// would look common.
const RARITY_PRIOR: f32 = 100.0;

/// A search also lists a record with none of its words that is this far below the model's floor.
const NEAR: f32 = 0.1;

/// A lesson is not delivered for its meaning when another is this much closer.
const CLOSENESS_MARGIN: f32 = 0.14;

/// A record that shares a term with the query, stands beside one that does, or is close to it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Match {
    pub(super) doc: u32,
    pub(super) score: f32,
    /// The part of that which is owed to words, before any was owed to meaning.
    by_words: f32,
    /// How far it is above the model's floor, if it is.
    closeness: Option<f32>,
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
    share_of_best: f32,
    docs: f32,
}

/// Every unexpired lesson that shares a term with the query, in no order.
pub(super) fn matches(
    reader: &Reader<'_>,
    terms: BTreeMap<Term, Role>,
    profile: &Profile,
) -> Result<Matches, MemoryError> {
    let Profile { strictness, share_of_best, .. } = *profile;
    let mut scores = Scores::new(reader, profile)?;
    let docs = scores.docs;
    let mut found = vec![Match::default(); scores.by_doc.len()];
    let (mut information, mut words) = (0.0, 0.0);
    for (term, role) in terms {
        let postings = scores.add(reader, &term, role)?;
        let spread = docs + RARITY_PRIOR;
        let rarity = (spread / postings.len().max(1) as f32).ln_1p() / spread.ln_1p();
        let (tells, word) = match role {
            Role::Word | Role::Act => (rarity, 1.0),
            Role::Vague => (0.3 * rarity, 0.0),
            // A piece that no lesson has is most likely no word at all.
            Role::Piece if postings.is_empty() => (0.08, 0.0),
            Role::Piece => (0.5 * rarity, 0.5),
            Role::Stop => (0.0, 0.0),
        };
        information += tells;
        words += word;
        for posting in postings {
            let Some(entry) = found.get_mut(posting.doc as usize) else { continue };
            entry.length = posting.length;
            entry.covered += tells;
            entry.words += word;
            entry.shares_an_act |= role == Role::Act;
            entry.mentions += word * posting.count().ceil();
        }
    }
    for ((doc, entry), score) in (0..).zip(&mut found).zip(scores.by_doc) {
        *entry = Match { doc, score, by_words: score, ..*entry };
    }
    let expired = out_of_force(reader)?;
    found.retain(|entry| entry.score > 0.0 && !expired.contains(&entry.doc));
    Ok(Matches { found, information, words, strictness, share_of_best, docs })
}

/// The records that have expired, or are hidden.
pub(super) fn out_of_force(reader: &Reader<'_>) -> rusqlite::Result<HashSet<u32>> {
    let sql =
        "SELECT doc FROM docs INDEXED BY docs_by_expiry WHERE project = ? AND expires_ms <= ?";
    // Strictly before this millisecond; the ledger's copy settles the rest.
    let parameters = (reader.project.id, reader.now.as_millisecond() - 1);
    let mut statement = reader.db.prepare_cached(sql)?;
    let expired = statement.query_map(parameters, |row| row.get(0))?;
    expired.chain(reader.hidden.iter().copied().map(Ok)).collect()
}

impl Matches {
    /// Takes in how close some records are, above or below the model's floor, and what that is worth.
    pub(super) fn add_meaning(&mut self, close: &[(u32, f32)], worth: impl Fn(f32) -> f32) {
        let best = self.found.iter().map(|it| it.score).fold(f32::MIN_POSITIVE, f32::max);
        let mut unmatched: HashMap<_, _> = close.iter().copied().collect();
        let add = |found: &mut Match, closeness: Option<f32>| {
            found.score = found.score / best + closeness.map_or(0.0, &worth);
            found.closeness = closeness.filter(|it| *it >= 0.0);
        };
        self.found.iter_mut().for_each(|it| add(it, unmatched.remove(&it.doc)));
        for (doc, closeness) in unmatched.into_iter().filter(|(_, it)| *it >= -NEAR) {
            add(self.found.push_mut(Match { doc, ..Match::default() }), Some(closeness));
        }
    }

    /// The wanted records that bear on a prompt by their words or their meaning, and are not far
    /// behind the best of those.
    ///
    /// A request is about this project, and its other words are details of the work, so one distinctive
    /// word is enough. A question may be about anything, and shares a word with a lesson by chance.
    pub(super) fn relevant(&self, intent: Intent, is_wanted: impl Fn(u32) -> bool) -> Vec<Match> {
        let by_words = |it: &Match| {
            let is_relevant = match intent {
                Intent::Request => self.is_close(it) || self.shares_what_is_distinctive(it),
                Intent::QuestionOnTheWork => self.is_close(it),
                Intent::GeneralQuestion => {
                    let is_its_subject = it.covered / self.information >= 0.6
                        || it.words / it.length_in_words() >= 0.25;
                    self.is_close(it) && (it.words >= 2.0 || it.shares_an_act || is_its_subject)
                }
            };
            is_relevant.then_some(it.by_words)
        };
        // A question is close to any lesson that names its subject, such as the project itself.
        let margin = match intent {
            Intent::Request => 0.0,
            Intent::QuestionOnTheWork => 0.1,
            Intent::GeneralQuestion => 0.25,
        };
        let floor =
            margin + ((0.035 * self.crowding()).min(0.14) + 0.1 * (self.strictness - 1.0)).max(0.0);
        let by_meaning = |it: &Match| it.closeness.filter(|it| *it >= floor);
        let mut found = Vec::from_iter(
            self.found
                .iter()
                .filter(|it| by_words(it).or(by_meaning(it)).is_some() && is_wanted(it.doc))
                .copied(),
        );
        let (best, closest) = (
            found.iter().filter_map(by_words).fold(0.0, f32::max),
            found.iter().filter_map(by_meaning).fold(0.0, f32::max),
        );
        found.retain(|it| {
            by_words(it).is_some_and(|it| it >= self.share_of_best * best)
                || by_meaning(it).is_some_and(|it| it >= closest - CLOSENESS_MARGIN)
        });
        found
    }

    /// Whether one word among many is all that makes it relevant, which is too little for a mere description.
    pub(super) fn rests_on_one_word(&self, found: &Match) -> bool {
        found.words < 2.0 && found.closeness.is_none() && !self.is_close(found)
    }

    /// The more records there are beyond one rule file's, the better the best match is by chance.
    fn crowding(&self) -> f32 {
        (self.docs / 50.0).ln().max(0.0)
    }

    /// Past a few rule files' worth of lessons, some lesson has any word, so they must share more.
    fn shares_what_is_distinctive(&self, found: &Match) -> bool {
        let least = 0.7 + 0.4 * (self.docs / 400.0).ln().max(0.0);
        found.words >= 1.0 && found.covered >= least * self.strictness
    }

    /// Whether a lesson covers much of the question, or the question much of it. The more telling
    /// words they share, the less has to be covered.
    pub(super) fn is_close(&self, found: &Match) -> bool {
        let of_question = found.covered / self.information / self.strictness;
        // A long prompt is about many things, so what counts is how much of the lesson it names.
        let length = found.length_in_words();
        let of_lesson = found.words / length / self.strictness;
        let is_in_passing = found.is_in_passing();
        match found.words {
            _ if found.shares_an_act && !is_in_passing => true,
            words if words >= 3.0 => of_question >= 0.2 || of_lesson >= 0.25,
            words if words >= 2.0 => of_question >= 0.28 || of_lesson >= 0.34,
            words if words > 0.0 => {
                of_question
                    >= if is_in_passing { 0.65 } else { (0.3 + 0.03 * self.crowding()).min(0.38) }
            }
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

impl Match {
    /// Whether the shared words are a small part of a long lesson.
    fn is_in_passing(&self) -> bool {
        self.mentions / self.length_in_words() < 1.0 / 20.0
    }

    fn length_in_words(&self) -> f32 {
        (f32::from(self.length) / 2.0).max(1.0)
    }

    /// A command's output has many words, so several must be shared, and make up a fair part of the lesson.
    pub(super) fn explains_a_failure(&self) -> bool {
        let of_lesson = self.words / self.length_in_words();
        self.words >= 1.5
            && self.covered >= 1.2
            && (of_lesson >= 0.25 || (self.words >= 3.0 && of_lesson >= 0.15))
    }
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
