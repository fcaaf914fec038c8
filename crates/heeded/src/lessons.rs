//! Saving, importing, listing and searching lessons.

use std::path::PathBuf;

use heeded_memory::import::{self, SourceFile};
use heeded_receipts::ledger::retrying;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Heeded, ImportReport, Lesson, LessonId, NewLesson, Progress, Result, Standing, Usage};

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

/// A lesson with its record of use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Listed {
    /// The lesson.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// How often it was delivered and assessed.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Heeded {
    /// Saves a lesson. Once this returns, the lesson survives a crash.
    pub fn remember(&self, lesson: impl Into<NewLesson>) -> Result<Remembered> {
        let (new, now) = (lesson.into(), Timestamp::now());
        new.check(now)?;
        let session = self.owners_upkeep(true)?;
        // Asked first, so that no failure can follow the commit and hide it.
        let similar =
            session.with_index(|index| index.similar(&session.ledger, new.text(), now))?;
        let saved = retrying(&session.ledger, || session.shelf().remember(&new, now))?;
        // As after an import.
        let _ = session.catch_up(1, &mut |_| {});

        let lesson = Lesson::of(&saved.lesson, now);
        let is_other = |id: &LessonId| *id != lesson.id && !lesson.supersedes.contains(id);
        let similar = similar.iter().filter(|it| is_other(it.id())).map(|it| Lesson::of(it, now));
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
        let files =
            Vec::from_iter(import::read(paths, self.project.import_root())?.into_iter().map(each));
        let session = self.owners_upkeep(true)?;
        let report = session.import(&files, &mut progress)?;
        drop(files);
        // This only spares the next search the wait. If it fails, that search says why.
        let _ = session.catch_up(usize::MAX, &mut progress);
        Ok(report)
    }

    /// Retires the lessons that only these files or folders hold. They need not still exist.
    pub fn retire(&self, paths: &[PathBuf]) -> Result<ImportReport> {
        let files = import::unwanted(paths, self.project.import_root())?;
        self.owners_upkeep(false)?.import(&files, &mut |_| {})
    }

    /// The active lessons, oldest first.
    pub fn lessons(&self) -> Result<Vec<Listed>> {
        let mut lessons = self.all_lessons()?;
        lessons.retain(|listed| listed.lesson.standing == Standing::Active);
        Ok(lessons)
    }

    /// The lessons of every standing, oldest first.
    pub fn all_lessons(&self) -> Result<Vec<Listed>> {
        let (session, _) = self.lessons_view()?;
        let now = Timestamp::now();
        let mut usage = std::collections::HashMap::new();
        session.journal().count_usage(&mut usage, &mut 0)?;
        let listed = |stored: heeded_memory::Lesson| Listed {
            usage: usage.get(stored.id().as_str()).copied().unwrap_or_default(),
            lesson: Lesson::of(&stored, now),
        };
        Ok(session.shelf().all()?.into_iter().map(listed).collect())
    }

    /// Whether a lesson has ever been saved in this project.
    pub fn has_had_lessons(&self) -> Result<bool> {
        Ok(self.existing()?.shelf().has_changed_since(0)?)
    }

    /// The active lessons that share a word with the query or, with a model, are close to it, best first. Records nothing.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Lesson>> {
        let (session, _) = self.lessons_view()?;
        let now = Timestamp::now();
        let found = session.with_index(|index| index.search(&session.ledger, query, limit, now))?;
        Ok(found.iter().map(|stored| Lesson::of(stored, now)).collect())
    }

    /// Makes every recall deliver a lesson, or stops that. Only an active lesson can be pinned.
    pub fn pin(&self, id: &LessonId, pinned: bool) -> Result<Lesson> {
        let (session, now) = (self.owners_upkeep(false)?, Timestamp::now());
        let stored = retrying(&session.ledger, || session.shelf().pin(id, pinned, now))?;
        Ok(Lesson::of(&stored, now))
    }
}
