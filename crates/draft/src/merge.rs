//! Putting drafts into a rule file that its owner also edits, and noticing when a lesson has changed.
//!
//! Beside the rule file lies a record: for each id, the digest of the lesson that its rule came from. An
//! id that the record has and the rule file lacks is one that the owner removed.

use std::collections::{HashMap, HashSet};
use std::fmt;

use heeded_receipts::{Sha256, named_enum};
use serde::Serialize;
use toml_edit::{DocumentMut, Item, Table, value};

use crate::{Draft, Lesson};

const RECORD_HEADING: &str = "\
# `heeded rule draft --write` keeps this file, with the digest of each rule's lesson. Commit it.
# A draft that is named here, and is not in rules.toml, is not written again.
";

named_enum! {
    /// What became of a draft.
    #[non_exhaustive]
    pub enum Fate {
        /// It was put at the end of the file.
        Added = "added",
        /// The file has a rule with its id, which stays as its owner left it.
        Kept = "kept",
        /// The owner took it out, so it stays out.
        Removed = "removed",
    }
}

/// A rule file and its record, with drafts merged in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Merged {
    /// The rule file's new text.
    pub rules: String,
    /// The record's new text.
    pub record: String,
    /// What became of each draft, in their order.
    pub fates: Vec<Fate>,
}

/// A rule whose lesson is no longer what it was.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Stale {
    /// The rule's id.
    pub rule: String,
    /// The place that it cites.
    pub lesson: String,
    /// What stands there now, if the lesson was reworded and not deleted.
    pub now: Option<String>,
}

/// A rule file or a record that cannot be merged into.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// The rule file is not TOML, or does not list its rules as `[[rule]]`.
    #[error("{0}")]
    Rules(String),
    /// The record is not TOML.
    #[error("{0}")]
    Record(String),
}

/// The lessons as they are now, by file.
struct Current<'a>(HashMap<&'a str, Vec<(&'a Lesson, String)>>);

/// Adds the new drafts to a rule file. All else in it stays, but for the line number of a lesson that moved.
pub fn merge(
    rules: &str,
    record: &str,
    drafts: &[Draft],
    lessons: &[Lesson],
) -> Result<Merged, MergeError> {
    let (mut file, mut record) = parse(rules, record)?;
    let current = Current::of(lessons);
    let mut present = HashSet::new();
    for rule in file
        .get_mut("rule")
        .and_then(Item::as_array_of_tables_mut)
        .into_iter()
        .flat_map(|rules| rules.iter_mut())
    {
        let id = text_of(rule, "id").to_owned();
        if let Some((lesson, digest)) = current.cited_by(rule, &record) {
            record[&id] = value(digest);
            if let Some(cited) =
                rule["lesson"].as_value_mut().filter(|cited| !cites(cited.as_str(), lesson))
            {
                let comments = cited.decor().clone();
                *cited = lesson.place().into();
                *cited.decor_mut() = comments;
            }
        }
        present.insert(id);
    }
    let mut text = file.to_string();
    let mut fates = Vec::new();
    for draft in drafts {
        fates.push(if present.contains(&draft.id) {
            Fate::Kept
        } else if record.contains_key(&draft.id) {
            Fate::Removed
        } else {
            let gap = if text.is_empty() || text.ends_with("\n\n") {
                ""
            } else if text.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            text = text + gap + &draft.toml;
            record[&draft.id] = value(current.at(&draft.lesson).map_or("", |(_, digest)| digest));
            Fate::Added
        });
    }
    if rules.contains("\r\n") {
        text = text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let entries = record.iter().filter_map(|(id, digest)| Some((id, value(digest.as_str()?))));
    Ok(Merged {
        rules: text,
        record: format!("{RECORD_HEADING}{}", Table::from_iter(entries)),
        fates,
    })
}

/// The rules whose lessons have been reworded or deleted. `lessons` has those of every file that is cited.
pub fn stale(rules: &str, record: &str, lessons: &[Lesson]) -> Result<Vec<Stale>, MergeError> {
    let (file, record) = parse(rules, record)?;
    let current = Current::of(lessons);
    let rules = file.get("rule").and_then(Item::as_array_of_tables).into_iter().flatten();
    let known = HashSet::<&str>::from_iter(record.iter().filter_map(|(_, digest)| digest.as_str()));
    let if_stale = |rule: &Table| {
        let cited = text_of(rule, "lesson");
        place_of(cited).filter(|_| current.cited_by(rule, &record).is_none())?;
        // A lesson that another rule came from has only moved up into its place.
        let now = current.at(cited).filter(|(_, digest)| !known.contains(digest.as_str()));
        Some(Stale {
            rule: text_of(rule, "id").into(),
            lesson: cited.into(),
            now: now.map(|(lesson, _)| lesson.body.clone()),
        })
    };
    Ok(rules.filter_map(if_stale).collect())
}

fn parse(rules: &str, record: &str) -> Result<(DocumentMut, DocumentMut), MergeError> {
    let file: DocumentMut = rules
        .parse()
        .map_err(|error: toml_edit::TomlError| MergeError::Rules(error.message().into()))?;
    if file.get("rule").is_some_and(|rules| !rules.is_array_of_tables()) {
        return Err(MergeError::Rules(
            "each of its rules must start with a line `[[rule]]`".into(),
        ));
    }
    let record = record
        .parse()
        .map_err(|error: toml_edit::TomlError| MergeError::Record(error.message().into()))?;
    Ok((file, record))
}

impl<'a> Current<'a> {
    fn of(lessons: &'a [Lesson]) -> Self {
        let mut by_file = HashMap::<_, Vec<_>>::new();
        for lesson in lessons {
            let words = Vec::from_iter(lesson.body.split_whitespace()).join(" ");
            by_file
                .entry(lesson.file.as_str())
                .or_default()
                .push((lesson, format!("{:.16}", Sha256::of(&words).to_string())));
        }
        Self(by_file)
    }

    fn at(&self, place: &str) -> Option<&(&'a Lesson, String)> {
        self.0.get(place_of(place)?.0)?.iter().find(|(lesson, _)| cites(Some(place), lesson))
    }

    /// A rule's lesson is the one that it was made from or that it quotes. Without either, its place is trusted.
    fn cited_by(&self, rule: &Table, record: &DocumentMut) -> Option<&(&'a Lesson, String)> {
        let place = text_of(rule, "lesson");
        let in_file = || self.0.get(place_of(place)?.0);
        let recorded = record.get(text_of(rule, "id")).and_then(Item::as_str);
        let because = text_of(rule, "because");
        let is_meant = |(lesson, digest): &&(&Lesson, String)| {
            Some(digest.as_str()) == recorded
                || because == lesson.body.trim()
                || because == lesson.text()
        };
        let by_its_words =
            self.at(place).filter(is_meant).or_else(|| in_file()?.iter().find(is_meant));
        by_its_words.or_else(|| self.at(place).filter(|_| recorded.is_none()))
    }
}

fn text_of<'a>(rule: &'a Table, key: &str) -> &'a str {
    rule.get(key).and_then(Item::as_str).unwrap_or_default()
}

fn place_of(cited: &str) -> Option<(&str, u32)> {
    let (file, line) = cited.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

fn cites(place: Option<&str>, lesson: &Lesson) -> bool {
    place
        .and_then(place_of)
        .is_some_and(|(_, line)| (lesson.line..=lesson.end_line).contains(&line))
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, lesson, now } = self;
        match now {
            Some(now) => write!(
                f,
                "the lesson of the rule {rule} has been reworded or replaced, and {lesson} now says \"{now}\""
            ),
            None => write!(
                f,
                "the lesson of the rule {rule}, which was at {lesson}, has been deleted or reworded"
            ),
        }
    }
}
