//! Codex's transcripts, which it calls rollouts.

mod calls;
mod javascript;
mod record;
mod results;
mod scripts;
mod tail;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use heeded::sessions::{Ended, Ending};
use heeded_receipts::Json;
use jiff::Timestamp;

use super::lines::{Line, each_record};
use super::steps::StepId;
use super::{Fault, Format, Head, Key, Reader, Step, Steps, Workers, hosts_folder};
use crate::Host;
use calls::Request;
use record::{KINDS, Payload, Record};
use results::Answer;
use scripts::Scripts;
pub(crate) use tail::last_endings;

/// An id of this length is random. A shorter one may come again in an unrelated session.
const RANDOM_ID_BYTES: usize = 24;

pub(super) struct Rollouts;

#[derive(Default)]
struct RolloutReader {
    session: Arc<str>,
    folder: String,
    is_subagent: bool,
    /// The oldest conversation whose records it may repeat. Empty until its first record is read.
    origin: String,
    /// Whether it was forked or spawned from another conversation.
    has_ancestor: bool,
    /// The records before this one are a copy of its parent's.
    first_own_ordinal: u64,
    /// The key of the last call or end of a turn.
    last_key: Key,
    /// Whether the end of this turn is already known to have been blocked, by another record.
    was_just_blocked: bool,
    /// What the output with each id will be about.
    awaited: HashMap<String, Awaited>,
    /// The calls that are over. Codex tells of most of them twice.
    over: HashSet<Key>,
    /// The id of the call that started each process which is still running.
    processes: HashMap<String, String>,
    scripts: Scripts,
}

#[derive(Clone)]
enum Awaited {
    Call(StepId),
    /// The output of the call with this id.
    Poll(String),
    Script,
}

/// A record's line and time.
#[derive(Clone, Copy)]
struct Place<'a> {
    line: u64,
    record: &'a Record<'a>,
}

impl Format for Rollouts {
    fn host(&self) -> Host {
        Host::Codex
    }

    fn folders(&self) -> Vec<PathBuf> {
        let Some(own) = hosts_folder("CODEX_HOME", ".codex") else { return Vec::new() };
        vec![own.join("sessions"), own.join("archived_sessions")]
    }

    fn introduce(&self, line: &str, head: &mut Head) -> bool {
        let Ok(record) = serde_json::from_str::<Record<'_>>(line) else { return false };
        let kind = record.kind.word();
        let Some(payload) = record.payload.as_ref().filter(|_| KINDS.contains(&kind)) else {
            return false;
        };
        head.started = head.started.or(record.timestamp.time());
        if matches!(kind, "session_meta" | "turn_context") {
            head.folder = payload.folder();
        }
        if kind == "session_meta" && head.id.is_none() {
            let source: Json = payload.source.parse().unwrap_or_default();
            let spawner = source.pointer("/subagent/thread_spawn/parent_thread_id");
            head.id = payload.id.or(payload.session_id).string();
            let root = payload.session_id.string().filter(|root| Some(root) != head.id.as_ref());
            let parent = payload.parent_thread_id.string();
            let parent = parent.or(spawner.and_then(Json::as_str).map(String::from));
            head.is_subagent = parent.is_some() || source.get("subagent").is_some();
            head.parent = root.filter(|_| head.is_subagent).or(parent);
        }
        true
    }

    fn reader(&self, session: &str, head: &Head) -> Box<dyn Reader> {
        Box::new(RolloutReader {
            session: session.into(),
            folder: head.folder.clone().unwrap_or_default(),
            is_subagent: head.is_subagent,
            last_key: Key::of(session),
            ..RolloutReader::default()
        })
    }
}

impl Reader for RolloutReader {
    fn read(&mut self, lines: &[Line<'_>], workers: Workers<'_>, steps: &mut Steps) -> Vec<Fault> {
        each_record(lines, &KINDS, workers, |line, record| self.take(Place { line, record }, steps))
    }
}

impl Place<'_> {
    fn time(self) -> Option<Timestamp> {
        self.record.timestamp.time()
    }
}

impl RolloutReader {
    fn take(&mut self, place: Place<'_>, steps: &mut Steps) {
        let Some(payload) = &place.record.payload else { return };
        let kind = place.record.kind.word();
        if kind == "session_meta" {
            return self.take_session(payload);
        }
        let ordinal = place.record.ordinal.number().unwrap_or(place.line.saturating_sub(1));
        if ordinal < self.first_own_ordinal {
            return;
        }
        match (kind, payload.kind.word()) {
            ("turn_context", _) => self.folder = payload.folder().unwrap_or(self.folder.clone()),
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.take_request(place, payload, steps);
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.take_output(place, payload, steps);
            }
            ("response_item", "message") => self.take_message(place, payload, steps),
            ("event_msg", "item_completed") => {
                let Some(item) = &payload.item else { return };
                match item.kind.word() {
                    "CommandExecution" | "FileChange" | "McpToolCall" => {
                        self.take_item(place, item, payload.started_at_ms.number(), steps);
                    }
                    "HookPrompt" => self.take_blocked_stop(place, steps),
                    "AgentMessage" => self.was_just_blocked = false,
                    _ => {}
                }
            }
            ("event_msg", "exec_command_end" | "patch_apply_end") => {
                self.take_item(place, payload, None, steps);
            }
            ("event_msg", "task_complete" | "turn_complete") => {
                self.was_just_blocked = false;
                self.end_turn(place, payload.turn_id.word(), Ended::Succeeded, steps);
            }
            _ => {}
        }
    }

    /// A fork repeats its ancestors' first records after its own. In any other file, a further one
    /// starts a transcript that was joined to this one.
    fn take_session(&mut self, meta: &Payload<'_>) {
        let is_first = self.origin.is_empty();
        let ancestor = meta.forked_from_id.or(meta.parent_thread_id);
        if is_first {
            self.has_ancestor = ancestor.is_set() || self.is_subagent;
            self.first_own_ordinal = meta.subagent_history_start_ordinal.number().unwrap_or(0);
        } else if !self.has_ancestor && meta.id.word() != &*self.session {
            self.session = meta.session_id.or(meta.id).word().into();
            self.folder = meta.folder().unwrap_or_default();
        }
        let origin = meta.forked_from_id.or(meta.id).word();
        if origin != self.origin {
            self.origin = origin.to_owned();
            self.last_key = Key::of(origin);
        }
    }

    /// A copy of a call has the same ids, but not the same time.
    fn key_of(&self, id: &str, payload: &Payload<'_>) -> Key {
        let origin = if self.origin.is_empty() { &*self.session } else { &self.origin };
        let scope = if id.len() < RANDOM_ID_BYTES { origin } else { "" };
        let input = payload.arguments.or(payload.input).json();
        Key::of((id, payload.id.word(), scope, input))
    }

    fn take_request(&mut self, place: Place<'_>, payload: &Payload<'_>, steps: &mut Steps) {
        let id = payload.call_id.or(payload.id).word();
        let key = self.key_of(id, payload);
        if key == self.last_key && self.awaited.contains_key(id) {
            return;
        }
        self.last_key = key;
        self.was_just_blocked = false;
        let mut step = Step::new(key, &self.session, place.line, place.time());
        let awaited = match calls::request(payload, &self.folder) {
            Request::Call(mut call) => {
                call.id = id.to_owned();
                step.call = Some(call);
                Awaited::Call(steps.push(step))
            }
            Request::Poll(process) => {
                Awaited::Poll(self.processes.get(&process).cloned().unwrap_or_default())
            }
            Request::Script(script) => {
                self.scripts.start(&step, javascript::scan(&script, &self.folder), steps);
                Awaited::Script
            }
            Request::Wait => Awaited::Script,
        };
        self.awaited.insert(id.to_owned(), awaited);
    }

    fn take_output(&mut self, place: Place<'_>, payload: &Payload<'_>, steps: &mut Steps) {
        let id = payload.call_id.word();
        let output = || payload.output.text().unwrap_or_default();
        match self.awaited.get(id).cloned() {
            Some(Awaited::Call(_)) => self.answer(id, &output(), false, steps),
            Some(Awaited::Poll(started_by)) => {
                self.awaited.remove(id);
                self.answer(&started_by, &output(), true, steps);
            }
            Some(Awaited::Script) => {
                self.awaited.remove(id);
                self.scripts.answer(&output(), place.time(), steps);
            }
            None => {}
        }
    }

    /// Gives the call with this id what its own output says, or that of a later poll.
    fn answer(&mut self, id: &str, output: &str, is_a_poll: bool, steps: &mut Steps) {
        let Some(&Awaited::Call(step)) = self.awaited.get(id) else { return };
        let Some(Step { call: Some(call), ending, .. }) = steps.get(step) else { return };
        let showed_failure = ending.is_some_and(|ending| ending.shows_failure);
        let latest = match results::of_output(&call.tool, output) {
            Answer::Running { process, shows_failure } => {
                self.processes.insert(process, id.to_owned());
                Ending::from(Ended::Ran).showing_failure(shows_failure)
            }
            // It is the poll that was refused, and the command has still run.
            Answer::Over(ending) if is_a_poll && !ending.has_run() => return,
            Answer::Over(ending) => {
                if ending.how != Ended::Ran {
                    self.close(id);
                }
                ending
            }
        };
        *ending = Some(latest.showing_failure(latest.shows_failure || showed_failure));
    }

    fn close(&mut self, id: &str) -> Option<Awaited> {
        self.over.insert(Key::of(id));
        self.awaited.remove(id)
    }

    fn take_item(
        &mut self,
        place: Place<'_>,
        item: &Payload<'_>,
        started_at_ms: Option<i64>,
        steps: &mut Steps,
    ) {
        // The first is a poll, and the second a command that the user typed.
        if matches!(item.source.word(), "unified_exec_interaction" | "user_shell") {
            return;
        }
        let id = item.call_id.or(item.id).word();
        let was_over = self.over.contains(&Key::of(id));
        match self.close(id) {
            Some(Awaited::Call(step)) => {
                if let Some(step) = steps.get(step) {
                    step.ending = Some(results::of_item(item));
                }
            }
            Some(other) => _ = self.awaited.insert(id.to_owned(), other),
            None if was_over => {}
            None => {
                let started = started_at_ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
                self.take_scripts_item(place, item, started, steps);
            }
        }
    }

    /// Takes in an item that answers no call of the model's, so a script has made the call.
    fn take_scripts_item(
        &mut self,
        place: Place<'_>,
        item: &Payload<'_>,
        started: Option<Timestamp>,
        steps: &mut Steps,
    ) {
        let id = item.call_id.or(item.id).word();
        let mut told = Step::new(self.key_of(id, item), &self.session, place.line, started);
        told.call = calls::of_item(item, &self.folder);
        told.ending = Some(results::of_item(item));
        let Some(folder) = told.call.as_ref().map(|call| call.folder.clone()) else { return };
        let ending = told.ending;
        let step = self.scripts.pair(&told, steps).unwrap_or_else(|| {
            told.at = started.or(place.time());
            steps.push(told)
        });
        let Some(step) = steps.get(step) else { return };
        step.ending = ending;
        step.is_unreached = false;
        if let Some(started) = started {
            step.begin_at(started);
        }
        if let Some(call) = &mut step.call {
            call.id = id.to_owned();
            if item.cwd.is_set() {
                call.folder = folder;
            }
        }
    }

    fn take_message(&mut self, place: Place<'_>, message: &Payload<'_>, steps: &mut Steps) {
        const TAG: &str = "<hook_prompt ";
        if message.role.word() == "assistant" {
            self.was_just_blocked = false;
        } else if message.content.json().is_some_and(|json| json.contains(TAG))
            && message.content.text().is_some_and(|text| text.starts_with(TAG))
        {
            self.take_blocked_stop(place, steps);
        }
    }

    /// Codex tells of a Stop hook's objection in a message, in an item, or in both.
    fn take_blocked_stop(&mut self, place: Place<'_>, steps: &mut Steps) {
        if !std::mem::replace(&mut self.was_just_blocked, true) {
            self.end_turn(place, "", Ended::Refused, steps);
        }
    }

    fn end_turn(&mut self, place: Place<'_>, turn: &str, how: Ended, steps: &mut Steps) {
        if self.is_subagent {
            return;
        }
        let is_random = turn.len() >= RANDOM_ID_BYTES;
        self.last_key = if is_random { Key::of(turn) } else { Key::of((self.last_key, turn)) };
        let step = Step::new(self.last_key, &self.session, place.line, place.time());
        steps.push(Step { ending: Some(how.into()), ..step });
    }
}
