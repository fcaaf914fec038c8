//! Drafting action rules from a checkout's written lessons. Nothing here needs a store.
//!
//! ```
//! use heeded::Project;
//! use heeded::drafts::Drafting;
//!
//! # let folder = tempfile::tempdir()?;
//! # let checkout = folder.path();
//! std::fs::write(checkout.join("AGENTS.md"), "- Never use `git stash`.\n")?;
//! let drafting = Drafting::of(&Project::around(checkout)?, &[])?;
//! assert_eq!(drafting.drafts.rules[0].id, "no-git-stash");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agents;
mod saving;

use std::path::{Path, PathBuf};

pub use agents::{Tried, TriedRule};
pub use heeded_draft::{Advice, Draft, Drafts, Fate, Reason, Stale, brief};
use heeded_draft::{Lesson, Surroundings};
use heeded_guard::{AnyRule, parse_any_rules};
use heeded_memory::import::{Checkout, SourceFile};

use crate::actions::passes;
use crate::{Layout, Project, Result};

/// The drafts of some rule files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Drafting {
    /// The files that were read, from the checkout's root.
    pub files: Vec<String>,
    /// What their lessons come to.
    pub drafts: Drafts,
    lessons: Vec<Lesson>,
}

/// Tries drafts with the parser and the judge that the hooks use.
struct Bench<'a> {
    /// `None` if the files are not the checkout's own.
    root: Option<&'a Path>,
}

impl Drafting {
    /// Drafts from these files or, with none, from all the rule files of the project's checkout.
    pub fn of(project: &Project, files: &[PathBuf]) -> Result<Self> {
        let root = project.checkout_root();
        let read = match (&root, files) {
            (Some(root), []) => Checkout::at(root).read_rule_files(root),
            (Some(root), _) => Checkout::at(root).read(files)?,
            (None, _) => heeded_memory::import::read(files, None)?,
        };
        let with_text =
            read.iter().filter(|file| !matches!(file.layout(), Layout::Folder | Layout::Gone));
        let files = Vec::from_iter(with_text.map(|file| file.name().to_owned()));
        let root = root.filter(|_| files.iter().all(|name| Path::new(name).is_relative()));
        let lessons = lessons_of(&read);
        let drafts = heeded_draft::draft(&lessons, &Bench { root: root.as_deref() });
        Ok(Self { files, drafts, lessons })
    }

    /// The drafts as rules, in their order.
    pub fn rules(&self) -> Vec<AnyRule> {
        self.drafts.rules.iter().flat_map(|draft| parse_any_rules(&draft.toml)).flatten().collect()
    }
}

fn lessons_of(files: &[SourceFile]) -> Vec<Lesson> {
    let mut lessons = Vec::new();
    for file in files {
        for written in file.standing_lessons() {
            let mut lesson = Lesson::new(file.name(), written.line, &written.body);
            lesson.end_line = written.end_line;
            lesson.context = written.context;
            lesson.folders = written.folders;
            lesson.globs = written.globs.iter().map(ToString::to_string).collect();
            lesson.is_a_directive = written.is_a_directive;
            lessons.push(lesson);
        }
    }
    lessons
}

impl Surroundings for Bench<'_> {
    fn failed_tests(&self, rule: &str) -> Option<Vec<usize>> {
        let Some(AnyRule::Action(rule)) = parse_any_rules(rule).ok()?.pop() else { return None };
        let examples = rule.examples().into_iter().enumerate();
        Some(examples.filter(|(_, example)| !passes(&rule, example)).map(|(at, _)| at).collect())
    }

    fn has_path(&self, path: &str) -> Option<bool> {
        Some(self.root?.join(path).exists())
    }
}
