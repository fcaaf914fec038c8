//! The `heeded-admission` binary takes only what may cross the boundary.
#![cfg(test)]

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn ask(command: &str, input: &Value) -> (bool, String) {
    let mut admission = Command::new(env!("CARGO_BIN_EXE_heeded-admission"));
    let mut child =
        admission.arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{input}").unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn content_is_refused_and_never_echoed() {
    let header = json!({"mode": "recall_only", "application_id": "ask:1", "surface_id": "a.b"});
    let plan =
        json!({"header": header, "well_formed": true, "query_ready": true, "has_applier": false});
    assert_eq!(ask("plan", &plan), (true, "\"recall\"\n".into()));

    for (pointer, key) in
        [("", "query"), ("/header", "mode"), ("/header", "artifact_ref"), ("", "a canary")]
    {
        let mut leaky = plan.clone();
        leaky.pointer_mut(pointer).unwrap()[key] = "a canary".into();
        let (succeeded, said) = ask("plan", &leaky);
        assert!(!succeeded && said.contains("input_invalid") && !said.contains("canary"), "{said}");
    }
}

#[test]
fn a_refusal_names_the_field() {
    let corpora = json!([{"corpus_id": "a canary"}]);
    for (command, input, expected) in [
        ("plan", json!({"query": "a canary"}), "unknown field `query`, expected one of `header`"),
        ("plan", json!({"header": {"lesson": "a canary"}}), "unknown field `header.lesson`"),
        ("plan", json!({"header": {"a canary": 1}}), "unknown field `header.?`"),
        ("plan", json!({"header": {"mode": "x, expected canary"}}), "value in `header.mode`"),
        ("plan", json!({"header": {"mode": 5}}), "value in `header.mode`"),
        ("plan", json!({"header": {"surface_id": "a canary"}}), "value in `header.surface_id`"),
        ("plan", json!({"header": {}, "query_ready": "canary"}), "`query_ready`, expected a bool"),
        ("plan", json!({"header": {}}), "missing field `well_formed`"),
        ("plan", json!("a canary"), "the input is not of the right kind"),
        ("checkpoints", json!({"corpora": corpora}), "value in `corpora.0.corpus_id`"),
    ] {
        let (succeeded, said) = ask(command, &input);
        assert!(!succeeded && said.contains(expected) && !said.contains("canary"), "{said}");
    }
}
