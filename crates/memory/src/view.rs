//! The lessons as one checkout's files have them now.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::ledger::{Batch, Version};
use serde::{Deserialize, Serialize};

use crate::import::Stamps;
use crate::index::marks_of;
use crate::shelf::LESSON;
use crate::{Lesson, LessonId, MemoryError, Shelf};

/// How a checkout's lessons differ from those that the owner imported. The default differs in nothing.
///
/// It can be made again from the files at any time, so it is kept with the [index](crate::Index), and
/// nothing that rests on a lesson sees it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct View {
    pub(crate) basis: Basis,
    /// The names of the files that were read.
    files: BTreeSet<String>,
    /// Those that could not be, each with why.
    pub(crate) unreadable: Vec<(String, String)>,
    changed: BTreeMap<LessonId, Lesson>,
    /// The changed lessons that the index would choose otherwise. Most have only moved.
    pub(crate) remarked: BTreeMap<LessonId, Vec<String>>,
}

/// What a view was made from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) epoch: [u8; 16],
    pub(crate) seq: u64,
    /// The revision of the list of followed sources.
    pub(crate) followed: u64,
    pub(crate) stamps: Stamps,
}

impl View {
    pub(crate) fn new(basis: Basis, files: BTreeSet<String>) -> Self {
        Self { basis, files, ..Self::default() }
    }

    /// A stored lesson, as the checkout has it. The owner's own settings stay.
    pub fn apply(&self, stored: Lesson) -> Lesson {
        let Some(changed) = self.changed.get(&stored.id) else { return stored };
        let Lesson { context, unspoken, body, origins, .. } = changed.clone();
        Lesson { context, unspoken, body, origins, ..stored }
    }

    /// Whether it follows the file of this name.
    pub fn follows(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    /// The followed files that could not be read, each with why. Their lessons stand as they were.
    pub fn unreadable(&self) -> &[(String, String)] {
        &self.unreadable
    }

    /// Makes a batch conflict unless a lesson of this view still stands exactly as it was read.
    pub fn require_unchanged(
        &self,
        shelf: Shelf<'_>,
        lesson: &Lesson,
        batch: &mut Batch,
    ) -> Result<(), MemoryError> {
        let key = shelf.key(&lesson.id);
        match shelf.0.get(LESSON, key)? {
            Some(now)
                if now.decode()?.map(|stored| self.apply(stored)).as_ref() == Some(lesson) =>
            {
                batch.require(now.version);
            }
            _ => batch.require(Version::absent(LESSON, key)),
        }
        Ok(())
    }

    pub(crate) fn change(&mut self, stored: &Lesson, changed: Lesson) {
        self.changed.insert(stored.id.clone(), changed);
        let marks = marks_of(&self.apply(stored.clone()));
        self.remarked.remove(&stored.id);
        if marks != marks_of(stored) {
            self.remarked.insert(stored.id.clone(), marks);
        }
    }

    pub(crate) fn changed(&self) -> impl Iterator<Item = &Lesson> {
        self.changed.values()
    }
}
