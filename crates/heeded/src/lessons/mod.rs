//! The project's lessons. This file saves, imports and pins them.

mod following;
mod model;
mod observed;
mod pages;
mod proposals;
mod reading;
mod view;

use std::path::PathBuf;

use heeded_memory::import::{self, Checkout, SourceFile};
use heeded_receipts::ledger::retrying;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Error, Heeded, ImportReport, LessonId, NewLesson, Progress, Result};
pub use following::StaleFile;
pub use model::ModelStatus;
pub use observed::CitedLesson;
pub use pages::{LessonFilter, LessonPage};
pub use proposals::Proposed;
pub use reading::Listed;
pub use view::{Lesson, Place};

/// A saved lesson.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Remembered {
    /// The lesson, as it now stands.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// False when it restates a lesson that was already there, whose id it has.
    pub created: bool,
    /// Other lessons with mostly the same words. They may say the opposite, so none is merged.
    pub similar: Vec<Lesson>,
}

impl Heeded {
    /// Saves a lesson. Once this returns, the lesson survives a crash.
    pub fn remember(&self, lesson: impl Into<NewLesson>) -> Result<Remembered> {
        let (new, now) = (lesson.into(), Timestamp::now());
        new.check(now)?;
        let project = self.owners_upkeep(true)?;
        // Asked first, so that no failure can follow the commit and hide it.
        let similar =
            project.with_index(|index| index.similar(&project.ledger, new.text(), now))?;
        let saved = retrying(&project.ledger, || project.shelf().remember(&new, now))?;
        // As after an import.
        let _ = project.catch_up(1, &mut |_| {});

        let lesson = Lesson::of(&saved.lesson, now);
        let is_other = |id: &LessonId| *id != lesson.id && !lesson.supersedes.contains(id);
        let similar =
            similar.iter().filter(|other| is_other(other.id())).map(|other| Lesson::of(other, now));
        Ok(Remembered { similar: similar.collect(), lesson, created: saved.is_new })
    }

    /// Imports files, folders of rule files, or `-` for standard input, all or nothing. Importing
    /// a file again adds what is new, retires what left it, and revives nothing.
    pub fn import(
        &self,
        paths: &[PathBuf],
        progress: impl FnMut(Progress),
    ) -> Result<ImportReport> {
        self.import_as(paths, |file| file, progress)
    }

    /// The files that coding agents load their rules from in the project's checkout, at any depth.
    pub fn rule_files(&self) -> Vec<PathBuf> {
        self.project
            .checkout_root()
            .map(|root| Checkout::at(&root).rule_files())
            .unwrap_or_default()
    }

    /// Imports all of those. From then on, each checkout's lessons follow its own rule files.
    pub fn import_rule_files(&self, mut progress: impl FnMut(Progress)) -> Result<ImportReport> {
        self.require_owner()?;
        let root = self.project.checkout_root().ok_or_else(|| {
            Error::new("project_unknown", "this project has no folder to search", "name the files")
        })?;
        progress(Progress::Reading);
        self.import_read(self.project.checkout_at(&root).read_rule_files(&root), progress)
    }

    /// [`import`](Self::import), for logs and conversations: each entry is also found by the words
    /// of its neighbours. That hurts where neighbours are unrelated, as in a rule file.
    pub fn import_ordered(
        &self,
        paths: &[PathBuf],
        progress: impl FnMut(Progress),
    ) -> Result<ImportReport> {
        self.import_as(paths, SourceFile::ordered, progress)
    }

    fn import_as(
        &self,
        paths: &[PathBuf],
        each: fn(SourceFile) -> SourceFile,
        mut progress: impl FnMut(Progress),
    ) -> Result<ImportReport> {
        self.require_owner()?;
        progress(Progress::Reading);
        let files = self.project.read(paths)?;
        self.import_read(files.into_iter().map(each).collect(), progress)
    }

    fn import_read(
        &self,
        files: Vec<SourceFile>,
        mut progress: impl FnMut(Progress),
    ) -> Result<ImportReport> {
        let project = self.owners_upkeep(true)?;
        let report = project.import(&files, &mut progress)?;
        if project.shelf().follows_files()? {
            // So that it can be found again after a move.
            project.enter_in_directory()?;
        }
        drop(files);
        // This only spares the next search the wait. If it fails, that search says why.
        let _ = project.catch_up(usize::MAX, &mut progress);
        Ok(report)
    }

    /// Retires the lessons that only these files or folders hold. They need not still exist.
    pub fn retire(&self, paths: &[PathBuf]) -> Result<ImportReport> {
        let files = import::unwanted(paths, self.project.import_root())?;
        self.owners_upkeep(false)?.import(&files, &mut |_| {})
    }

    /// Makes every recall deliver a lesson, or stops that. Only an active lesson can be pinned.
    pub fn pin(&self, id: &LessonId, pinned: bool) -> Result<Lesson> {
        let (project, now) = (self.owners_upkeep(false)?, Timestamp::now());
        let stored = retrying(&project.ledger, || project.shelf().pin(id, pinned, now))?;
        Ok(Lesson::of(&self.access()?.view().apply(stored), now))
    }
}
