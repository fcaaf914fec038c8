//! The guarded tools, as a client is shown them.

use heeded::agent::{Reply, Request};
use heeded::guard::Tool;
use heeded::{AgentHandle, Sha256};
use heeded_receipts::Json;

use crate::upstream::INSTRUCTIONS;

/// Hosts take 64 characters, of which `mcp__heeded__` is 13.
const LONGEST_NAME: usize = 51;
const DIGEST_DIGITS: usize = 6;

/// The name under which a guarded tool is offered. It is the tool's own, unless hosts would refuse
/// that for its length or its characters. Rules and records always have the tool's own.
pub fn offered_name(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.len() <= LONGEST_NAME && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let plain = name.replace(|c| !is_plain(c), "_");
    let room = LONGEST_NAME - DIGEST_DIGITS - 1;
    format!("{plain:.room$}_{:.DIGEST_DIGITS$}", Sha256::of(name))
}

/// The tool's own name, for a name that a client has called.
pub(crate) fn own_name(agent: &AgentHandle, called: &str) -> String {
    let has_a_digest = called.rsplit_once('_').is_some_and(|(_, end)| {
        end.len() == DIGEST_DIGITS && end.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    let tools = has_a_digest.then(|| guarded_tools(agent).ok()).flatten().unwrap_or_default();
    let aliased = tools.into_iter().find(|tool| offered_name(&tool.name) == called);
    aliased.map_or_else(|| called.to_owned(), |tool| tool.name)
}

/// The tools that this agent may call through the proxy. A host's own are not among them.
pub(crate) fn guarded_tools(agent: &AgentHandle) -> heeded::Result<Vec<Tool>> {
    match agent.ask(Request::Tools)? {
        Reply::Tools(mut tools) => {
            tools.retain(|tool| tool.name.starts_with(&format!("{}__", tool.server)));
            Ok(tools)
        }
        other => Err(other.unexpected()),
    }
}

/// What those tools' servers say of themselves, as the owner accepted it.
pub(crate) fn instructions(agent: &AgentHandle) -> String {
    let mut tools = guarded_tools(agent).unwrap_or_default();
    tools.dedup_by(|tool, earlier| tool.server == earlier.server);
    let said = tools.iter().filter_map(|Tool { server, definition, .. }| {
        let text = definition.get(INSTRUCTIONS)?.as_str()?;
        Some(format!("\n\nThe server whose tools start with `{server}__` says:\n{text}"))
    });
    said.collect()
}

/// A tool as the owner accepted it. Its output schema is left out, since a refusal or a capture
/// would not fit it, and its annotations say only what the owner has declared.
pub(crate) fn definition(tool: &Tool) -> Json {
    let kept = ["title", "description", "inputSchema", "icons", "_meta"].into_iter();
    let kept = kept.filter_map(|key| Some((key.to_owned(), tool.definition.get(key)?.clone())));
    let annotations =
        Json::Object([("readOnlyHint".to_owned(), Json::Bool(tool.read_only))].into());
    let ours = [
        ("name".to_owned(), offered_name(&tool.name).as_str().into()),
        ("annotations".to_owned(), annotations),
    ];
    Json::Object(ours.into_iter().chain(kept).collect())
}
