//! Brace expansion: `a.{c,h}` and `{1..3}`.
//!
//! Only unquoted braces expand, so those are first turned into characters of their own.

use crate::limits::MAX_UNROLLED;

const OPEN: char = '\u{10FFF1}';
const COMMA: char = '\u{10FFF2}';
const CLOSE: char = '\u{10FFF3}';

/// A word with more pairs of braces than this is left as it is.
const MAX_PAIRS: usize = 8;

/// Marks the braces and commas of unquoted text.
pub(super) fn mark(bare: &str) -> String {
    swap(bare, [('{', OPEN), (',', COMMA), ('}', CLOSE)])
}

fn unmark(word: &str) -> String {
    swap(word, [(OPEN, '{'), (COMMA, ','), (CLOSE, '}')])
}

fn swap(text: &str, pairs: [(char, char); 3]) -> String {
    let swapped = |old| pairs.iter().find(|(from, _)| *from == old).map_or(old, |(_, to)| *to);
    text.chars().map(swapped).collect()
}

/// The words that a marked word stands for. If there are too many, it stands for itself.
pub(super) fn expand(word: &str) -> Vec<String> {
    if word.len() > 4096 || word.matches(OPEN).count() > MAX_PAIRS {
        return vec![unmark(word)];
    }
    let mut done = Vec::new();
    let mut pending = vec![word.to_owned()];
    while let Some(next) = pending.pop() {
        match next.match_indices(OPEN).find_map(|(open, _)| expand_pair(&next, open)) {
            Some(words) => pending.extend(words.into_iter().rev()),
            None => done.push(unmark(&next)),
        }
        if done.len() + pending.len() > MAX_UNROLLED {
            return vec![unmark(word)];
        }
    }
    done
}

/// Expands the pair that opens at `open`, unless it is neither a list nor a range.
fn expand_pair(word: &str, open: usize) -> Option<Vec<String>> {
    let (before, rest) = word.split_at(open);
    let mut depth = 0;
    let mut items = Vec::new();
    let mut item_start = OPEN.len_utf8();
    for (at, character) in rest.char_indices() {
        depth += i32::from(character == OPEN) - i32::from(character == CLOSE);
        if depth == 0 || (depth == 1 && character == COMMA) {
            items.push(rest[item_start..at].to_owned());
            item_start = at + character.len_utf8();
        }
        if depth == 0 {
            let items = if let [only] = items.as_slice() { range(only)? } else { items };
            let after = &rest[item_start..];
            return Some(items.iter().map(|item| format!("{before}{item}{after}")).collect());
        }
    }
    None
}

fn range(text: &str) -> Option<Vec<String>> {
    let (first, last) = text.split_once("..")?;
    let width = if first.starts_with('0') { first.len() } else { 0 };
    let numbers = first.parse::<u32>().ok()?..=last.parse().ok()?;
    let items: Vec<_> =
        numbers.take(MAX_UNROLLED + 1).map(|number| format!("{number:0width$}")).collect();
    (!items.is_empty()).then_some(items)
}
