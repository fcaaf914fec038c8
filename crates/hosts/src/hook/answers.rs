//! A hook's answers, as Claude Code and Codex document them.

use heeded::agent::Advice;
use serde_json::{Value, json};

const MAX_REASON_BYTES: usize = 6000;
const MAX_NOTICE_BYTES: usize = 400;

/// Text for the model, a notice for the person, or both. `None` if there is neither.
pub(crate) fn advise(event: &str, advice: &Advice) -> Option<String> {
    let mut answer = Value::Null;
    if let Some(text) = &advice.context {
        answer["hookSpecificOutput"] = json!({ "hookEventName": event, "additionalContext": text });
    }
    if let Some(notice) = &advice.notice {
        answer["systemMessage"] = json!(notice[..notice.floor_char_boundary(MAX_NOTICE_BYTES)]);
    }
    (!answer.is_null()).then(|| answer.to_string())
}

/// A hook never answers `allow`, which would skip the host's own prompt.
pub(crate) fn deny(reason: &str, for_the_user: Option<&str>) -> String {
    let mut answer = decide("deny", reason);
    if let Some(message) = for_the_user {
        answer["systemMessage"] = json!(message);
    }
    answer.to_string()
}

/// Makes the agent go on, when it is about to end its turn.
pub(crate) fn go_on(reason: &str) -> String {
    let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    json!({ "decision": "block", "reason": reason }).to_string()
}

/// Only for a host that can ask. Codex takes this for yes.
pub(crate) fn ask(question: &str) -> String {
    decide("ask", question).to_string()
}

fn decide(decision: &str, reason: &str) -> Value {
    let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason } })
}
