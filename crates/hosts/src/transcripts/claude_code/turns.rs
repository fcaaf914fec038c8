//! Where Claude Code's turns end.
//!
//! Newer versions mark a turn's last message with `end_turn`. Older ones do not, so any text may be the
//! last, and what follows it decides.

use std::sync::Arc;

use heeded::sessions::Ended;

use super::record::{Message, Record};
use crate::transcripts::{Key, Step, Steps};

pub(super) const INTERRUPTION: &str = "[Request interrupted by user";

/// The main context's turn that is under way.
#[derive(Default)]
pub(super) struct Turn {
    last_words: Option<LastWords>,
    awaits_a_result: bool,
}

/// A message with which the turn may have ended.
struct LastWords {
    step: Step,
    message: String,
    /// Whether a record has said that the model stopped here.
    is_the_end: bool,
    /// Whether a Stop hook had something against that.
    has_objection: bool,
}

impl Turn {
    pub(super) fn take(
        &mut self,
        record: &Record<'_>,
        session: &Arc<str>,
        line: u64,
        steps: &mut Steps,
    ) {
        match (record.kind.word(), &record.message) {
            ("assistant", Some(message)) => self.take_answer(record, message, session, line, steps),
            ("user", _) => self.take_input(record, steps),
            ("system", _) => {
                let is_a_mark =
                    matches!(record.subtype.word(), "stop_hook_summary" | "turn_duration");
                if let Some(words) = self.last_words.as_mut().filter(|_| is_a_mark) {
                    words.is_the_end = true;
                    words.message.clear();
                    words.has_objection |=
                        record.hook_errors.json().is_some_and(|errors| errors.contains('"'));
                }
            }
            _ => {
                let is_blocked = record.attachment.as_ref().is_some_and(|attachment| {
                    attachment.kind.word() == "hook_blocking_error"
                        && attachment.hook_event.word() == "Stop"
                });
                if is_blocked {
                    self.end(Ended::Refused, steps);
                }
            }
        }
    }

    /// Takes the last words, if there are any, for the turn's end.
    pub(super) fn end(&mut self, how: Ended, steps: &mut Steps) {
        if let Some(LastWords { mut step, .. }) = self.last_words.take() {
            step.ending = Some(how.into());
            steps.push(step);
        }
    }

    /// Takes in that the turn went on or was cut off, unless it is known to have ended before that.
    fn go_on(&mut self, steps: &mut Steps) {
        self.last_words.take_if(|words| !words.is_the_end);
        // A hook that merely fails is listed with those that block, but the model then stays stopped.
        let was_blocked = self.last_words.as_ref().is_some_and(|words| words.has_objection);
        self.end(if was_blocked { Ended::Refused } else { Ended::Succeeded }, steps);
    }

    fn take_answer(
        &mut self,
        record: &Record<'_>,
        message: &Message<'_>,
        session: &Arc<str>,
        line: u64,
        steps: &mut Steps,
    ) {
        if record.is_api_error_message.is_true() {
            return self.go_on(steps);
        }
        if message.model.word() == "<synthetic>" {
            return;
        }
        // Each block of a message has a record of its own.
        let id = message.id.word();
        self.last_words.take_if(|words| !id.is_empty() && words.message == id);
        self.go_on(steps);
        self.awaits_a_result |= record.has_block("tool_use");
        let is_the_end = matches!(message.stop_reason.word(), "end_turn" | "stop_sequence");
        let may_be_the_end = !message.stop_reason.is_set() && record.text().is_some();
        if (is_the_end || may_be_the_end) && !self.awaits_a_result {
            let identity = record.identity();
            let key = match identity.is_set() {
                true => Key::of((id, identity.word())),
                false => Key::of((session, line)),
            };
            self.last_words = Some(LastWords {
                step: Step::new(key, session, line, record.timestamp.time()),
                message: id.to_owned(),
                is_the_end,
                has_objection: false,
            });
        }
    }

    fn take_input(&mut self, record: &Record<'_>, steps: &mut Steps) {
        self.awaits_a_result = false;
        if self.last_words.is_none() {
            return;
        }
        let text = record.text().unwrap_or_default();
        if record.has_block("tool_result") || text.starts_with(INTERRUPTION) {
            self.go_on(steps);
        } else if text.starts_with("Stop hook feedback:") {
            self.end(Ended::Refused, steps);
        } else {
            self.end(Ended::Succeeded, steps);
        }
    }
}
