//! Lessons that follow a checkout's files with no command.

use std::fs;

use serde_json::json;

use super::Installed;
use crate::sandbox::{Sandbox, each, succeeded, text_of};

pub(super) fn git(sandbox: &Sandbox, arguments: &str) {
    let mut git = sandbox.program("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    assert!(git.args(arguments.split(' ')).output().unwrap().status.success(), "{arguments}");
}

fn following(text: &str) -> Installed {
    let host = Installed::new("claude-code");
    git(&host.sandbox, "init -q -b main");
    host.sandbox.write("AGENTS.md", text);
    host.sandbox.json(&["install", "claude-code", "--import"]);
    host
}

impl Installed {
    /// What a prompt gets in a new session that works in this folder.
    fn answer_in(&self, folder: &str, prompt: &str) -> String {
        let session = fastrand::u64(..).to_string();
        let folder = self.sandbox.path(folder);
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": folder, "prompt": prompt});
        self.raw(&event.to_string())
    }

    fn port(&self, folder: &str) -> Vec<&'static str> {
        let answer = self.answer_in(folder, "which port does staging use?");
        ["7001", "7002", "7003"]
            .into_iter()
            .filter(|port| answer.contains(&format!("port {port}")))
            .collect()
    }
}

const ON_7001: &str = "- Sign every commit\n- Staging uses port 7001\n";
const ON_7002: &str = "- Staging uses port 7002\n- Sign every commit\n";

#[test]
fn lessons_follow_edits_branches_and_worktrees() {
    let host = following(ON_7001);
    let sandbox = &host.sandbox;
    let signing = sandbox.json(&["search", "sign"])["lessons"][0]["id"].take();
    assert_eq!(host.port(""), ["7001"]);
    for step in ["add AGENTS.md", "commit -qm one", "worktree add -q ../second", "switch -qc next"]
    {
        git(sandbox, step);
    }
    sandbox.write("AGENTS.md", ON_7002);
    assert_eq!([host.port(""), host.port("../second")], [["7002"], ["7001"]]);
    let moved = &sandbox.json(&["search", "sign"])["lessons"][0];
    assert_eq!((&moved["id"], &moved["line"]), (&signing, &json!(2)));
    sandbox.json(&["doctor"]);

    sandbox.json(&["sync"]);
    assert_eq!([host.port(""), host.port("../second")], [["7002"], ["7001"]]);
    git(sandbox, "commit -qam two");
    git(sandbox, "switch -q main");
    assert_eq!(host.port(""), ["7001"]);
    fs::remove_file(sandbox.home().join("index.db")).ok();
    assert_eq!(host.port(""), ["7001"]);
}

#[test]
fn new_and_deleted_files_are_followed() {
    let host = following(ON_7001);
    let sandbox = &host.sandbox;
    sandbox.write("deep/er/main.go", "");
    assert_eq!(host.port(""), ["7001"]);
    sandbox.write("AGENTS.override.md", "- Staging uses port 7003\n");
    assert_eq!(host.port(""), ["7003"]);
    fs::remove_file(sandbox.path("AGENTS.override.md")).unwrap();
    assert_eq!(host.port(""), ["7001"]);
    fs::remove_file(sandbox.path("AGENTS.md")).unwrap();
    assert_eq!(host.port(""), [""; 0]);

    sandbox.write("deep/er/CLAUDE.md", "- Wrap each error\n");
    let read =
        json!({"tool_name": "Read", "tool_input": {"file_path": sandbox.path("deep/er/main.go")}});
    assert!(host.context("PreToolUse", read).contains("Wrap each error"));
}

#[test]
fn a_half_written_or_unreadable_file_retires_nothing() {
    let host = following(ON_7001);
    host.sandbox.write("AGENTS.md", ON_7002);
    assert_eq!(host.port(""), ["7002"]);
    let conflict = format!("<<<<<<< ours\n{ON_7001}=======\n>>>>>>> theirs\n");
    for broken in [b"", &ON_7002.as_bytes()[..20], b"\0\0\0", conflict.as_bytes()] {
        host.sandbox.write("AGENTS.md", broken);
        assert_eq!(host.port(""), ["7002"], "{broken:?}");
    }
    assert!(host.sandbox.run(&["doctor"]).contains("it has a merge conflict"));
}

#[test]
fn a_forgotten_lesson_and_a_retired_file_stay_away() {
    let host = following(ON_7001);
    let sandbox = &host.sandbox;
    sandbox.write("AGENTS.md", ON_7002);
    sandbox.json(&["forget", &each(&sandbox.json(&["search", "staging"]), "id")[0]]);
    sandbox.write("AGENTS.md", format!("# Ops\n{ON_7002}"));
    assert_eq!(host.port(""), [""; 0]);
    sandbox.write("GEMINI.md", "- Staging uses port 7003\n");
    sandbox.json(&["import", "--retire", "GEMINI.md"]);
    assert_eq!(host.port(""), [""; 0]);
    sandbox.json(&["import"]);
    assert_eq!(host.port(""), ["7003"]);
}

#[test]
fn an_agent_elsewhere_has_only_what_the_owner_imported() {
    let host = following(ON_7001);
    let sandbox = &host.sandbox;
    let token = text_of(&sandbox.json(&["agent", "add", "other"])["token"]);
    sandbox.write("AGENTS.md", ON_7002);
    assert_eq!(host.port(""), ["7002"]);
    let known = || {
        let mut list = sandbox.command(&["--json", "lessons", "--all"]);
        let output = list.env("HEEDED_TOKEN", &token).current_dir(sandbox.path("..")).output();
        each(&succeeded(&output.unwrap()), "text").join("\n")
    };
    assert_eq!(known(), "Sign every commit\nStaging uses port 7001");
    sandbox.json(&["sync"]);
    assert!(known().contains("7002"));
}

#[test]
fn a_tied_lesson_comes_from_any_working_folder() {
    let host = following("");
    host.sandbox.json(&["remember", "Give each migration a way back", "--glob", "db/**"]);
    host.sandbox.write("vendor/lib/.git/HEAD", "");
    for folder in ["vendor/lib", ".."] {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": folder, "cwd": host.sandbox.path(folder),
            "tool_name": "Read", "tool_input": {"file_path": host.sandbox.path("db/1.sql")},
        });
        assert!(host.raw(&event.to_string()).contains("a way back"), "{folder}");
    }
}

#[test]
fn half_an_emoji_does_not_cost_a_prompt_its_lessons() {
    let event =
        r#"{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"staging port \ud83d"}"#;
    assert!(following(ON_7001).raw(event).contains("7001"));
}

#[test]
fn doctor_names_a_changed_file_that_is_not_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("../notes.md", ON_7001);
    sandbox.json(&["import", "../notes.md"]);
    sandbox.json(&["doctor"]);
    sandbox.write("../notes.md", ON_7002);
    assert!(sandbox.run(&["doctor"]).contains("To do: run `heeded import [ROOT]/notes.md`"));
}
