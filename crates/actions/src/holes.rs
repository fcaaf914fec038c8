//! Text with parts that only a running shell could know.
//!
//! Each such part, a hole, is one character of Unicode's last private plane, which indexes a table
//! of how it was written. A hole therefore survives whatever is done to the text around it: being
//! split at `=`, formatted by `printf`, or parsed again by `sh -c`.

use crate::limits::MAX_LINE_BYTES;

/// Text of which nothing is known, not even how it was written: the output of most programs.
pub(crate) const OPAQUE: char = '\u{100000}';

/// The call's working folder. It is no hole, since paths are reported from there.
pub(crate) const START: char = '\u{10FFFD}';

const LAST_HOLE: char = '\u{10FFF0}';

/// A longer substitution is shown cut short.
const MAX_SOURCE_BYTES: usize = 256;

pub(crate) fn is_hole(character: char) -> bool {
    (OPAQUE..=LAST_HOLE).contains(&character)
}

pub(crate) fn has_hole(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_hole)
}

/// The most bytes that a text can take once its holes are written out.
pub(crate) fn written_length(text: &str) -> usize {
    let holes = if text.is_ascii() { 0 } else { text.matches(is_hole).count() };
    text.len() + holes.saturating_mul(MAX_SOURCE_BYTES)
}

/// Whether a text has holes, and nothing else but white space.
pub(crate) fn is_all_holes(text: &str) -> bool {
    has_hole(text) && text.chars().all(|character| is_hole(character) || character.is_whitespace())
}

struct Hole {
    source: String,
    /// What is known of it as a path: `mktemp` gives one in `/tmp`.
    path: Option<String>,
}

/// How each hole of a line was written.
#[derive(Default)]
pub(crate) struct Holes(Vec<Hole>);

impl Holes {
    /// Makes a hole that was written as `source`, and that lies at `path` if it is used as one.
    pub(crate) fn add(&mut self, source: &str, path: Option<String>) -> char {
        let code = u32::from(OPAQUE) + 1 + self.0.len() as u32;
        let Some(hole) = char::from_u32(code).filter(|hole| is_hole(*hole)) else {
            return OPAQUE;
        };
        let mut source = self.as_written(source);
        if source.len() > MAX_SOURCE_BYTES {
            source.truncate(source.floor_char_boundary(MAX_SOURCE_BYTES));
            source.push('…');
        }
        self.0.push(Hole { source, path: path.filter(|path| path.len() <= MAX_SOURCE_BYTES) });
        hole
    }

    /// Makes a hole for a `value` that is all holes, keeping what is known of it as a path.
    pub(crate) fn rename(&mut self, value: &str, source: &str) -> char {
        let only_hole = value.trim().parse().ok().and_then(|hole| self.get(hole));
        self.add(source, only_hole.and_then(|hole| hole.path.clone()))
    }

    fn get(&self, character: char) -> Option<&Hole> {
        self.0.get(u32::from(character).checked_sub(u32::from(OPAQUE) + 1)? as usize)
    }

    /// The text with each hole as it was written.
    pub(crate) fn as_written(&self, text: &str) -> String {
        self.fill(text, |character, hole| match hole {
            Some(hole) => Some(&hole.source),
            None if character == START => Some("."),
            None => is_hole(character).then_some(""),
        })
    }

    /// The text with what is known of each hole as a path.
    pub(crate) fn as_path(&self, text: &str) -> String {
        self.fill(text, |_, hole| hole?.path.as_deref())
    }

    /// A path with each hole as a variable, since a substitution may hold slashes of its own.
    pub(crate) fn as_variables(&self, path: &str) -> String {
        self.fill(path, |character, hole| match hole {
            Some(hole) if !hole.source.contains(['/', ' ', '*', '[']) => Some(&hole.source),
            _ if character == START => Some(""),
            _ => is_hole(character).then_some("$_"),
        })
    }

    fn fill<'a>(
        &'a self,
        text: &str,
        filling: impl Fn(char, Option<&'a Hole>) -> Option<&'a str>,
    ) -> String {
        if text.is_ascii() {
            return text.to_owned();
        }
        let mut filled = String::with_capacity(text.len());
        for character in text.chars() {
            match filling(character, self.get(character)) {
                Some(_) if filled.len() > MAX_LINE_BYTES => {}
                Some(part) => filled.push_str(part),
                None => filled.push(character),
            }
        }
        filled
    }
}
