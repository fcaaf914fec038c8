//! Calls in the messages of OpenAI, Anthropic and Bedrock, and required actions in tau-bench results.

use std::collections::{BTreeSet, HashMap, VecDeque};

use heeded_receipts::Json;
use serde::Deserialize;

use super::Reading;
use super::blocks::{self, Part};
use crate::event::no_arguments;
use crate::{Kind, ReportedCall, Required};

/// A transcript does not say which tools change anything. One that starts so is taken not to.
const READ_VERBS: [&str; 10] =
    ["calculate", "describe", "find", "get", "list", "lookup", "read", "search", "think", "view"];
/// In tau-bench this ends the conversation, and changes nothing.
const HANDOVER: &str = "transfer_to_human_agents";

/// A chat message, or an item of OpenAI's Responses.
#[derive(Deserialize)]
#[serde(try_from = "Json")]
pub(super) struct Message(Json);

impl TryFrom<Json> for Message {
    type Error = &'static str;

    fn try_from(message: Json) -> Result<Self, Self::Error> {
        let has = |key| message.get(key).and_then(Json::as_str).is_some();
        if has("role") || has("type") { Ok(Self(message)) } else { Err("missing field `role`") }
    }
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
) -> Result<Vec<ReportedCall>, String> {
    // Ids repeat within a run, so a reply belongs to a call of the latest turn that used its id.
    let (mut calls, mut waiting) = (Vec::<ReportedCall>::new(), HashMap::<_, VecDeque<_>>::new());
    for Message(message) in &messages {
        let parts = blocks::parts_of(message)?;
        for part in &parts {
            if let Part::Call { id, .. } = part {
                waiting.remove(id);
            }
        }
        for part in parts {
            match part {
                Part::Call { id, tool, arguments } => {
                    waiting.entry(id.clone()).or_default().push_back(calls.len());
                    let (kind, arguments) = (kind_of(&tool), parsed(arguments));
                    calls.push(ReportedCall {
                        id,
                        operation: None,
                        tool,
                        kind,
                        arguments,
                        ok: None,
                    });
                }
                Part::Reply { id, has_failed, content } => {
                    let unanswered = waiting
                        .get_mut(&id)
                        .ok_or("it has a tool's reply to a call that it does not have")?;
                    let has_failed = has_failed.unwrap_or_else(|| is_error(&content));
                    unanswered
                        .pop_front()
                        .into_iter()
                        .for_each(|at: usize| calls[at].ok = Some(!has_failed));
                }
            }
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
        Json::Array(parts) => {
            parts.first().and_then(|it| it.get("text").or(it.get("json"))).is_some_and(is_error)
        }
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
