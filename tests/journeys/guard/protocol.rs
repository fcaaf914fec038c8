//! The MCP revisions, and results on their way back.

use std::io::Write;

use heeded::Sha256;
use serde_json::{Value, json};

use super::{Client, Shop, outcome_of};
use crate::sandbox::text_of;

#[test]
fn a_revision_that_we_lack_is_never_echoed() {
    let shop = Shop::new();
    for (asked, given, bad_arguments) in [
        ("2025-06-18", "2025-06-18", "-32602"),
        ("2025-11-25", "2025-11-25", "invalid_arguments"),
        ("2024-11-05", "2025-11-25", "invalid_arguments"),
        ("2026-07-28", "2025-11-25", "invalid_arguments"),
    ] {
        let mut client = Client::new(&shop.sandbox, &shop.token);
        assert_eq!(
            client.ask("initialize", &json!({"protocolVersion": asked}))["result"]["protocolVersion"],
            given
        );
        assert_eq!(client.outcome("recall", r#"{"question":"x","agent":"owner"}"#), bad_arguments);
    }
}

#[test]
fn the_stateless_revision_works_on_both_sides() {
    let shop = Shop::new();
    shop.sandbox.write("stateless", "");
    let mut client = Client::new(&shop.sandbox, &shop.token);
    let meta = |revision| json!({"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {}});
    let discovery =
        client.ask("server/discover", &json!({"_meta": meta("2026-07-28")}))["result"].take();
    assert_eq!(discovery["supportedVersions"], json!(["2026-07-28", "2025-11-25", "2025-06-18"]));
    assert!(discovery["resultType"] == "complete" && discovery["cacheScope"] == "private");
    let refusal = client.ask("tools/list", &json!({"_meta": meta("2030-01-01")}))["error"].take();
    assert!(refusal["code"] == -32022 && refusal["data"]["requested"] == "2030-01-01");
    assert_eq!(outcome_of(&client.ask("tools/list", &json!({}))), "-32602");
    assert_eq!(
        outcome_of(&client.ask("tools/list", &json!({"cursor": "9", "_meta": meta("2026-07-28")}))),
        "-32602"
    );

    let answer =
        client.ask("tools/call", &json!({"name": "shop__book_room", "_meta": meta("2026-07-28")}));
    assert!(outcome_of(&answer) == "ran" && answer["result"]["resultType"] == "complete");
}

#[test]
fn each_own_tool_takes_exactly_what_its_schema_says() {
    let shop = Shop::new();
    let mut client = shop.client();
    let tools = client.ask("tools/list", &json!({}))["result"]["tools"].take();
    for tool in tools.as_array().unwrap().iter().filter(|it| !text_of(&it["name"]).contains("__")) {
        let (name, schema) = (text_of(&tool["name"]), &tool["inputSchema"]);
        let Some(properties) = schema["properties"].as_object().filter(|it| !it.is_empty()) else {
            continue;
        };
        let mut complaint = |arguments: &Value| {
            let message = client.own(&name, arguments)["message"].as_str().map(String::from);
            message.filter(|it| it.starts_with("The arguments are invalid"))
        };
        let whole =
            Value::from_iter(properties.iter().map(|(key, it)| (key, samples(it).remove(0))));
        for (key, property) in properties {
            let mut arguments = whole.clone();
            for sample in samples(property) {
                arguments[key] = sample;
                assert_eq!(complaint(&arguments), None, "{name} {arguments}");
            }
            arguments.as_object_mut().unwrap().remove(key);
            let is_required = schema["required"].as_array().unwrap().contains(&json!(key));
            assert_eq!(complaint(&arguments).is_some(), is_required, "{name} {key}");
        }
        let taken = complaint(&json!({"other": 1})).unwrap();
        assert_eq!(
            taken.split_once("expected").unwrap().1.matches('`').count(),
            2 * properties.len(),
            "{taken}"
        );
    }
}

/// Values that a property's schema allows.
fn samples(property: &Value) -> Vec<Value> {
    property["enum"].as_array().cloned().unwrap_or_else(|| {
        vec![match &*text_of(&property["type"]) {
            "array" => samples(&property["items"]).into(),
            "object" => json!({}),
            "integer" => json!(1),
            "boolean" => json!(true),
            _ => json!("0".repeat(64)),
        }]
    })
}

#[test]
fn the_tools_offered_grant_nothing_and_trust_no_annotation() {
    let shop = Shop::new();
    let mut client = shop.client();
    let tools = client.ask("tools/list", &json!({}))["result"]["tools"].take();
    let (own, guarded) = tools.as_array().unwrap().split_at(14);
    let names = Vec::from_iter(own.iter().map(|tool| text_of(&tool["name"])));
    assert_eq!(
        names,
        [
            "recall",
            "assess",
            "search_docs",
            "read_retrieval",
            "propose_lesson",
            "capture_read",
            "check_call",
            "run_status",
            "report_outcome",
            "propose_diagnosis",
            "propose_candidate",
            "capabilities",
            "try_rule",
            "propose_rule",
        ]
    );
    assert!(
        guarded.len() == 6
            && guarded.iter().all(|tool| tool["annotations"]["readOnlyHint"] == false)
    );
    assert!(!client.line.contains("heeded "));

    let advice = client.own("check_call", &json!({"tool": "shop__print_label", "arguments": {}}));
    assert!(advice["advisory"] == true && advice["verdict"] == "needs_approval");
    assert_eq!(shop.sandbox.json(&["approvals"])["pending"], json!([]));
    client.send("{not json");
    assert_eq!(outcome_of(&client.receive()), "-32700");
}

#[test]
fn an_oversized_result_is_kept_for_its_agent_and_read_by_id() {
    let shop = Shop::new();
    let mut client = shop.client();
    let summary = client.own("shop__rows", &json!({}));
    assert!(
        client.line.len() < 4000
            && text_of(&summary["first_page"]["content"]).contains(r#""pointer":"/rows""#)
    );
    let mut read = |mut asked: Value| {
        asked["capture_id"] = summary["capture_id"].clone();
        let answer = client.call("capture_read", &asked.to_string(), None);
        serde_json::from_str::<Value>(&text_of(&answer["result"]["content"][0]["text"])).unwrap()
    };
    let selected = text_of(&read(json!({"select": ["/rows/1500/state", "/id"]}))["content"]);
    assert!(selected.contains(r#""value":"late""#) && selected.contains(":8123456789012345677}"));
    let pages = Vec::from_iter(std::iter::successors(Some(read(json!({}))), |page| {
        page["next_offset"].as_u64().map(|offset| read(json!({"offset": offset})))
    }));
    let whole: String = pages.iter().map(|page| text_of(&page["content"])).collect();
    assert_eq!(
        (Sha256::of(whole).to_string(), shop.effects().len()),
        (text_of(&pages[0]["sha256"]), 1)
    );

    let other = text_of(&shop.sandbox.json(&["agent", "add", "other"])["token"]);
    for (token, id) in [(&other, &summary["capture_id"]), (&shop.token, &json!("rules.toml"))] {
        assert_eq!(
            Client::opened(&shop.sandbox, token).own("capture_read", &json!({"capture_id": id}))["code"],
            "not_found"
        );
    }
}

#[test]
fn a_server_that_is_busy_or_down_hides_no_receipt_or_refusal() {
    let shop = Shop::new();
    shop.sandbox.write("serial", "");
    let (mut client, slow) = (shop.client(), r#"{"then":"wait"}"#);
    client.start_call("shop__rows", slow, Some("k1"));
    shop.await_effects(1);
    assert_eq!(client.outcome("shop__rows", slow), "in_flight");
    shop.sandbox.write("go", "");
    client.receive();

    shop.sandbox.write("down", "");
    let mut client = shop.client();
    let repeated = client.call("shop__rows", slow, Some("k1"));
    assert_eq!(repeated["result"]["_meta"]["heeded/receipt"]["replay"], true);
    assert_eq!(client.outcome("shop__print_label", "{}"), "needs_approval");
    assert_eq!(client.outcome("shop__rows", "{}"), "upstream_unavailable");
    assert_eq!(shop.effects().len(), 1);
}

#[test]
fn a_message_that_is_not_utf_8_is_a_parse_error() {
    let shop = Shop::new();
    let mut client = shop.client();
    let mut input = client.process.stdin.as_ref().unwrap();
    input.write_all(b"{\"id\":1,\"method\":\"ping\",\"unread\":\"\xff\"}\n").unwrap();
    assert_eq!(outcome_of(&client.receive()), "-32700");
}

#[test]
fn an_applied_verdict_is_bound_to_its_file() {
    let shop = Shop::new();
    shop.sandbox.remember("Tag before release");
    shop.sandbox.write("plan.txt", "ship it");
    let mut client = shop.client();
    let recall = client.own("recall", &json!({"question": "release", "artifact": "plan.txt"}));
    assert_eq!(recall["packet"]["artifact_ref"], format!("sha256:{}", Sha256::of("ship it")));

    shop.sandbox.write("plan.txt", "ship something else");
    let mut verdict = applied(&recall);
    assert_eq!(client.own("assess", &verdict)["code"], "artifact_changed");
    verdict["artifact_sha256"] = json!(Sha256::of("ship it"));
    assert_eq!(client.own("assess", &verdict)["code"], "artifact_changed", "the file is believed");
    shop.sandbox.write("copy.txt", "ship it");
    verdict["artifact"] = json!("copy.txt");
    assert_eq!(client.own("assess", &verdict)["packet"]["status"], "applied");
}

/// The arguments of `assess` which say that a recall's first lesson was applied.
pub(crate) fn applied(recall: &Value) -> Value {
    let lessons = [&recall["lessons"][0]["id"]];
    json!({"decision": recall["decision"], "verdict": "applied", "lessons": lessons, "reason": "Tagged."})
}

#[test]
fn bound_corpora_are_within_reach() {
    let shop = Shop::new();
    let mut client = shop.client();
    check_bound_corpora(&shop, |arguments| client.own("recall", arguments));
}

/// A time-bound and a revision-bound corpus each deliver only when `recall` meets their bound.
pub(crate) fn check_bound_corpora(shop: &Shop, mut recall: impl FnMut(&Value) -> Value) {
    shop.sandbox.remember("Tag before release");
    let configuration = r#"
        surface."agent.recall".corpora = ["recent"]
        surface."agent.release".corpora = ["tagged"]
        corpus.recent.freshness = { mode = "time_bound", max_age_seconds = 3600 }
        corpus.tagged.freshness = { mode = "revision_bound", source_revision = "v1" }
    "#;
    shop.sandbox.write("heeded.toml", configuration);
    shop.sandbox.json(&["config", "apply", "heeded.toml"]);
    for (mut arguments, delivered) in [
        (json!({}), 0),
        (json!({"source_observed_at": "2020-01-01T00:00:00Z"}), 0),
        (json!({"source_observed_at": jiff::Timestamp::now()}), 1),
        (json!({"revision": "v1"}), 0),
        (json!({"surface": "agent.release"}), 0),
        (json!({"surface": "agent.release", "revision": "v2"}), 0),
        (json!({"surface": "agent.release", "revision": "v1"}), 1),
    ] {
        arguments["question"] = json!("release");
        let answer = recall(&arguments);
        let lessons = answer["lessons"].as_array().map(Vec::len);
        assert_eq!(lessons, Some(delivered), "{arguments}: {answer}");
    }
    let undated = recall(&json!({"question": "release", "source_observed_at": "today"}));
    assert_eq!(undated["code"], "invalid_arguments");
}
