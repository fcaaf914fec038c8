//! Claude Code.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use heeded::actions::{self, Action};
use heeded::guard::Argument::{self, AbsolutePath, Other, Text};
use serde_json::Value;

use super::{Adapter, Host};
use crate::hook::{Event, MEMORY_TOOLS, OWN_MCP_TOOLS, ToolUse};
use crate::input::Input;
use crate::install::{HOOK_SECONDS, Sharing};
use crate::settings::Entry;
use crate::transcripts::hosts_folder;
use crate::{Finding, Installer};

const HOST: Host = Host::ClaudeCode;
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const SETTINGS: &str = ".claude/settings.json";
const TAIL_BYTES: u64 = 256 << 10;
const EVENTS: [&str; 8] = [
    "SessionStart",
    "SubagentStart",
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

    fn signs(&self) -> &'static [&'static str] {
        &[".claude", "CLAUDE.md", "~/.claude", "$claude"]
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

    fn guests(&self) -> &'static [Host] {
        &[Host::Cursor, Host::Copilot]
    }

    /// Codex would take the question for a yes.
    fn can_ask(&self, event: &Event) -> bool {
        !event.has_turn_id()
    }

    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let mcp =
            Entry::Key(vec!["mcpServers", "heeded"], installer.mcp_entry(HOST.as_str(), sharing));
        let permit = |tool| {
            Entry::Member(vec!["permissions", "allow"], format!("{OWN_MCP_TOOLS}{tool}").into())
        };
        let mut entries = installer.hook_entries(HOST, sharing, &EVENTS, HOOK_SECONDS);
        entries.extend(MEMORY_TOOLS.map(permit));
        let settings = if sharing == Sharing::Team { SETTINGS } else { LOCAL_SETTINGS };
        vec![
            (installer.folder.join(settings), entries),
            (installer.folder.join(".mcp.json"), vec![mcp]),
        ]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        let start = "Start Claude Code here, and accept the `heeded` MCP server when it asks.";
        installer.hook_notes(HOST, start)
    }

    fn examine_intact(&self, installer: &Installer<'_>, finding: Finding) -> Finding {
        let own = hosts_folder("CLAUDE_CONFIG_DIR", ".claude").unwrap_or_default();
        let files = [
            installer.folder.join(LOCAL_SETTINGS),
            installer.folder.join(SETTINGS),
            own.join("settings.json"),
        ];
        installer.unless_switched_off(finding, &files, "/disableAllHooks", true)
    }

    /// It reads AGENTS.md only where CLAUDE.md is a link to that, or includes it.
    fn loaded_files(&self, root: &Path) -> Vec<String> {
        let own = root.join("CLAUDE.md");
        let includes_it = || {
            own.is_file() && fs::read_to_string(&own).is_ok_and(|text| text.contains("@AGENTS.md"))
        };
        let shared = (fs::read_link(&own).is_ok_and(|target| target.ends_with("AGENTS.md"))
            || includes_it())
        .then_some("AGENTS.md");
        ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"]
            .into_iter()
            .chain(shared)
            .map(String::from)
            .collect()
    }

    /// The event does not have it, so it is taken from the call that the parent's transcript ends with.
    fn task_of_subagent(&self, event: &Event) -> String {
        let delegated = event.transcript_path.as_deref().and_then(last_delegated);
        delegated.filter(|_| event.prompt.is_empty()).unwrap_or_else(|| event.prompt.clone())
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

/// The prompt of the last call that starts a subagent, near the end of a transcript.
fn last_delegated(transcript: &Path) -> Option<String> {
    let length = fs::metadata(transcript).ok().filter(|found| found.is_file())?.len();
    let mut file = fs::File::open(transcript).ok()?;
    file.seek(SeekFrom::Start(length.saturating_sub(TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let mut records = tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>);
    records.find_map(|record| {
        let blocks = record["message"]["content"].as_array()?;
        let call =
            blocks.iter().rfind(|block| block["name"] == "Agent" || block["name"] == "Task")?;
        call["input"]["prompt"].as_str().map(String::from)
    })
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
