//! GitHub Copilot. Its CLI and VS Code read the same files of hooks, and Claude Code's too.

use std::path::{Path, PathBuf};

use heeded::agent::Advice;
use heeded_receipts::Json;
use serde_json::json;

use super::{Adapter, Host, Renamed, present};
use crate::hook::{Event, Moment, answers};
use crate::install::{HOOK_SECONDS, Sharing};
use crate::settings::Entry;
use crate::transcripts::hosts_folder;
use crate::{Finding, Installer};

const HOST: Host = Host::Copilot;
const HOOKS: &str = ".github/hooks/heeded.json";
const EVENTS: [&str; 7] = [
    "sessionStart",
    "userPromptSubmitted",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "agentStop",
];

/// For a hook of Claude Code's, the CLI uses that host's names for the tools, and its own for their
/// arguments. The names with an underscore or a capital inside are VS Code's.
pub(crate) const TOOLS: &[Renamed] = &[
    Renamed::new(
        "bash Bash run_in_terminal runTerminalCommand",
        "Bash",
        &[("isBackground", "run_in_background")],
    ),
    Renamed::new("powershell", "PowerShell", &[]),
    Renamed::new(
        "create Write create_file createFile",
        "Write",
        &[("path", "file_path"), ("filePath", "file_path"), ("file_text", "content")],
    ),
    Renamed::new(
        "edit Edit replace_string_in_file insert_edit_into_file",
        "Edit",
        &[
            ("path", "file_path"),
            ("filePath", "file_path"),
            ("old_str", "old_string"),
            ("oldString", "old_string"),
            ("new_str", "new_string"),
            ("newString", "new_string"),
            ("code", "new_string"),
        ],
    ),
    Renamed::new("apply_patch", "apply_patch", &[("input", "command"), ("patch", "command")]),
    Renamed::new(
        "view Read read_file",
        "Read",
        &[("path", "file_path"), ("filePath", "file_path")],
    ),
    Renamed::new("grep rg", "Grep", &[("paths", "path")]),
    Renamed::new("glob", "Glob", &[]),
    Renamed::new("web_fetch", "WebFetch", &[]),
];

pub(super) struct Copilot;

impl Adapter for Copilot {
    fn aliases(&self) -> &'static [&'static str] {
        &["copilot-cli", "github-copilot"]
    }

    fn signs(&self) -> &'static [&'static str] {
        &[".github/copilot-instructions.md", ".github/hooks", "~/.copilot", "$copilot"]
    }

    fn renamed_tools(&self) -> &'static [Renamed] {
        TOOLS
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![HOOKS.into()]
    }

    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let command = installer.hook_command(HOST, sharing);
        let hook = json!({ "type": "command", "bash": command, "timeoutSec": HOOK_SECONDS });
        let mut server = installer.mcp_entry(HOST.as_str(), sharing);
        server["tools"] = json!(["*"]);
        vec![
            (installer.folder.join(HOOKS), Entry::listed_hooks(&EVENTS, &hook)),
            (
                installer.folder.join(".github/mcp.json"),
                vec![Entry::Key(vec!["mcpServers", "heeded"], server)],
            ),
        ]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        installer.hook_notes(HOST, "Start Copilot here, and trust the folder when it asks.")
    }

    fn examine_intact(&self, installer: &Installer<'_>, finding: Finding) -> Finding {
        let own = hosts_folder("COPILOT_HOME", ".copilot").unwrap_or_default();
        let project = installer.folder.join(".github/copilot");
        let files = [
            project.join("settings.local.json"),
            project.join("settings.json"),
            own.join("settings.json"),
        ];
        installer.unless_switched_off(finding, &files, "/disableAllHooks", true)
    }

    fn has_sent(&self, event: &Event) -> bool {
        event.timestamp.is_some()
    }

    fn translate(&self, event: &mut Event) {
        if event.name.is_empty() {
            event.name = name_of(event).to_owned();
            event.is_from_copilot_cli = true;
        }
        event.is_from_copilot_cli |= std::env::var_os("COPILOT_CLI").is_some();
        let response = event.response();
        let field = |names: [&str; 2]| {
            names.into_iter().find_map(|name| response.get(name).and_then(Json::as_str))
        };
        if let Some(printed) = field(["textResultForLlm", "text_result_for_llm"]) {
            let succeeded = match field(["resultType", "result_type"]) {
                Some("success") if ["Bash", "PowerShell"].contains(&event.tool_name.as_str()) => {
                    has_passed(printed)
                }
                kind => kind.map(|kind| kind == "success"),
            };
            event.set_result(succeeded, printed);
        }
    }

    /// VS Code documents no context for a prompt.
    fn hears(&self, moment: Moment, event: &Event) -> bool {
        moment != Moment::Prompt || event.is_from_copilot_cli
    }

    fn loaded_files(&self, root: &Path) -> Vec<String> {
        present(root, &["AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"])
    }

    /// The CLI reads context at the top level, and VS Code where Claude Code does.
    fn advise(&self, event: &Event, advice: &Advice) -> Option<String> {
        match event.is_from_copilot_cli {
            true => Some(json!({ "additionalContext": advice.context.as_ref()? }).to_string()),
            false => answers::advise(&event.name, advice),
        }
    }

    fn deny(&self, reason: &str, for_the_user: Option<&str>) -> String {
        let mut answer = answers::denial(reason, for_the_user);
        answer["permissionDecision"] = json!("deny");
        answer["permissionDecisionReason"] = json!(answers::shortened(reason));
        answer.to_string()
    }

    fn go_on(&self, event: &Event, reason: &str) -> String {
        let mut answer = answers::go_on(reason);
        if !event.is_from_copilot_cli {
            answer["hookSpecificOutput"] = answers::go_on(reason);
            answer["hookSpecificOutput"]["hookEventName"] = json!("Stop");
        }
        answer.to_string()
    }
}

/// The CLI does not name its events, so each is known by what it holds.
fn name_of(event: &Event) -> &'static str {
    match event.tool_name.as_str() {
        "" if event.stop_reason.is_some() => "Stop",
        "" if event.source.is_some() => "SessionStart",
        "" if !event.prompt.is_empty() => "UserPromptSubmit",
        "" if event.trigger.is_some() => "PreCompact",
        "" => "",
        _ if event.has_result() => "PostToolUse",
        _ if event.has_error() => "PostToolUseFailure",
        _ => "PreToolUse",
    }
}

/// The last line of a command's result has its exit code, once it has ended.
fn has_passed(result: &str) -> Option<bool> {
    let last = result.trim_end().lines().next_back()?.strip_prefix('<')?.strip_suffix('>')?;
    Some(last.rsplit_once("exit code ")?.1 == "0")
}
