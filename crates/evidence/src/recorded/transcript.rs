//! Calls in OpenAI-style chat messages, and required actions in tau-bench results.

use std::collections::{BTreeSet, HashMap, VecDeque};

use heeded_receipts::Json;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Reading;
use crate::event::no_arguments;
use crate::{Kind, Name, ReportedCall, Required};

/// A transcript does not say which tools change anything. One that starts so is taken not to.
const READ_VERBS: [&str; 10] =
    ["calculate", "describe", "find", "get", "list", "lookup", "read", "search", "think", "view"];
/// In tau-bench this ends the conversation, and changes nothing.
const HANDOVER: &str = "transfer_to_human_agents";

#[derive(Deserialize)]
pub(super) struct Message {
    role: String,
    #[serde(default)]
    content: Json,
    tool_calls: Option<Vec<ToolCall>>,
    function_call: Option<Function>,
    tool_call_id: Option<Name>,
    is_error: Option<bool>,
    #[serde(rename = "toolCalls", alias = "toolInvocations", alias = "parts")]
    foreign_calls: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<Name>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default, alias = "kwargs")]
    arguments: Json,
}

#[derive(Deserialize)]
pub(super) struct TauInfo {
    /// A run that crashed has none.
    task: Option<TauTask>,
}

#[derive(Deserialize)]
struct TauTask {
    actions: Vec<Function>,
}

impl TauInfo {
    pub(super) fn required(self, kind_of: &mut impl FnMut(&str) -> Kind) -> Option<Vec<Required>> {
        let required = |Function { name, arguments }| Required {
            kind: kind_of(&name),
            tool: name,
            arguments: Some(parsed(arguments)),
            ..Required::default()
        };
        // The benchmark lists the reads of one good solution. It does not require them.
        Some(
            self.task?
                .actions
                .into_iter()
                .map(required)
                .filter(|it| it.kind == Kind::Write)
                .collect(),
        )
    }
}

pub(super) fn kind_of(tool: &str, reading: &Reading, guessed: &mut BTreeSet<String>) -> Kind {
    let own_name = tool.rsplit("__").next().and_then(|it| it.rsplit('.').next()).unwrap_or(tool);
    let after_first = own_name.char_indices().skip(1).find(|(_, c)| !c.is_ascii_lowercase());
    let verb = &*own_name[..after_first.map_or(own_name.len(), |(at, _)| at)].to_lowercase();
    match reading.kinds.get(tool) {
        Some(kind) => *kind,
        None if READ_VERBS.contains(&verb) || tool == HANDOVER => {
            guessed.insert(tool.to_owned());
            Kind::Read
        }
        None => Kind::Write,
    }
}

pub(super) fn calls(
    messages: Vec<Message>,
    kind_of: &mut impl FnMut(&str) -> Kind,
) -> Result<Vec<ReportedCall>, &'static str> {
    // Ids repeat within a run, so a reply belongs to a call of the latest turn that used its id.
    let (mut calls, mut waiting) = (Vec::<ReportedCall>::new(), HashMap::<_, VecDeque<_>>::new());
    for message in messages {
        let blocks = message.content.as_array().unwrap_or_default();
        let is_foreign = |it: &Json| {
            matches!(
                it.get("type").and_then(Json::as_str),
                Some("tool_use" | "tool-call" | "function_call")
            )
        };
        if blocks.iter().any(is_foreign) || message.foreign_calls.is_some() {
            return Err("it has calls in another form than OpenAI's `tool_calls`");
        }
        if matches!(message.role.as_str(), "tool" | "function") {
            let call = waiting
                .get_mut(&message.tool_call_id)
                .ok_or("it has a tool's reply to a call that it does not have")?
                .pop_front();
            let is_error = message.is_error.unwrap_or_else(|| is_error(&message.content));
            call.into_iter().for_each(|at: usize| calls[at].ok = Some(!is_error));
            continue;
        }
        let old_style = message.function_call.map(|function| ToolCall { id: None, function });
        let made = Vec::from_iter(message.tool_calls.into_iter().flatten().chain(old_style));
        made.iter().for_each(|call| drop(waiting.remove(&call.id)));
        for ToolCall { id, function: Function { name, arguments } } in made {
            waiting.entry(id.clone()).or_default().push_back(calls.len());
            let (kind, arguments) = (kind_of(&name), parsed(arguments));
            calls.push(ReportedCall { id, operation: None, tool: name, kind, arguments, ok: None });
        }
    }
    Ok(calls)
}

/// What a model wrote, which need not be JSON at all.
fn parsed(arguments: Json) -> Json {
    match &arguments {
        Json::Null => no_arguments(),
        Json::String(text) if text.trim().is_empty() => no_arguments(),
        Json::String(text) => text.parse().unwrap_or(arguments),
        _ => arguments,
    }
}

fn is_error(content: &Json) -> bool {
    let is_set = |key| {
        content.get(key).is_some_and(|it| {
            !["null", "false", "0", "\"\"", "[]", "{}"].contains(&it.to_string().as_str())
        })
    };
    let is_false = |key| content.get(key) == Some(&Json::Bool(false));
    match content {
        Json::String(text) => {
            text.parse().map_or_else(|_| starts_as_an_error(text), |inner| is_error(&inner))
        }
        Json::Array(parts) => parts.first().and_then(|it| it.get("text")).is_some_and(is_error),
        _ => {
            let status = content.get("status").and_then(Json::as_str);
            ["error", "errors", "isError"].into_iter().any(is_set)
                || is_false("ok")
                || is_false("success")
                || status == Some("error")
        }
    }
}

fn starts_as_an_error(text: &str) -> bool {
    let mut words =
        text.split(|c: char| !c.is_alphabetic()).filter(|it| !it.is_empty()).map(str::to_lowercase);
    matches!(
        (words.next().as_deref(), words.next().as_deref()),
        (Some("error" | "traceback" | "exception"), _) | (Some("mcp" | "tool"), Some("error"))
    )
}
