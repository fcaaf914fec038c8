//! Claude Code's transcripts.

mod record;
mod results;
mod turns;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use heeded::sessions::Ended;

use super::lines::{Line, each_record};
use super::steps::StepId;
use super::{Call, Fault, Format, Head, Key, Reader, Step, Steps, Workers, hosts_folder};
use crate::Host;
use record::{Block, Record};
use turns::Turn;

/// The kinds of record that hold calls and results.
const MESSAGES: [&str; 2] = ["assistant", "user"];

pub(super) struct Transcripts;

struct TranscriptReader {
    session: Arc<str>,
    folder: String,
    is_subagent: bool,
    /// The calls that have no result yet, by their ids.
    unanswered: HashMap<String, StepId>,
    turn: Turn,
}

impl Format for Transcripts {
    fn host(&self) -> Host {
        Host::ClaudeCode
    }

    fn folders(&self) -> Vec<PathBuf> {
        Vec::from_iter(hosts_folder("CLAUDE_CONFIG_DIR", ".claude").map(|own| own.join("projects")))
    }

    fn subagents_of(&self, transcript: &Path) -> Option<PathBuf> {
        Some(transcript.with_extension("").join("subagents"))
    }

    fn introduce(&self, line: &str, head: &mut Head) -> bool {
        let Ok(record) = serde_json::from_str::<Record<'_>>(line) else { return false };
        let is_a_message = MESSAGES.contains(&record.kind.word()) && record.message.is_some();
        let is_of_a_session = record.kind.is_set() && record.session_id.is_set();
        if !is_a_message && !is_of_a_session {
            return false;
        }
        head.id = head.id.take().or(record.session_id.string());
        head.started = head.started.or(record.timestamp.time());
        head.folder = record.cwd.string();
        head.is_subagent = record.is_sidechain.is_true();
        true
    }

    fn reader(&self, session: &str, head: &Head) -> Box<dyn Reader> {
        Box::new(TranscriptReader {
            session: session.into(),
            folder: head.folder.clone().unwrap_or_default(),
            is_subagent: head.is_subagent,
            unanswered: HashMap::new(),
            turn: Turn::default(),
        })
    }
}

impl Reader for TranscriptReader {
    fn read(&mut self, lines: &[Line<'_>], workers: Workers<'_>, steps: &mut Steps) -> Vec<Fault> {
        each_record(lines, &MESSAGES, workers, |line, record| self.take(line, record, steps))
    }

    fn end(&mut self, steps: &mut Steps) {
        self.turn.end(Ended::Succeeded, steps);
    }
}

impl TranscriptReader {
    fn take(&mut self, line: u64, record: &Record<'_>, steps: &mut Steps) {
        // Older versions also keep a subagent's messages in its parent's records of progress.
        let progress = record.data.as_ref().filter(|_| record.kind.word() == "progress");
        let nested = progress.and_then(|progress| progress.message.as_deref());
        let message = nested.unwrap_or(record);
        let is_a_message = MESSAGES.contains(&message.kind.word());
        if is_a_message {
            self.follow(record);
        }
        if nested.is_none() && !self.is_subagent && !record.is_sidechain.is_true() {
            self.turn.take(record, &self.session, line, steps);
        }
        let subagent = progress.map_or(record.agent_id, |progress| progress.agent_id);
        for block in message.blocks().iter().filter(|_| is_a_message) {
            match block.kind.word() {
                "tool_use" => {
                    // A scripted model's ids repeat from one session to the next.
                    let key = Key::of((block.id.word(), subagent.or(message.identity()).word()));
                    let at = message.timestamp.or(record.timestamp).time();
                    self.take_call(Step::new(key, &self.session, line, at), block, steps);
                }
                "tool_result" => {
                    let answered = self.unanswered.remove(block.tool_use_id.word());
                    if let Some(step) = answered.and_then(|id| steps.get(id)) {
                        results::settle(step, block, message, record.version.word());
                    }
                }
                _ => {}
            }
        }
    }

    /// Follows a change of folder or of session.
    fn follow(&mut self, record: &Record<'_>) {
        if let Some(folder) = record.cwd.text().filter(|folder| **folder != *self.folder) {
            self.folder = folder.into_owned();
        }
        if let Some(session) = record.session_id.text().filter(|id| **id != *self.session) {
            self.session = session.into();
        }
    }

    fn take_call(&mut self, mut step: Step, block: &Block<'_>, steps: &mut Steps) {
        let id = block.id.word();
        let earlier = self.unanswered.get(id).and_then(|&earlier| steps.get(earlier));
        if earlier.is_some_and(|earlier| earlier.key == step.key) {
            return;
        }
        step.call = Some(Call {
            id: id.to_owned(),
            tool: block.name.word().to_owned(),
            arguments: block.input.json().unwrap_or("{}").to_owned(),
            folder: self.folder.clone(),
            ..Call::default()
        });
        self.unanswered.insert(id.to_owned(), steps.push(step));
    }
}
