//! The regular expressions that sentences are read with.

use std::ops::Range;
use std::sync::OnceLock;

use regex::{Captures, Regex};

/// A regular expression that is compiled when it is first needed. It is written in parts, which may
/// be shared, and a line break in it counts for nothing, with the spaces after it.
pub(crate) struct Phrase {
    parts: &'static [&'static str],
    compiled: OnceLock<Option<Regex>>,
}

/// Declares phrases, each as `NAME = part, part;`.
macro_rules! phrases {
    ($($(#[$doc:meta])* $visibility:vis $name:ident = $($part:expr),+;)*) => {$(
        $(#[$doc])*
        $visibility static $name: $crate::phrase::Phrase = $crate::phrase::Phrase::new(&[$($part),+]);
    )*};
}
pub(crate) use phrases;

impl Phrase {
    pub(crate) const fn new(parts: &'static [&'static str]) -> Self {
        Self { parts, compiled: OnceLock::new() }
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    pub(crate) fn groups<'a>(&self, text: &'a str) -> Option<Captures<'a>> {
        self.regex()?.captures(text)
    }

    pub(crate) fn places<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        let matches = self.regex().into_iter().flat_map(move |regex| regex.find_iter(text));
        matches.map(|found| found.range())
    }

    pub(crate) fn replace(&self, text: &str, with: &str) -> String {
        self.regex().map_or(text.into(), |regex| regex.replace_all(text, with)).into_owned()
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let joined = self.parts.concat();
            let mut lines = joined.lines();
            let first = lines.next().unwrap_or_default();
            let pattern: String = [first].into_iter().chain(lines.map(str::trim_start)).collect();
            // The words are English, and ASCII classes compile and run many times faster.
            let pattern = pattern.replace(r"\b", r"(?-u:\b)").replace(r"\B", r"(?-u:\B)");
            let compiled = Regex::new(&pattern.replace(r"\w", "[[:word:]]"));
            debug_assert!(compiled.is_ok(), "{compiled:?}");
            compiled.ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }
}
