//! Claude Code.

use std::path::PathBuf;

use super::{Adapter, Host};
use crate::hook::{Event, ToolUse};
use crate::settings::Entry;
use crate::{Finding, Installer};

const HOST: Host = Host::ClaudeCode;
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const EVENTS: [&str; 6] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PreCompact",
    "PostToolUseFailure",
];

pub(super) struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn aliases(&self) -> &'static [&'static str] {
        &["claude", "claudecode", "claude_code"]
    }

    fn writing_tools(&self) -> &'static str {
        "Bash PowerShell Edit MultiEdit Write NotebookEdit"
    }

    fn reading_tools(&self) -> &'static str {
        "Read Glob Grep WebFetch WebSearch"
    }

    fn settings(&self, installer: &Installer<'_>) -> Vec<(PathBuf, Vec<Entry>)> {
        let mcp = Entry::Key(vec!["mcpServers", "heeded"], installer.mcp_entry(HOST.as_str()));
        vec![
            (installer.folder.join(LOCAL_SETTINGS), installer.hook_entries(HOST, &EVENTS)),
            (installer.folder.join(".mcp.json"), vec![mcp]),
        ]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        let start = "Start Claude Code here, and accept the `heeded` MCP server when it asks.";
        installer.hook_notes(HOST, start)
    }

    fn examine_intact(&self, installer: &Installer<'_>, finding: Finding) -> Finding {
        let has_hooks_off =
            |file| installer.meaning_of(installer.folder.join(file))["disableAllHooks"] == true;
        if [".claude/settings.json", LOCAL_SETTINGS].into_iter().any(has_hooks_off) {
            let advice = "take `disableAllHooks` out of its settings";
            return finding.problem("Its hooks are switched off.", advice);
        }
        finding
    }

    fn tool_use(&self, event: &Event) -> ToolUse {
        let files = ["file_path", "notebook_path"].into_iter().filter_map(|key| event.input(key));
        ToolUse {
            files: files.map(|file| event.locate(&file)).collect(),
            command: (event.tool_name == "Bash")
                .then(|| event.input("command").unwrap_or_default()),
        }
    }

    /// A failure has an event of its own. A command that was left running has not ended yet.
    fn succeeded(&self, event: &Event) -> Option<bool> {
        let has_ended = || event.response().get("backgroundTaskId").is_none();
        event.stated_success().or_else(|| has_ended().then_some(true))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_in_the_background_has_no_result_yet() {
        let succeeded = |response| ClaudeCode.succeeded(&Event::after("Bash", &response));
        assert_eq!(succeeded(json!({"backgroundTaskId": "b1"})), None);
        assert_eq!(succeeded(json!({"stdout": ""})), Some(true));
    }
}
