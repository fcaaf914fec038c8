//! Translating one hook event into a request, and the reply into what the host reads.

mod event;

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use heeded::AgentHandle;
use heeded::agent::{Printed, Reply, Request, Service};
use serde_json::json;

use crate::Host;
use event::Event;

const MAX_EVENT_BYTES: u64 = 64 << 20;

/// How long a hook's service may wait for a locked store. A hook that outlasts its host's patience
/// lets the call through.
pub const HOOK_PATIENCE: Duration = Duration::from_secs(1);

/// What a hook has to say.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct HookAnswer {
    /// For standard output, which the host reads.
    pub output: Option<String>,
    /// What went wrong on the way, for standard error.
    pub trouble: Option<String>,
}

/// Answers the event on `input`. `agent_in` gives the agent's handle for the folder that the host
/// works in.
pub fn answer_event<S: Service>(
    host: Host,
    input: impl Read,
    agent_in: impl Fn(&Path) -> AgentHandle<S>,
) -> HookAnswer {
    let mut bytes = Vec::new();
    let read =
        input.take(MAX_EVENT_BYTES).read_to_end(&mut bytes).map_err(|cause| cause.to_string());
    let event = match read.and_then(|_| Event::parse(&bytes)) {
        Ok(event) => event,
        Err(cause) => {
            let must_deny = Event::may_be_a_call(&bytes) && agent_in(".".as_ref()).may_have_rules();
            let output = must_deny.then(|| deny("Not run: Heeded cannot read this call."));
            return HookAnswer { output, trouble: Some(cause) };
        }
    };
    let Some(request) = request_for(host, &event) else { return HookAnswer::default() };
    let agent =
        agent_in(event.cwd.as_deref().unwrap_or(".".as_ref())).in_session(&event.session_id);
    match agent.ask(request) {
        Ok(Reply::Refused(refusal)) => {
            HookAnswer { output: Some(deny(&refusal.message)), trouble: None }
        }
        Ok(Reply::Advice(advice)) => HookAnswer {
            output: advice.context.map(|text| add_context(&event.name, &text)),
            trouble: advice.trouble.map(|error| error.to_string()),
        },
        unusable => {
            let error = unusable.map_or_else(|error| error, Reply::unexpected);
            let output = (event.name == "PreToolUse").then(|| deny(&format!("Not run: {error}.")));
            HookAnswer { output, trouble: Some(error.to_string()) }
        }
    }
}

fn request_for(host: Host, event: &Event) -> Option<Request> {
    let conversation = event.conversation();
    Some(match event.name.as_str() {
        "SessionStart" => Request::ContextStarted { conversation },
        "PreCompact" | "PostCompact" => Request::ContextCompacted { conversation },
        "UserPromptSubmit" => Request::Prompt { turn: event.turn(), prompt: event.prompt.clone() },
        "PreToolUse" if is_own_tool(host, event) => {
            Request::BeforeCall { conversation, call: event.call(), files: event.files() }
        }
        "PostToolUse" | "PostToolUseFailure" if is_own_tool(host, event) => {
            let ok = event.succeeded(host);
            // A subagent's output is not in the main context, and a failed command's may have been cut.
            let is_seen_whole =
                event.tool_name == "Bash" && event.agent_id.is_none() && ok != Some(false);
            let printed = is_seen_whole.then(|| {
                let command = event.input("command").unwrap_or_default();
                Printed::new(&command, event.cwd.clone().unwrap_or_default(), &event.output())
            });
            Request::AfterCall { conversation, call: event.call(), ok, printed }
        }
        _ => return None,
    })
}

fn add_context(event: &str, text: &str) -> String {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
        .to_string()
}

/// The proxy's tools are not, so they are never judged twice.
fn is_own_tool(host: Host, event: &Event) -> bool {
    Host::ALL
        .into_iter()
        .any(|it| (it == Host::Hermes) == (host == Host::Hermes) && it.has_tool(&event.tool_name))
}

/// Never `allow`, which would skip the host's own prompt, nor `ask`, which Codex takes for yes.
fn deny(reason: &str) -> String {
    let reason = &reason[..reason.floor_char_boundary(1200)];
    let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision }).to_string()
}
