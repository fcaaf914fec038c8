//! Gemini CLI's chats. A message is written again each time that one of its calls gets further.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use heeded::actions::{Replaced, shows_failure};
use heeded::sessions::{Ended, Ending};
use serde::Deserialize;
use serde_json::Value;

use super::fields::Field;
use super::lines::{Line, each_record};
use super::steps::StepId;
use super::{Call, Fault, Format, Head, Key, Reader, Step, Steps, Workers};
use crate::Host;
use crate::adapters::gemini::{TOOLS, has_passed};
use crate::hook::NOT_FINISHED;

pub(super) struct Chats;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    #[serde(rename = "type")]
    role: Field<'a>,
    id: Field<'a>,
    timestamp: Field<'a>,
    content: Field<'a>,
    tool_calls: Vec<ToolCall<'a>>,
    // Only the first line has the rest.
    session_id: Field<'a>,
    project_hash: Field<'a>,
    start_time: Field<'a>,
    kind: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Field<'a>,
    name: Field<'a>,
    args: Field<'a>,
    status: Field<'a>,
    result: Field<'a>,
}

struct ChatReader {
    session: Arc<str>,
    head: Head,
    calls: HashMap<Key, StepId>,
}

impl Format for Chats {
    fn host(&self) -> Host {
        Host::Gemini
    }

    fn folders(&self) -> Vec<PathBuf> {
        let home = std::env::var_os("GEMINI_CLI_HOME").map(PathBuf::from).or_else(dirs::home_dir);
        Vec::from_iter(home.map(|home| home.join(".gemini/tmp")))
    }

    fn folder_beside(&self, transcript: &Path) -> Option<String> {
        let notes =
            transcript.ancestors().skip(2).take(2).map(|folder| folder.join(".project_root"));
        let root =
            notes.filter(|note| note.is_file()).find_map(|note| fs::read_to_string(note).ok())?;
        Some(root.trim().to_owned())
    }

    fn introduce(&self, line: &str, head: &mut Head) -> bool {
        let record = serde_json::from_str::<Record<'_>>(line).unwrap_or_default();
        let is_first = record.session_id.is_set() && record.project_hash.is_set();
        if is_first {
            head.id = record.session_id.string();
            head.started = record.start_time.time();
            head.is_subagent = record.kind.word() == "subagent";
        }
        is_first
    }

    fn reader(&self, session: &str, head: &Head) -> Box<dyn Reader> {
        Box::new(ChatReader { session: session.into(), head: head.clone(), calls: HashMap::new() })
    }
}

impl Reader for ChatReader {
    fn read(&mut self, lines: &[Line<'_>], workers: Workers<'_>, steps: &mut Steps) -> Vec<Fault> {
        each_record(lines, &["gemini"], workers, |line, record| self.take(line, record, steps))
    }
}

impl ChatReader {
    fn take(&mut self, line: u64, record: &Record<'_>, steps: &mut Steps) {
        let step = |id: &str| {
            Step::new(Key::of((record.id.word(), id)), &self.session, line, record.timestamp.time())
        };
        match record.role.word() {
            "user" => {
                let was_stopped =
                    record.content.json().is_some_and(|text| text.contains(NOT_FINISHED));
                steps.end_turn(was_stopped);
            }
            "gemini" if !self.head.is_subagent => {
                let has_words = !record.content.word().is_empty() && record.tool_calls.is_empty();
                steps.note_message(step(""), has_words);
            }
            _ => {}
        }
        for call in &record.tool_calls {
            let (mut step, folder) =
                (step(call.id.word()), self.head.folder.as_deref().unwrap_or_default());
            let id = *self.calls.entry(step.key).or_insert_with(|| {
                let input = call.args.json().unwrap_or("{}");
                step.call =
                    Some(Call::renamed(TOOLS, call.id.word(), call.name.word(), input, folder));
                steps.push(step)
            });
            if let Some(step) = steps.get(id) {
                settle(step, call);
            }
        }
    }
}

fn settle(step: &mut Step, recorded: &ToolCall<'_>) {
    let Some(call) = &mut step.call else { return };
    let result: Value = recorded.result.parse().unwrap_or_default();
    let text =
        |key: &str| result[0]["functionResponse"]["response"][key].as_str().unwrap_or_default();
    let (output, error) = (text("output"), text("error"));
    let how = match recorded.status.word() {
        "error"
            if error.starts_with("Tool execution blocked")
                || error.contains("denied by policy") =>
        {
            Ended::Refused
        }
        "cancelled" if error.contains("denied") || error.contains("did not allow") => {
            Ended::Refused
        }
        "error" => Ended::Failed,
        "success" if call.tool != "Bash" => Ended::Succeeded,
        "success" => match has_passed(output) {
            Some(true) => Ended::Succeeded,
            Some(false) => Ended::Failed,
            None => Ended::Ran,
        },
        _ => return,
    };
    if output.starts_with("Successfully created") {
        call.replaced = Replaced::Nothing;
    }
    step.ending =
        Some(Ending::from(how).showing_failure(call.tool == "Bash" && shows_failure(output)));
}
