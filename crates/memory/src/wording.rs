//! What a lesson may say, and when two say the same.

use unicode_normalization::UnicodeNormalization;

use crate::{MemoryError, secrets};

/// How long a lesson may be, with its headings and lead-in.
pub const MAX_LESSON_BYTES: usize = 16 * 1024;

pub(crate) fn check(text: &str) -> Result<(), MemoryError> {
    check_in_context(&[], text)
}

/// Each title is searched for credentials by itself, since the colon after it is ours.
pub(crate) fn check_in_context(context: &[String], body: &str) -> Result<(), MemoryError> {
    if in_context(context, body).len() > MAX_LESSON_BYTES {
        return Err(MemoryError::TooLong);
    }
    if body.chars().all(|c| c.is_whitespace() || c.is_control()) {
        return Err(MemoryError::Empty);
    }
    let mut parts = context.iter().map(String::as_str).chain([body]);
    parts.find_map(secrets::find).map_or(Ok(()), |shape| Err(MemoryError::Credential(shape)))
}

/// The text with plain line ends and nothing invisible around it.
pub(crate) fn tidy(text: &str) -> String {
    let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'));
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A lesson's words behind the headings and lead-ins that they need.
pub(crate) fn in_context(context: &[String], body: &str) -> String {
    if context.is_empty() {
        return body.to_owned();
    }
    let gap = if body.starts_with("```") || body.starts_with("~~~") { "\n" } else { " " };
    format!("{}:{gap}{body}", context.join(" > "))
}

/// The form that restatements share: case, spacing and a closing full stop are dropped. Other
/// punctuation stays, and so does the case of flags and code, since `-r` is not `-R`.
pub(crate) fn essence(text: &str) -> String {
    let composed: String = if text.is_ascii() { text.to_owned() } else { text.nfc().collect() };
    let mut essence = String::with_capacity(text.len());
    let mut in_code = false;
    for word in composed.split_whitespace() {
        let ticks = word.matches('`').count();
        if !essence.is_empty() {
            essence.push(' ');
        }
        if in_code || ticks > 0 || word.starts_with('-') {
            essence.push_str(word);
        } else {
            essence.extend(word.chars().flat_map(char::to_lowercase));
        }
        in_code ^= ticks % 2 == 1;
    }
    let unstopped = essence.trim_end_matches(['.', '!', '。', '！']);
    // In `git add .` the dot is a word.
    if unstopped.ends_with(|last: char| last != ' ' && last != '/') {
        essence.truncate(unstopped.len());
    }
    essence
}

#[cfg(test)]
mod tests {
    use super::essence;

    #[test]
    fn restatements_share_an_essence_and_different_advice_does_not() {
        assert_eq!(essence("Pin the linter version."), essence("pin the  linter\nversion"));
        assert_eq!(essence("Caf\u{e9}!"), essence("cafe\u{301}"));
        for (one, other) in [
            ("Keep x > 5", "Keep x < 5"),
            ("Use C++", "Use C#"),
            ("Copy with -r", "Copy with -R"),
            ("Run `git branch d`", "Run `git branch D`"),
            ("Never run git add .", "Never run git add"),
        ] {
            assert_ne!(essence(one), essence(other));
        }
    }
}
