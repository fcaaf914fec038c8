//! The tools that read, write or edit one file.

use std::collections::HashMap;

use heeded_receipts::action::{Action, Change, Write};

use crate::paths;

/// Reading a file.
pub fn read(path: &str) -> Action {
    let mut action = Action::default();
    action.reads.push(paths::literal(path));
    action
}

/// Making a file, or replacing all its content.
pub fn write(path: &str, content: &str) -> Action {
    let mut write = Write::new(paths::literal(path), Change::Replace);
    write.added = content.lines().map(str::to_owned).collect();
    let mut action = Action::default();
    action.writes.push(write);
    action
}

/// Replacing each old text in a file with its new text.
///
/// A line that is only kept, or moved, is neither added nor removed.
pub fn edit(path: &str, replacements: &[(&str, &str)]) -> Action {
    let old: Vec<_> = replacements.iter().flat_map(|(old, _)| old.lines()).collect();
    let new: Vec<_> = replacements.iter().flat_map(|(_, new)| new.lines()).collect();
    let mut write = Write::new(paths::literal(path), Change::Edit);
    write.added = surplus(&new, &old);
    write.removed = Some(surplus(&old, &new));
    let mut action = Action::default();
    action.writes.push(write);
    action
}

/// The `lines` that are left once each of `others` has cancelled one that equals it.
pub(crate) fn surplus(lines: &[&str], others: &[&str]) -> Vec<String> {
    let mut counts = HashMap::<&str, usize>::new();
    for line in others {
        *counts.entry(line).or_default() += 1;
    }
    let mut left = Vec::new();
    for line in lines {
        match counts.get_mut(line) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push((*line).to_owned()),
        }
    }
    left
}
