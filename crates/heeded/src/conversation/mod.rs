//! What a model is told in the course of a host's conversation, and what its context already holds.

mod captures;
mod notes;
mod notices;
mod quoting;
mod reminders;

use std::path::PathBuf;

use heeded_evidence::sessions::excerpt;
use heeded_memory::masked;
use heeded_receipts::decision::Mode;

use crate::access::Access;
use crate::recall::{Question, Recall, Turn};
use crate::sessions::{Step, StepKind};
use crate::{ErrorKind, MAX_TEXT_BYTES, Result};
pub use captures::Printed;
use notes::Notes;
use quoting::{ROOM_FOR_LESSONS, cost, quoted};

/// So much of a prompt that delivered nothing is kept, to tell its session's story.
const PROMPT_BYTES: usize = 200;

impl Access<'_> {
    /// Forgets which lessons and pages a context was given.
    pub(crate) fn forget_context(&self, conversation: &str) -> Result<()> {
        self.change_notes(conversation, |notes: &mut Notes| *notes = Notes::default())
    }

    /// The pinned lessons, for a context that is new.
    pub(crate) fn advice_at_start(&self, conversation: &str) -> Result<Option<String>> {
        self.forget_context(conversation)?;
        // No stamp shows a rule file that is new in a folder far from the work.
        self.fresh_view();
        let recall = self.deliver_unasked(Question::unasked());
        let start = self.step(StepKind::Start, conversation);
        self.record(None, delivering(start, recall.as_ref().ok().and_then(Option::as_ref)));
        Ok(recall?.as_ref().and_then(quoted))
    }

    /// The lessons that bear on a prompt. Pinned ones are in the context already.
    pub(crate) fn advice_on_prompt(&self, turn: &str, prompt: &str) -> Result<Option<String>> {
        self.forget_reminders()?;
        let prompt = shortened(prompt);
        let recall = self.recall_for_prompt(turn, &prompt);
        let found = recall.as_ref().ok().and_then(Option::as_ref);
        let mut step = delivering(self.step(StepKind::Prompt, ""), found);
        if step.decision.is_none() {
            step.text = excerpt(&prompt, PROMPT_BYTES);
        }
        self.record(Some(&format!("prompt {turn}")), step);
        Ok(recall?.as_ref().and_then(quoted))
    }

    fn recall_for_prompt(&self, turn: &str, prompt: &str) -> Result<Option<Recall>> {
        if prompt.is_empty() {
            return Ok(None);
        }
        let question = Question::new(prompt).without_pinned().fitting(ROOM_FOR_LESSONS, cost);
        match self.turn(turn, question.kept_only_if_it_delivers(), Mode::Execute)? {
            Turn::Recalled(recall) | Turn::Replayed(recall) => Ok(Some(*recall)),
            Turn::RuntimeUnavailable { cause, .. } => Err(cause),
            Turn::Disabled | Turn::Preview(_) => Ok(None),
        }
    }

    /// Records a recall in the caller's session, once however often it is replayed.
    pub(crate) fn record_recall(&self, conversation: &str, recall: &Recall) {
        let step = delivering(self.step(StepKind::Recall, conversation), Some(recall));
        self.record(Some(&recall.decision), step);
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
        self.record_recall(conversation, &recall);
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

fn delivering(mut step: Step, recall: Option<&Recall>) -> Step {
    let Some(recall) = recall else { return step };
    step.decision = recall.stored.then(|| recall.decision.clone());
    step.lessons = recall.lessons.iter().map(|given| given.lesson.id.to_string()).collect();
    step.answer = Some(recall.packet.status.to_string());
    step
}

/// A prompt with its credentials masked. Of a long one, both ends: around a long paste, the request
/// comes first or last.
pub(crate) fn shortened(prompt: &str) -> String {
    // The first cut only bounds the work. The second drops any credential that the first has split.
    ends_of(&masked(&ends_of(prompt.trim(), 4 * MAX_TEXT_BYTES)), MAX_TEXT_BYTES)
}

fn ends_of(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        return text.to_owned();
    }
    let half = most_bytes / 2 - 1;
    let start = &text[..text.floor_char_boundary(half)];
    let end = &text[text.ceil_char_boundary(text.len() - half)..];
    format!("{start} {end}")
}
