//! Recording a verdict, and reading the chain back.

use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, text_of};

/// A decision that delivered two lessons.
fn delivered(extra: &[&str]) -> (Sandbox, String, [String; 2]) {
    let sandbox = Sandbox::new();
    sandbox.write("plan.txt", "ship it");
    let lessons =
        ["Deploy only with a ticket", "Deploy only on weekdays"].map(|it| sandbox.remember(it));
    let decision = text_of(&sandbox.json(&[&["recall", "deploy"], extra].concat())["decision"]);
    (sandbox, decision, lessons)
}

fn assess<'a>(decision: &'a str, verdict: &'a str, lesson: &'a str) -> [&'a str; 7] {
    ["assess", decision, verdict, "--lesson", lesson, "--reason", "Asked for a ticket."]
}

fn counts(sandbox: &Sandbox) -> Value {
    let lessons = sandbox.json(&["lessons"])["lessons"].take();
    let row = |it: &Value| json!([it["delivered"], it["applied"], it["ignored"], it["refuted"]]);
    lessons.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_verdict_is_recorded_once_and_is_never_called_benefit() {
    let (sandbox, decision, [first, _]) = delivered(&[]);
    let packet = sandbox.json(&assess(&decision, "applied", &first))["packet"].take();
    assert_eq!(packet["status"], "applied");
    assert_eq!(
        (&packet["context_delivery_verified"], &packet["utility_verified"]),
        (&json!(true), &json!(false))
    );

    let records = sandbox.json(&["verify"]);
    assert_eq!(sandbox.json(&assess(&decision, "applied", &first))["packet"], packet);
    assert_eq!(sandbox.refusal(&assess(&decision, "refuted", &first))["code"], "already_assessed");
    assert_eq!(sandbox.json(&["verify"]), records);
    assert_eq!(counts(&sandbox), json!([[1, 1, 0, 0], [1, 0, 0, 0]]));
    let shown = [
        sandbox.run(&["lessons"]),
        sandbox.run(&["why", &decision]),
        sandbox.run(&["why", &first]),
    ];
    assert_snapshot!(shown.join("\n"));
}

#[test]
fn each_lesson_of_a_decision_gets_its_own_verdict_once() {
    let (sandbox, decision, [first, second]) = delivered(&[]);
    sandbox.json(&assess(&decision, "applied", &first));
    for _ in 0..2 {
        sandbox.json(&assess(&decision, "refuted", &second));
    }
    assert_eq!(sandbox.refusal(&assess(&decision, "ignored", &second))["code"], "already_assessed");
    assert_eq!(counts(&sandbox), json!([[1, 1, 0, 0], [1, 0, 0, 1]]));
}

#[test]
fn only_delivered_lessons_can_be_assessed() {
    let (sandbox, decision, [first, _]) = delivered(&[]);
    let later = sandbox.remember("Deploy with a canary");
    assert_eq!(
        sandbox.refusal(&assess(&decision, "applied", &later))["code"],
        "lesson_not_delivered"
    );
    assert_eq!(sandbox.refusal(&assess("d-none", "applied", &first))["code"], "not_found");
    let empty = text_of(&sandbox.json(&["recall", "sourdough"])["decision"]);
    let refusal = sandbox.refusal(&assess(&empty, "ignored", &first));
    assert_eq!(refusal["code"], "verified_context_delivery_required");

    // What was delivered can be judged, even though it has since been replaced.
    sandbox.json(&["remember", "Deploy only with two tickets", "--supersedes", &first]);
    assert_eq!(sandbox.json(&assess(&decision, "refuted", &first))["packet"]["status"], "refuted");
}

#[test]
fn a_changed_artifact_leaves_the_decision_incomplete() {
    let (sandbox, decision, [first, _]) = delivered(&["--artifact", "plan.txt"]);
    sandbox.write("plan.txt", "ship something else");
    for verdict in ["applied", "ignored"] {
        let refusal = sandbox.refusal(&assess(&decision, verdict, &first));
        assert_eq!(refusal["code"], "artifact_changed");
        assert_eq!(refusal["packet"]["status"], "incomplete");
        assert_eq!(refusal["packet"]["context_delivery_verified"], true);
    }
    std::fs::remove_file(sandbox.path("plan.txt")).unwrap();
    assert_eq!(
        sandbox.refusal(&assess(&decision, "applied", &first))["code"],
        "artifact_unreadable"
    );
    assert_eq!(counts(&sandbox), json!([[1, 0, 0, 0], [1, 0, 0, 0]]));

    sandbox.write("moved.txt", "ship it");
    let moved = [&assess(&decision, "applied", &first)[..], &["--artifact", "moved.txt"]].concat();
    assert_eq!(sandbox.json(&moved)["packet"]["status"], "applied");
}

#[test]
fn of_racing_verdicts_exactly_one_stands() {
    let (sandbox, decision, [first, _]) = delivered(&[]);
    let start = |verdict| {
        let mut command = sandbox.command(&assess(&decision, verdict, &first));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let racers = ["applied", "ignored", "refuted"].map(start);
    let won = racers.map(|mut racer| u64::from(racer.wait().unwrap().success()));
    assert_eq!(won.iter().sum::<u64>(), 1);
    assert_eq!(counts(&sandbox)[0], json!([1, won[0], won[1], won[2]]));
}

#[test]
fn forgetting_a_lesson_erases_the_decisions_copy_and_keeps_the_counts() {
    let (sandbox, decision, [first, second]) = delivered(&[]);
    assert_eq!(sandbox.json(&["forget", &first])["decisions_erased"], 1);
    assert!(!sandbox.json(&["why", &decision]).to_string().contains("ticket"));
    assert!(!sandbox.json(&["why", &first]).to_string().contains("ticket"));
    assert_eq!(sandbox.refusal(&assess(&decision, "applied", &second))["code"], "session_lost");
    assert_eq!(counts(&sandbox), json!([[1, 0, 0, 0]]));
    sandbox.json(&["verify"]);
}
