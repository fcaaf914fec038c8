//! Lessons as they once stood, for whatever has to rest on them.

use std::collections::HashSet;

use heeded_receipts::Sha256;
use heeded_receipts::ledger::{Batch, LedgerError, Scan, scan_all};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::{LESSON, Shelf};
use crate::{Lesson, LessonId, MemoryError, Standing};

impl Shelf<'_> {
    /// Every lesson as it stood at this point of the ledger. `None` is one that was there, and has
    /// been forgotten since.
    pub fn as_of(self, seq: u64) -> Result<Vec<Option<Lesson>>, LedgerError> {
        let (mut then, mut erased_later) = (IndexMap::new(), HashSet::new());
        scan_all(self.0, Scan::Revisions(LESSON), |record| {
            if record.seq <= seq {
                then.insert(record.version.key, record.decode::<Lesson>()?);
            } else if record.body.is_none() {
                erased_later.insert(record.version.key);
            }
            Ok::<_, LedgerError>(())
        })?;
        then.retain(|key, lesson| lesson.is_some() || erased_later.contains(key));
        Ok(then.into_values().collect())
    }

    /// The revision to cite an active lesson by.
    pub fn cite(self, id: &LessonId, batch: &mut Batch) -> Result<u64, MemoryError> {
        let revision = self.0.get(LESSON, self.key(id))?.map_or(0, |it| it.version.revision);
        self.has_stood_since(id.as_str(), revision, batch)?
            .then_some(revision)
            .ok_or_else(|| MemoryError::NotFound(id.clone()))
    }

    /// Whether a lesson has said the same, and been in force, ever since this revision. Pinning it
    /// or moving it in its file changes neither. The batch is made to depend on that.
    pub fn has_stood_since(
        self,
        id: &str,
        revision: u64,
        batch: &mut Batch,
    ) -> Result<bool, LedgerError> {
        let mut since = self.0.history(LESSON, self.0.key_for(LESSON, id.as_bytes()))?;
        since.retain(|it| it.version.revision >= revision);
        since.last().into_iter().for_each(|latest| batch.require(latest.version));
        let (mut text, ends) = (None, since.iter().skip(1).map(|next| next.at).chain([batch.at()]));
        for (record, end) in since.iter().zip(ends) {
            let Some(lesson) = record.decode::<Lesson>()? else { return Ok(false) };
            if lesson.standing(end) != Standing::Active
                || *text.get_or_insert_with(|| lesson.whole_text()) != lesson.whole_text()
            {
                return Ok(false);
            }
        }
        Ok(text.is_some())
    }

    /// A digest of all that decides what a recall can deliver. It is keyed, so it gives no lesson away.
    pub fn snapshot(self, now: Timestamp) -> Result<Sha256, MemoryError> {
        let mut lessons = self.all()?;
        lessons.retain(|it| it.standing(now) == Standing::Active);
        let keyed = |it: &Lesson| {
            let said =
                (&it.id, it.whole_text(), it.topic(), it.is_pinned(), it.globs(), it.expires());
            self.0.key_for(LESSON, &serde_json::to_vec(&said).unwrap_or_default()).0
        };
        let mut digests = Vec::from_iter(lessons.iter().map(keyed));
        digests.sort_unstable();
        Ok(Sha256::of(digests.as_flattened()))
    }

    /// Whether any lesson has been written after this point of the ledger.
    pub fn has_changed_since(self, seq: u64) -> Result<bool, LedgerError> {
        Ok(!self.0.scan(Scan::Revisions(LESSON), seq, 1)?.is_empty())
    }
}
