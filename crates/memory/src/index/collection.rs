//! The records that are ranked against each other: a project's lessons, or one source's passages.

use heeded_receipts::ledger::{Key, Kind, Ledger, LedgerError, Record};
use jiff::Timestamp;

use super::marks_of;
use crate::documents::{PASSAGE, StoredPassage};
use crate::shelf::LESSON;
use crate::{Lesson, Library, Shelf, Standing, wording};

#[derive(Clone, Copy)]
pub(super) struct Collection<'a> {
    pub(super) ledger: &'a dyn Ledger,
    /// `None` for the lessons.
    source: Option<Key>,
}

/// What the index takes in of a record.
pub(super) struct Entry {
    pub(super) context: Vec<String>,
    /// What its whole file is about. That is searched by its words, and would blur its meaning.
    pub(super) topic: Option<String>,
    pub(super) body: String,
    /// Terms that no query can have.
    pub(super) marks: Vec<String>,
    pub(super) expires: Option<Timestamp>,
    /// In an ordered source, the record before it, if it has one.
    pub(super) order: Option<Option<Key>>,
}

impl<'a> Collection<'a> {
    pub(super) fn lessons(ledger: &'a dyn Ledger) -> Self {
        Self { ledger, source: None }
    }

    pub(super) fn passages(ledger: &'a dyn Ledger, source: &str) -> Self {
        Self { ledger, source: Some(Library(ledger).source_key(source)) }
    }

    pub(super) fn name(self) -> [u8; 16] {
        self.ledger.key_for(Kind("index"), self.source.as_ref().map_or(&[], |it| &it.0)).0
    }

    pub(super) fn kind(self) -> Kind {
        if self.source.is_some() { PASSAGE } else { LESSON }
    }

    /// `None` for a record that is not to be found here.
    pub(super) fn entry(self, record: &Record) -> Result<Option<Entry>, LedgerError> {
        Ok(match self.source {
            None => record.decode()?.filter(may_be_delivered).map(|it| self.of_lesson(it)),
            Some(source) if record.links.contains(&source) => {
                record.decode()?.map(|it: StoredPassage| Entry {
                    order: Some(it.key_of_previous(self.ledger)),
                    context: it.headings,
                    topic: None,
                    body: it.passage.text,
                    marks: Vec::new(),
                    expires: None,
                })
            }
            Some(_) => None,
        })
    }

    fn of_lesson(self, lesson: Lesson) -> Entry {
        let order = lesson.origins.iter().find_map(|it| it.order.as_ref());
        Entry {
            marks: marks_of(&lesson),
            topic: lesson.topic().cloned(),
            expires: lesson.expires(),
            order: order.map(|it| it.after.as_ref().map(|id| Shelf(self.ledger).key(id))),
            context: lesson.context,
            body: lesson.body,
        }
    }
}

/// Expiry is left to the search, which knows the time.
fn may_be_delivered(lesson: &Lesson) -> bool {
    match lesson.standing(Timestamp::MIN) {
        Standing::Retired => lesson.viewed.is_some(),
        standing => standing == Standing::Active,
    }
}

impl Entry {
    /// What a model reads of it.
    pub(super) fn text(&self) -> String {
        wording::in_context(&self.context, &self.body)
    }
}
