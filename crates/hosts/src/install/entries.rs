//! The commands and entries that several hosts' settings have in common.

use serde_json::{Value, json};

use super::Installer;
use crate::Host;
use crate::hook::OWN_MCP_TOOLS;
use crate::settings::{Entry, is_our_hook};

/// How long a host waits for a hook.
pub(crate) const HOOK_SECONDS: u64 = 20;

/// Hooks do the rest of a host's work, so its model is not shown every tool.
pub(super) const FEW_TOOLS: &str = "--few-tools";

/// A guarded call may first have to start its server and list its tools, and is then recorded.
const AROUND_A_CALL_SECONDS: u64 = 180;
const USUAL_CALL_SECONDS: u64 = 120;

/// Every entry for one machine has this option, and no entry for a team does.
pub(super) const TOKEN_FILE_OPTION: &str = "--token-file";

/// Whom a host's entries are for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sharing {
    /// They have whole paths, since a host need not have the user's PATH or variables.
    Machine,
    /// They have no path, and each machine finds its own token.
    Team,
}

impl Installer<'_> {
    pub(crate) fn mcp_words(&self, agent: &str, sharing: Sharing) -> Vec<String> {
        let mut words = match sharing {
            Sharing::Machine => self.command(agent, &["mcp"]),
            Sharing::Team => ["heeded", "mcp", "--shared", agent].map(String::from).into(),
        };
        words.push(FEW_TOOLS.into());
        words
    }

    pub(crate) fn mcp_entry(&self, agent: &str, sharing: Sharing) -> Value {
        let mut words = self.mcp_words(agent, sharing);
        json!({ "command": words.remove(0), "args": words })
    }

    pub(crate) fn hook_words(&self, host: Host, sharing: Sharing) -> Vec<String> {
        if sharing == Sharing::Team {
            return ["heeded", "hook", host.as_str(), "--shared"].map(String::from).into();
        }
        // The project, by which a hook that has lost its token still knows which tools have rules.
        let mut words = self.command(host.as_str(), &["hook", host.as_str()]);
        words.push(format!("--project={}", self.owner.project().name()));
        words
    }

    pub(crate) fn hook_command(&self, host: Host, sharing: Sharing) -> String {
        let words = self.hook_words(host, sharing);
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        match sharing {
            Sharing::Machine => command,
            // A teammate who has no Heeded would get errors, and in Copilot every call denied.
            Sharing::Team => format!("test -z \"$(command -v heeded)\" || {command}"),
        }
    }

    /// The hooks for these events, in Claude Code's format. `timeout` is in the host's own unit.
    pub(crate) fn hook_entries(
        &self,
        host: Host,
        sharing: Sharing,
        events: &[&'static str],
        timeout: u64,
    ) -> Vec<Entry> {
        let (command, tools) = (self.hook_command(host, sharing), host.hooked_tools().join("|"));
        let entry = |event: &&'static str| {
            let mut group =
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] });
            if event.contains("Tool") {
                group["matcher"] = json!(format!("^({tools}{})$", more_hooked_tools(host)));
            }
            Entry::Hook(vec!["hooks", event], group, is_our_hook)
        };
        events.iter().map(entry).collect()
    }

    /// The variables that the configured providers read.
    pub(crate) fn provider_variables(&self) -> Vec<String> {
        self.remote
            .is_none()
            .then(|| self.owner.provider_variables().ok())
            .flatten()
            .unwrap_or_default()
    }

    /// How long a host must be willing to wait for a guarded tool.
    pub(crate) fn longest_call_seconds(&self) -> u64 {
        let servers = self.remote.is_none().then(|| self.owner.servers().ok()).flatten();
        let upstream = servers.into_iter().flatten().filter(|server| server.launch.is_some());
        let longest = upstream.map(|server| server.timeout_ms.div_ceil(1000)).max();
        longest.unwrap_or_default().max(USUAL_CALL_SECONDS) + AROUND_A_CALL_SECONDS
    }

    pub(crate) fn command_without_token(&self, words: &[&str]) -> Vec<String> {
        let binary = self.binary.to_string_lossy();
        let home = self.owner.home_folder().to_string_lossy();
        [&[&*binary], words, &["--home", &*home]].concat().into_iter().map(String::from).collect()
    }

    fn command(&self, agent: &str, words: &[&str]) -> Vec<String> {
        let mut command = self.command_without_token(words);
        command.extend([TOKEN_FILE_OPTION.into(), self.token_file(agent).to_string_lossy().into()]);
        command.extend(self.url_option());
        command
    }

    pub(crate) fn url_option(&self) -> Option<String> {
        self.remote.as_ref().map(|it| format!("--url={}", it.url))
    }

    /// What the host must pass on, since it is written nowhere.
    pub(crate) fn needed_variables(&self) -> Vec<&'static str> {
        let all =
            [("HEEDED_KEY", self.owner.has_given_key()), ("HEEDED_STORE", self.owner.is_shared())];
        all.into_iter()
            .filter(|(_, is_set)| *is_set && self.remote.is_none())
            .map(|(name, _)| name)
            .collect()
    }
}

/// What a host's matchers have beside its own tools: its guests' tools that have no counterpart in it,
/// and those of Heeded's own MCP server.
pub(super) fn more_hooked_tools(host: Host) -> String {
    let guests = if host.adapter().guests().is_empty() { "" } else { "|Shell|Delete|apply_patch" };
    let announced = host.adapter().announces_mcp_calls().then(|| format!("|{OWN_MCP_TOOLS}.*"));
    format!("{guests}{}", announced.unwrap_or_default())
}
