//! Answering one hook event. Advice fails open, and a covered tool fails closed.

mod captures;
mod context;
mod event;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use heeded::guard::{Admission, Call};
use heeded::{Heeded, Question};
use serde_json::json;

use crate::Host;
use context::Notes;
pub(crate) use context::{at_start, on_prompt};
use event::Event;

const MAX_EVENT_BYTES: u64 = 64 << 20;
/// A hook that outlasts its host's patience lets the call through.
const PATIENCE: Duration = Duration::from_secs(1);

/// What to print for the event on `input`, and what went wrong on the way, for standard error.
/// `open` gives the service, as an agent, for the folder that the host works in.
pub fn hook(
    host: Host,
    input: impl Read,
    open: impl Fn(&Path) -> heeded::Result<Heeded>,
) -> (Option<String>, Option<String>) {
    let mut bytes = Vec::new();
    let read = input.take(MAX_EVENT_BYTES).read_to_end(&mut bytes).map_err(|it| it.to_string());
    let event = match read.and_then(|_| Event::parse(&bytes)) {
        Ok(event) => event,
        Err(cause) => {
            let may_be_a_call = String::from_utf8_lossy(&bytes).contains("\"PreToolUse\"");
            let has_rules = || open(".".as_ref()).is_ok_and(|it| it.was_covered(None));
            return (
                (may_be_a_call && has_rules())
                    .then(|| deny("Not run: Heeded cannot read this call.")),
                Some(cause),
            );
        }
    };
    let heeded = match open(event.cwd.as_deref().unwrap_or(".".as_ref())) {
        Ok(heeded) => heeded.with_patience(PATIENCE).with_session(&event.session_id),
        Err(error) => return (None, Some(error.to_string())),
    };
    let answer = catch_unwind(AssertUnwindSafe(|| answer(host, &heeded, &event)));
    match answer.unwrap_or_else(|_| Err(heeded::Error::new("hook_failed", "the hook failed", ""))) {
        Ok(output) => (output, None),
        Err(error) if event.name == "PreToolUse" && heeded.was_covered(Some(&event.tool_name)) => (
            Some(deny(&format!(
                "Not run: rules cover this tool, and they cannot be checked ({}).",
                error.code()
            ))),
            Some(error.to_string()),
        ),
        Err(error) => (None, Some(error.to_string())),
    }
}

fn answer(host: Host, heeded: &Heeded, event: &Event) -> heeded::Result<Option<String>> {
    let context = match event.name.as_str() {
        "SessionStart" => {
            Notes::reset(heeded, &event.conversation())?;
            at_start(heeded)?
        }
        "PreCompact" | "PostCompact" => {
            Notes::reset(heeded, &event.conversation()).map(|()| None)?
        }
        "UserPromptSubmit" => on_prompt(heeded, &event.turn(), &event.prompt)?,
        "PreToolUse" if is_own_tool(host, event) => {
            if let Some(reason) = refusal(heeded, &event.call())? {
                return Ok(Some(deny(&reason)));
            }
            // The call has been admitted, so a failure from here on must not deny it.
            let question = event.files().into_iter().fold(Question::unasked(), Question::touching);
            context::for_files(heeded, &event.conversation(), question).unwrap_or_default()
        }
        "PostToolUse" | "PostToolUseFailure" if is_own_tool(host, event) => {
            let ok = event.succeeded(host);
            heeded.report_call(&event.call(), ok)?;
            captures::observe(heeded, event, ok)?
        }
        _ => None,
    };
    Ok(context.map(|text| json!({ "hookSpecificOutput": { "hookEventName": event.name, "additionalContext": text } }).to_string()))
}

/// The proxy's tools are not, so they are never judged twice.
fn is_own_tool(host: Host, event: &Event) -> bool {
    let of_hooks =
        Host::ALL.into_iter().filter(|it| (*it == Host::Hermes) == (host == Host::Hermes));
    of_hooks.flat_map(Host::tools).any(|(name, _)| name == event.tool_name)
}

fn refusal(heeded: &Heeded, call: &Call) -> heeded::Result<Option<String>> {
    if !heeded.is_covered(call.tool())? {
        return Ok(None);
    }
    Ok(match heeded.admit(call) {
        Admission::Admitted(_) => None,
        // The same event again, as when two settings files name this hook.
        Admission::Refused(refusal) if refusal.code == "in_flight" => None,
        Admission::Refused(refusal) => Some(refusal.message),
        Admission::Replayed { call, .. } => {
            Some(format!("Not run: this call has already run, as {call}."))
        }
    })
}

/// Never `allow`, which would skip the host's own prompt, nor `ask`, which Codex takes for yes.
fn deny(reason: &str) -> String {
    let reason = &reason[..reason.floor_char_boundary(1200)];
    let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision }).to_string()
}
