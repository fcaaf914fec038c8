//! What goes into which of a host's files.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::files::read;
use super::{Change, Installer, Options, unwritable};
use crate::Host;
use crate::settings::{self, Entry};

const GUARD: &str = "heeded-guard";
const MEMORY: &str = "heeded";
const CLIENT: &str = include_str!("../../hermes/guard/client.py");

impl Installer<'_> {
    /// How a host's files differ from those of an installation with these options, or of none.
    /// Also gives what is then left for the user to do.
    pub(crate) fn plan(
        &self,
        host: Host,
        options: Option<&Options>,
    ) -> heeded::Result<(Vec<Change>, Vec<String>)> {
        let (mut changes, is_wanted) = (Vec::new(), options.is_some());
        if host == Host::Hermes {
            if !is_wanted
                && self.binding()["token_file"]
                    .as_str()
                    .is_some_and(|it| *it != *self.token_file(host.as_str()))
            {
                return Ok((
                    changes,
                    vec!["Hermes is bound to another project, and was left as it is.".into()],
                ));
            }
            changes = self.plugins(options)?;
        }
        for (file, entries) in self.settings(host) {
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

    /// Whether this folder has a host's hooks, of whichever project.
    pub(crate) fn has_hooks(&self, host: Host) -> bool {
        host != Host::Hermes
            && self
                .plan(host, None)
                .is_ok_and(|(changes, _)| changes.iter().any(|it| it.diff.contains("hooks.")))
    }

    pub(super) fn mcp_entry(&self, agent: &str) -> Value {
        let mut words = self.command(agent, &["mcp"]);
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

    pub(crate) fn guard_folder(&self) -> PathBuf {
        self.hermes_home.join("plugins").join(GUARD)
    }

    pub(super) fn binding(&self) -> Value {
        self.meaning_of(self.guard_folder().join("binding.json"))
    }

    /// With whole paths, since a host need not have the user's PATH or variables.
    fn command(&self, agent: &str, words: &[&str]) -> Vec<String> {
        let [binary, home, token] =
            [&self.binary, self.owner.home_folder(), &self.token_file(agent)]
                .map(|it| it.to_string_lossy().into_owned());
        let words = words.iter().map(|&it| it.to_owned());
        [binary]
            .into_iter()
            .chain(words)
            .chain(["--home".into(), home, "--token-file".into(), token])
            .chain(self.url_option())
            .collect()
    }

    fn url_option(&self) -> Option<String> {
        self.remote.as_ref().map(|it| format!("--url={}", it.url))
    }

    /// What the host must pass on, since it is written nowhere.
    fn needed_variables(&self) -> Vec<&'static str> {
        let all =
            [("HEEDED_KEY", self.owner.has_given_key()), ("HEEDED_STORE", self.owner.is_shared())];
        all.into_iter()
            .filter(|(_, is_set)| *is_set && self.remote.is_none())
            .map(|(name, _)| name)
            .collect()
    }

    fn settings(&self, host: Host) -> Vec<(PathBuf, Vec<Entry>)> {
        let mut mcp = self.mcp_entry(host.as_str());
        for name in self.needed_variables().into_iter().filter(|_| host == Host::Hermes) {
            // Hermes gives a server only the variables that are named, and fills these in.
            mcp["env"][name] = json!(format!("${{{name}}}"));
        }
        match host {
            Host::ClaudeCode => vec![
                (
                    self.folder.join(".claude/settings.local.json"),
                    self.hooks(host, &["PostToolUseFailure"]),
                ),
                (
                    self.folder.join(".mcp.json"),
                    vec![Entry::Key(vec!["mcpServers", "heeded"], mcp)],
                ),
            ],
            Host::Codex => {
                // Codex gives a server only the variables that are named.
                mcp["env_vars"] = json!(["HEEDED_KEY", "HEEDED_RUN", "HEEDED_STORE"]);
                vec![
                    (self.folder.join(".codex/hooks.json"), self.hooks(host, &[])),
                    (
                        self.folder.join(".codex/config.toml"),
                        vec![Entry::Key(vec!["mcp_servers", "heeded"], mcp)],
                    ),
                ]
            }
            Host::Hermes => vec![(
                self.hermes_home.join("config.yaml"),
                vec![
                    Entry::Member(vec!["plugins", "enabled"], json!(GUARD)),
                    Entry::Never(vec!["plugins", "disabled"], json!(GUARD)),
                    Entry::Key(
                        vec!["plugins", "entries", GUARD],
                        json!({ "allow_tool_override": true }),
                    ),
                    Entry::Choice(vec!["memory", "provider"], json!(MEMORY)),
                    Entry::Key(vec!["mcp_servers", "heeded"], mcp),
                ],
            )],
        }
    }

    fn hooks(&self, host: Host, more_events: &[&'static str]) -> Vec<Entry> {
        // The project, by which a hook that has lost its token still knows which tools have rules.
        let mut words = self.command(host.as_str(), &["hook", host.as_str()]);
        words.push(format!("--project={}", self.owner.project().name()));
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        let tools = Vec::from_iter(host.tools().map(|(name, _)| name)).join("|");
        let entry = |event: &&'static str| {
            let mut group =
                json!({ "hooks": [{ "type": "command", "command": command, "timeout": 20 }] });
            if event.contains("Tool") {
                group["matcher"] = json!(format!("^({tools})$"));
            }
            Entry::Hook(vec!["hooks", event], group, is_our_hook)
        };
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact"]
            .iter()
            .chain(more_events)
            .map(entry)
            .collect()
    }

    fn plugins(&self, options: Option<&Options>) -> heeded::Result<Vec<Change>> {
        // What the owner has added to the binding stays.
        let file = self.guard_folder().join("binding.json");
        let written = read(&file)?.filter(|_| options.is_some()).unwrap_or_default();
        let before =
            settings::meaning(&file, &written).map_err(|cause| unwritable(&file, cause))?;
        let mut binding = before.clone();
        binding["bypass"] = json!(self.bypassed(options.unwrap_or(&Options::default())));
        binding["command"] = json!(Vec::from_iter(
            self.command("hermes", &["hook", "hermes"])
                .into_iter()
                .take(5)
                .chain(self.url_option())
        ));
        binding["token_file"] = json!(self.token_file("hermes").to_string_lossy());
        let binding = if binding == before { written } else { format!("{binding:#}\n") };
        let manifest = |name, kind| {
            format!("name: {name}\nkind: {kind}\nversion: \"{}\"\n", env!("CARGO_PKG_VERSION"))
        };
        let plugins = [
            (GUARD, manifest(GUARD, "standalone"), include_str!("../../hermes/guard/__init__.py")),
            (
                MEMORY,
                manifest(MEMORY, "exclusive"),
                include_str!("../../hermes/memory/__init__.py"),
            ),
        ];
        let mut changes = Vec::new();
        for (name, manifest, code) in &plugins {
            let folder = self.hermes_home.join("plugins").join(name);
            let left_by_hermes = std::fs::read_dir(folder.join("__pycache__"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path());
            let left_by_hermes = left_by_hermes
                .chain([folder.join("status.json")])
                .filter(|it| options.is_none() && it.is_file());
            changes.extend(left_by_hermes.map(|it| Change::removal(&it)));
            for (file, text) in [
                ("plugin.yaml", manifest.as_str()),
                ("client.py", CLIENT),
                ("__init__.py", code),
                ("binding.json", &binding),
            ] {
                let is_shown = (*name, file) == (GUARD, "binding.json");
                let file = folder.join(file);
                changes.extend(Change::of(
                    &file,
                    read(&file)?.as_deref(),
                    options.map(|_| text.to_owned()),
                    is_shown,
                ));
            }
        }
        Ok(changes)
    }

    fn notes(&self, host: Host) -> Vec<String> {
        let provider =
            self.meaning_of(self.hermes_home.join("config.yaml"))["memory"]["provider"].take();
        let has_other_memory =
            host == Host::Hermes && provider.as_str().is_some_and(|it| !["", MEMORY].contains(&it));
        let is_rebound = host == Host::Hermes
            && self.binding()["token_file"]
                .as_str()
                .is_some_and(|it| *it != *self.token_file("hermes"));
        let start = match host {
            Host::ClaudeCode => {
                "Start Claude Code here, and accept the `heeded` MCP server when it asks."
            }
            Host::Codex => {
                "Start Codex here, trust the project, and trust the hooks with /hooks. Until then Codex skips them."
            }
            Host::Hermes => {
                "Restart Hermes. It now refuses any tool that is not its own, until you install again with --tool NAME or --bypass NAME."
            }
        };
        let needed = self.needed_variables().join(" and ");
        let notes = [
            (true, start),
            (
                has_other_memory,
                "Hermes keeps its memory provider. For lessons on each turn, set `memory.provider` to heeded.",
            ),
            (
                self.has_hooks(host) && !self.token_file(host.as_str()).exists(),
                "The hooks here were another project's, as when a folder is moved. Its lessons and rules no longer apply: to keep them, install again with --project and its old path.",
            ),
            (
                host != Host::Hermes,
                "These files have this machine's paths, so keep them out of version control.",
            ),
            (is_rebound, "Hermes has one binding, and this project takes the place of another."),
            (
                !needed.is_empty(),
                &format!(
                    "The host needs {needed} in its environment too. It was not written anywhere."
                ),
            ),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect()
    }
}

/// A command of ours, wherever the binary or the home then was.
fn is_our_hook(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    matches!(&words[..], [_, hook, _, _, _, token, ..] if hook == "hook" && token == "--token-file")
}
