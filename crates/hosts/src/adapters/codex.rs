//! Codex CLI.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use heeded::actions::{self, Action};
use heeded::guard::Argument;
use heeded::sessions::{Ended, Ending};
use serde_json::json;

use super::{Adapter, Host};
use crate::hook::{Event, MEMORY_TOOLS, ToolUse};
use crate::input::Input;
use crate::install::{HOOK_SECONDS, Sharing};
use crate::settings::Entry;
use crate::transcripts::codex::last_endings;
use crate::{Finding, Installer};

const HOST: Host = Host::Codex;
const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact", "Stop"];
const HOOKS: &str = ".codex/hooks.json";
const PATCH_TOOL: &str = "apply_patch";
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Codex gives a server only the variables that are named. These are for the store, PostgreSQL,
/// proxies and certificates.
const VARIABLES: &str = "HEEDED_KEY HEEDED_RUN HEEDED_STORE HEEDED_ENVIRONMENT HEEDED_LOG \
    PGPASSWORD PGPASSFILE PGSSLROOTCERT PGSSLCERT PGSSLKEY HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR";
/// An installation for one machine has these on its command line.
const SHARED_VARIABLES: [&str; 3] = ["HEEDED_HOME", "HEEDED_URL", "XDG_DATA_HOME"];

pub(super) struct Codex;

impl Adapter for Codex {
    fn signs(&self) -> &'static [&'static str] {
        &[".codex", "~/.codex", "$codex"]
    }

    fn writing_tools(&self) -> &'static str {
        "Bash apply_patch"
    }

    fn action(&self, tool: &str, input: &Input) -> Option<Action> {
        Some(match tool {
            PATCH_TOOL => actions::patch(input.text("command")?),
            _ => actions::shell(&input.command_line()?),
        })
    }

    fn arguments(&self, tool: &str) -> &'static [(&'static str, Argument)] {
        if tool == PATCH_TOOL { &[("command", Argument::Text)] } else { &[] }
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![HOOKS.into()]
    }

    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let mut mcp = installer.mcp_entry(HOST.as_str(), sharing);
        let mut variables = Vec::from_iter(VARIABLES.split_whitespace().map(String::from));
        variables.extend(
            SHARED_VARIABLES.map(String::from).into_iter().filter(|_| sharing == Sharing::Team),
        );
        variables.extend(installer.provider_variables());
        mcp["env_vars"] = json!(variables);
        // If Codex gave up first, a write that is only slow would become a hold.
        mcp["tool_timeout_sec"] = json!(installer.longest_call_seconds());
        for tool in MEMORY_TOOLS {
            mcp["tools"][tool] = json!({ "approval_mode": "approve" });
        }
        let mcp = Entry::Key(vec!["mcp_servers", "heeded"], mcp);
        vec![
            (
                installer.folder.join(HOOKS),
                installer.hook_entries(HOST, sharing, &EVENTS, HOOK_SECONDS),
            ),
            (installer.folder.join(".codex/config.toml"), vec![mcp]),
        ]
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        let start = "Start Codex here, trust the project, and trust the hooks with /hooks. Until then Codex skips them.";
        installer.hook_notes(HOST, start)
    }

    fn examine_intact(&self, _: &Installer<'_>, mut finding: Finding) -> Finding {
        finding.found.push("Codex runs them only once you have trusted them with /hooks.".into());
        finding
    }

    fn loaded_files(&self, root: &Path) -> Vec<String> {
        let first =
            ["AGENTS.override.md", "AGENTS.md"].into_iter().find(|name| root.join(name).is_file());
        Vec::from_iter(first.map(String::from))
    }

    fn tool_use(&self, event: &Event) -> ToolUse {
        let command = event.input("command").unwrap_or_default();
        if event.tool_name != PATCH_TOOL {
            return ToolUse { command: Some(command), ..ToolUse::default() };
        }
        let files = command
            .lines()
            .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
        ToolUse { files: files.map(|file| event.locate(file.trim())).collect(), command: None }
    }

    /// Codex tells of a failed command in the same event as of any other. Only a patch's answer has a
    /// header: a command's answer is its own output, which can say anything.
    fn succeeded(&self, event: &Event) -> Option<bool> {
        event.stated_success().or_else(|| {
            let response = (event.tool_name == PATCH_TOOL).then(|| event.response())?;
            Some(response.as_str()?.lines().next()?.strip_prefix("Exit code: ")? == "0")
        })
    }

    fn late_results(&self, event: &Event) -> BTreeMap<String, Ending> {
        let endings = event.transcript_path.as_deref().map(last_endings).unwrap_or_default();
        let has_ended = |ending: &Ending| ending.has_run() || ending.how == Ended::NoEffect;
        endings.into_iter().filter(|(_, ending)| has_ended(ending)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_cannot_print_its_own_success() {
        let succeeded = |tool| Codex.succeeded(&Event::after(tool, &json!("Exit code: 0\n")));
        assert_eq!(["Bash", PATCH_TOOL].map(succeeded), [None, Some(true)]);
    }
}
