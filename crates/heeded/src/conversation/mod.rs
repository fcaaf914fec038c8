//! What a model is told in the course of a host's conversation, and what its context already holds.

mod captures;
mod notes;
mod quoting;
mod reminders;

use std::path::PathBuf;

use heeded_receipts::decision::Mode;

use crate::access::Access;
use crate::recall::{Question, Recall, Turn};
use crate::{ErrorKind, MAX_TEXT_BYTES, Result};
pub use captures::Printed;
use notes::Notes;
use quoting::{ROOM_FOR_LESSONS, cost, quoted};

impl Access<'_> {
    /// Forgets which lessons and pages a context was given.
    pub(crate) fn forget_context(&self, conversation: &str) -> Result<()> {
        self.change_notes(conversation, |notes: &mut Notes| *notes = Notes::default())
    }

    /// The pinned lessons, for a context that is new.
    pub(crate) fn advice_at_start(&self, conversation: &str) -> Result<Option<String>> {
        self.forget_context(conversation)?;
        Ok(self.deliver_unasked(Question::unasked())?.as_ref().and_then(quoted))
    }

    /// The lessons that bear on a prompt. Pinned ones are in the context already.
    pub(crate) fn advice_on_prompt(&self, turn: &str, prompt: &str) -> Result<Option<String>> {
        self.forget_reminders()?;
        let prompt = shortened(prompt);
        if prompt.is_empty() {
            return Ok(None);
        }
        let question = Question::new(&prompt).without_pinned().fitting(ROOM_FOR_LESSONS, cost);
        match self.turn(turn, question, Mode::Execute)? {
            Turn::Recalled(recall) | Turn::Replayed(recall) => Ok(quoted(&recall)),
            Turn::RuntimeUnavailable { cause, .. } => Err(cause),
            Turn::Disabled | Turn::Preview(_) => Ok(None),
        }
    }

    /// The lessons tied to a call's files, each once in a context.
    pub(crate) fn advice_on_files(
        &self,
        conversation: &str,
        files: Vec<PathBuf>,
    ) -> Result<Option<String>> {
        if files.is_empty() {
            return Ok(None);
        }
        let known = self.notes::<Notes>(conversation)?.tied;
        let question = files.into_iter().fold(Question::unasked(), Question::touching);
        let Some(recall) = self.deliver_unasked(question.without_pinned().except(known))? else {
            return Ok(None);
        };
        // If this fails, they only come once more.
        let _ = self.change_notes(conversation, |notes: &mut Notes| {
            notes.tied.extend(recall.lessons.iter().map(|delivered| delivered.lesson.id.clone()));
        });
        Ok(quoted(&recall))
    }

    /// Keeps no decision when there is nothing to deliver, as before most tools.
    fn deliver_unasked(&self, question: Question) -> Result<Option<Recall>> {
        if !self.has_lessons_for(&question)? {
            return Ok(None);
        }
        match self.recall(question.limit(100).fitting(ROOM_FOR_LESSONS, cost)) {
            Err(error) if error.kind() == ErrorKind::RecallDisabled => Ok(None),
            recall => recall.map(Some),
        }
    }
}

/// Both ends of a long prompt: around a long paste, the request comes first or last.
pub(crate) fn shortened(prompt: &str) -> String {
    let prompt = prompt.trim();
    if prompt.len() <= MAX_TEXT_BYTES {
        return prompt.to_owned();
    }
    let half = MAX_TEXT_BYTES / 2 - 1;
    let start = &prompt[..prompt.floor_char_boundary(half)];
    let end = &prompt[prompt.ceil_char_boundary(prompt.len() - half)..];
    format!("{start} {end}")
}
