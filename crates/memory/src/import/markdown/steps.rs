//! Numbered lists. A step of a procedure misleads by itself, and a numbered rule does not.

use super::blocks::Item;
use super::prose;

/// A procedure stays whole up to this size.
const WHOLE_BYTES: usize = 900;

const NAMES_A_PROCEDURE: [&str; 12] = [
    "step",
    "steps",
    "workflow",
    "procedure",
    "process",
    "order",
    "sequence",
    "checklist",
    "how",
    "release",
    "releasing",
    "setup",
];
const NAMES_RULES: [&str; 10] = [
    "rules",
    "principles",
    "guidelines",
    "conventions",
    "practices",
    "standards",
    "style",
    "requirements",
    "tips",
    "notes",
];

/// How a list is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    /// Each item stands alone.
    Rules,
    /// It is one lesson.
    Whole,
    /// Each item is a lesson that says which step it is.
    Steps,
}

/// `title` is the nearest heading or lead-in.
pub(super) fn reading_of(items: &[Item], title: &str) -> Reading {
    if items.len() < 2 || items.iter().any(|item| item.number.is_none()) {
        return Reading::Rules;
    }
    let is_called_one = prose::has_any(title, &NAMES_A_PROCEDURE, &[]);
    let is_called_rules = prose::has_any(title, &NAMES_RULES, &[]) || prose::prohibits(title);
    let is_a_topic = |item: &Item| prose::is_topic(item.lead()) && !item.children().is_empty();
    let standing = items.iter().filter(|item| prose::commands(item.lead()) || is_a_topic(item));
    let has_rules = standing.count() * 3 > items.len();
    if !is_called_one && (is_called_rules || has_rules) {
        Reading::Rules
    } else if items.iter().map(Item::size).sum::<usize>() <= WHOLE_BYTES {
        Reading::Whole
    } else if is_called_one {
        Reading::Steps
    } else {
        Reading::Rules
    }
}
