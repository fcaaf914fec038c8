//! The right lesson, at the moment it matters, once.

use std::fs;

use serde_json::{Value, json};

use super::Installed;
use super::conversation::Conversation;
use crate::client::Client;
use crate::sandbox::text_of;

const AGENTS: &str = "# Shop

- Never use `git stash`.
- The integration tests need the database up: run `make db`, or the connection to postgres is refused.
- Do not edit files in `generated/`.
- The billing service sends invoices every night.
- Always give a migration a way back.
- If the build goes wrong, clean it and try again before you continue.
- Only approved licences may be added.
";

/// Those lessons among sixty others.
fn with_lessons(host: &str) -> Installed {
    let host = Installed::new(host);
    let others = (0..60).map(|number| format!("- Keep module{number} free of helper{number}.\n"));
    host.sandbox.write("AGENTS.md", AGENTS.to_owned() + &String::from_iter(others));
    host.sandbox.json(&["import", "AGENTS.md"]);
    host
}

fn context_in(answer: &Value) -> String {
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

impl Conversation<'_> {
    fn told_of(&self, prompt: &str) -> String {
        context_in(&self.prompt(prompt))
    }

    fn told_before(&self, tool: &str, input: Value) -> String {
        let call = json!({"tool_name": tool, "tool_use_id": self.next_id(), "tool_input": input});
        context_in(&self.send("PreToolUse", call))
    }
}

#[test]
fn extra_words_typos_and_pasted_errors_hide_no_lesson() {
    let host = with_lessons("claude-code");
    let told = |id, prompt| host.conversation(id).told_of(prompt);
    insta::assert_snapshot!(told("1", "stash this and switch to canary real quick"));
    assert!(told("2", "add a migartion for the orders table").contains("way back"));
    assert!(
        told("3", "why?\nError: connect ECONNREFUSED postgres:5432 (connection refused)")
            .contains("make db")
    );
}

#[test]
fn nods_and_notices_get_nothing() {
    let host = with_lessons("claude-code");
    let talk = host.conversation("1");
    let notice = "<task-notification>git stash has finished the migration</task-notification>";
    for prompt in ["continue", "approved", "no thats wrong, try again", notice] {
        assert_eq!(talk.told_of(prompt), "", "{prompt}");
    }
}

#[test]
fn pins_never_crowd_out_the_answer() {
    let host = Installed::new("claude-code");
    let pins = String::from_iter((0..20).map(|number| format!("- Always mind rule{number}.\n")));
    host.sandbox.write("always.mdc", format!("---\nalwaysApply: true\n---\n{pins}"));
    host.sandbox.json(&["import", "always.mdc"]);
    host.sandbox.remember("Rotate the TLS certificates every 60 days.");
    assert!(host.sandbox.texts(&["recall", "rotate the certificates"])[0].contains("TLS"));
}

#[test]
fn a_lesson_comes_once_until_compaction_and_the_session_says_that_it_was_there() {
    let host = with_lessons("claude-code");
    let talk = host.conversation("talk");
    assert!(talk.told_of("add a migration").contains("way back"));
    assert_eq!(talk.told_of("now another migration"), "");
    assert!(host.sandbox.run(&["why", "talk"]).contains("Already in its context"));
    assert!(host.conversation("other").told_of("add a migration").contains("way back"));
    talk.send("PreCompact", json!({"trigger": "auto"}));
    assert!(talk.told_of("one more migration").contains("way back"));
}

#[test]
fn of_a_file_that_the_host_has_loaded_only_a_close_directive_is_repeated() {
    for (name, has_loaded_it) in [("codex", true), ("claude-code", false)] {
        let host = with_lessons(name);
        let talk = host.conversation("1");
        assert_eq!(talk.told_of("make billing send invoices sooner").is_empty(), has_loaded_it);
        assert!(talk.told_of("git stash it").contains("Never use"));
    }
}

#[test]
fn a_subagent_gets_the_pinned_lessons_and_those_for_its_task() {
    let host = with_lessons("claude-code");
    host.sandbox.json(&["remember", "--pin", "Answer in English."]);
    let delegation =
        json!({"type": "tool_use", "name": "Agent", "input": {"prompt": "write the migration"}});
    host.sandbox.write("parent.jsonl", json!({"message": {"content": [delegation]}}).to_string());
    let talk = host.conversation("1");
    assert!(talk.told_of("add a migration").contains("way back"));
    let start = json!({"transcript_path": host.sandbox.path("parent.jsonl")});
    let told = context_in(&talk.subagent("helper").send("SubagentStart", start));
    assert!(told.contains("English") && told.contains("way back"), "{told}");
}

#[test]
fn an_action_and_its_error_bring_their_lessons_and_ordinary_work_brings_none() {
    let host = with_lessons("claude-code");
    let talk = host.conversation("1");
    let before = |command| talk.told_before("Bash", json!({ "command": command }));
    assert_eq!(
        [before("ls generated/"), before("git status"), before("cargo build")],
        ["", "", ""]
    );
    assert!(before("cd web && git stash").contains("Never use"));
    assert_eq!(before("git stash"), "");
    let write = json!({"file_path": host.sandbox.path("generated/api.ts"), "content": "x"});
    assert!(talk.told_before("Write", write).contains("Do not edit"));

    let failing = |error: &str| {
        let mut call = talk.begin("Bash", json!({"command": "pytest"})).unwrap();
        call["error"] = json!(format!("Exit code 1\n{error}"));
        context_in(&talk.send("PostToolUseFailure", call))
    };
    assert_eq!(failing("AssertionError: 2 is not 3"), "");
    assert!(
        failing("OperationalError: connection to database postgres failed: Connection refused")
            .contains("make db")
    );
}

#[test]
fn a_correction_is_proposed_reviewed_beside_its_rival_and_written_for_the_team() {
    let host = with_lessons("claude-code");
    let talk = host.conversation("talk");
    let answer = talk.prompt("Remember: use `git stash` only with a message.");
    assert!(context_in(&answer).contains("proposed"));
    assert!(text_of(&answer["systemMessage"]).contains("heeded review"));
    assert_eq!(talk.prompt("go on"), Value::Null, "the person hears of it once");

    let waiting = host.sandbox.json(&["review"]);
    let proposal = &waiting["pending"][0];
    assert_eq!((&proposal["agent"], &proposal["session"]), (&json!("claude-code"), &json!("talk")));
    let id = text_of(&proposal["id"]);
    assert!(text_of(&waiting["related"][&id][0]["text"]).contains("Never use `git stash`"));

    assert_eq!(
        host.sandbox.refusal(&["review", "accept", &id, "--write", "no/such.md"])["code"],
        "file_unwritable"
    );
    let accepted = host.sandbox.json(&["review", "accept", &id, "--write"]);
    assert_eq!(accepted["lesson"]["file"], "AGENTS.md");
    let file = fs::read_to_string(host.sandbox.path("AGENTS.md")).unwrap();
    assert!(
        file.starts_with(AGENTS)
            && file.ends_with("\n## Lessons\n\n- use `git stash` only with a message.\n")
    );
    assert_eq!(host.sandbox.json(&["review"])["pending"], json!([]));
}

#[test]
fn a_new_host_is_shown_few_tools_and_only_the_memory_tools_are_permitted() {
    let host = Installed::new("claude-code");
    let read = |name| {
        serde_json::from_slice::<Value>(&fs::read(host.sandbox.path(name)).unwrap()).unwrap()
    };
    let permitted = ["recall", "assess", "propose_lesson", "try_rule", "propose_rule"];
    assert_eq!(
        read(".claude/settings.local.json")["permissions"]["allow"],
        json!(permitted.map(|tool| format!("mcp__heeded__{tool}")))
    );
    let arguments = read(".mcp.json")["mcpServers"]["heeded"]["args"].take();
    let arguments: Vec<String> = serde_json::from_value(arguments).unwrap();
    let listed = |arguments: &[String]| {
        let mut client = Client::of(host.sandbox.command(&[]).args(arguments));
        client.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
        client.ask("tools/list", &json!({}))["result"]["tools"].as_array().unwrap().len()
    };
    assert_eq!((listed(&arguments), listed(&arguments[..arguments.len() - 1])), (6, 14));
}
