//! Whatever a hook depends on may break. A tool that has a rule is then denied, in every host.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox, text_of, with_stdin};

/// One way to break a host's hook.
enum Fault {
    None,
    /// An environment variable with this value. The refusal must name the variable.
    Named(&'static str, &'static str),
    /// One that is wrong in a way that only the store can find.
    Wrong(&'static str, &'static str),
    Damage(fn(&Guarded)),
    /// Another process holds the store's write lock.
    Locked,
}

const FAULTS: &[(&str, Fault)] = &[
    ("the store's URL", Fault::Named("HEEDED_STORE", "typo")),
    ("the environment's name", Fault::Named("HEEDED_ENVIRONMENT", "my laptop")),
    ("the run's name", Fault::Named("HEEDED_RUN", "\u{1}")),
    ("a run that was never declared", Fault::Named("HEEDED_RUN", "nobody-declared-this")),
    ("a key that is no key", Fault::Wrong("HEEDED_KEY", "typo")),
    (
        "another store's key",
        Fault::Wrong(
            "HEEDED_KEY",
            "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef",
        ),
    ),
    (
        "a database that is not there",
        Fault::Wrong("HEEDED_STORE", "postgres://a@%2Fno-such-folder/b"),
    ),
    ("the server's URL", Fault::Named("HEEDED_URL", "typo")),
    ("no key", Fault::Damage(|host| host.remove("key"))),
    ("a damaged key", Fault::Damage(|host| host.overwrite("key"))),
    ("no store", Fault::Damage(|host| host.remove("ledger.db"))),
    ("a damaged store", Fault::Damage(|host| host.overwrite("ledger.db"))),
    ("a locked store", Fault::Locked),
    ("no token", Fault::Damage(|host| host.remove(&host.token_file))),
    ("a damaged token", Fault::Damage(|host| host.overwrite(&host.token_file))),
    (
        "a revoked token",
        Fault::Damage(|host| drop(host.sandbox.json(&["agent", "revoke", host.name]))),
    ),
    (
        "a restore that is not reconciled",
        Fault::Damage(|host| {
            host.sandbox.json(&["backup", "backup"]);
            host.sandbox.json(&["restore", "backup"]);
        }),
    ),
    (
        "no key, and notes of the rules that cannot be read",
        Fault::Damage(|host| {
            host.remove("key");
            fs::remove_dir_all(host.sandbox.home().join("covered")).unwrap();
            host.overwrite("covered");
        }),
    ),
];

/// A host with one rule on its shell. The rule lets `ls` through, so only a fault can stop that.
struct Guarded {
    sandbox: Sandbox,
    name: &'static str,
    token_file: String,
}

impl Guarded {
    fn new(name: &'static str) -> Self {
        let sandbox = Sandbox::on_a_file();
        let token_file = text_of(&sandbox.json(&["install", name])["token_file"]);
        let tool = if name == "hermes" { "terminal" } else { "Bash" };
        let rule = format!(
            "[[rule]]\nid = 'no-force'\ntool = '{tool}'\n\
             when = [{{ at = '/command', contains = '--force' }}]\ndeny = true"
        );
        sandbox.write("rules.toml", rule);
        sandbox.json(&["rule", "enforce", "rules.toml"]);
        Self { sandbox, name, token_file }
    }

    fn remove(&self, file: &str) {
        fs::remove_file(self.sandbox.home().join(file)).unwrap();
    }

    fn overwrite(&self, file: &str) {
        fs::write(self.sandbox.home().join(file), "not what was here").unwrap();
    }

    /// Why `ls` is refused under a fault, if it is.
    fn refusal(&self, fault: &Fault) -> Option<String> {
        let mut hook = self.sandbox.program(BINARY);
        hook.args(["hook", self.name, "--token-file", &self.token_file]);
        let mut _lock = None;
        match fault {
            Fault::None => {}
            Fault::Named(name, value) | Fault::Wrong(name, value) => {
                hook.env(name, value);
            }
            Fault::Damage(damage) => damage(self),
            Fault::Locked => _lock = Some(self.sandbox.lock_ledger()),
        }
        let ids = json!({"session_id": "s", "task_id": "t", "turn_id": "1", "tool_call_id": "1"});
        let event = match self.name {
            "hermes" => {
                json!({"ask": "call", "tool": "terminal", "arguments": r#"{"command":"ls"}"#, "ids": ids})
            }
            _ => {
                json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "1", "tool_name": "Bash", "tool_input": {"command": "ls"}})
            }
        };
        let output = with_stdin(&mut hook, format!("{event}\n").as_bytes());
        assert!(output.status.success(), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        let answer: Value = serde_json::from_str(printed.lines().next()?).unwrap();
        let decision = &answer["hookSpecificOutput"];
        match self.name {
            "hermes" => answer["result"].as_str().map(String::from),
            _ => (decision["permissionDecision"] == "deny")
                .then(|| text_of(&decision["permissionDecisionReason"])),
        }
    }
}

fn every_fault_denies(host: &'static str) {
    assert_eq!(Guarded::new(host).refusal(&Fault::None), None);
    for (what, fault) in FAULTS {
        let refusal = Guarded::new(host).refusal(fault);
        // A hook reads the rules of a busy store. Only the plugin must write before a call.
        if matches!(fault, Fault::Locked) && host != "hermes" {
            assert_eq!(refusal, None);
            continue;
        }
        let refusal = refusal.unwrap_or_else(|| panic!("{host} let the call through with {what}"));
        if let Fault::Named(variable, _) = fault {
            assert!(refusal.contains(variable), "{refusal}");
        }
    }
}

#[test]
fn claude_code_denies_a_covered_tool_whatever_breaks() {
    every_fault_denies("claude-code");
}

#[test]
fn codex_denies_a_covered_tool_whatever_breaks() {
    every_fault_denies("codex");
}

#[test]
fn hermes_denies_a_covered_tool_whatever_breaks() {
    every_fault_denies("hermes");
}

#[test]
fn a_broken_setting_stops_neither_a_prompt_nor_a_tool_that_has_no_rule() {
    let host = Guarded::new("claude-code");
    for event in [
        json!({"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {}}),
        json!({"hook_event_name": "UserPromptSubmit", "prompt": "deploy"}),
    ] {
        let mut hook = host.sandbox.command(&["hook", host.name, "--token-file", &host.token_file]);
        let output = with_stdin(hook.env("HEEDED_STORE", "typo"), event.to_string().as_bytes());
        assert!(output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("HEEDED_STORE"));
    }
}
