//! What an import did.

use serde::Serialize;

use crate::import::{Layout, Skip};

/// What an import did, in all and file by file.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// Lessons that are new, or back after being retired.
    pub added: usize,
    /// Lessons that were already there.
    pub unchanged: usize,
    /// Lessons that keep their id under another heading, or with other words.
    pub updated: usize,
    /// Lessons that no file holds any more.
    pub retired: usize,
    /// Parts of the files that did not become lessons.
    pub skipped: usize,
    /// The same for each file.
    pub files: Vec<FileReport>,
}

/// What an import did with one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The file, relative to the project's root if it is inside.
    pub file: String,
    /// How it was read.
    pub layout: Layout,
    /// Lessons that are new, or back after being retired.
    pub added: usize,
    /// Lessons that were already there.
    pub unchanged: usize,
    /// Lessons that keep their id under another heading, or with other words.
    pub updated: usize,
    /// Lessons that left it, or a file that it included, and that no other file holds.
    pub retired: usize,
    /// Each part that did not become a lesson, with the reason.
    pub skips: Vec<Skip>,
    /// Anything else worth knowing about the file.
    pub notes: Vec<String>,
}

impl ImportReport {
    pub(super) fn of(files: Vec<FileReport>) -> Self {
        let sum = |count: fn(&FileReport) -> usize| files.iter().map(count).sum();
        Self {
            added: sum(|file| file.added),
            unchanged: sum(|file| file.unchanged),
            updated: sum(|file| file.updated),
            retired: sum(|file| file.retired),
            skipped: sum(|file| file.skips.len()),
            files,
        }
    }
}
