//! What a model is told in the course of a host's conversation, and what its context already holds.

mod captures;
mod cues;
mod given;
mod notes;
mod notices;
mod quoting;
mod reminders;

use std::path::PathBuf;

use heeded_evidence::sessions::excerpt;
use heeded_memory::{Cue, masked, without_notices};
use heeded_receipts::action::Action;
use heeded_receipts::decision::Mode;

use crate::access::Access;
use crate::recall::{Question, Recall, Turn};
use crate::sessions::{Step, StepKind};
use crate::{ErrorKind, MAX_TEXT_BYTES, Result};
pub use captures::Printed;
pub(crate) use cues::error_in;
use notes::Notes;
use quoting::{ROOM_FOR_LESSONS, cost};

/// So much of a prompt that delivered nothing is kept, to tell its session's story.
const PROMPT_BYTES: usize = 200;

const ON_CORRECTIONS: &str = "When your user corrects you in a way that will matter again, propose it as a lesson with \
    Heeded's `propose_lesson` tool.";

impl Access<'_> {
    /// Forgets which lessons and pages a context was given.
    pub(crate) fn forget_context(&self, conversation: &str) -> Result<()> {
        self.forget_given(conversation)?;
        self.change_notes(conversation, |notes: &mut Notes| *notes = Notes::default())
    }

    /// The pinned lessons, for a context that is new. A subagent also gets those for its task.
    pub(crate) fn advice_at_start(
        &self,
        conversation: &str,
        task: Option<&str>,
    ) -> Result<Option<String>> {
        self.forget_context(conversation)?;
        // No stamp shows a rule file that is new in a folder far from the work.
        self.fresh_view();
        let recall = match task.map(shortened).filter(|task| !task.is_empty()) {
            Some(task) => {
                self.recall_in_turn(&format!("start {conversation}"), Question::new(&task))
            }
            None => self.deliver_unasked(Question::unasked()),
        };
        let found = recall.as_ref().ok().and_then(Option::as_ref);
        self.record(None, delivering(self.step(StepKind::Start, conversation), found));
        self.note_given(conversation, found);
        let lessons = recall?.and_then(|recall| self.quoted(&recall));
        let has_a_user = task.is_none();
        Ok(lessons.map(
            |lessons| if has_a_user { format!("{lessons}\n{ON_CORRECTIONS}") } else { lessons },
        ))
    }

    /// The lessons that bear on a prompt, and that its context lacks. `loaded` has the rule files that
    /// the host has put there itself. For a host that would drop them, the prompt is only recorded.
    pub(crate) fn advice_on_prompt(
        &self,
        turn: &str,
        prompt: &str,
        loaded: Vec<String>,
        unheard: bool,
    ) -> Result<Option<String>> {
        let typed = without_notices(prompt);
        if typed.is_empty() && !prompt.trim().is_empty() {
            return Ok(None);
        }
        self.forget_reminders()?;
        let prompt = shortened(&typed);
        let conversation = self.joins.session.as_deref().unwrap_or_default();
        let to_remember = to_remember(&typed);
        let recall = match unheard || prompt.is_empty() || to_remember.is_some() {
            true => Ok(None),
            false => self
                .for_context(
                    conversation,
                    Question { loaded, ..Question::new(&prompt).without_pinned() },
                )
                .and_then(|question| self.recall_in_turn(turn, question)),
        };
        let found = recall.as_ref().ok().and_then(Option::as_ref);
        let mut step = delivering(self.step(StepKind::Prompt, ""), found);
        if step.decision.is_none() {
            step.text = excerpt(&prompt, PROMPT_BYTES);
        }
        self.record(Some(&format!("prompt {turn}")), step);
        self.note_given(conversation, found.filter(|_| !conversation.is_empty()));
        Ok(to_remember
            .map(|text| self.after_proposing(text))
            .or(recall?.and_then(|recall| self.quoted(&recall))))
    }

    fn after_proposing(&self, text: &str) -> String {
        match self.propose_lesson(text) {
            Ok(proposed) if proposed.saved => "Heeded has saved that as a lesson.".into(),
            Ok(_) => "Heeded has proposed that as a lesson, so you need not. It waits for `heeded review`.".into(),
            Err(error) => format!("Heeded could not propose that as a lesson: {error}. Tell the user."),
        }
    }

    fn recall_in_turn(&self, turn: &str, question: Question) -> Result<Option<Recall>> {
        let question = question.fitting(ROOM_FOR_LESSONS, cost).kept_only_if_it_delivers();
        match self.turn(turn, question, Mode::Execute)? {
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

    /// The lessons that are tied to a call's files, or that warn of what it does.
    pub(crate) fn advice_on_call(
        &self,
        conversation: &str,
        action: Option<&Action>,
        files: Vec<PathBuf>,
    ) -> Result<Option<String>> {
        self.advice_on_work(conversation, action.and_then(cues::of_action), files)
    }

    /// The lessons that speak of the error that a command has printed.
    pub(crate) fn advice_on_failure(
        &self,
        conversation: &str,
        action: &Action,
        error: &str,
    ) -> Result<Option<String>> {
        self.advice_on_work(conversation, cues::of_failure(action, error), Vec::new())
    }

    fn advice_on_work(
        &self,
        conversation: &str,
        cue: Option<Cue>,
        files: Vec<PathBuf>,
    ) -> Result<Option<String>> {
        if cue.is_none() && files.is_empty() {
            return Ok(None);
        }
        let question = self.for_context(
            conversation,
            Question { cue, files, ..Question::unasked().without_pinned() },
        )?;
        let Some(recall) = self.deliver_unasked(question)? else { return Ok(None) };
        self.record_recall(conversation, &recall);
        self.note_given(conversation, Some(&recall));
        Ok(self.quoted(&recall))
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
    step.already_there = recall.already_there.iter().map(ToString::to_string).collect();
    step.answer = Some(recall.packet.status.to_string());
    step
}

/// What follows "remember:" at the start of a prompt.
fn to_remember(prompt: &str) -> Option<&str> {
    let (first, rest) = prompt.split_once(':')?;
    Some(rest.trim()).filter(|rest| first.eq_ignore_ascii_case("remember") && !rest.is_empty())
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
