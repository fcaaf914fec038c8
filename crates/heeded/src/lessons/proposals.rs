//! The lessons that agents propose, and the owner's review of them.

use heeded_authority::Proposals;
use heeded_memory::Library;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::access::{Access, Heeded};
use crate::{NewLesson, Proposal, Result};

/// What became of something that an agent proposed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Proposed {
    /// The proposal's id or, if it was saved, the lesson's.
    pub id: String,
    /// False while it waits for the owner's review.
    pub saved: bool,
}

impl Access<'_> {
    /// Queues a lesson for review, or saves it if the owner allows that.
    pub(crate) fn propose_lesson(&self, text: &str) -> Result<Proposed> {
        let lesson = NewLesson::new(text);
        lesson.check(Timestamp::now())?;
        let project = &self.project;
        self.commit(|caller, batch| {
            let credential = caller.agent()?;
            let has_read = Library(&project.ledger).has_been_read_by(&credential.agent().name)?;
            if credential.may_save_lesson(has_read) && project.is_clear()? {
                let (saved, writes) = project.shelf().remember(&lesson, batch.at())?;
                batch.join(writes);
                credential.require_current(batch);
                return Ok(Proposed { id: saved.lesson.id().to_string(), saved: true });
            }
            let proposal = Proposals(&project.ledger).propose(credential, lesson.text(), batch)?;
            Ok(Proposed { id: proposal.id, saved: false })
        })
    }
}

impl Heeded {
    /// The lessons that wait for review.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        Ok(Proposals(&self.owners_memory()?.ledger).waiting()?)
    }

    /// Saves a proposed lesson, or discards it.
    pub fn review(&self, id: &str, accept: bool) -> Result<Option<Lesson>> {
        let project = self.owners_upkeep(false)?;
        project.commit(|batch| {
            let proposal = Proposals(&project.ledger).take(id, batch)?;
            if !accept {
                return Ok(None);
            }
            let (saved, writes) =
                project.shelf().remember(&NewLesson::new(&proposal.text), batch.at())?;
            batch.join(writes);
            Ok(Some(Lesson::of(&saved.lesson, batch.at())))
        })
    }
}
