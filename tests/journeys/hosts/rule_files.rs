//! Checking and enforcing a rule file, before any host is installed.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository_file, text_of};

fn with_the_manuals_rules() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("rules.toml", fs::read(repository_file("docs/examples/action-rules.toml")).unwrap());
    sandbox
}

#[test]
fn a_repository_tests_its_rules_with_no_store() {
    let sandbox = with_the_manuals_rules();
    let passing = sandbox.run(&["rule", "check", "rules.toml"]);
    sandbox.write("wrong.toml", "[[rule]]\nid = 'r'\nruns = 'npm install'\ndeny = true\nstops = 'npm ci'\npasses = ['npm i']");
    insta::assert_snapshot!([passing, sandbox.run(&["rule", "check", "wrong.toml"])].join("\n"));
    assert_eq!(
        sandbox.refusal(&["rule", "check", "wrong.toml"])["failures"][1]["must_stop"],
        false
    );
    assert_eq!(sandbox.refusal(&["rule", "enforce", "wrong.toml"])["code"], "rule_test_failed");
    assert!(!sandbox.home().exists());
}

#[test]
fn recorded_calls_of_every_host_get_their_verdicts() {
    let sandbox = with_the_manuals_rules();
    sandbox.write("migrations/001.sql", "");
    let patch = "*** Begin Patch\n*** Add File: a.ts\n+debugger\n*** End Patch";
    let calls = [
        ("deny", json!({"tool": "Monitor", "arguments": {"command": "yarn dev"}})),
        (
            "deny",
            json!({"tool": "PowerShell", "arguments": {"command": "Set-Location web; npm i"}}),
        ),
        ("remind", json!({"tool": "terminal", "arguments": {"command": "git commit -m a"}})),
        ("ask", json!({"tool": "Bash", "arguments": {"command": ["bash", "-lc", "git push"]}})),
        (
            "needs_approval",
            json!({"tool": "Write", "arguments": {"file_path": sandbox.path("migrations/001.sql"), "content": "a"}}),
        ),
        (
            "allow",
            json!({"tool": "Write", "arguments": {"file_path": sandbox.path("migrations/002.sql"), "content": "a"}}),
        ),
        ("deny", json!({"tool": "apply_patch", "arguments": {"command": patch}})),
        (
            "deny",
            json!({"tool": "Read", "cwd": "/on/another/machine", "arguments": {"file_path": "/on/another/machine/.env"}}),
        ),
        ("allow", json!({"tool": "shop__deploy", "arguments": {"command": "npm i"}})),
    ];
    sandbox.write("calls", calls.iter().map(|(_, call)| format!("{call}\n")).collect::<String>());
    let output = sandbox
        .command(&["--json", "rule", "check", "rules.toml", "--calls", "calls"])
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let verdicts = printed
        .lines()
        .map(|line| text_of(&serde_json::from_str::<Value>(line).unwrap()["verdict"]));
    assert_eq!(verdicts.collect::<Vec<_>>(), calls.map(|(verdict, _)| verdict));
}

#[test]
fn each_rule_is_listed_as_a_sentence_and_can_be_lifted() {
    let sandbox = with_the_manuals_rules();
    insta::assert_snapshot!(sandbox.run(&["rule", "enforce", "rules.toml"]));
    let listed = sandbox.json(&["rule", "list"]);
    assert_eq!(listed["built_in"].as_array().unwrap().len(), 3);
    assert!(sandbox.run(&["why", "use-pnpm"]).contains(&text_of(&listed["rules"][0]["sentence"])));
    assert_eq!(sandbox.json(&["rule", "suspend", "use-pnpm"])["rules"][0]["state"], "suspended");
    assert_eq!(sandbox.json(&["rule", "mandate", "use-pnpm"])["rules"][0]["state"], "active");
    sandbox.json(&["doctor"]);
}

#[test]
fn a_condition_that_cannot_work_on_a_hosts_tool_is_warned_of() {
    let sandbox = Sandbox::new();
    let caution = |tool: &str, condition: &str| {
        sandbox.write(
            "rules.toml",
            format!("[[rule]]\nid = 'm'\ntool = '{tool}'\nwhen = [{{ {condition} }}]\ndeny = true"),
        );
        sandbox.json(&["rule", "enforce", "rules.toml"])["cautions"].to_string()
    };
    let relative = caution("Edit", "at = '/file_path', under = 'migrations'");
    assert!(relative.contains("absolute paths") && relative.contains("`writes`"), "{relative}");
    assert!(
        caution("Bash", "at = '/command', contains = ['npm i', 'npm ci']")
            .contains("never be decided")
    );
    assert!(caution("Bash", "at = '/cmd', contains = 'npm'").contains("never be decided"));
    assert_eq!(caution("Bash", "at = '/command', contains = 'npm'"), "[]");
}
