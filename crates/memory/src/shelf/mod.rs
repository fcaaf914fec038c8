//! The lessons of one ledger.

mod draft;
mod follow;
mod past;
mod report;
mod roll;
mod sync;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, Scan, scan_all};

use jiff::Timestamp;

use crate::{Lesson, LessonId, MemoryError, NewLesson, Standing, View, wording};
use draft::{Draft, Found};
pub use report::{FileReport, ImportReport};
pub use roll::Roll;

pub(crate) const LESSON: Kind = Kind("lesson");
/// Keyed by a text's essence; names the lesson that says it. Erased, it marks the text forgotten.
const CLAIM: Kind = Kind("lesson.claim");
/// Keyed by a file's name. The file's lessons link to it.
const SOURCE: Kind = Kind("lesson.source");
/// A tombstone keyed by a body, so that renaming a heading or a file revives nothing.
const FORGOTTEN: Kind = Kind("lesson.forgotten");

/// The lessons of one ledger.
#[derive(Clone, Copy)]
pub struct Shelf<'a>(pub &'a dyn Ledger);

/// What saving a lesson came to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// The lesson, as it now stands.
    pub lesson: Lesson,
    /// False when it restates one that was already there.
    pub is_new: bool,
}

/// A lesson as it once stood.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Revision {
    /// When this was written.
    pub at: Timestamp,
    /// `None` once the lesson is forgotten.
    pub lesson: Option<Lesson>,
}

impl Shelf<'_> {
    /// A lesson of any standing. A forgotten one is not found.
    pub fn get(self, id: &LessonId) -> Result<Option<Lesson>, MemoryError> {
        self.at_key(self.key(id))
    }

    /// Every lesson that is not forgotten, oldest first and in file order.
    pub fn all(self) -> Result<Vec<Lesson>, MemoryError> {
        let mut lessons = Vec::<Lesson>::new();
        scan_all(self.0, Scan::Latest(LESSON), |record| {
            record.decode().map(|l| lessons.extend(l))
        })?;
        lessons.sort_by(|a, b| {
            let place = |l: &'_ Lesson| l.origins.first().map(|o| (o.file.clone(), o.line));
            a.created_at.cmp(&b.created_at).then_with(|| place(a).cmp(&place(b)))
        });
        Ok(lessons)
    }

    /// Every revision of a lesson, oldest first. Empty for an unknown id.
    pub fn history(self, id: &LessonId) -> Result<Vec<Revision>, MemoryError> {
        let records = self.0.history(LESSON, self.key(id))?;
        records
            .iter()
            .map(|record| Ok(Revision { at: record.at, lesson: record.decode()? }))
            .collect()
    }

    /// Plans saving a lesson. A restatement keeps the existing id, and takes any new settings.
    /// A lesson that supersedes another is a correction, so it restates only its exact text.
    pub fn remember(self, new: &NewLesson, now: Timestamp) -> Result<(Saved, Batch), MemoryError> {
        new.check(now)?;
        let mut draft = Draft::new(self, now);
        let essence = wording::essence(&new.text);
        let mut restated = match draft.saying(&essence)? {
            Found::Lesson(lesson) => self.unless_replaced(lesson, new, now)?,
            Found::Forgotten | Found::Nothing => None,
        };
        // An active lesson that is not being replaced stays the one that its restatements find.
        let is_claimed = restated.as_ref().is_some_and(|lesson| {
            lesson.standing(now) == Standing::Active && new.supersedes.as_ref() != Some(&lesson.id)
        });
        if let Some(old) = &new.supersedes {
            // The successor is for a retry, which must find the correction that it has already made.
            let mut known = successor(&mut draft, old)?.into_iter().chain(restated);
            restated = known.find(|lesson| lesson.text() == new.text);
        }
        let is_new = restated.is_none();
        let mut lesson = match restated {
            Some(lesson) => lesson,
            None => Lesson::new(draft.new_id()?, Vec::new(), new.text.clone(), now),
        };

        // An echo of an imported lesson changes nothing: it still leaves when its file drops it.
        if lesson.standing(now) != Standing::Active {
            lesson.remembered = true;
            lesson.reach.expires = None;
        }
        lesson.reach.pinned = new.reach.pinned.or(lesson.reach.pinned);
        lesson.reach.expires = new.reach.expires.or(lesson.reach.expires);
        if !new.reach.globs.is_empty() {
            lesson.reach.globs.clone_from(&new.reach.globs);
        }
        if let Some(old) = new.supersedes.as_ref().filter(|old| **old != lesson.id) {
            supersede(&mut draft, old, &mut lesson, is_new)?;
        }
        if is_new && !is_claimed {
            draft.claim(&essence, &lesson.id)?;
        }
        draft.save(lesson.clone())?;
        Ok((Saved { lesson, is_new }, draft.into_batch()?))
    }

    /// Plans pinning or unpinning a lesson, whatever its files say. Only an active one can be pinned.
    pub fn pin(
        self,
        id: &LessonId,
        pinned: bool,
        now: Timestamp,
    ) -> Result<(Lesson, Batch), MemoryError> {
        let mut draft = Draft::new(self, now);
        let mut lesson = draft.existing(id)?;
        let standing = lesson.standing(now);
        let may_be_in_a_view = standing == Standing::Retired && lesson.viewed.is_some();
        if pinned && standing != Standing::Active && !may_be_in_a_view {
            return Err(MemoryError::CannotPin { id: lesson.id, standing });
        }
        lesson.reach.pinned = Some(pinned);
        draft.save(lesson.clone())?;
        Ok((lesson, draft.into_batch()?))
    }

    /// Plans erasing every revision of a lesson. What stays is keyed digests, by which an import
    /// knows not to bring it back. Forgetting a forgotten lesson plans nothing.
    pub fn forget(self, id: &LessonId, now: Timestamp) -> Result<Batch, MemoryError> {
        let mut draft = Draft::new(self, now);
        match draft.by_id(id)? {
            Found::Lesson(lesson) => draft.into_erasure_of(&lesson),
            Found::Forgotten => Ok(Batch::new(now)),
            Found::Nothing => Err(MemoryError::NotFound(id.clone())),
        }
    }

    /// Makes a batch conflict unless the lesson still stands exactly as it was read.
    pub fn require_unchanged(self, lesson: &Lesson, batch: &mut Batch) -> Result<(), MemoryError> {
        View::default().require_unchanged(self, lesson, batch)
    }

    /// Saying a replaced lesson again would put it beside its replacement, so that is refused while
    /// the replacement stands, unless it is being replaced in turn. Then it is a new lesson.
    fn unless_replaced(
        self,
        restated: Box<Lesson>,
        new: &NewLesson,
        now: Timestamp,
    ) -> Result<Option<Lesson>, MemoryError> {
        let Some(mut by) = restated.superseded_by.clone() else { return Ok(Some(*restated)) };
        // A superseded lesson never supersedes again, so the chain has an end.
        while let Some(successor) = self.get(&by)?.filter(|_| new.supersedes.is_none()) {
            match successor.superseded_by {
                Some(next) => by = next,
                None if successor.standing(now) == Standing::Active => {
                    return Err(MemoryError::Superseded { old: restated.id, by });
                }
                None => break,
            }
        }
        Ok(None)
    }

    pub(crate) fn at_key(self, key: Key) -> Result<Option<Lesson>, MemoryError> {
        Ok(self.0.get(LESSON, key)?.map(|record| record.decode()).transpose()?.flatten())
    }

    pub(crate) fn key(self, id: &LessonId) -> Key {
        self.0.key_for(LESSON, id.as_str().as_bytes())
    }

    fn source_key(self, file: &str) -> Key {
        self.0.key_for(SOURCE, file.as_bytes())
    }

    fn forgotten_key(self, file: &str, body: &str) -> Key {
        // In another file, under another heading, a word or two is most likely another lesson.
        let is_telling = body.len() >= 16;
        let file = if is_telling { "" } else { file };
        self.0.key_for(FORGOTTEN, format!("{file}\0{}", wording::essence(body)).as_bytes())
    }
}

/// The lesson that replaced this one, unless that has been replaced or forgotten in turn.
fn successor(draft: &mut Draft<'_>, old: &LessonId) -> Result<Option<Lesson>, MemoryError> {
    let Some(id) = draft.existing(old)?.superseded_by else { return Ok(None) };
    Ok(match draft.by_id(&id)? {
        Found::Lesson(lesson) if lesson.superseded_by.is_none() => Some(*lesson),
        _ => None,
    })
}

fn supersede(
    draft: &mut Draft<'_>,
    old: &LessonId,
    by: &mut Lesson,
    is_new: bool,
) -> Result<(), MemoryError> {
    let mut old = draft.existing(old)?;
    match &old.superseded_by {
        Some(earlier) if *earlier == by.id => return Ok(()),
        Some(earlier) => return Err(MemoryError::Superseded { by: earlier.clone(), old: old.id }),
        None => {}
    }
    // A correction is wanted wherever the lesson that it corrects was.
    if is_new {
        by.reach.pinned = by.reach.pinned.or(old.is_pinned().then_some(true));
        if by.reach.globs.is_empty() {
            by.reach.globs = old.globs();
        }
    }
    by.supersedes.push(old.id.clone());
    old.superseded_by = Some(by.id.clone());
    draft.save(old)
}
