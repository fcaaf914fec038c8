//! Lessons for what an agent is doing, when nobody has asked anything.

use super::rank::{self, Match};
use super::{Reader, wanted};
use crate::{Lesson, MemoryError, Profile};

/// An agent that is told more than this in the middle of its work stops reading.
const MOST_LESSONS: usize = 2;
const MOST_READ: usize = 24;

/// A lesson that has none of these only says what a command is for, which an agent that runs it knows.
const WARNINGS: [&str; 16] = [
    "never",
    "not",
    "don't",
    "don’t",
    "avoid",
    "forbidden",
    "instead",
    "must",
    "always",
    "only",
    "before",
    "after",
    "need",
    "needs",
    "requires",
    "generated",
];

/// Something that an agent does or meets, which may call for a lesson.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cue {
    /// It is about to run these commands or write these paths. A lesson must spell one of them out.
    Names(Vec<String>),
    /// A command has failed. This is the command, and what it printed.
    Failure(String),
}

/// The lessons that strongly match a cue, best first.
pub(super) fn lessons_for(
    reader: &Reader<'_>,
    cue: &Cue,
    is_wanted: impl Fn(u32) -> bool,
) -> Result<Vec<Lesson>, MemoryError> {
    let terms = match cue {
        Cue::Names(names) => wanted::as_written(&names.join(" ")),
        Cue::Failure(text) => wanted::as_meant(reader, text)?,
    };
    let mut found = rank::matches(reader, terms, &Profile::default())?.found;
    found.retain(|found| {
        is_wanted(found.doc) && (matches!(cue, Cue::Names(_)) || found.explains_a_failure())
    });
    let mut lessons = Vec::new();
    for Match { doc, .. } in rank::best_first(found).take(MOST_READ) {
        lessons.extend(reader.lesson(doc)?.filter(|lesson| match cue {
            Cue::Names(names) => warns_of(lesson, names),
            Cue::Failure(_) => true,
        }));
        if lessons.len() == MOST_LESSONS {
            break;
        }
    }
    Ok(lessons)
}

/// Whether one sentence of a lesson, with its title, both warns and names one of these.
fn warns_of(lesson: &Lesson, names: &[String]) -> bool {
    let warns = |text: &str| {
        text.split(|c: char| !c.is_alphabetic() && !"'’".contains(c))
            .any(|word| WARNINGS.contains(&word))
    };
    let is_under_a_warning =
        lesson.context().iter().rev().take(2).any(|title| warns(&title.to_lowercase()));
    let prose = lesson.body().split("```").next().unwrap_or_default().to_lowercase();
    let sentences = prose.lines().flat_map(|line| line.split(". "));
    let mut warnings = sentences.filter(|sentence| is_under_a_warning || warns(sentence));
    warnings.any(|sentence| names.iter().any(|name| spells_out(sentence, &name.to_lowercase())))
}

/// `npm` is not in `pnpm`, `make test` is not in `make test-all`, and `src/` is not in `src/a.rs`.
fn spells_out(sentence: &str, name: &str) -> bool {
    let is_part_of_a_name = |letter: char| letter.is_alphanumeric() || "-_/".contains(letter);
    sentence.match_indices(name).any(|(at, _)| {
        let after = &sentence[at + name.len()..];
        let goes_on = after.starts_with(is_part_of_a_name)
            || after
                .strip_prefix([':', '.'])
                .is_some_and(|rest| rest.starts_with(is_part_of_a_name));
        !sentence[..at].ends_with(is_part_of_a_name) && !goes_on
    })
}
