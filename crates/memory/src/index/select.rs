//! Choosing the lessons to deliver.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use heeded_receipts::named_enum;
use indexmap::IndexMap;

use super::marks::PINNED;
use super::rank::{self, Match, Matches};
use super::ties::Ties;
use super::{Cue, Reader, cues, wanted};
use crate::prompts::{Intent, is_a_nod, without_notices};
use crate::{Lesson, LessonId, MemoryError, Profile, View};

/// So many more matches are read, since a directive among them may overtake a description.
const RIVALS: usize = 12;
/// The share of its score that a description loses.
const DESCRIPTION_PENALTY: f32 = 0.4;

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
    /// The rule files that its host has put into its context. Of those, only a directive that bears
    /// closely on the question is worth repeating.
    pub loaded: Vec<String>,
    /// The lessons that it was given long ago, of which the same holds.
    pub faded: BTreeSet<LessonId>,
    /// What it is doing, if it asks nothing.
    pub cue: Option<Cue>,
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

/// The chosen lessons: pinned, then relevant, then tied, and best first within each. Where the pinned
/// ones might take all the room, the relevant ones come first.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Those that were read back.
    pub lessons: Vec<(Lesson, Because)>,
    /// How many more there are.
    pub unread: usize,
    /// Those that bear on the question, and were not wanted since the asker has them.
    pub already_there: Vec<LessonId>,
}

pub(super) fn select(
    reader: &Reader<'_>,
    need: &Need<'_>,
    situation: &Situation,
) -> Result<Selection, MemoryError> {
    let question = without_notices(need.question);
    let question = if is_a_nod(&question) { "" } else { &question };
    let matches = reader.matches(question, wanted::as_meant(reader, question)?, need.profile)?;
    let pinned = if need.with_pinned { reader.marked(PINNED)? } else { HashSet::new() };
    let Ties { here: tied_here, elsewhere: tied_elsewhere } =
        Ties::of(reader, question, need.files, &situation.folder)?;

    let mut found = matches.relevant(Intent::of(question), |doc| !tied_elsewhere.contains(&doc));
    let is_crowded = pinned.len() + found.len().min(need.most_relevant) > need.most_relevant;
    found.retain(|found| is_crowded || !pinned.contains(&found.doc));
    let mut selection = Selection::default();
    let mut relevant = Vec::new();
    for (found, lesson) in directives_first(reader, &matches, found, need.most_relevant)? {
        let is_known = situation.faded.contains(lesson.id())
            || lesson.origins().iter().any(|origin| situation.loaded.contains(&origin.file));
        let is_worth_repeating = || lesson.is_a_directive() && matches.is_close(&found);
        if need.except.contains(lesson.id()) || (is_known && !is_worth_repeating()) {
            selection.already_there.push(lesson.id().clone());
        } else {
            relevant.push(found.doc);
        }
    }
    if let Some(cue) = &situation.cue {
        let cued = cues::lessons_for(reader, cue, |doc| !tied_elsewhere.contains(&doc))?;
        let new = cued.into_iter().filter(|lesson| !need.except.contains(lesson.id()));
        selection.lessons.extend(new.take(need.most).map(|lesson| (lesson, Because::Relevant)));
    }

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
    let mut groups = [ranked(&pinned), relevant, ranked(&tied_here)];
    let relevant = HashSet::<u32>::from_iter(groups[1].iter().copied());
    if is_crowded {
        groups.swap(0, 1);
    }
    for doc in groups.into_iter().flatten() {
        chosen.entry(doc).or_insert(match (pinned.contains(&doc), relevant.contains(&doc)) {
            (true, _) => Because::Pinned,
            (_, true) => Because::Relevant,
            _ => Because::Tied,
        });
    }

    selection.unread = chosen.len();
    let mut said =
        HashSet::<String>::from_iter(selection.lessons.iter().map(|(lesson, _)| lesson.essence()));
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

/// The best matches with their lessons. One that only describes must match much better to come before a directive.
fn directives_first(
    reader: &Reader<'_>,
    matches: &Matches,
    found: Vec<Match>,
    most: usize,
) -> Result<Vec<(Match, Lesson)>, MemoryError> {
    let mut best = Vec::new();
    for mut found in rank::best_first(found).take(most.saturating_add(RIVALS)) {
        let Some(lesson) = reader.lesson(found.doc)? else { continue };
        if !lesson.is_a_directive() {
            // One that shows a command or a path tells how something is done.
            if matches.rests_on_one_word(&found) && !lesson.body().contains('`') {
                continue;
            }
            found.score -= DESCRIPTION_PENALTY * found.score.abs();
        }
        best.push((found, lesson));
    }
    best.sort_by_key(|(found, _)| Reverse(*found));
    best.truncate(most);
    Ok(best)
}
