//! Cursor. It also runs Claude Code's hooks.

use std::path::{Path, PathBuf};

use heeded::actions::{self, Action};
use heeded::agent::Advice;
use heeded_receipts::action::Change;
use serde_json::{Value, json};

use super::{Adapter, Host, Renamed, present};
use crate::Installer;
use crate::hook::{Event, Moment, answers};
use crate::input::Input;
use crate::install::{HOOK_SECONDS, Sharing};
use crate::settings::Entry;

const HOST: Host = Host::Cursor;
const HOOKS: &str = ".cursor/hooks.json";
const EVENTS: [&str; 7] = [
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "stop",
];

const TOOLS: &[Renamed] = &[
    Renamed::new(
        "Shell Bash",
        "Bash",
        &[
            ("working_directory", "workdir"),
            ("cwd", "workdir"),
            ("is_background", "run_in_background"),
        ],
    ),
    Renamed::new("Write", "Write", &[("path", "file_path"), ("contents", "content")]),
    Renamed::new("StrReplace Edit", "Edit", &[("path", "file_path")]),
    Renamed::new("Delete", "Delete", &[("path", "file_path")]),
    Renamed::new("Read", "Read", &[("path", "file_path")]),
    Renamed::new("Grep", "Grep", &[("file_path", "path")]),
];

pub(super) struct Cursor;

impl Adapter for Cursor {
    fn signs(&self) -> &'static [&'static str] {
        &[".cursor", ".cursorrules", "~/.cursor", "$cursor-agent"]
    }

    fn renamed_tools(&self) -> &'static [Renamed] {
        TOOLS
    }

    fn writing_tools(&self) -> &'static str {
        "Delete"
    }

    fn action(&self, _: &str, input: &Input) -> Option<Action> {
        let mut action = actions::write(input.text("file_path")?, "");
        action.writes.iter_mut().for_each(|write| write.change = Change::Delete);
        Some(action)
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![HOOKS.into()]
    }

    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let hook =
            json!({ "command": installer.hook_command(HOST, sharing), "timeout": HOOK_SECONDS });
        let server =
            Entry::Key(vec!["mcpServers", "heeded"], installer.mcp_entry(HOST.as_str(), sharing));
        vec![
            (installer.folder.join(HOOKS), Entry::listed_hooks(&EVENTS, &hook)),
            (installer.folder.join(".cursor/mcp.json"), vec![server]),
        ]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        let start = "Open this folder in Cursor, trust it, and switch on the `heeded` MCP server in its settings.";
        installer.hook_notes(HOST, start)
    }

    fn has_sent(&self, event: &Event) -> bool {
        event.cursor_version.is_some() || event.conversation_id.is_some()
    }

    fn translate(&self, event: &mut Event) {
        if let Some(conversation) = &event.conversation_id {
            event.session_id.clone_from(conversation);
        }
        if event.cwd.as_ref().is_none_or(|folder| folder.as_os_str().is_empty()) {
            event.cwd = event.workspace_roots.first().cloned();
        }
        event.stop_hook_active |= event.loop_count > 0;
        // A call that was refused has not run, and a turn that was broken off is not gated.
        if event.failure_type.as_deref() == Some("permission_denied")
            || matches!(event.status.as_deref(), Some("aborted" | "error"))
        {
            event.name.clear();
        }
        if let Some(text) = event.response().as_str() {
            let result: Value = serde_json::from_str(text).unwrap_or_default();
            let succeeded = match event.tool_name.as_str() {
                "Bash" => result["exitCode"].as_i64().map(|code| code == 0),
                _ => Some(true),
            };
            let streams =
                ["stdout", "stderr", "output"].map(|key| result[key].as_str().unwrap_or_default());
            event.set_result(succeeded, &streams.concat());
        }
    }

    fn hears(&self, moment: Moment, event: &Event) -> bool {
        matches!(moment, Moment::Start | Moment::AfterCall) && !event.is_about_a_failure()
    }

    fn loaded_files(&self, root: &Path) -> Vec<String> {
        present(root, &["AGENTS.md", "CLAUDE.md", ".cursorrules"])
    }

    fn advise(&self, _: &Event, advice: &Advice) -> Option<String> {
        Some(json!({ "additional_context": advice.context.as_ref()? }).to_string())
    }

    /// It has both forms, since a hook of Claude Code's may be expected to answer in that host's.
    fn deny(&self, reason: &str, for_the_user: Option<&str>) -> String {
        let mut answer = answers::denial(reason, None);
        answer["permission"] = json!("deny");
        answer["agent_message"] = json!(answers::shortened(reason));
        answer["user_message"] =
            json!(for_the_user.unwrap_or("A rule of this project has stopped a call."));
        answer.to_string()
    }

    fn go_on(&self, _: &Event, reason: &str) -> String {
        json!({ "followup_message": answers::shortened(reason) }).to_string()
    }
}
