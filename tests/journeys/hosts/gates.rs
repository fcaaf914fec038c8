//! Rules that wait for a check, through the installed hooks.

use std::fs;

use serde_json::json;

use super::Installed;
use crate::sandbox::Sandbox;

const LINT_FIRST: &str = r#"
    [[rule]]
    id = "lint-first"
    runs = "git commit"
    needs = "make lint"
    since = "**/*.go"
    because = "Lint before you commit."
"#;

const COMMIT: &str = "git commit -am done";

fn gated(effect: &str) -> Installed {
    let host = Installed::new("claude-code");
    host.enforce(&format!("{LINT_FIRST}\n{effect} = true"));
    host
}

#[test]
fn a_firm_gate_opens_only_for_a_check_that_is_known_to_have_passed() {
    let host = gated("deny");
    let session = host.conversation("one");
    session.write("README.md", "words");
    session.run(COMMIT).unwrap();

    session.write("cart/cart.go", "package cart");
    let mut refusals = vec![session.run(COMMIT).unwrap_err()];
    session.fail("make lint");
    refusals.push(session.run(COMMIT).unwrap_err());
    session.run("make lint 2>&1 | tail -5").unwrap();
    refusals.push(session.run(COMMIT).unwrap_err());
    insta::assert_snapshot!(refusals.join("\n"));

    let in_background = json!({"command": "make lint", "run_in_background": true});
    session.succeed(session.begin("Bash", in_background).unwrap(), json!({}));
    session.succeed(session.begin("Monitor", json!({"command": "make lint"})).unwrap(), json!({}));
    assert!(session.run(COMMIT).is_err());
    assert!(host.conversation("two").run(COMMIT).is_ok(), "another session has written nothing");

    session.run("set -o pipefail; make lint | tee lint.log").unwrap();
    session.run(COMMIT).unwrap();
    assert!(session.run(&format!("sed -i s/a/b/ cart/cart.go && {COMMIT}")).is_err());
    session.run(&format!("sed -i s/a/b/ cart/cart.go && make lint && {COMMIT}")).unwrap();
}

#[test]
fn a_check_counts_only_if_it_started_after_the_write() {
    let host = gated("deny");
    let session = host.conversation("one");
    let check = session.begin("Bash", json!({"command": "make lint"})).unwrap();
    let file = host.sandbox.path("a.go");
    session.begin("Write", json!({"file_path": file, "content": ""})).unwrap();
    session.succeed(check, json!({}));
    assert!(session.run(COMMIT).is_err(), "the write counts though it has not ended");
}

#[test]
fn a_subagents_edits_and_checks_count_for_its_session() {
    let host = gated("deny");
    let session = host.conversation("one");
    let helper = session.subagent("helper");
    helper.write("a.go", "package a");
    assert!(session.run(COMMIT).is_err());
    helper.run("make lint").unwrap();
    session.run(COMMIT).unwrap();
}

#[test]
fn a_hidden_result_satisfies_a_reminder_unless_the_output_shows_a_failure() {
    let host = gated("remind");
    let session = host.conversation("one");
    session.write("a.go", "package a");
    session.run_printing("make lint | tail", "make: *** [lint] Error 1").unwrap();
    assert!(session.run(COMMIT).unwrap_err().contains("Its last run failed."));
    session.prompt("go on");
    session.run_printing("make lint | tail", "0 issues.").unwrap();
    session.run(COMMIT).unwrap();
}

#[test]
fn a_gate_on_finishing_stops_a_turn_once() {
    for name in ["claude-code", "codex"] {
        let host = Installed::new(name);
        host.enforce(
            "[[rule]]\nid = 'test-last'\nfinishes = true\nneeds = 'make test'\ndeny = true",
        );
        let session = host.conversation("one");
        session.finish(false).unwrap();
        session.run("touch a.go").unwrap();
        assert!(session.finish(false).unwrap_err().contains("`make test` has not passed"));
        session.finish(false).unwrap();
        session.prompt("and now?");
        session.finish(true).expect("another hook has already made it go on");
        assert!(session.finish(false).is_err());
        assert!(session.subagent("helper").send("SubagentStop", json!({})).is_null());

        session.prompt("test it");
        let check = session.begin("Bash", json!({"command": "make test"})).unwrap();
        session.succeed(check, json!({"exit_code": 0}));
        session.finish(false).unwrap();
        let observed = &host.sandbox.json(&["why", "test-last"])["observed"];
        assert_eq!(*observed, json!({"kept": 1, "broken": 2, "stopped": 2, "unknown": 0}));
    }
}

#[test]
fn a_session_whose_record_is_lost_is_gated_until_its_check_passes_again() {
    type Loss = fn(&Sandbox);
    let losses: [Loss; 3] = [
        |sandbox| drop(sandbox.json(&["forget", "one"])),
        |sandbox| fs::remove_file(sandbox.home().join("sessions.db")).unwrap(),
        |sandbox| fs::write(sandbox.home().join("sessions.db"), [7; 8192]).unwrap(),
    ];
    for (number, lose) in losses.into_iter().enumerate() {
        let host = gated("deny");
        if number > 0 && host.sandbox.database.is_some() {
            break;
        }
        let session = host.conversation("one");
        session.write("a.go", "package a");
        lose(&host.sandbox);
        assert!(session.run(COMMIT).unwrap_err().contains("record was lost"));
        assert!(host.conversation("two").run(COMMIT).is_ok());
        session.run("make lint").unwrap();
        session.run(COMMIT).unwrap();
    }
}

#[test]
fn a_write_during_an_outage_closes_the_gate() {
    let host = gated("deny");
    let session = host.conversation("one");
    let (key, aside) = (host.sandbox.home().join("key"), host.sandbox.path("key"));
    fs::rename(&key, &aside).unwrap();
    session.write("a.go", "package a");
    session.finish(false).unwrap();
    fs::rename(&aside, &key).unwrap();
    assert!(session.run(COMMIT).is_err());
    session.run("make lint").unwrap();
    session.run(COMMIT).unwrap();
}

#[test]
fn a_gate_has_tests_of_a_few_steps() {
    let sandbox = Sandbox::new();
    let tests = r#"
        deny = true
        stops = [
            { steps = [{ edit = "a.go" }, "git commit"] },
            [{ edit = "a.go" }, { run = "make lint", ok = false }, "git commit"],
            { steps = [{ edit = "a.go" }, "make lint", "git commit"] },
        ]
        passes = ["git commit", { steps = [{ edit = "a.md" }, "git commit"] }]
    "#;
    sandbox.write("rules.toml", format!("{LINT_FIRST}{tests}"));
    insta::assert_snapshot!(sandbox.run(&["rule", "check", "rules.toml"]));
}
