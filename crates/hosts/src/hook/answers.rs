//! A hook's answers, as Claude Code and Codex document them.

use serde_json::json;

const MAX_REASON_BYTES: usize = 1200;

pub(crate) fn add_context(event: &str, text: &str) -> String {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
        .to_string()
}

/// A hook never answers `allow`, which would skip the host's own prompt, or `ask`, which Codex takes
/// for yes.
pub(crate) fn deny(reason: &str) -> String {
    let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    let decision = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason });
    json!({ "hookSpecificOutput": decision }).to_string()
}
