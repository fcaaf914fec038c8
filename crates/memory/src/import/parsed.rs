//! What a file holds, whatever its layout.

use std::collections::HashMap;
use std::fmt;

use heeded_receipts::named_enum;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::lesson::Reach;
use crate::{LessonId, MemoryError, wording};

named_enum! {
    /// How a file was read.
    #[non_exhaustive]
    pub enum Layout {
        /// Free Markdown, such as AGENTS.md.
        Markdown = "markdown",
        /// A Cursor rule: settings, then Markdown.
        Cursor = "cursor",
        /// Entries between lines that hold only `§`.
        Hermes = "hermes",
        /// The knowledge graph of the MCP memory server.
        McpMemory = "mcp-memory",
        /// One of Mem0's exports.
        Mem0 = "mem0",
        /// Objects with a `text` and perhaps an `id`.
        JsonLines = "jsonl",
        /// Lessons that Heeded exported as Markdown.
        Export = "export",
        /// A folder of rule files.
        Folder = "folder",
        /// A file that is no longer wanted.
        Gone = "gone",
    }
}

/// A part of a file that did not become a lesson.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skip {
    /// Where it starts.
    pub line: u32,
    /// Why.
    pub reason: SkipReason,
}

/// Why a part of a file did not become a lesson.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SkipReason {
    /// It may not be saved.
    #[error(transparent)]
    Refused(MemoryError),
    /// It is not valid JSON, or not a lesson's.
    #[error("{0}")]
    Unreadable(String),
    /// It is no advice: an empty section, a comment, a link's definition.
    #[error("{0}")]
    NoAdvice(&'static str),
    /// The export marks it as not in force.
    #[error("the export marks it as deleted, archived or paused")]
    Inactive,
    /// An earlier line says the same, or has the same id.
    #[error("it repeats line {0}")]
    Repeat(u32),
    /// The file that it includes was not read.
    #[error("the included file was not read: {0}")]
    Include(String),
    /// Its owner forgot it.
    #[error("it was forgotten")]
    Forgotten,
    /// Another lesson replaced it.
    #[error("it was superseded")]
    Superseded,
    /// Its expiry has passed.
    #[error("it has expired")]
    Expired,
    /// Its id names another lesson.
    #[error("its id already names another lesson; change or remove the id")]
    IdTaken,
}

impl SkipReason {
    /// The stable name that programs match on.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Refused(error) => heeded_receipts::Explain::code(error),
            Self::Unreadable(_) => "unreadable",
            Self::NoAdvice(_) => "no_advice",
            Self::Inactive => "inactive",
            Self::Repeat(_) => "repeat",
            Self::Include(_) => "include_not_read",
            Self::Forgotten => "forgotten",
            Self::Superseded => "superseded",
            Self::Expired => "expired",
            Self::IdTaken => "id_taken",
        }
    }

    /// Whether advice that the file meant to give is missing.
    pub fn loses_advice(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Unreadable(_) | Self::Include(_) | Self::IdTaken)
    }
}

impl Serialize for Skip {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut skip = serializer.serialize_struct("Skip", 3)?;
        skip.serialize_field("line", &self.line)?;
        skip.serialize_field("code", self.reason.code())?;
        skip.serialize_field("reason", &self.reason.to_string())?;
        skip.end()
    }
}

/// A lesson as a file gives it.
#[derive(Clone, Default)]
pub(crate) struct Entry {
    pub(crate) id: Option<LessonId>,
    pub(crate) context: Vec<String>,
    pub(crate) unspoken: Vec<usize>,
    pub(crate) body: String,
    pub(crate) line: u32,
    pub(crate) end_line: u32,
    pub(crate) reach: Reach,
}

impl Entry {
    pub(crate) fn new(body: &str, line: u32, end_line: u32) -> Self {
        Self { body: wording::tidy(body), line, end_line, ..Self::default() }
    }

    pub(crate) fn text(&self) -> String {
        wording::in_context(&self.context, &self.body)
    }

    pub(crate) fn essence(&self) -> String {
        wording::essence(&self.text())
    }
}

/// An `@path` in a Markdown file.
pub(crate) struct Mention {
    pub(crate) path: String,
    pub(crate) line: u32,
    /// It stands alone on its line, so it can only be meant as an include.
    pub(crate) is_alone: bool,
}

pub(crate) struct Parsed {
    pub(crate) layout: Layout,
    pub(crate) entries: Vec<Entry>,
    pub(crate) skips: Vec<Skip>,
    pub(crate) notes: Vec<String>,
    pub(crate) mentions: Vec<Mention>,
    /// The file may hold lessons that were not read.
    pub(crate) is_partial: bool,
}

impl Parsed {
    pub(super) fn new(layout: Layout) -> Self {
        let (entries, skips, notes, mentions) = Default::default();
        Self { layout, entries, skips, notes, mentions, is_partial: false }
    }

    /// Keeps an entry, or the reason why it may not be saved.
    pub(super) fn add(&mut self, entry: Entry) {
        match wording::check_in_context(&entry.context, &entry.body) {
            Ok(()) => self.entries.push(entry),
            Err(refusal) => self.skip(entry.line, SkipReason::Refused(refusal)),
        }
    }

    pub(super) fn skip(&mut self, line: u32, reason: SkipReason) {
        self.is_partial |= matches!(reason, SkipReason::Unreadable(_));
        self.skips.push(Skip { line, reason });
    }

    pub(super) fn note(&mut self, note: impl fmt::Display) {
        let note = note.to_string();
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    /// Our own layouts may say one thing under two ids, since other data refers to those ids.
    pub(super) fn skip_repeats(&mut self) {
        let (mut ids, mut essences) = (HashMap::new(), HashMap::new());
        for entry in std::mem::take(&mut self.entries) {
            let same_id = entry.id.clone().and_then(|id| ids.insert(id, entry.line));
            let same_words = essences.insert(entry.essence(), entry.line);
            let may_restate =
                entry.id.is_some() && matches!(self.layout, Layout::JsonLines | Layout::Export);
            match (same_id, same_words) {
                (Some(_), None) => self.skip(entry.line, SkipReason::IdTaken),
                (Some(line), Some(_)) => self.skip(entry.line, SkipReason::Repeat(line)),
                (None, Some(line)) if !may_restate => {
                    self.skip(entry.line, SkipReason::Repeat(line))
                }
                (None, _) => self.entries.push(entry),
            }
        }
    }
}

/// Turns byte offsets into line numbers.
pub(crate) struct LineMap {
    first_line: u32,
    newlines: Vec<usize>,
}

impl LineMap {
    pub(crate) fn new(text: &str, first_line: u32) -> Self {
        Self { first_line, newlines: text.match_indices('\n').map(|(at, _)| at).collect() }
    }

    pub(crate) fn line_at(&self, offset: usize) -> u32 {
        self.first_line + self.newlines.partition_point(|&newline| newline < offset) as u32
    }
}
