//! What a newcomer is told of the mistakes that people really make.

use serde_json::json;

use crate::sandbox::{Sandbox, text_of, with_stdin};

#[test]
fn a_pasted_or_empty_file_is_refused_with_its_real_cause() {
    let sandbox = Sandbox::new();
    for (command, content, cause) in [
        ("import", r#"{"text":"Tag first.","expires":"2031/01/31"}"#, "such as 2031-01-31"),
        ("rule check", "[[rule]]\nid =\u{a0}\"a\"", "line 2: it has a no-break space"),
        ("rule check", "[[rule]]\nid = “a”", "curly quotation mark"),
        ("rule check", "```toml\n[[rule]]", "code fence"),
        ("config apply", "```toml\n", "code fence"),
        ("runs check", "\n", "has no runs"),
        ("runs import", "[]", "has no runs"),
    ] {
        let file = if command.contains("import") { "file.jsonl" } else { "file.toml" };
        sandbox.write(file, content);
        let said = sandbox.run(&Vec::from_iter(command.split(' ').chain([file])));
        assert!(said.contains("status: 1") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_task_with_a_stray_space_explains_why_there_is_no_pass_k() {
    let sandbox = Sandbox::new();
    let run =
        |name, task| json!({"run": name, "task": task, "agent": "a", "required": [], "calls": []});
    sandbox.write("runs.json", json!([run("1", "pay"), run("2", "pay ")]).to_string());
    assert!(
        sandbox
            .run(&["runs", "check", "runs.json"])
            .contains(r#"the task "pay " has only one trial"#)
    );
}

#[test]
fn controls_are_spelled_out_for_models_and_in_usage_errors() {
    const HIDDEN: [char; 2] = ['\u{9b}', '\u{202e}'];
    let sandbox = Sandbox::new();
    let token_file = text_of(&sandbox.json(&["install", "claude-code"])["token_file"]);
    sandbox.json(&["remember", "--pin", "Tag \u{9b}2J \u{202e}first."]);
    sandbox.write(
        "rules.toml",
        "[[rule]]\nid = 'a'\nruns = 'rm'\ndeny = true\nbecause = \"\\u009b \\u202e\"",
    );
    sandbox.json(&["rule", "enforce", "rules.toml"]);
    for name in ["SessionStart", "PreToolUse"] {
        let event = json!({"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": "rm \u{202e}"}});
        let mut hook = sandbox.command(&["hook", "claude-code", "--token-file", &token_file]);
        let answer: serde_json::Value =
            serde_json::from_slice(&with_stdin(&mut hook, event.to_string().as_bytes()).stdout)
                .unwrap();
        assert!(
            answer.to_string().contains("u{202e}") && !answer.to_string().contains(HIDDEN),
            "{answer}"
        );
    }
    let said = sandbox.run(&["\u{9b}2J\u{202e}"]);
    assert!(said.contains("status: 2") && !said.contains(HIDDEN), "{said}");
}
