//! A hook's answers, as Claude Code and Codex document them.

use heeded::agent::Advice;
use heeded_receipts::visible_lines;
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
        answer["systemMessage"] =
            json!(visible_lines(&notice[..notice.floor_char_boundary(MAX_NOTICE_BYTES)]));
    }
    (!answer.is_null()).then(|| answer.to_string())
}

/// A hook never answers `allow`, which would skip the host's own prompt.
pub(crate) fn denial(reason: &str, for_the_user: Option<&str>) -> Value {
    let mut answer = decide("deny", reason);
    if let Some(message) = for_the_user {
        answer["systemMessage"] = json!(visible_lines(message));
    }
    answer
}

/// Makes the agent go on, when it is about to end its turn.
pub(crate) fn go_on(reason: &str) -> Value {
    json!({ "decision": "block", "reason": shortened(reason) })
}

/// As much of a reason as every host takes, with nothing in it that a terminal would obey.
pub(crate) fn shortened(reason: &str) -> String {
    let mut reason = visible_lines(reason);
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    reason
}

/// Only for a host that can ask. Codex takes this for yes.
pub(crate) fn ask(question: &str) -> String {
    decide("ask", question).to_string()
}

fn decide(decision: &str, reason: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": shortened(reason) } })
}
