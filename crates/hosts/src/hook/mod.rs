//! Answering one hook event. Advice fails open, and a covered tool fails closed.

mod captures;
pub(crate) mod context;
mod event;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use heeded::Heeded;
use serde_json::json;

use crate::step::{Said, Step};
use crate::{Host, Relay};
use event::Event;

const MAX_EVENT_BYTES: u64 = 64 << 20;
/// A hook that outlasts its host's patience lets the call through.
const PATIENCE: Duration = Duration::from_secs(1);

/// What to print for the event on `input`, and what went wrong on the way, for standard error.
/// `open` gives the service, as an agent, for the folder that the host works in. With a `relay`,
/// a server answers in its place.
pub fn hook(
    host: Host,
    input: impl Read,
    open: impl Fn(&Path) -> heeded::Result<Heeded>,
    relay: Option<Relay<'_>>,
) -> (Option<String>, Option<String>) {
    // A store notes its rules as they are made. Of a server that has never answered, nothing is known.
    let has_rules = |heeded: &Heeded, tool| heeded.was_covered(tool).unwrap_or(relay.is_some());
    let mut bytes = Vec::new();
    let read = input.take(MAX_EVENT_BYTES).read_to_end(&mut bytes).map_err(|it| it.to_string());
    let event = match read.and_then(|_| Event::parse(&bytes)) {
        Ok(event) => event,
        Err(cause) => {
            let is_covered = || open(".".as_ref()).ok().is_none_or(|it| has_rules(&it, None));
            let denial = (Event::may_be_a_call(&bytes) && is_covered())
                .then(|| deny("Not run: Heeded cannot read this call."));
            return (denial, Some(cause));
        }
    };
    let is_a_call = event.name == "PreToolUse" && is_own_tool(host, &event);
    let heeded = match open(event.cwd.as_deref().unwrap_or(".".as_ref())) {
        Ok(heeded) => heeded.with_patience(PATIENCE).with_session(&event.session_id),
        // Without even a home, nothing is known of which tools have rules.
        Err(error) => return (is_a_call.then(|| unchecked(&error)), Some(error.to_string())),
    };
    let answer = catch_unwind(AssertUnwindSafe(|| answer(host, &heeded, &event, relay)));
    match answer.unwrap_or_else(|_| Err(heeded::Error::new("hook_failed", "the hook failed", ""))) {
        Ok(output) => (output, None),
        Err(error) if is_a_call && has_rules(&heeded, Some(&event.tool_name)) => {
            (Some(unchecked(&error)), Some(error.to_string()))
        }
        Err(error) => (None, Some(error.to_string())),
    }
}

fn answer(
    host: Host,
    heeded: &Heeded,
    event: &Event,
    relay: Option<Relay<'_>>,
) -> heeded::Result<Option<String>> {
    let (conversation, call, ok) = (event.conversation(), event.call(), event.succeeded(host));
    let step = match event.name.as_str() {
        "SessionStart" => Step::Start { conversation },
        "PreCompact" | "PostCompact" => Step::Compact { conversation },
        "UserPromptSubmit" => {
            Step::Prompt { turn: event.turn(), prompt: context::shortened(&event.prompt) }
        }
        "PreToolUse" if is_own_tool(host, event) => {
            let files = event.files().iter().map(|it| heeded.project().relative(it)).collect();
            Step::Before { conversation, call, files }
        }
        "PostToolUse" | "PostToolUseFailure" if is_own_tool(host, event) => {
            Step::After { call, ok }
        }
        _ => return Ok(None),
    };
    // Captures are on this disk, and their baselines in the store.
    let follows_captures = matches!(step, Step::After { .. }) && relay.is_none();
    let context = match step.take(heeded, &event.session_id, relay)? {
        Said::Denied(reason) => return Ok(Some(deny(&reason))),
        Said::Text(text) => Some(text),
        _ if follows_captures => captures::observe(heeded, event, ok)?,
        _ => None,
    };
    Ok(context.map(|text| json!({ "hookSpecificOutput": { "hookEventName": event.name, "additionalContext": text } }).to_string()))
}

/// The proxy's tools are not, so they are never judged twice.
fn is_own_tool(host: Host, event: &Event) -> bool {
    Host::ALL
        .into_iter()
        .any(|it| (it == Host::Hermes) == (host == Host::Hermes) && it.has_tool(&event.tool_name))
}

fn unchecked(error: &heeded::Error) -> String {
    deny(&format!(
        "Not run: rules cover this tool, and they cannot be checked ({}): {error}. Tell the user.",
        error.code()
    ))
}

/// Never `allow`, which would skip the host's own prompt, nor `ask`, which Codex takes for yes.
fn deny(reason: &str) -> String {
    let reason = &reason[..reason.floor_char_boundary(1200)];
    let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision }).to_string()
}
