//! Marks: terms that say when a lesson is delivered. No text gives a term with a space in it, so they
//! cannot be searched for.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use rusqlite::OptionalExtension;

use super::{Reader, postings};
use crate::{Lesson, Shelf, Standing};

pub(super) const PINNED: &str = " pinned";
/// It is in force only in some checkout's view.
pub(super) const HIDDEN: &str = " hidden";
pub(super) const GLOB: &str = " glob ";
pub(super) const FOLDER: &str = " folder ";
pub(super) const ON_REQUEST: &str = " request ";

pub(crate) fn marks_of(lesson: &Lesson) -> Vec<String> {
    // Expiry is left to the search, which knows the time.
    if lesson.standing(Timestamp::MIN) != Standing::Active {
        return vec![HIDDEN.to_owned()];
    }
    let globs = lesson.globs().into_iter().map(|glob| format!("{GLOB}{glob}"));
    let folders = lesson.folders().into_iter().map(|folder| format!("{FOLDER}{folder}"));
    let names = lesson
        .request_names()
        .into_iter()
        .map(|name| format!("{ON_REQUEST}{}", name.escape_debug()));
    globs.chain(folders).chain(names).chain(lesson.is_pinned().then(|| PINNED.to_owned())).collect()
}

impl<'a> Reader<'a> {
    /// Takes in the marks that the view gives its lessons in place of the index's.
    pub(super) fn find_remarked(&self) -> rusqlite::Result<HashMap<u32, &'a [String]>> {
        let sql = "SELECT doc FROM docs INDEXED BY docs_by_key WHERE project = ? AND key = ?";
        let mut find = self.db.prepare_cached(sql)?;
        let mut remarked = HashMap::new();
        for (id, marks) in self.view.iter().flat_map(|view| &view.remarked) {
            let key = Shelf(self.of.ledger).key(id);
            let doc = find.query_row((self.project.id, key.0), |row| row.get(0)).optional()?;
            remarked.extend(doc.map(|doc: u32| (doc, marks.as_slice())));
        }
        Ok(remarked)
    }

    pub(super) fn marked(&self, mark: &str) -> rusqlite::Result<HashSet<u32>> {
        let indexed =
            postings::of(&self.db, self.project.id, mark)?.into_iter().map(|posting| posting.doc);
        let remarked =
            self.remarked.iter().filter(|(_, marks)| marks.iter().any(|own| own == mark));
        let unchanged = indexed.filter(|doc| !self.remarked.contains_key(doc));
        Ok(unchanged.chain(remarked.map(|(doc, _)| *doc)).collect())
    }

    /// The rest of each mark that starts so, with the lessons that have it.
    pub(super) fn marked_under(
        &self,
        start: &str,
    ) -> rusqlite::Result<Vec<(String, HashSet<u32>)>> {
        let mut marks =
            BTreeSet::from_iter(postings::terms_under(&self.db, self.project.id, start)?);
        marks.extend(self.remarked.values().copied().flatten().cloned());
        let with_docs = |mark: &String| {
            let rest = mark.strip_prefix(start)?.to_owned();
            Some(self.marked(mark).map(|docs| (rest, docs)))
        };
        marks.iter().filter_map(with_docs).collect()
    }
}
