//! Choosing the lessons to deliver.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use heeded_receipts::named_enum;
use indexmap::IndexMap;

use super::marks::PINNED;
use super::ties::Ties;
use super::{Reader, rank};
use crate::{Lesson, LessonId, MemoryError, Profile, View};

/// What lessons are wanted for.
#[derive(Clone, Copy)]
pub struct Need<'a> {
    /// What is being asked or done.
    pub question: &'a str,
    /// The files being worked on, relative to the project's root. Lessons tied to them are chosen,
    /// and lessons tied only to other files are not. With no files, ties play no part.
    pub files: &'a [PathBuf],
    /// How many lessons to choose for their relevance alone.
    pub most_relevant: usize,
    /// How many to read back in all.
    pub most: usize,
    /// How to rank them.
    pub profile: &'a Profile,
    /// Whether a pinned lesson is chosen for that alone.
    pub with_pinned: bool,
    /// Lessons that are not wanted.
    pub except: &'a BTreeSet<LessonId>,
}

impl<'a> Need<'a> {
    /// How many lessons a recall holds in all, when neither it nor a configuration has a limit.
    pub const MOST: usize = 20;

    /// The lessons for a question, and the pinned ones.
    pub fn new(question: &'a str, profile: &'a Profile) -> Self {
        static NONE: BTreeSet<LessonId> = BTreeSet::new();
        Self {
            question,
            files: &[],
            most_relevant: profile.most_relevant,
            most: 100,
            profile,
            with_pinned: true,
            except: &NONE,
        }
    }
}

/// Where the asker is. The default is at the root, with the lessons as they were imported.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Situation {
    /// Its checkout's lessons.
    pub view: Arc<View>,
    /// Its working folder, from the project's root.
    pub folder: PathBuf,
}

named_enum! {
    /// Why a lesson was chosen.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Because {
        /// It is always delivered.
        Pinned = "pinned",
        /// It bears on the question.
        Relevant = "relevant",
        /// It is tied to a file that is being worked on.
        Tied = "tied_to_file",
    }
}

/// The chosen lessons: pinned, then relevant, then tied, and best first within each.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Those that were read back.
    pub lessons: Vec<(Lesson, Because)>,
    /// How many more there are.
    pub unread: usize,
}

pub(super) fn select(
    reader: &Reader<'_>,
    need: &Need<'_>,
    situation: &Situation,
) -> Result<Selection, MemoryError> {
    let matches = reader.matches(need.question, need.profile)?;
    let pinned = if need.with_pinned { reader.marked(PINNED)? } else { HashSet::new() };
    let Ties { here: tied_here, elsewhere: tied_elsewhere } =
        Ties::of(reader, need.question, need.files, &situation.folder)?;

    let mut relevant = matches.relevant(|doc| !tied_elsewhere.contains(&doc));
    relevant.retain(|found| !pinned.contains(&found.doc));
    let relevant = rank::best_first(relevant).take(need.most_relevant).map(|found| found.doc);

    let is_wanted = |doc: &u32| pinned.contains(doc) || tied_here.contains(doc);
    let scores = matches.found.iter().map(|found| (found.doc, found.score));
    let scores: HashMap<_, _> = scores.filter(|(doc, _)| is_wanted(doc)).collect();
    let expired = rank::out_of_force(reader)?;
    let ranked = |docs: &HashSet<u32>| {
        let score = |doc: &u32| scores.get(doc).copied().unwrap_or(0.0);
        let mut docs: Vec<_> = docs.difference(&expired).copied().collect();
        docs.sort_by(|a, b| score(b).total_cmp(&score(a)).then(a.cmp(b)));
        docs
    };

    let mut chosen = IndexMap::new();
    let groups = [
        (ranked(&pinned), Because::Pinned),
        (relevant.collect(), Because::Relevant),
        (ranked(&tied_here), Because::Tied),
    ];
    for (docs, because) in groups {
        for doc in docs {
            chosen.entry(doc).or_insert(because);
        }
    }

    let mut selection = Selection { lessons: Vec::new(), unread: chosen.len() };
    let mut said = HashSet::new();
    for (doc, because) in chosen {
        if selection.lessons.len() == need.most {
            break;
        }
        selection.unread -= 1;
        // An import can give two ids the same words.
        if let Some(lesson) = reader
            .lesson(doc)?
            .filter(|it| !need.except.contains(it.id()) && said.insert(it.essence()))
        {
            selection.lessons.push((lesson, because));
        }
    }
    Ok(selection)
}
