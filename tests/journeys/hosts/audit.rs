//! `heeded audit`, on transcripts as the hosts write them.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Installed;
use super::transcript::Transcript;
use crate::sandbox::{Sandbox, repository_file, succeeded, text_of};

const RULES: &str = "--rules=rules.toml";

fn example(name: &str) -> String {
    fs::read_to_string(repository_file("docs/examples/sessions").join(name)).unwrap()
}

fn with_rules() -> Sandbox {
    let sandbox = Sandbox::on_a_file();
    sandbox.write("rules.toml", example("rules.toml"));
    sandbox
}

fn with_examples() -> Sandbox {
    let sandbox = with_rules();
    for name in ["claude-code.jsonl", "codex.jsonl"] {
        sandbox.write(&format!("past/{name}"), example(name));
    }
    sandbox
}

fn elsewhere(session: &str) -> Transcript {
    Transcript::new(session, Path::new("/srv/shop"))
}

fn rule<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["rules"].as_array().unwrap().iter().find(|rule| rule["id"] == id).unwrap()
}

/// Kept, broken, stopped and unknown.
fn counts(tally: &Value) -> [u64; 4] {
    ["kept", "broken", "stopped", "unknown"].map(|key| tally[key].as_u64().unwrap())
}

#[test]
fn the_examples_are_audited_in_every_view_and_nothing_is_stored() {
    let sandbox = with_examples();
    let views: [&[&str]; 6] = [
        &[],
        &["--by-week"],
        &["--since", "2026-03-05"],
        &["--csv"],
        &["--csv", "--by-week"],
        &["--csv", "--breaks"],
    ];
    let shown = views.map(|view| sandbox.run(&[&["audit", "past", RULES], view].concat()));
    insta::assert_snapshot!(shown.join("\n"));

    let report = sandbox.json(&["audit", "past", RULES]);
    let cited = &rule(&report, "use-pnpm")["breaks"][0];
    assert_eq!(
        (&cited["transcript"], &cited["line"]),
        (&json!("past/claude-code.jsonl"), &json!(2))
    );
    assert_eq!(report["sessions"], 2);
    assert!(!sandbox.home().exists());
}

#[test]
fn a_repeated_record_counts_once() {
    let sandbox = with_rules();
    let original = elsewhere("one").run("npm i zod");
    sandbox.write("past/one.jsonl", format!("{original}{original}"));
    sandbox.write("past/copy.jsonl", original.to_string());
    sandbox.write("past/a-fork.jsonl", original.forked_as("two").run("yarn").to_string());
    let report = sandbox.json(&["audit", "past", RULES]);
    let breaks = rule(&report, "use-pnpm")["breaks"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(breaks.map(|broken| text_of(&broken["session"]))), ["one", "two"]);
}

#[test]
fn a_line_that_cannot_be_read_is_named_and_the_rest_counts() {
    let sandbox = with_rules();
    let first = elsewhere("one").run("npm i zod").to_string();
    let last = elsewhere("one").run("ls").run("yarn").to_string();
    let mut bytes =
        format!("{first}{{\"type\":\"from-the-future\"}}\n{}\n", &first[..40]).into_bytes();
    bytes.extend(b"\xff\xfe\n");
    bytes.extend(last.lines().nth(2).unwrap().bytes());
    sandbox.write("past/one.jsonl", bytes);
    sandbox.write("past/other.jsonl", "{\"text\":\"Use tabs.\"}\n");
    insta::assert_snapshot!(sandbox.run(&["audit", "past", RULES]));
    assert_eq!(sandbox.refusal(&["audit", "past/other.jsonl", RULES])["code"], "not_a_transcript");
    assert_eq!(sandbox.refusal(&["audit", "absent", RULES])["code"], "file_unreadable");
}

#[test]
fn a_long_commands_result_is_taken_from_a_later_record_of_a_compressed_file() {
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let call = |id: &str, name: &str, arguments: Value, output: &str| {
        let arguments = arguments.to_string();
        [
            item(
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
            ),
            item(json!({"type": "function_call_output", "call_id": id, "output": output})),
        ]
    };
    for (status, expected) in [(0, [1, 0, 0, 0]), (1, [0, 1, 0, 0])] {
        let exited = |status| format!("Process exited with code {status}\nOutput:\n");
        let records = [
            &[json!({"type": "session_meta", "payload": {"id": "one", "cwd": "/srv/shop"}})][..],
            &call("1", "exec_command", json!({"cmd": "touch a.ts"}), &exited(0)),
            &call(
                "2",
                "exec_command",
                json!({"cmd": "pnpm test"}),
                "Process running with session ID 7",
            ),
            &call("3", "write_stdin", json!({"session_id": 7}), &exited(status)),
            &call("4", "exec_command", json!({"cmd": "git commit -am x"}), &exited(0)),
        ];
        let text: String = records.concat().iter().map(|record| format!("{record}\n")).collect();
        let sandbox = with_rules();
        sandbox.write("rollout.jsonl.zst", zstd::encode_all(text.as_bytes(), 0).unwrap());
        let report = sandbox.json(&["audit", "rollout.jsonl.zst", RULES]);
        assert_eq!(counts(rule(&report, "test-before-commit")), expected);
    }
}

#[test]
fn with_no_argument_it_finds_this_repositorys_sessions_and_rules() {
    let sandbox = Sandbox::on_a_file();
    sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
    sandbox.write(".heeded/rules.toml", example("rules.toml"));
    assert!(sandbox.run(&["audit"]).contains("No session was found."));

    let here = |session| Transcript::new(session, &sandbox.path(""));
    let edit = json!({"file_path": sandbox.path("a.ts"), "old_string": "a", "new_string": "b"});
    let helper = here("one").of_subagent("helper").call("Edit", &edit, "", false);
    let in_worktree = Transcript::new("two", &sandbox.path(".claude/worktrees/fix"));
    for (file, transcript) in [
        ("a/one.jsonl", here("one").on("2026-03-03").run("git commit -am x")),
        ("a/one/subagents/agent-helper.jsonl", helper),
        ("b/two.jsonl", in_worktree.run("rm migrations/1.sql")),
        ("c/other.jsonl", elsewhere("other").run("npm i")),
    ] {
        sandbox.write(&format!("../.claude/projects/{file}"), transcript.to_string());
    }
    let codex = example("codex.jsonl").replace("/srv/shop", sandbox.path("").to_str().unwrap());
    sandbox.write("../moved/sessions/2026/03/10/rollout-1.jsonl", codex);

    let mut audit = sandbox.command(&["--json", "audit"]);
    let report = succeeded(&audit.env("CODEX_HOME", sandbox.path("../moved")).output().unwrap());
    assert_eq!(report["sessions"], 3);
    assert_eq!(counts(rule(&report, "test-before-commit")), [1, 1, 0, 0]);
    assert_eq!(counts(rule(&report, "use-pnpm"))[1], 0);
    assert_eq!(rule(&report, "migrations-are-history")["breaks"][0]["session"], "two");
}

#[test]
fn a_rule_in_force_is_counted_before_and_since() {
    let sandbox = with_rules();
    sandbox.json(&["rule", "enforce", "rules.toml"]);
    let session = elsewhere("one").run("npm i").on("2999-01-01").run("pnpm i");
    sandbox.write("one.jsonl", session.to_string());
    let report = sandbox.json(&["audit", "one.jsonl"]);
    let split = &rule(&report, "use-pnpm")["split"];
    assert_eq!([counts(&split["before"]), counts(&split["after"])], [[0, 1, 0, 0], [1, 0, 0, 0]]);
}

#[test]
fn a_rule_is_tried_on_the_past_before_it_is_switched_on() {
    let sandbox = with_examples();
    insta::assert_snapshot!(sandbox.run(&["rule", "check", "rules.toml", "--history", "past"]));
    let enforced = sandbox.json(&["rule", "enforce", "rules.toml", "--history", "past"]);
    assert_eq!(counts(rule(&enforced["history"], "use-pnpm"))[1], 1);
}

#[test]
fn runs_check_names_the_audit() {
    let sandbox = with_examples();
    for file in ["past/claude-code.jsonl", "past/codex.jsonl"] {
        let refusal = sandbox.refusal(&["runs", "check", file]);
        assert!(text_of(&refusal["hint"]).contains("heeded audit"), "{refusal}");
    }
}

#[test]
fn a_command_stays_text_in_a_spreadsheet_and_on_a_terminal() {
    let sandbox = with_rules();
    sandbox.write("one.jsonl", elsewhere("one").run("=SUM \u{1b}[2J; npm i").to_string());
    assert!(sandbox.run(&["audit", "one.jsonl", RULES, "--csv", "--breaks"]).contains("'=SUM"));
    assert!(!sandbox.run(&["audit", "one.jsonl", RULES]).contains('\u{1b}'));
}

#[test]
fn a_live_session_and_its_transcript_give_the_same_tally() {
    let host = Installed::new("claude-code");
    host.enforce(&example("rules.toml"));
    let live = host.conversation("one");
    let mut transcript = Transcript::new("one", &host.sandbox.path(""));
    for (command, succeeds) in [
        ("npm i zod", true),
        ("npm i zod", true),
        ("pnpm add zod", false),
        ("git commit -am nothing", true),
        ("echo 'let a' > a.ts", true),
        ("pnpm test", false),
        ("git commit -am failing", true),
        ("git commit -am failing", true),
        ("pnpm test | tail", true),
        ("git commit -am piped", true),
        ("touch b.ts && pnpm test && git commit -am chained", true),
        ("git push -f", true),
    ] {
        let input = json!({"command": command});
        let (result, is_error) = match live.begin("Bash", input.clone()) {
            Err(refusal) => (format!("PreToolUse:Bash hook error: {refusal}"), true),
            Ok(call) if succeeds => {
                live.succeed(call, json!({"stdout": ""}));
                (String::new(), false)
            }
            Ok(call) => {
                live.send("PostToolUseFailure", call);
                ("Exit code 1".to_owned(), true)
            }
        };
        transcript = transcript.call("Bash", &input, &result, is_error);
    }
    host.sandbox.write("one.jsonl", transcript.to_string());

    let report = host.sandbox.json(&["audit", "one.jsonl"]);
    let story = host.sandbox.json(&["why", "one"]);
    for id in ["use-pnpm", "test-before-commit", "no-force-push"] {
        assert_eq!(counts(rule(&report, id)), counts(&story["rules"][id]), "{id}");
    }
    assert_eq!(counts(rule(&report, "test-before-commit"))[1..], [1, 1, 0]);
}
