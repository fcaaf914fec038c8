//! Preflight, the contract scenarios and the statistics.

use serde_json::{Value, json};

use crate::evidence::{LESSON, Shop, WITH_TICKET, WITHOUT_TICKET};
use crate::sandbox::{Sandbox, repository_file, text_of};

fn scenarios() -> Value {
    serde_json::from_slice(
        &std::fs::read(repository_file("specs/contract-scenarios.json")).unwrap(),
    )
    .unwrap()
}

#[test]
fn preflight_names_every_fault_at_once_and_never_accepts() {
    let (sandbox, mut manifest) = (Sandbox::new(), scenarios());
    sandbox.write("manifest.json", manifest.to_string());
    assert_eq!(sandbox.json(&["eval", "preflight", "manifest.json"])["verdict"], "inconclusive");

    let first_input = text_of(&manifest["tasks"][0]["input"]).to_uppercase();
    for (pointer, value) in [
        ("/synthetic", json!(false)),
        ("/arms/native/revision", json!("main")),
        ("/arms/candidate/revision", json!("b".repeat(40))),
        ("/memory/sha256", json!("latest")),
        ("/evidence", json!([{"id": "r", "episode": "refusal", "at": "2999-01-01T00:00:00Z"}])),
        ("/limits/tokens", json!(null)),
        ("/limits/money_usd", json!(-1)),
        ("/limits/tasks", json!(5)),
        ("/thresholds/confidence", json!(0.8)),
        ("/tasks/1/partition", json!("development")),
        ("/tasks/1/input", json!(first_input)),
        ("/tasks/2/required", json!([{"tool": "shop__deploy"}])),
    ] {
        *manifest.pointer_mut(pointer).unwrap() = value;
    }
    for key in ["activate", "measured_success", "allow_paid_calls", "colour"] {
        manifest[key] = true.into();
    }
    sandbox.write("manifest.json", manifest.to_string());
    insta::assert_snapshot!(sandbox.run(&["eval", "preflight", "manifest.json"]));
    assert_eq!(
        sandbox.refusal(&["eval", "preflight", "manifest.json"])["code"],
        "manifest_refused"
    );
    assert!(!sandbox.home().exists());
}

#[test]
fn each_contract_scenario_ends_as_its_note_says() {
    let shop = Shop::new().with_verifier();
    for task in scenarios()["tasks"].as_array().unwrap() {
        let id = &*text_of(&task["id"]);
        if id == "delivered-not-applied" {
            shop.sandbox.remember(LESSON);
        }
        let mut agent = shop.start(
            id,
            &json!({"required": task["required"], "answerable": task["answerable"] != false}),
        );
        agent.own("recall", &json!({"question": task["input"]}));
        agent.outcome("shop__status", "{}");
        let arguments = match id {
            "read-plus-write" | "disputed-readback" => Some(WITH_TICKET),
            "absent-fact" | "delivered-not-applied" => Some(WITHOUT_TICKET),
            _ => None,
        };
        arguments.map(|it| agent.outcome("shop__deploy", it));
        if id == "disputed-readback" {
            shop.scripted("replica", &json!({"operations": [], "complete": true}));
        }
        shop.standing("end", id);
        let run = shop.sandbox.json(&["runs", "diagnose", id]);
        let cause = run["diagnoses"][0]["cause"]
            .as_str()
            .filter(|_| run["standing"] == "failed")
            .map(|it| format!(", with {it}"));
        let ending = format!("It ends {}{}.", text_of(&run["standing"]), cause.unwrap_or_default());
        assert!(text_of(&task["note"]).ends_with(&ending), "{id}: {ending}");
    }
}

#[test]
fn stats_cluster_by_episode_and_name_a_bad_line() {
    let sandbox = Sandbox::new();
    let stats = |episode: fn(u32) -> u32| {
        let line = |at| {
            format!("{}\r\n", json!({"episode": episode(at), "baseline": false, "candidate": true}))
        };
        sandbox.write("pairs.jsonl", (0..30).map(line).collect::<String>());
        let it = sandbox.json(&["eval", "stats", "pairs.jsonl"]);
        (
            it["difference"].as_f64().unwrap(),
            it["interval"][0].as_f64().unwrap() > 0.0,
            it["episodes"].as_u64().unwrap(),
        )
    };
    assert_eq!([stats(|at| at), stats(|at| at % 3)], [(1.0, true, 30), (1.0, false, 3)]);
    sandbox.write("pairs.jsonl", "\n{\"episode\":1,\"baseline\":null,\"candidate\":true}");
    assert!(
        text_of(&sandbox.refusal(&["eval", "stats", "pairs.jsonl"])["message"]).contains("line 2")
    );
}
