//! Installers and hooks, in scratch homes, with events of the hosts' documented shapes.

mod actions;
mod approvals;
mod audit;
mod checkout;
mod contract;
mod conversation;
mod dialects;
mod drafts;
mod following;
mod gates;
mod hermes;
mod hooks;
mod install;
mod load;
mod moments;
mod outages;
mod rule_files;
mod sessions;
mod sharing;
mod transcript;

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, text_of, with_stdin};

/// A project in which one host has been installed.
struct Installed {
    sandbox: Sandbox,
    /// The hook, as the host's settings have it.
    command: String,
}

impl Installed {
    fn new(host: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.json(&["install", host]);
        let file =
            if host == "codex" { ".codex/hooks.json" } else { ".claude/settings.local.json" };
        let settings: Value =
            serde_json::from_slice(&fs::read(sandbox.path(file)).unwrap()).unwrap();
        Self {
            command: text_of(&settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]),
            sandbox,
        }
    }

    /// What the hook prints, run as a host runs it: by a shell, with none of our variables.
    fn raw(&self, event: &str) -> String {
        let output = with_stdin(
            self.sandbox.program("sh").env_remove("HEEDED_HOME").args(["-c", &self.command]),
            event.as_bytes(),
        );
        assert!(output.status.success() && output.stdout.len() < 8000, "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn event(&self, name: &str, mut event: Value) -> Value {
        (event["hook_event_name"], event["cwd"]) = (json!(name), json!(self.sandbox.path("")));
        event["session_id"] = json!("session-1");
        let printed = self.raw(&event.to_string());
        if printed.is_empty() {
            Value::Null
        } else {
            serde_json::from_str::<Value>(&printed).unwrap()["hookSpecificOutput"].take()
        }
    }

    fn context(&self, name: &str, event: Value) -> String {
        self.event(name, event)["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    /// Why a command is denied, if it is.
    fn bash(&self, id: &str, command: &str) -> Option<String> {
        let answer = self.event(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command}}),
        );
        assert!(
            answer.is_null() || answer["permissionDecision"] == "deny",
            "it never allows, and never asks"
        );
        answer["permissionDecisionReason"].as_str().map(String::from)
    }

    fn enforce(&self, rules: &str) {
        self.sandbox.write("rules.toml", rules);
        self.sandbox.json(&["rule", "enforce", "rules.toml"]);
    }
}
