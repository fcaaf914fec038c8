//! Lessons as a file that imports again whole.

use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Glob, Lesson, LessonId};

/// The first line of a Markdown export, by which an import knows it.
pub(crate) const HEADER: &str =
    "<!-- Lessons exported by Heeded. Each runs from its comment to the next. -->";
pub(crate) const MARK: &str = "<!-- lesson ";

named_enum! {
    /// How lessons are exported.
    #[non_exhaustive]
    pub enum Format {
        /// Each lesson's text, after a comment with its id and settings.
        Markdown = "markdown",
        /// An object a line.
        JsonLines = "jsonl",
    }
}

#[derive(Serialize)]
struct Line {
    id: LessonId,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    context: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pinned: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    globs: Vec<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<String>,
}

impl Format {
    /// The file's text.
    pub fn write(self, lessons: &[Lesson]) -> String {
        let line = |lesson: &Lesson, text| {
            let line = Line {
                id: lesson.id.clone(),
                text,
                context: lesson.context.clone(),
                pinned: lesson.is_pinned(),
                globs: lesson.globs(),
                expires: lesson.expires(),
                topic: lesson.topic().cloned(),
            };
            serde_json::to_string(&line).unwrap_or_default()
        };
        let block = |lesson: &Lesson| {
            // No `>` can end the comment early, and no line of the text can start another.
            let (settings, text) = (line(lesson, None).replace('>', "\\u003e"), lesson.text());
            let lines = text
                .split('\n')
                .map(|it| format!("{}{it}\n", if looks_marked(it) { "\\" } else { "" }));
            format!("\n{MARK}{settings} -->\n{}", String::from_iter(lines))
        };
        match self {
            Self::JsonLines => lessons.iter().map(|it| line(it, Some(it.text())) + "\n").collect(),
            Self::Markdown => format!("{HEADER}\n{}", String::from_iter(lessons.iter().map(block))),
        }
    }
}

/// An export of either format, without one lesson. All else stays as it is.
pub fn without(export: &str, lesson: &str) -> String {
    #[derive(Deserialize)]
    struct Named {
        id: String,
    }
    let is_it = |json: &str| serde_json::from_str::<Named>(json).is_ok_and(|it| it.id == lesson);
    let (is_markdown, mut is_within) = (export.starts_with(HEADER), false);
    let is_kept = |line: &&str| {
        is_within =
            if is_markdown { settings_in(line).map_or(is_within, is_it) } else { is_it(line) };
        !is_within
    };
    export.split_inclusive('\n').filter(is_kept).collect()
}

/// The JSON of a line that starts a lesson.
pub(crate) fn settings_in(line: &str) -> Option<&str> {
    line.strip_prefix(MARK)?.trim_end().strip_suffix("-->")
}

pub(crate) fn looks_marked(line: &str) -> bool {
    line.trim_start_matches('\\').starts_with(MARK)
}
