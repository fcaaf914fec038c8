//! The regular expressions of `adds` and `message`, which match in linear time.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

/// A regular expression in which `^` and `$` are the ends of a line.
#[derive(Clone, Debug)]
pub(super) struct TextPattern {
    pub(super) text: String,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl TextPattern {
    pub(super) fn all(texts: &[&str]) -> Vec<Self> {
        texts
            .iter()
            .map(|&text| Self { text: text.to_owned(), compiled: OnceLock::new() })
            .collect()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.text.contains('\u{8}') {
            return Err(
                r"in double quotes, `\b` is a backspace; put the pattern in single quotes".into()
            );
        }
        self.compiled().as_ref().map(drop).map_err(|error| {
            // The rest of the library's message draws the pattern, with a caret under it.
            let said = error.to_string();
            let cause = said.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{}` is not a regular expression: {cause}", self.text)
        })
    }

    /// A pattern that was stored has compiled before. If it no longer does, it matches everything.
    pub(super) fn is_in(&self, text: &str) -> bool {
        self.compiled().as_ref().map_or(true, |regex| regex.is_match(text))
    }

    fn compiled(&self) -> &Result<Regex, regex::Error> {
        self.compiled
            .get_or_init(|| RegexBuilder::new(&self.text).multi_line(true).crlf(true).build())
    }
}
