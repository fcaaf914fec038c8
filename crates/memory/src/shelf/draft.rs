//! Changes to lessons that are not yet committed. Reads see the changes made so far.

use std::collections::BTreeSet;

use heeded_receipts::ledger::{Batch, Key, Kind, Record, Version};
use indexmap::IndexMap;
use indexmap::map::Entry;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{CLAIM, FORGOTTEN, LESSON, Shelf};
use crate::lesson::Viewed;
use crate::{Lesson, LessonId, MemoryError, Standing};

pub(super) struct Draft<'a> {
    pub(super) shelf: Shelf<'a>,
    pub(super) now: Timestamp,
    lessons: IndexMap<Key, Slot<Box<Lesson>>>,
    claims: IndexMap<Key, Slot<LessonId>>,
}

pub(super) enum Found {
    Lesson(Box<Lesson>),
    Forgotten,
    Nothing,
}

/// A record as it was read, and as it is now meant to be.
pub(super) struct Slot<T> {
    pub(super) seen: Version,
    pub(super) value: Option<T>,
    pub(super) is_changed: bool,
}

impl<T: DeserializeOwned + PartialEq> Slot<T> {
    /// The slot for a key, read from the ledger the first time.
    pub(super) fn of<'s>(
        slots: &'s mut IndexMap<Key, Self>,
        shelf: Shelf<'_>,
        kind: Kind,
        key: Key,
    ) -> Result<&'s mut Self, MemoryError> {
        Ok(match slots.entry(key) {
            Entry::Occupied(slot) => slot.into_mut(),
            Entry::Vacant(slot) => slot.insert(match shelf.0.get(kind, key)? {
                Some(record) => Self::read(&record)?,
                None => Self { seen: Version::absent(kind, key), value: None, is_changed: false },
            }),
        })
    }

    fn read(record: &Record) -> Result<Self, MemoryError> {
        Ok(Self { seen: record.version, value: record.decode()?, is_changed: false })
    }

    pub(super) fn set(&mut self, value: T) {
        self.is_changed |= self.value.as_ref() != Some(&value);
        self.value = Some(value);
    }

    fn is_erased(&self) -> bool {
        self.value.is_none() && self.seen.revision > 0
    }
}

impl<'a> Draft<'a> {
    pub(super) fn new(shelf: Shelf<'a>, now: Timestamp) -> Self {
        Self { shelf, now, lessons: IndexMap::new(), claims: IndexMap::new() }
    }

    pub(super) fn by_id(&mut self, id: &LessonId) -> Result<Found, MemoryError> {
        let slot = self.lesson_slot(id)?;
        Ok(match &slot.value {
            Some(lesson) => Found::Lesson(lesson.clone()),
            None if slot.is_erased() => Found::Forgotten,
            None => Found::Nothing,
        })
    }

    pub(super) fn existing(&mut self, id: &LessonId) -> Result<Lesson, MemoryError> {
        match self.by_id(id)? {
            Found::Lesson(lesson) => Ok(*lesson),
            Found::Forgotten | Found::Nothing => Err(MemoryError::NotFound(id.clone())),
        }
    }

    /// Takes in a lesson that a scan has already read.
    pub(super) fn preload(&mut self, record: &Record) -> Result<Option<LessonId>, MemoryError> {
        let slot = self.lessons.entry(record.version.key).or_insert(Slot::read(record)?);
        Ok(slot.value.as_ref().map(|lesson| lesson.id.clone()))
    }

    /// The lesson that has this essence.
    pub(super) fn saying(&mut self, essence: &str) -> Result<Found, MemoryError> {
        let claim = self.claim_slot(essence)?;
        let Some(id) = claim.value.clone() else {
            return Ok(if claim.is_erased() { Found::Forgotten } else { Found::Nothing });
        };
        Ok(match self.by_id(&id)? {
            // An import has since given that id other words.
            Found::Lesson(lesson) if lesson.essence() != essence => Found::Nothing,
            found => found,
        })
    }

    pub(super) fn claim(&mut self, essence: &str, id: &LessonId) -> Result<(), MemoryError> {
        self.claim_slot(essence).map(|claim| claim.set(id.clone()))
    }

    pub(super) fn new_id(&mut self) -> Result<LessonId, MemoryError> {
        loop {
            let id = LessonId(format!("l-{}", self.shelf.0.random_key()?.abbreviated(10)));
            if let Found::Nothing = self.by_id(&id)? {
                return Ok(id);
            }
        }
    }

    pub(super) fn save(&mut self, lesson: Lesson) -> Result<(), MemoryError> {
        self.lesson_slot(&lesson.id).map(|slot| slot.set(Box::new(lesson)))
    }

    /// The writes, on condition that everything that was read is unchanged.
    pub(super) fn into_batch(self) -> Result<Batch, MemoryError> {
        let mut batch = Batch::new(self.now);
        for slot in self.claims.into_values() {
            match slot.value.filter(|_| slot.is_changed) {
                Some(id) => batch.put(slot.seen, Vec::new(), &id)?,
                None => batch.require(slot.seen),
            }
        }
        for slot in self.lessons.into_values() {
            match slot.value.filter(|_| slot.is_changed) {
                Some(lesson) => {
                    let files = lesson.origins.iter().map(|it| self.shelf.source_key(&it.file));
                    batch.put(slot.seen, files.collect(), &lesson)?;
                }
                None => batch.require(slot.seen),
            }
        }
        Ok(batch)
    }

    /// The lessons that have changed, for a view. Only new words are written, as lessons that are in
    /// force for nobody else, so that they have ids and counts.
    pub(super) fn into_changes(self) -> Result<(Vec<(Lesson, Lesson)>, Batch), MemoryError> {
        let (mut changes, mut batch) = (Vec::new(), Batch::new(self.now));
        for slot in self.lessons.into_values() {
            let Some(changed) = slot.value.filter(|_| slot.is_changed) else { continue };
            let stored = match self.shelf.get(&changed.id)? {
                Some(stored)
                    if stored.viewed.is_some()
                        || stored.standing(self.now) != Standing::Retired =>
                {
                    stored
                }
                Some(retired) => {
                    let kept_ready = Lesson { viewed: Some(Viewed::Too), ..retired };
                    batch.put(slot.seen, Vec::new(), &kept_ready)?;
                    kept_ready
                }
                None => {
                    let new = Lesson {
                        origins: Vec::new(),
                        viewed: Some(Viewed::Only),
                        ..(*changed).clone()
                    };
                    batch.put(slot.seen, Vec::new(), &new)?;
                    let claim =
                        self.claims.get(&self.shelf.0.key_for(CLAIM, new.essence().as_bytes()));
                    if let Some(claim) = claim
                        .filter(|claim| claim.is_changed && claim.value.as_ref() == Some(&new.id))
                    {
                        batch.put(claim.seen, Vec::new(), &new.id)?;
                    }
                    new
                }
            };
            changes.push((stored, *changed));
        }
        Ok((changes, batch))
    }

    pub(super) fn into_erasure_of(mut self, lesson: &Lesson) -> Result<Batch, MemoryError> {
        let mut batch = Batch::new(self.now);
        batch.erase(self.lesson_slot(&lesson.id)?.seen);
        let claim = self.claim_slot(&lesson.essence())?;
        if claim.value.as_ref().is_none_or(|id| *id == lesson.id) {
            batch.erase(claim.seen);
        }
        let files = lesson.origins.iter().map(|origin| origin.file.as_str()).chain([""]);
        for key in
            BTreeSet::from_iter(files.map(|file| self.shelf.forgotten_key(file, &lesson.body)))
        {
            if self.shelf.0.get(FORGOTTEN, key)?.is_none() {
                batch.erase(Version::absent(FORGOTTEN, key));
            }
        }
        Ok(batch)
    }

    fn lesson_slot(&mut self, id: &LessonId) -> Result<&mut Slot<Box<Lesson>>, MemoryError> {
        Slot::of(&mut self.lessons, self.shelf, LESSON, self.shelf.key(id))
    }

    fn claim_slot(&mut self, essence: &str) -> Result<&mut Slot<LessonId>, MemoryError> {
        let key = self.shelf.0.key_for(CLAIM, essence.as_bytes());
        Slot::of(&mut self.claims, self.shelf, CLAIM, key)
    }
}
