//! Claude Code.

use std::path::{Path, PathBuf};

use heeded::actions::{self, Action};
use heeded::guard::Argument::{self, AbsolutePath, Other, Text};

use super::{Adapter, Host};
use crate::hook::{Event, ToolUse};
use crate::input::Input;
use crate::settings::Entry;
use crate::{Finding, Installer};

const HOST: Host = Host::ClaudeCode;
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const SETTINGS: &str = ".claude/settings.json";
const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PreCompact",
    "PostToolUseFailure",
    "Stop",
];

pub(super) struct ClaudeCode;

impl Adapter for ClaudeCode {
    fn aliases(&self) -> &'static [&'static str] {
        &["claude", "claudecode", "claude_code"]
    }

    fn writing_tools(&self) -> &'static str {
        "Bash Monitor PowerShell Edit MultiEdit Write NotebookEdit"
    }

    fn reading_tools(&self) -> &'static str {
        "Read Glob Grep WebFetch WebSearch"
    }

    fn newer_tools(&self) -> &'static [&'static str] {
        &["Monitor"]
    }

    fn announces_mcp_calls(&self) -> bool {
        true
    }

    fn action(&self, tool: &str, input: &Input) -> Option<Action> {
        let file = || input.text("file_path");
        Some(match tool {
            "Bash" => {
                input.in_background_if("run_in_background", actions::shell(input.text("command")?))
            }
            // It may watch a socket, and run nothing.
            "Monitor" => actions::shell(input.text_or_empty("command")).in_background(),
            "PowerShell" => input
                .in_background_if("run_in_background", actions::powershell(input.text("command")?)),
            "Edit" => actions::edit(
                file()?,
                &[(input.text_or_empty("old_string"), input.text_or_empty("new_string"))],
            ),
            "MultiEdit" => {
                let edits = input.list("edits")?.iter();
                let edits = edits.map(|edit| {
                    edit.get("old_string")?.as_str().zip(edit.get("new_string")?.as_str())
                });
                actions::edit(file()?, &edits.collect::<Option<Vec<_>>>()?)
            }
            "Write" => actions::write(file()?, input.text_or_empty("content")),
            "NotebookEdit" => actions::edit(
                input.text("notebook_path")?,
                &[("", input.text_or_empty("new_source"))],
            ),
            "Read" => actions::read(file()?),
            "Grep" => {
                let glob = input.text("glob").filter(|glob| !glob.starts_with('!'));
                match (input.text("path"), glob) {
                    (Some(folder), Some(glob)) if !Path::new(folder).is_file() => {
                        actions::read(&format!("{folder}/{glob}"))
                    }
                    (path, glob) => path.or(glob).map(actions::read).unwrap_or_default(),
                }
            }
            _ => Action::default(),
        })
    }

    fn arguments(&self, tool: &str) -> &'static [(&'static str, Argument)] {
        match tool {
            "Bash" | "PowerShell" => &[
                ("command", Text),
                ("description", Text),
                ("timeout", Other),
                ("run_in_background", Other),
                ("dangerouslyDisableSandbox", Other),
            ],
            "Edit" => &[
                ("file_path", AbsolutePath),
                ("old_string", Text),
                ("new_string", Text),
                ("replace_all", Other),
            ],
            "MultiEdit" => &[("file_path", AbsolutePath), ("edits", Other)],
            "Write" => &[("file_path", AbsolutePath), ("content", Text)],
            "Read" => &[
                ("file_path", AbsolutePath),
                ("offset", Other),
                ("limit", Other),
                ("pages", Other),
            ],
            "NotebookEdit" => &[
                ("notebook_path", AbsolutePath),
                ("new_source", Text),
                ("cell_id", Other),
                ("cell_type", Text),
                ("edit_mode", Text),
            ],
            _ => &[],
        }
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![LOCAL_SETTINGS.into(), SETTINGS.into()]
    }

    /// Other hosts load the same settings, and some of them would run a call that they were told to ask about.
    fn can_ask(&self, event: &Event) -> bool {
        !event.is_from_another_host()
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
        if [SETTINGS, LOCAL_SETTINGS].into_iter().any(has_hooks_off) {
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

    /// A failure has an event of its own. A command that was left running has not ended yet, and
    /// an exit status that the host has explained away, as it does for `grep`, was not 0.
    fn succeeded(&self, event: &Event) -> Option<bool> {
        let response = event.response();
        let has = |key| response.get(key).is_some_and(|value| !value.is_null());
        let is_plain = !has("backgroundTaskId") && !has("returnCodeInterpretation");
        event.stated_success().or(is_plain.then_some(true))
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
