//! Codex's patches, which start with `*** Begin Patch`.

use heeded_receipts::action::{Action, Change, Write};

use crate::edits::surplus;
use crate::paths;

/// Applying a patch in Codex's format. A moved file is deleted at one path and made at the other.
///
/// Text that names no file sets `unknown`.
pub fn patch(text: &str) -> Action {
    let mut action = Action::default();
    action.writes = writes(text);
    for write in &mut action.writes {
        write.file = paths::literal(&write.file.path);
    }
    if action.writes.is_empty() {
        action.unknown = Some("its patch names no file".to_owned());
    }
    action
}

/// The part of a patch that is about one file.
struct Section<'a> {
    path: &'a str,
    change: Change,
    moved_to: Option<&'a str>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

const HEADERS: [(&str, Change); 3] = [
    ("*** Add File:", Change::Replace),
    ("*** Update File:", Change::Edit),
    ("*** Delete File:", Change::Delete),
];

/// What a patch writes, with each path exactly as the patch gives it.
pub(crate) fn writes(text: &str) -> Vec<Write> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines() {
        // Codex allows an indented header, but within an update such a line is context.
        let is_updating = sections.last().is_some_and(|section| section.change == Change::Edit);
        let header = if is_updating { line } else { line.trim_start() };
        if let Some(section) = Section::starting_at(header) {
            sections.push(section);
        } else if let Some(section) = sections.last_mut() {
            section.take(line);
        }
    }
    sections.into_iter().flat_map(Section::into_writes).collect()
}

impl<'a> Section<'a> {
    fn starting_at(line: &'a str) -> Option<Self> {
        HEADERS.iter().find_map(|&(header, change)| {
            let path = line.strip_prefix(header)?.trim();
            Some(Self { path, change, moved_to: None, old: Vec::new(), new: Vec::new() })
        })
    }

    fn take(&mut self, line: &'a str) {
        if let Some(path) = line.strip_prefix("*** Move to:") {
            self.moved_to = Some(path.trim());
        } else if let Some(added) = line.strip_prefix('+') {
            self.new.push(added);
        } else if let Some(removed) = line.strip_prefix('-') {
            self.old.push(removed);
        }
    }

    fn into_writes(self) -> Vec<Write> {
        let mut write = Write::default();
        write.file.path = self.path.to_owned();
        write.change = self.change;
        write.added = surplus(&self.new, &self.old);
        write.removed = (self.change == Change::Edit).then(|| surplus(&self.old, &self.new));
        let Some(destination) = self.moved_to.filter(|path| *path != self.path) else {
            return vec![write];
        };
        let source = Write::new(write.file.clone(), Change::Delete);
        write.file.path = destination.to_owned();
        write.change = Change::Replace;
        vec![source, write]
    }
}
