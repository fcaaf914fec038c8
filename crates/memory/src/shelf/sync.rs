//! Bringing the stored lessons in line with the files that they come from.

use std::collections::{BTreeSet, HashMap, HashSet};

use heeded_receipts::ledger::{Batch, Key, Scan, scan_all};
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::draft::{Draft, Found, Slot};
use super::{FORGOTTEN, FileReport, ImportReport, LESSON, SOURCE, Shelf};
use crate::import::{Entry, Layout, Skip, SkipReason, SourceFile};
use crate::lesson::{Order, Viewed};
use crate::{Lesson, LessonId, MemoryError, Origin, Progress, Standing, wording};

/// How a file came to be imported.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Source {
    /// The owner named it, so it stays when nothing includes it.
    named: bool,
    includes: BTreeSet<String>,
}

pub(super) struct Sync<'a> {
    pub(super) draft: Draft<'a>,
    sources: IndexMap<Key, Slot<Source>>,
    /// Usually nothing is, which saves a lookup for each lesson.
    anything_is_forgotten: bool,
    /// By the essence of its body, each lesson of the current file whose heading may have changed.
    reheaded: HashMap<String, Box<Lesson>>,
}

enum Placed {
    Added(LessonId),
    Unchanged(LessonId),
    Updated(LessonId),
    /// It keeps its place in the file, by which it is known if its heading changes.
    Superseded(LessonId),
    Skipped(SkipReason),
}

impl Shelf<'_> {
    /// Plans an import: adds what is new, retires what left its file, and leaves alone what was
    /// forgotten or superseded.
    pub fn import(
        self,
        files: &[SourceFile],
        now: Timestamp,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(ImportReport, Batch), MemoryError> {
        let (report, sync) = self.compare(files, now, progress)?;
        let mut batch = sync.into_batch()?;
        self.note_following(files, &mut batch)?;
        Ok((report, batch))
    }
}

impl<'a> Shelf<'a> {
    /// Works out how the lessons would stand after an import.
    pub(super) fn compare(
        self,
        files: &[SourceFile],
        now: Timestamp,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(ImportReport, Sync<'a>), MemoryError> {
        let mut sync = Sync {
            draft: Draft::new(self, now),
            sources: IndexMap::new(),
            anything_is_forgotten: !self.0.scan(Scan::Revisions(FORGOTTEN), 0, 1)?.is_empty(),
            reheaded: HashMap::new(),
        };
        let total = files.iter().map(|file| file.parsed.entries.len() as u64).sum();
        let mut done = 0;
        let mut tick = || {
            done += 1;
            progress(Progress::Comparing { done, total });
        };
        let mut placed = Vec::new();
        for file in files {
            placed.push(sync.place_all(file, &mut tick)?);
        }

        // Only now, so that a lesson that moved from one file to another is never retired.
        let mut reports = Vec::new();
        for (file, (mut report, left, dropped_includes)) in files.iter().zip(placed) {
            report.retired = sync.detach(&file.name, left)? + sync.release(dropped_includes)?;
            // A folder's files speak for themselves.
            let is_silent = report.layout == Layout::Folder
                || (report.layout == Layout::Gone && !file.is_named);
            if !is_silent || report.retired + report.notes.len() > 0 {
                reports.push(report);
            }
        }
        Ok((ImportReport::of(reports), sync))
    }
}

impl Sync<'_> {
    /// Gives the file's report, the lessons that have left it and the files it no longer includes.
    fn place_all(
        &mut self,
        file: &SourceFile,
        tick: &mut dyn FnMut(),
    ) -> Result<(FileReport, Vec<LessonId>, Vec<String>), MemoryError> {
        let parsed = &file.parsed;
        let mut report = FileReport {
            file: file.name.clone(),
            layout: parsed.layout,
            added: 0,
            unchanged: 0,
            updated: 0,
            retired: 0,
            skips: parsed.skips.clone(),
            notes: parsed.notes.clone(),
        };
        let earlier = self.source(&file.name)?.value.clone();
        let mut left = self.lessons_of(&file.name)?;
        self.find_reheaded(file, &left)?;
        let (mut present, mut after) = (HashSet::new(), None);
        for entry in &parsed.entries {
            tick();
            let (count, id) = match self.place(
                file,
                entry,
                file.is_ordered.then(|| Order { after: after.clone() }),
            )? {
                Placed::Added(id) => (&mut report.added, id),
                Placed::Unchanged(id) => (&mut report.unchanged, id),
                Placed::Updated(id) => (&mut report.updated, id),
                Placed::Superseded(id) => {
                    report.skips.push(Skip { line: entry.line, reason: SkipReason::Superseded });
                    present.insert(id);
                    continue;
                }
                Placed::Skipped(reason) => {
                    report.skips.push(Skip { line: entry.line, reason });
                    continue;
                }
            };
            *count += 1;
            after = file.is_ordered.then(|| id.clone());
            present.insert(id);
        }
        report.skips.sort_by_key(|skip| skip.line);
        left.retain(|id| !present.contains(id));

        let earlier = earlier.unwrap_or_default();
        let mut includes = file.includes.clone();
        if parsed.is_partial {
            // What seems to have left may only be in the part that could not be read.
            if !std::mem::take(&mut left).is_empty() {
                report.notes.push("nothing was retired, since this may not be all of it".into());
            }
            includes.extend(earlier.includes.iter().cloned());
        }
        let dropped = earlier.includes.difference(&includes).cloned().collect();
        self.source(&file.name)?.set(Source { named: earlier.named || file.is_named, includes });
        Ok((report, left, dropped))
    }

    /// Renaming a heading must not cost its lessons their ids, counts, pins and successors.
    fn find_reheaded(&mut self, file: &SourceFile, stored: &[LessonId]) -> Result<(), MemoryError> {
        self.reheaded.clear();
        if stored.is_empty() || file.parsed.is_partial {
            return Ok(());
        }
        let written: HashSet<_> = file.parsed.entries.iter().map(Entry::essence).collect();
        for id in stored {
            if let Found::Lesson(lesson) = self.draft.by_id(id)?
                && lesson.is_only_in(&file.name)
                && !written.contains(&lesson.essence())
            {
                self.reheaded.insert(wording::essence(&lesson.body), lesson);
            }
        }
        Ok(())
    }

    fn place(
        &mut self,
        source: &SourceFile,
        entry: &Entry,
        order: Option<Order>,
    ) -> Result<Placed, MemoryError> {
        let file = source.name.as_str();
        let (draft, essence) = (&mut self.draft, entry.essence());
        let (shelf, now) = (draft.shelf, draft.now);
        let same_words = draft.saying(&essence)?;
        let is_claimed = matches!(same_words, Found::Lesson(_));
        let found = match (&entry.id, same_words) {
            (Some(id), same_words) => match draft.by_id(id)? {
                Found::Nothing if matches!(same_words, Found::Forgotten) => Found::Forgotten,
                found => found,
            },
            (None, Found::Nothing) if !self.reheaded.is_empty() => self
                .reheaded
                .remove(&wording::essence(&entry.body))
                .map_or(Found::Nothing, Found::Lesson),
            (None, same_words) => same_words,
        };
        let was_forgotten_here = || {
            shelf.0.get(FORGOTTEN, shelf.forgotten_key(file, &entry.body)).map(|it| it.is_some())
        };
        let mut lesson = match found {
            Found::Lesson(lesson) => *lesson,
            Found::Forgotten => return Ok(Placed::Skipped(SkipReason::Forgotten)),
            Found::Nothing if self.anything_is_forgotten && was_forgotten_here()? => {
                return Ok(Placed::Skipped(SkipReason::Forgotten));
            }
            Found::Nothing if entry.reach.expires.is_some_and(|expiry| expiry <= now) => {
                return Ok(Placed::Skipped(SkipReason::Expired));
            }
            Found::Nothing => {
                let id = entry.id.clone().map_or_else(|| draft.new_id(), Ok)?;
                Lesson::new(id, entry.context.clone(), entry.body.clone(), now)
            }
        };

        let standing = lesson.standing(now);
        // An export has only the titles that are delivered.
        let is_as_exported = entry.id.is_some() && lesson.text() == entry.text();
        let is_reworded = lesson.essence() != essence && !is_as_exported;
        // Mem0's ids are unique, so another file with the same one is a later export.
        if is_reworded && source.parsed.layout == Layout::Mem0 && !lesson.remembered {
            lesson.origins.clear();
        }
        let is_only_here = lesson.is_only_in(file);
        if standing == Standing::Superseded {
            return Ok(Placed::Superseded(lesson.id));
        } else if is_reworded && !is_only_here {
            return Ok(Placed::Skipped(SkipReason::IdTaken));
        } else if is_only_here {
            (lesson.context, lesson.body) = (entry.context.clone(), entry.body.clone());
            lesson.unspoken.clone_from(&entry.unspoken);
        }
        lesson.viewed = lesson.viewed.and(Some(Viewed::Too));
        let (line, end_line, reach) = (entry.line, entry.end_line, entry.reach.clone());
        let origin = Origin { file: file.to_owned(), line, end_line, reach, order };
        match lesson.origins.iter_mut().find(|known| known.file == file) {
            Some(known) => *known = origin,
            None => lesson.origins.push(origin),
        }

        let id = lesson.id.clone();
        if !is_claimed {
            draft.claim(&essence, &id)?;
        }
        draft.save(lesson)?;
        Ok(match standing {
            Standing::Retired => Placed::Added(id),
            _ if is_reworded => Placed::Updated(id),
            _ => Placed::Unchanged(id),
        })
    }

    /// Takes lessons out of a file, and counts those that this retires.
    fn detach(&mut self, file: &str, lessons: Vec<LessonId>) -> Result<usize, MemoryError> {
        let mut retired = 0;
        for id in lessons {
            let Found::Lesson(mut lesson) = self.draft.by_id(&id)? else { continue };
            let was_held = !lesson.origins.is_empty();
            lesson.origins.retain(|origin| origin.file != file);
            retired +=
                usize::from(was_held && lesson.standing(self.draft.now) == Standing::Retired);
            self.draft.save(*lesson)?;
        }
        Ok(retired)
    }

    /// Lets go of files that were included, unless a named file still leads to them.
    fn release(&mut self, mut files: Vec<String>) -> Result<usize, MemoryError> {
        if files.is_empty() {
            return Ok(0);
        }
        let (wanted, mut retired) = (self.wanted_files()?, 0);
        while let Some(file) = files.pop() {
            if !wanted.contains(&self.draft.shelf.source_key(&file)) {
                let source = self.source(&file)?;
                files.extend(source.value.take().unwrap_or_default().includes);
                source.set(Source::default());
                let lessons = self.lessons_of(&file)?;
                retired += self.detach(&file, lessons)?;
            }
        }
        Ok(retired)
    }

    /// The named files, and all that they include at any depth.
    fn wanted_files(&mut self) -> Result<HashSet<Key>, MemoryError> {
        let shelf = self.draft.shelf;
        scan_all(shelf.0, Scan::Latest(SOURCE), |record| {
            Slot::of(&mut self.sources, shelf, SOURCE, record.version.key).map(drop)
        })?;
        let source = |key: &Key| self.sources.get(key)?.value.as_ref();
        let is_named = |key: &Key| source(key).is_some_and(|source| source.named);
        let mut to_visit: Vec<_> = self.sources.keys().copied().filter(is_named).collect();
        let mut wanted = HashSet::new();
        while let Some(key) = to_visit.pop() {
            if wanted.insert(key) {
                let includes = source(&key).into_iter().flat_map(|source| &source.includes);
                to_visit.extend(includes.map(|file| shelf.source_key(file)));
            }
        }
        Ok(wanted)
    }

    fn lessons_of(&mut self, file: &str) -> Result<Vec<LessonId>, MemoryError> {
        let (shelf, mut ids) = (self.draft.shelf, Vec::new());
        scan_all(shelf.0, Scan::Linked(LESSON, shelf.source_key(file)), |record| {
            self.draft.preload(&record).map(|id| ids.extend(id))
        })?;
        Ok(ids)
    }

    fn source(&mut self, file: &str) -> Result<&mut Slot<Source>, MemoryError> {
        let shelf = self.draft.shelf;
        Slot::of(&mut self.sources, shelf, SOURCE, shelf.source_key(file))
    }

    fn into_batch(self) -> Result<Batch, MemoryError> {
        let mut batch = self.draft.into_batch()?;
        for slot in self.sources.into_values() {
            match slot.value.filter(|_| slot.is_changed) {
                Some(source) => batch.put(slot.seen, Vec::new(), &source)?,
                None => batch.require(slot.seen),
            }
        }
        Ok(batch)
    }
}
