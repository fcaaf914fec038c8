//! Lessons as a file that imports again whole.

use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Glob, Lesson, LessonId};

const HEADER: &str = "<!-- Lessons exported by Heeded. Each runs from its comment to the next. -->";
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
    /// How many lines follow the comment, so that an erasure takes none that its owner has added.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<usize>,
}

impl Format {
    /// The file's text.
    pub fn write(self, lessons: &[Lesson]) -> String {
        let line = |lesson: &Lesson, text: Option<String>| {
            let line = Line {
                lines: text.is_none().then(|| lesson.text().split('\n').count()),
                id: lesson.id.clone(),
                text,
                context: lesson.delivered_context(),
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
        #[serde(default)]
        lines: usize,
    }
    let mut doomed = 0;
    let is_kept = |line: &&str| {
        if let Some(json) = settings_in(line).or((doomed == 0).then_some(line)) {
            let named = serde_json::from_str::<Named>(json).ok().filter(|it| it.id == lesson);
            doomed = named.map_or(0, |it| it.lines.saturating_add(1));
        }
        doomed.checked_sub(1).map(|left| doomed = left).is_none()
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
