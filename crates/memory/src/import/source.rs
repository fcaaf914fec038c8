//! A file that has been read.

use std::collections::BTreeSet;

use heeded_receipts::Sha256;

use super::{Layout, Parsed, SkipReason};
use crate::Glob;
use crate::verbs::is_a_directive;

/// A file that has been read and parsed.
pub struct SourceFile {
    pub(crate) name: String,
    pub(crate) is_named: bool,
    pub(crate) is_ordered: bool,
    pub(crate) includes: BTreeSet<String>,
    pub(crate) parsed: Parsed,
    pub(crate) following: Following,
    pub(crate) unfinished: Option<Unfinished>,
    /// The folders that it governs, of which the empty one is the whole project.
    pub(super) governs: BTreeSet<String>,
    pub(super) digest: Sha256,
}

/// A lesson as a file gives it, with no store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Written {
    /// Its first line, counting from 1.
    pub line: u32,
    /// Its last line.
    pub end_line: u32,
    /// The headings and lead-ins above it, outermost first.
    pub context: Vec<String>,
    /// Its own words.
    pub body: String,
    /// The folders that its file governs, or none for the whole project.
    pub folders: Vec<String>,
    /// The files that it is tied to within those, or none for all.
    pub globs: Vec<Glob>,
    /// Whether it tells its reader what to do.
    pub is_a_directive: bool,
}

/// What importing a file does to whether checkouts follow it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Following {
    Unchanged,
    Starts,
    /// It is no longer followed for having been named.
    Stops,
    /// It is not followed even if it is a rule file.
    Refused,
}

/// A sign that a file which has just been changed is still being written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unfinished {
    /// It is empty, or ends inside its settings, a heading or some code.
    Plainly,
    /// Its last line has no end, as it has none in many finished files too.
    Perhaps,
}

impl SourceFile {
    pub(crate) fn empty(name: String, layout: Layout) -> Self {
        Self {
            name,
            is_named: true,
            is_ordered: false,
            includes: BTreeSet::new(),
            parsed: Parsed::new(layout),
            following: Following::Unchanged,
            unfinished: None,
            governs: BTreeSet::new(),
            digest: Sha256::of(""),
        }
    }

    /// The file as a log or a conversation, in which each entry is about what its neighbours are.
    #[must_use]
    pub fn ordered(self) -> Self {
        Self { is_ordered: true, following: Following::Stops, ..self }
    }

    /// The file as one that is asked for. If it was named, its lessons come in every folder, unrequested.
    #[must_use]
    pub fn asked_for(mut self) -> Self {
        for entry in self.parsed.entries.iter_mut().filter(|_| self.is_named) {
            entry.reach.folders.clear();
            entry.reach.on_request = None;
        }
        self
    }

    /// Its path, from the project's root if it is inside.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it was read.
    pub fn layout(&self) -> Layout {
        self.parsed.layout
    }

    /// Its lessons, without those that hold only when they are asked for.
    pub fn standing_lessons(&self) -> impl Iterator<Item = Written> {
        let folders =
            Vec::from_iter(self.governs.iter().filter(|_| !self.governs.contains("")).cloned());
        let standing = self.parsed.entries.iter().filter(|entry| entry.reach.on_request.is_none());
        standing.map(move |entry| {
            let narrows = |glob: &&Glob| {
                !glob.covers_everything()
                    && !folders.iter().any(|folder| **glob == Glob::all_in(folder))
            };
            Written {
                line: entry.line,
                end_line: entry.end_line,
                context: entry.context.clone(),
                body: entry.body.clone(),
                globs: entry.reach.globs.iter().filter(narrows).cloned().collect(),
                folders: folders.clone(),
                is_a_directive: is_a_directive(&entry.context, &entry.body),
            }
        })
    }

    /// The digest of the bytes that were read.
    pub fn digest(&self) -> Sha256 {
        self.digest
    }

    /// Takes back all that it seemed to say, so that importing it changes nothing.
    pub(crate) fn distrust(&mut self, cause: String) {
        self.parsed = Parsed::new(self.parsed.layout);
        self.parsed.skip(1, SkipReason::Unreadable(cause));
    }

    /// Ties its lessons to the folders that it governs. Their globs are written from there.
    pub(super) fn confine(&mut self) {
        if self.governs.is_empty() || self.governs.contains("") {
            return;
        }
        for reach in self.parsed.entries.iter_mut().map(|entry| &mut entry.reach) {
            let written = std::mem::take(&mut reach.globs);
            // A description says by itself when its rule is wanted.
            let is_described = reach.topic.is_some() && reach.pinned.is_none();
            let is_chosen = is_described || reach.on_request.is_some();
            for folder in &self.governs {
                reach.globs.extend(written.iter().map(|glob| glob.under(folder)));
                if written.iter().all(Glob::excludes) && !is_chosen {
                    reach.globs.push(Glob::all_in(folder));
                }
            }
            reach.folders = self.governs.iter().filter(|_| !is_described).cloned().collect();
            reach.pinned = None;
        }
    }
}

impl Unfinished {
    pub(super) fn of(text: &str) -> Option<Self> {
        let count = |mark| text.lines().filter(|line| line.trim_start().starts_with(mark)).count();
        let is_in_settings = text.starts_with("---") && count("---") == 1;
        let last_line = text.rsplit('\n').next().unwrap_or_default().trim();
        let has_no_words = last_line.starts_with('#') || matches!(last_line, "-" | "*");
        if text.trim().is_empty() || is_in_settings || count("```") % 2 == 1 || has_no_words {
            Some(Self::Plainly)
        } else {
            (!last_line.is_empty()).then_some(Self::Perhaps)
        }
    }
}
