//! A lesson as it is given to be drafted from, and as a draft quotes it.

use crate::prose::Statement;

/// A longer lesson is quoted by the sentence that the draft comes from.
const MAX_QUOTE_BYTES: usize = 320;

/// One piece of advice in a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lesson {
    /// The file, from the checkout's root.
    pub file: String,
    /// Its first line, counting from 1.
    pub line: u32,
    /// Its last line.
    pub end_line: u32,
    /// The headings and lead-ins above it, outermost first.
    pub context: Vec<String>,
    /// Its own words, in Markdown.
    pub body: String,
    /// The folders that its file governs, or none for the whole checkout.
    pub folders: Vec<String>,
    /// The files that it is tied to, or none for all.
    pub globs: Vec<String>,
    /// Whether it tells its reader to do something. Only such a lesson is listed as advice.
    pub is_a_directive: bool,
}

impl Lesson {
    /// A directive of one line, under no heading, that holds in the whole checkout.
    pub fn new(file: &str, line: u32, body: &str) -> Self {
        Self {
            file: file.into(),
            line,
            end_line: line,
            body: body.into(),
            is_a_directive: true,
            ..Self::default()
        }
    }

    /// As a rule cites it: `AGENTS.md:12`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Its words behind its nearest title, without which an item of a list may say the opposite.
    pub(crate) fn text(&self) -> String {
        self.behind_its_title(self.body.trim())
    }

    pub(crate) fn quote(&self, statement: &Statement, needs_its_title: bool) -> String {
        let is_whole = self.body.len() <= MAX_QUOTE_BYTES || statement.written.is_empty();
        let words = if is_whole { self.body.trim() } else { &statement.written };
        // A title says nothing without the code under it.
        let is_the_title = self.context.last() == Some(&statement.written);
        if !is_whole && is_the_title && !statement.block.is_empty() {
            let lines = statement.block.iter().map(|line| line.code.trim());
            let code = Vec::from_iter(lines).join("; ");
            return self.behind_its_title(&code[..code.floor_char_boundary(MAX_QUOTE_BYTES)]);
        }
        if needs_its_title { self.behind_its_title(words) } else { words.to_owned() }
    }

    fn behind_its_title(&self, words: &str) -> String {
        self.context.last().map_or(words.to_owned(), |title| format!("{title}: {words}"))
    }
}
