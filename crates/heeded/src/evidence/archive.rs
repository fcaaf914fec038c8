//! The lessons and the decisions, plugged in as the memory that a checker inspects.

use heeded_evidence::{Archive, Passage, PastLesson};
use heeded_memory::Library;
use heeded_receipts::ledger::LedgerError;
use jiff::Timestamp;

use crate::Standing;
use crate::store::OpenProject;

impl Archive for OpenProject {
    fn delivered(&self, decision: &str) -> Result<Option<Vec<Passage>>, LedgerError> {
        if let Some(retrieval) = Library(&self.ledger).retrieval(decision)? {
            return Ok(Some(
                retrieval
                    .passages
                    .into_iter()
                    .map(|passage| Passage { id: passage.id(), text: passage.text })
                    .collect(),
            ));
        }
        let Some(entry) = self.journal().find(decision)? else { return Ok(None) };
        Ok(self.journal().inspect(&entry).map(|private| {
            let delivered = private
                .lessons()
                .iter()
                .filter(|lesson| entry.summary.delivered.contains(&lesson.reference));
            delivered
                .map(|lesson| Passage { id: lesson.reference.clone(), text: lesson.text.clone() })
                .collect()
        }))
    }

    fn lessons_at(&self, seq: u64, at: Timestamp) -> Result<Vec<PastLesson>, LedgerError> {
        let past = |lesson: Option<heeded_memory::Lesson>| {
            let Some(lesson) = lesson else { return PastLesson::Erased };
            let passage = Passage { id: lesson.id().to_string(), text: lesson.text() };
            match lesson.standing(at) {
                Standing::Active => PastLesson::InForce(passage),
                _ => PastLesson::Stale(passage),
            }
        };
        Ok(self.shelf().as_of(seq)?.into_iter().map(past).collect())
    }
}
