//! Who may declare, report and see runs.

use serde_json::json;

use super::{Shop, WITHOUT_TICKET};
use crate::sandbox::{refused, succeeded, text_of};

#[test]
fn only_the_owner_or_a_trusted_host_declares_and_no_one_chooses_a_tier() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    let host = text_of(
        &sandbox.json(&["agent", "add", "harness", "--no-tools", "--declares-tasks"])["token"],
    );
    sandbox.write("report.json", r#"{"end_state_ok":true}"#);
    let hosts_commands: [&[&str]; 4] = [
        &["runs", "start", "run.json"],
        &["runs", "report", "release-1", "report.json"],
        &["runs", "end", "release-1"],
        &["runs", "show", "release-1"],
    ];
    for command in hosts_commands {
        assert_eq!(refused(&sandbox.as_agent(&shop.token, command))["code"], "owner_only");
        succeeded(&sandbox.as_agent(&host, command));
    }
    let owners_commands: [&[&str]; 6] = [
        &["report"],
        &["runs", "list"],
        &["runs", "diagnose", "release-1"],
        &["runs", "attest", "release-1", "success", "--by", "me", "--reason", "Fine."],
        &["dispute", "resolve", "release-1", "success", "--by", "me", "--reason", "Fine."],
        &["verifier", "add", "mine", "--tool", "*", "--", "true"],
    ];
    for command in owners_commands {
        assert_eq!(refused(&sandbox.as_agent(&host, command))["code"], "owner_only");
    }
    sandbox.write("report.json", r#"{"tier":"independent_readback"}"#);
    assert_eq!(
        sandbox.refusal(&["runs", "report", "release-1", "report.json"])["code"],
        "run_malformed"
    );

    let changed = sandbox.json(&["agent", "grant", "harness", "--declares-tasks=false"]);
    assert_eq!(
        changed["agents"][0]["grants"]["tools"],
        json!([]),
        "what is not named stays narrow"
    );
    assert_eq!(refused(&sandbox.as_agent(&host, hosts_commands[3]))["code"], "owner_only");
    assert_eq!(sandbox.json(&["--project", "other", "report"])["groups"], json!([]));
    assert_eq!(
        sandbox.refusal(&["--project", "other", "runs", "show", "release-1"])["code"],
        "not_found"
    );
}

#[test]
fn a_models_word_is_kept_apart_and_it_never_sees_what_is_required() {
    let shop = Shop::new();
    let mut agent = shop.start("r", &json!({}));
    agent.outcome("shop__deploy", WITHOUT_TICKET);
    assert_eq!(
        agent.own("report_outcome", &json!({"success": true, "reason": "Done."}))["tier"],
        "model_judgement"
    );
    agent
        .own("propose_diagnosis", &json!({"cause": "retrieval_miss", "reason": "Nobody told me."}));
    let status = agent.own("run_status", &json!({}));
    assert_eq!(status["calls"][0]["state"], "reported");
    assert!(!status.to_string().contains("OPS-417"));

    let run = shop.sandbox.json(&["runs", "end", "r"]);
    assert_eq!(run["standing"], "failed");
    assert!(run["diagnoses"].as_array().unwrap().iter().all(|it| it["verified"] == false));

    let stranger = text_of(&shop.sandbox.json(&["agent", "add", "stranger"])["token"]);
    let mut recall = shop.sandbox.command(&["--json", "recall", "deploy"]);
    let output = recall.env("HEEDED_TOKEN", stranger).env("HEEDED_RUN", "r").output().unwrap();
    assert_eq!(refused(&output)["code"], "not_found", "it cannot join another agent's run");
}
