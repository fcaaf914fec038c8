//! The index of Claude's memory folder, whose lines only point to the memories.

use std::path::Path;

use super::parsed::Mention;
use super::{Parsed, SkipReason};

/// Turns each line such as `- [Tests](tests.md) - no mocks` into an include of its file.
pub(super) fn follow_index(path: &Path, parsed: &mut Parsed) {
    if !path.ends_with("MEMORY.md") {
        return;
    }
    for entry in std::mem::take(&mut parsed.entries) {
        match linked_file(&entry.body).filter(|file| path.with_file_name(file).is_file()) {
            Some(file) => {
                parsed.mentions.push(Mention {
                    path: file.into(),
                    line: entry.line,
                    is_alone: true,
                });
                parsed.skip(entry.line, SkipReason::NoAdvice("it only points to a memory"));
            }
            None => parsed.entries.push(entry),
        }
    }
}

fn linked_file(line: &str) -> Option<&str> {
    let (_, after_title) = line.strip_prefix('[')?.split_once("](")?;
    let file = after_title.split_once(')')?.0;
    (file.ends_with(".md") && !line.contains('\n')).then_some(file)
}
