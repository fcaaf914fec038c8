//! Planning the changes to a host's files, and the entries that several hosts share.

use std::path::PathBuf;

use heeded::guard::Boundary;
use serde_json::{Value, json};

use super::files::read;
use super::{Change, Installer, Options, unwritable};
use crate::Host;
use crate::settings::{self, Entry};

/// Hooks do the rest of a host's work, so its model is not shown every tool.
const FEW_TOOLS: &str = "--few-tools";

impl Installer<'_> {
    /// How a host's files differ from those of an installation with these options, or of none.
    /// Also gives what is then left for the user to do.
    pub(crate) fn plan(
        &self,
        host: Host,
        options: Option<&Options>,
    ) -> heeded::Result<(Vec<Change>, Vec<String>)> {
        let adapter = host.adapter();
        let is_wanted = options.is_some();
        if !is_wanted && let Some(reason) = adapter.reason_to_leave(self) {
            return Ok((Vec::new(), vec![reason]));
        }
        let mut changes = adapter.own_files(self, options)?;
        for (file, entries) in adapter.settings(self) {
            let before = read(&file)?;
            let after =
                settings::edited(&file, before.as_deref().unwrap_or_default(), &entries, is_wanted);
            let after = after
                .map_err(|cause| unwritable(&file, cause))?
                .filter(|it| before.is_some() || !it.is_empty());
            changes.extend(Change::of(&file, before.as_deref(), after, true));
        }
        Ok((changes, if is_wanted { self.notes(host) } else { Vec::new() }))
    }

    /// Whether a host's settings are as the first release wrote them. Its hooks go on working, for the
    /// tools and events that it knew.
    pub(crate) fn is_as_first_released(&self, host: Host) -> bool {
        let newer_tools = host.adapter().newer_tools().iter().map(|tool| format!("|{tool}"));
        let newer: Vec<_> = newer_tools.chain([own_mcp_tools()]).collect();
        let as_released = |entry: Entry| match entry {
            Entry::Hook(path, ..)
                if path.ends_with(&["Stop"]) || path.ends_with(&["SubagentStart"]) =>
            {
                None
            }
            Entry::Member(..) => None,
            Entry::Key(path, mut server) => {
                server.as_object_mut()?.remove("tools");
                server["args"].as_array_mut()?.retain(|word| word != FEW_TOOLS);
                Some(Entry::Key(path, server))
            }
            Entry::Hook(path, mut group, is_ours) => {
                if let Some(Value::String(matcher)) = group.get_mut("matcher") {
                    newer.iter().for_each(|tool| *matcher = matcher.replace(tool, ""));
                }
                Some(Entry::Hook(path, group, is_ours))
            }
            other => Some(other),
        };
        let is_unchanged = |(file, entries): (PathBuf, Vec<Entry>)| {
            let entries: Vec<_> = entries.into_iter().filter_map(as_released).collect();
            let Ok(Some(before)) = read(&file) else { return false };
            settings::edited(&file, &before, &entries, true)
                .is_ok_and(|after| after == Some(before))
        };
        self.has_hooks(host) && host.adapter().settings(self).into_iter().all(is_unchanged)
    }

    /// Whether this folder has a host's hooks, of whichever project.
    pub(crate) fn has_hooks(&self, host: Host) -> bool {
        host.adapter().server().boundary == Boundary::Hook
            && self
                .plan(host, None)
                .is_ok_and(|(changes, _)| changes.iter().any(|it| it.diff.contains("hooks.")))
    }

    pub(crate) fn mcp_entry(&self, agent: &str) -> Value {
        let mut words = self.command(agent, &["mcp"]);
        words.push(FEW_TOOLS.into());
        json!({ "command": words.remove(0), "args": words })
    }

    /// A settings file, or `null` if it cannot be read.
    pub(crate) fn meaning_of(&self, file: PathBuf) -> Value {
        read(&file)
            .ok()
            .flatten()
            .and_then(|text| settings::meaning(&file, &text).ok())
            .unwrap_or_default()
    }

    /// It has whole paths, since a host need not have the user's PATH or variables.
    pub(crate) fn command_without_token(&self, words: &[&str]) -> Vec<String> {
        let binary = self.binary.to_string_lossy();
        let home = self.owner.home_folder().to_string_lossy();
        [&[&*binary], words, &["--home", &*home]].concat().into_iter().map(String::from).collect()
    }

    fn command(&self, agent: &str, words: &[&str]) -> Vec<String> {
        let mut command = self.command_without_token(words);
        command.extend(["--token-file".into(), self.token_file(agent).to_string_lossy().into()]);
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

    /// The hooks for these events, in the format that Claude Code and Codex share.
    pub(crate) fn hook_entries(&self, host: Host, events: &[&'static str]) -> Vec<Entry> {
        // The project, by which a hook that has lost its token still knows which tools have rules.
        let mut words = self.command(host.as_str(), &["hook", host.as_str()]);
        words.push(format!("--project={}", self.owner.project().name()));
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        let tools = Vec::from_iter(host.tools().map(|(name, _)| name)).join("|");
        let entry = |event: &&'static str| {
            let mut group =
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": 20 }] });
            if event.contains("Tool") {
                let announces = *event == "PreToolUse" && host.adapter().announces_mcp_calls();
                let more = if announces { own_mcp_tools() } else { String::new() };
                group["matcher"] = json!(format!("^({tools}{more})$"));
            }
            Entry::Hook(vec!["hooks", event], group, is_our_hook)
        };
        events.iter().map(entry).collect()
    }

    /// The notes for a host with hooks, which begin with how to start it.
    pub(crate) fn hook_notes(&self, host: Host, start: &str) -> Vec<String> {
        let mut notes = vec![start];
        if self.has_hooks(host) && !self.token_file(host.as_str()).exists() {
            notes.push("The hooks here were another project's, as when a folder is moved. Its lessons and rules no longer apply: to keep them, run `heeded relocate` with its old path.");
        }
        notes.push("These files have this machine's paths, so keep them out of version control.");
        notes.into_iter().map(String::from).collect()
    }

    fn notes(&self, host: Host) -> Vec<String> {
        let mut notes = host.adapter().notes(self);
        let needed = self.needed_variables().join(" and ");
        if !needed.is_empty() {
            notes.push(format!(
                "The host needs {needed} in its environment too. It was not written anywhere."
            ));
        }
        notes
    }
}

/// What a matcher gains, to match the tools of Heeded's own MCP server.
fn own_mcp_tools() -> String {
    format!("|{}.*", crate::hook::OWN_MCP_TOOLS)
}

/// A command of ours, wherever the binary or the home then was.
fn is_our_hook(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    matches!(&words[..], [_, hook, _, _, _, token, ..] if hook == "hook" && token == "--token-file")
}
