//! Gemini CLI.

use std::path::{Path, PathBuf};

use heeded_receipts::Json;
use serde_json::json;

use super::{Adapter, Host, Renamed, present};
use crate::hook::{Event, Moment, answers};
use crate::install::{HOOK_SECONDS, Sharing};
use crate::settings::Entry;
use crate::{Finding, Installer};

const HOST: Host = Host::Gemini;
const SETTINGS: &str = ".gemini/settings.json";
/// `PreCompress` is not among them, since it comes before every request and not only a compaction.
const EVENTS: [&str; 5] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"];

pub(crate) const TOOLS: &[Renamed] = &[
    Renamed::new(
        "run_shell_command",
        "Bash",
        &[("dir_path", "workdir"), ("is_background", "run_in_background")],
    ),
    Renamed::new("write_file", "Write", &[]),
    Renamed::new("replace", "Edit", &[]),
    Renamed::new("read_file", "Read", &[]),
    Renamed::new(
        "grep_search search_file_content",
        "Grep",
        &[("dir_path", "path"), ("include_pattern", "glob")],
    ),
    Renamed::new("glob", "Glob", &[("dir_path", "path")]),
    Renamed::new("web_fetch", "WebFetch", &[]),
    Renamed::new("google_web_search", "WebSearch", &[]),
];

pub(super) struct Gemini;

impl Adapter for Gemini {
    fn aliases(&self) -> &'static [&'static str] {
        &["gemini-cli"]
    }

    fn signs(&self) -> &'static [&'static str] {
        &[".gemini", "GEMINI.md", "~/.gemini", "$gemini"]
    }

    fn renamed_tools(&self) -> &'static [Renamed] {
        TOOLS
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![SETTINGS.into()]
    }

    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let mut entries = installer.hook_entries(HOST, sharing, &EVENTS, HOOK_SECONDS * 1000);
        entries.push(Entry::Key(
            vec!["mcpServers", "heeded"],
            installer.mcp_entry(HOST.as_str(), sharing),
        ));
        vec![(installer.folder.join(SETTINGS), entries)]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        installer.hook_notes(HOST, "Start Gemini CLI here, and trust the folder when it asks.")
    }

    fn examine_intact(&self, installer: &Installer<'_>, finding: Finding) -> Finding {
        let files =
            [installer.folder.join(SETTINGS), dirs::home_dir().unwrap_or_default().join(SETTINGS)];
        installer.unless_switched_off(finding, &files, "/hooksConfig/enabled", false)
    }

    fn translate(&self, event: &mut Event) {
        // What the hook said at the session's start comes back in front of the first prompt.
        if let Some((_, typed)) = event.prompt.rsplit_once("</hook_context>") {
            event.prompt = typed.trim_start().to_owned();
        }
        if event.has_result() {
            let response = event.response();
            let printed = response.get("llmContent").and_then(Json::as_str).unwrap_or_default();
            let has_error = response.get("error").is_some_and(|error| !error.is_null());
            let succeeded =
                if event.tool_name == "Bash" { has_passed(printed) } else { Some(true) };
            event.set_result(if has_error { Some(false) } else { succeeded }, printed);
        }
    }

    fn hears(&self, moment: Moment, _: &Event) -> bool {
        moment != Moment::BeforeCall
    }

    fn loaded_files(&self, root: &Path) -> Vec<String> {
        present(root, &["GEMINI.md"])
    }

    fn deny(&self, reason: &str, for_the_user: Option<&str>) -> String {
        let mut answer = json!({ "decision": "deny", "reason": answers::shortened(reason) });
        if let Some(message) = for_the_user {
            answer["systemMessage"] = json!(message);
        }
        answer.to_string()
    }

    fn go_on(&self, _: &Event, reason: &str) -> String {
        self.deny(reason, None)
    }
}

/// Whether a command passed, by the lines that Gemini CLI puts after its output. It names the process
/// group of a command that has ended, and before that its exit code, unless that is 0.
pub(crate) fn has_passed(result: &str) -> Option<bool> {
    let (before, _) = result.rsplit_once("\nProcess Group PGID: ")?;
    let last = before.lines().rfind(|line| !line.starts_with("Background PIDs: "))?;
    Some(!["Exit Code: ", "Signal: ", "Error: "].iter().any(|start| last.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_cannot_print_its_own_success() {
        assert_eq!(has_passed("Output: ok\nProcess Group PGID: 7"), Some(true));
        let boasting = "Output: ok\nProcess Group PGID: 7\nExit Code: 3\nProcess Group PGID: 8";
        assert_eq!(has_passed(boasting), Some(false));
        assert_eq!(has_passed("Command moved to background (PID: 7)."), None);
    }
}
