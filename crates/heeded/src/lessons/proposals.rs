//! The lessons that agents propose, and the owner's review of them.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use heeded_authority::Proposals;
use heeded_memory::Library;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::access::{Access, Heeded};
use crate::{Error, NewLesson, Proposal, Result};

const HEADING: &str = "## Lessons";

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
            credential.require_current(batch);
            let (agent, session) = (credential.agent().name.clone(), caller.joins.session.clone());
            let proposal = Proposals(&project.ledger).propose_in_the_name_of(
                agent,
                session,
                lesson.text(),
                batch,
            )?;
            Ok(Proposed { id: proposal.id, saved: false })
        })
    }
}

impl Heeded {
    /// The lessons that wait for review.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        Ok(Proposals(&self.owners_memory()?.ledger).waiting()?)
    }

    /// Up to three lessons on the same subject as a text, which it may repeat or contradict.
    pub fn lessons_related_to(&self, text: &str) -> Result<Vec<Lesson>> {
        let (project, now) = (self.owners_memory()?, Timestamp::now());
        let related = project.with_index(|index| index.related(&project.ledger, text, now))?;
        Ok(related.iter().map(|stored| Lesson::of(stored, now)).collect())
    }

    /// Accepts a proposed lesson by adding it to a Markdown rule file, which is then imported.
    pub fn accept_into(&self, id: &str, file: &Path) -> Result<Option<Lesson>> {
        let project = self.owners_upkeep(false)?;
        // Nothing is taken off the queue until the file has it.
        let proposal = Proposals(&project.ledger).take(id, &mut Batch::new(Timestamp::now()))?;
        add_to_file(file, &proposal.text).map_err(|cause| {
            Error::new(
                "file_unwritable",
                format!("cannot add to {}: {cause}", file.display()),
                "name a UTF-8 Markdown file",
            )
        })?;
        project.commit(|batch| Ok(Proposals(&project.ledger).take(id, batch)?))?;
        drop(project);
        self.import(&[file.to_owned()], |_| {})?;
        let first_line = proposal.text.lines().next().unwrap_or_default();
        Ok(self
            .lessons_related_to(&proposal.text)?
            .into_iter()
            .find(|lesson| lesson.text.contains(first_line)))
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

/// Adds a list item at the end, under a heading of its own, since the last one may be "Do not".
fn add_to_file(file: &Path, lesson: &str) -> io::Result<()> {
    let before = match fs::read_to_string(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    let has_the_heading = before.lines().rfind(|line| line.starts_with('#')) == Some(HEADING);
    let mut added =
        String::from(if before.is_empty() || before.ends_with('\n') { "" } else { "\n" });
    if !has_the_heading {
        added += &format!("{}{HEADING}\n\n", if before.is_empty() { "" } else { "\n" });
    }
    added += &format!("- {}\n", lesson.replace('\n', "\n  "));
    let added = if before.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
    fs::OpenOptions::new().create(true).append(true).open(file)?.write_all(added.as_bytes())
}
