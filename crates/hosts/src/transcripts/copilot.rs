//! Copilot CLI's events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use heeded::actions::{Replaced, shows_failure};
use heeded::sessions::{Ended, Ending};
use serde::Deserialize;
use serde_json::Value;

use super::fields::Field;
use super::lines::{Line, each_record};
use super::steps::StepId;
use super::{Call, Fault, Format, Head, Key, Reader, Step, Steps, Workers, hosts_folder};
use crate::Host;
use crate::adapters::copilot::TOOLS;
use crate::hook::NOT_FINISHED;

const START: &str = "tool.execution_start";
const COMPLETION: &str = "tool.execution_complete";

pub(super) struct Events;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    id: Field<'a>,
    timestamp: Field<'a>,
    data: Data<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Data<'a> {
    session_id: Field<'a>,
    context: Field<'a>,
    content: Field<'a>,
    tool_requests: Field<'a>,
    /// Set in a subagent's records.
    parent_tool_call_id: Field<'a>,
    tool_call_id: Field<'a>,
    tool_name: Field<'a>,
    arguments: Field<'a>,
    success: Field<'a>,
    error: Field<'a>,
    result: Field<'a>,
    shell_execution: Field<'a>,
}

struct EventReader {
    session: Arc<str>,
    folder: String,
    /// The calls that have no result yet, by their ids.
    unanswered: HashMap<String, StepId>,
}

impl Format for Events {
    fn host(&self) -> Host {
        Host::Copilot
    }

    fn folders(&self) -> Vec<PathBuf> {
        Vec::from_iter(
            hosts_folder("COPILOT_HOME", ".copilot").map(|own| own.join("session-state")),
        )
    }

    fn introduce(&self, line: &str, head: &mut Head) -> bool {
        let record = serde_json::from_str::<Record<'_>>(line).unwrap_or_default();
        let is_first = record.kind.word() == "session.start";
        if is_first {
            head.id = record.data.session_id.string();
            head.started = record.timestamp.time();
            head.folder = member(record.data.context, "cwd").as_str().map(String::from);
        }
        is_first
    }

    fn reader(&self, session: &str, head: &Head) -> Box<dyn Reader> {
        Box::new(EventReader {
            session: session.into(),
            folder: head.folder.clone().unwrap_or_default(),
            unanswered: HashMap::new(),
        })
    }
}

impl Reader for EventReader {
    fn read(&mut self, lines: &[Line<'_>], workers: Workers<'_>, steps: &mut Steps) -> Vec<Fault> {
        each_record(lines, &[START, COMPLETION], workers, |line, record| {
            self.take(line, record, steps)
        })
    }
}

impl EventReader {
    fn take(&mut self, line: u64, record: &Record<'_>, steps: &mut Steps) {
        let (data, id) = (&record.data, record.data.tool_call_id.word());
        let mut step = Step::new(
            Key::of((record.id.word(), id)),
            &self.session,
            line,
            record.timestamp.time(),
        );
        match record.kind.word() {
            "user.message" => steps.end_turn(data.content.word().starts_with(NOT_FINISHED)),
            "assistant.message" if !data.parent_tool_call_id.is_set() => {
                let has_no_call = data.tool_requests.json().is_none_or(|calls| calls == "[]");
                steps.note_message(step, has_no_call);
            }
            START => {
                let input = data.arguments.json().unwrap_or("{}");
                step.call =
                    Some(Call::renamed(TOOLS, id, data.tool_name.word(), input, &self.folder));
                self.unanswered.insert(id.to_owned(), steps.push(step));
            }
            COMPLETION => {
                if let Some(step) = self.unanswered.remove(id).and_then(|id| steps.get(id)) {
                    settle(step, data);
                }
            }
            _ => {}
        }
    }
}

fn settle(step: &mut Step, data: &Data<'_>) {
    let Some(call) = &mut step.call else { return };
    let is_a_command = ["Bash", "PowerShell"].contains(&call.tool.as_str());
    let how = match (
        member(data.error, "code").as_str(),
        member(data.shell_execution, "exitCode").as_i64(),
    ) {
        (Some("denied" | "rejected"), _) => Ended::Refused,
        _ if !data.success.is_true() => Ended::Failed,
        (_, None) if is_a_command => Ended::Ran,
        (_, None | Some(0)) => Ended::Succeeded,
        _ => Ended::Failed,
    };
    // Its tool only ever makes a new file.
    if call.tool == "Write" {
        call.replaced = Replaced::Nothing;
    }
    let has_failed = || member(data.result, "content").as_str().is_some_and(shows_failure);
    step.ending = Some(Ending::from(how).showing_failure(is_a_command && has_failed()));
}

fn member(object: Field<'_>, key: &str) -> Value {
    object.parse::<Value>().and_then(|object| object.get(key).cloned()).unwrap_or_default()
}
