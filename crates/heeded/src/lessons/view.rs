//! A lesson as every door shows it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Glob, LessonId, Standing};

/// A lesson.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Lesson {
    /// Its id.
    pub id: LessonId,
    /// All that it says: its context, then its own words.
    pub text: String,
    /// The headings and lead-ins that `text` starts with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub context: Vec<String>,
    /// The file that it was first imported from, of those that still hold it.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// The other files that hold it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<Place>,
    /// Whether it is in force.
    pub standing: Standing,
    /// Whether every recall delivers it.
    pub pinned: bool,
    /// The files that it is tied to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub globs: Vec<Glob>,
    /// When it stops being delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schemas", schemars(with = "Option<String>"))]
    pub expires: Option<Timestamp>,
    /// The lessons that it replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<LessonId>,
    /// The lesson that replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub superseded_by: Option<LessonId>,
}

/// Where a lesson stands in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Place {
    /// The file, relative to the project's root if it is inside.
    pub file: String,
    /// The first line, counting from 1.
    pub line: u32,
    /// The last line.
    pub end_line: u32,
}

impl Lesson {
    pub(crate) fn of(stored: &heeded_memory::Lesson, now: Timestamp) -> Self {
        let mut places = stored.origins().iter().map(|origin| Place {
            file: origin.file.clone(),
            line: origin.line,
            end_line: origin.end_line,
        });
        Self {
            id: stored.id().clone(),
            text: stored.text(),
            context: stored.delivered_context(),
            place: places.next(),
            also_in: places.collect(),
            standing: stored.standing(now),
            pinned: stored.is_pinned(),
            globs: stored.globs(),
            expires: stored.expires(),
            supersedes: stored.supersedes().to_vec(),
            superseded_by: stored.superseded_by().cloned(),
        }
    }

    /// A lesson that is not in the ledger, as its provider gave it.
    pub(crate) fn of_provider(id: LessonId, text: &str) -> Self {
        Self {
            id,
            text: text.to_owned(),
            context: Vec::new(),
            place: None,
            also_in: Vec::new(),
            standing: Standing::Active,
            pinned: false,
            globs: Vec::new(),
            expires: None,
            supersedes: Vec::new(),
            superseded_by: None,
        }
    }

    /// `text` in two parts: its context, and its own words.
    pub fn split_text(&self) -> (&str, &str) {
        // The context ends with a colon, and a space or a line break.
        let start = if self.context.is_empty() { 0 } else { self.context.join(" > ").len() + 2 };
        self.text.split_at_checked(start).unwrap_or(("", &self.text))
    }
}
