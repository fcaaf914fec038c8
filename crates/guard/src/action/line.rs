//! A command line whose programs cannot all be known. A rule applies only if the line has its words.

use std::collections::BTreeSet;

use super::command::{CommandPattern, fits_wildcards, letters_of};

/// The distinct words of a line, found without parsing it.
pub(super) struct LooseWords<'a> {
    words: BTreeSet<&'a str>,
    /// The last name in each word, in lower case, so that `$GIT` and `/usr/bin/git` both give `git`.
    names: BTreeSet<String>,
}

impl<'a> LooseWords<'a> {
    pub(super) fn of(line: &'a str) -> Self {
        let ends_a_word = |c: char| !(c.is_alphanumeric() || "._-/+@:~".contains(c));
        let words: BTreeSet<_> = line.split(ends_a_word).filter(|word| !word.is_empty()).collect();
        let names = words.iter().map(|word| name_in(word)).collect();
        Self { words, names }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.words.iter().copied()
    }

    pub(super) fn has_those_of(&self, pattern: &CommandPattern) -> bool {
        pattern.names().all(|name| self.has_name(name))
            && pattern.flags().all(|flag| self.has_flag(flag))
    }

    pub(super) fn has_name(&self, wanted: &str) -> bool {
        let wanted = name_in(wanted);
        self.names.contains(&wanted)
            || (wanted.contains('*') && self.names.iter().any(|name| fits_wildcards(&wanted, name)))
    }

    fn has_flag(&self, wanted: &str) -> bool {
        let flags = || self.words.range("-"..".").copied();
        let has_letter =
            |letter| flags().filter_map(letters_of).any(|letters| letters.contains(letter));
        flags().any(|flag| fits_wildcards(wanted, flag))
            || letters_of(wanted).is_some_and(|letters| letters.chars().all(has_letter))
    }
}

fn name_in(word: &str) -> String {
    word.trim_end_matches('/').rsplit('/').next().unwrap_or(word).to_lowercase()
}
