//! What a readback does and does not verify.

use serde_json::{Value, json};

use super::{Shop, WITH_TICKET};
use crate::sandbox::{PYTHON, text_of};

fn succeeded(call: &str, effect: &str) -> Value {
    let arguments: Value = serde_json::from_str(WITH_TICKET).unwrap();
    json!({"operation": call, "status": "succeeded", "arguments": arguments, "effect_ref": effect})
}

#[test]
fn only_the_backends_record_of_this_operation_and_a_fresh_effect_verify() {
    let shop = Shop::new();
    type Answer = fn(&str) -> Value;
    let cases: [(Answer, &str); 12] = [
        (|call| json!({"operations": [succeeded(call, "row 1")]}), "verified"),
        (|call| json!({"operations": [succeeded(call, "row 1")], "state_ok": true}), "state_only"),
        (|call| json!({"operations": [succeeded(call, "")]}), "reported"),
        (|_| json!({"state_ok": true}), "state_only"),
        (|call| json!({"operations": [{"operation": call, "status": "absent"}]}), "failed"),
        (
            |call| json!({"operations": [{"operation": call, "status": "succeeded", "arguments": {}, "effect_ref": "row 2"}]}),
            "failed",
        ),
        (
            |call| json!({"operations": [succeeded(call, "row 3"), succeeded(call, "row 4")]}),
            "failed",
        ),
        (
            |call| json!({"operations": [succeeded(call, "row 5"), succeeded("around the guard", "row 6")]}),
            "failed",
        ),
        (|_| json!({"operations": [], "complete": true}), "failed"),
        (
            |call| json!({"operations": [{"operation": call, "status": "succeeded", "state_ok": false}]}),
            "failed",
        ),
        (
            |call| json!({"operations": [succeeded(call, "row 7"), {"operation": "queued", "status": "pending"}]}),
            "unknown",
        ),
        (|_| json!({"tier": "independent_readback", "verified": true}), "reported"),
    ];
    for (number, (answer, standing)) in cases.into_iter().enumerate() {
        let run = format!("run-{number}");
        shop.scripted("books", &answer(&shop.deploy(&run)));
        assert_eq!(shop.standing("end", &run), standing, "{run}");
    }
    assert_eq!(shop.metric("verified_success"), [1, 12, 5, 0]);
}

#[test]
fn an_outage_or_a_changed_verifier_is_unknown_and_takes_nothing_back() {
    let shop = Shop::new().with_verifier();
    shop.deploy("before");
    assert_eq!(shop.standing("end", "before"), "verified");
    shop.deploy("after");
    shop.sandbox.write("verifier.py", "print('{}')");
    let run = shop.sandbox.json(&["runs", "end", "after"]);
    let readback = &run["events"][3]["event"]["read_back"];
    assert_eq!(readback["outage"], "its code has changed since it was registered");
    assert_eq!([&run["standing"], &readback["operations"][0]["finding"]], ["reported", "unknown"]);
    assert_eq!(shop.standing("readback", "before"), "verified");
}

#[test]
fn contradicting_readbacks_are_no_success_until_a_person_resolves_them() {
    let shop = Shop::new().with_verifier();
    let absent = json!({"operations": [{"operation": shop.deploy("r"), "status": "absent"}]});
    assert_eq!(shop.standing("end", "r"), "verified");
    let resolve =
        ["dispute", "resolve", "r", "success", "--by", "on-call", "--reason", "The replica lags."];
    assert_eq!(shop.sandbox.refusal(&resolve)["code"], "not_disputed");

    shop.scripted("replica", &absent);
    assert_eq!(shop.standing("readback", "r"), "disputed");
    assert_eq!(shop.metric("verified_success"), [0, 1, 0, 1]);
    assert_eq!(shop.sandbox.json(&["dispute"])["runs"][0]["run"], "r");
    assert_eq!(shop.sandbox.json(&resolve)["standing"], "verified");
    assert_eq!(shop.standing("readback", "r"), "verified", "the same word again reopens nothing");

    shop.scripted("archive", &absent);
    assert_eq!(shop.standing("readback", "r"), "disputed");
    assert_eq!(shop.sandbox.json(&resolve)["standing"], "verified");
    assert_eq!(
        shop.sandbox.json(&["dispute", "raise", "r", "--reason", "Wrong build."])["standing"],
        "disputed"
    );
    let run = shop
        .sandbox
        .json(&["dispute", "resolve", "r", "failure", "--by", "on-call", "--reason", "It was."]);
    assert_eq!(run["standing"], "failed");
    let said_by_people =
        run["events"].as_array().unwrap().iter().filter(|it| it["tier"] == "human_attestation");
    assert_eq!(
        Vec::from_iter(said_by_people.map(|it| text_of(&it["by"]))),
        ["on-call", "on-call", "owner", "on-call"]
    );
}

#[test]
fn a_terminal_readback_settles_a_hold() {
    let shop = Shop::new();
    // The same server, which dies after its commit and before its answer.
    shop.sandbox.write("dying.py", "import os, server\nreal = server.call\nserver.call = lambda *it: (real(*it), os._exit(1))\nserver.main()");
    shop.sandbox.json(&["server", "add", "shop", "--", &PYTHON, "dying.py", "shop.db"]);
    let mut agent = crate::client::Client::opened(&shop.sandbox, &shop.token);
    assert_eq!(agent.outcome("shop__deploy", WITH_TICKET), "outcome_unknown");
    let call = text_of(&shop.sandbox.json(&["holds"])["pending"][0]["id"]);

    let settle = ["holds", "settle", &call, "readback"];
    shop.scripted("queue", &json!({"operations": [{"operation": call, "status": "pending"}]}));
    assert_eq!(shop.sandbox.refusal(&settle)["code"], "readback_not_terminal");
    let shop = shop.with_verifier();
    assert_eq!(shop.sandbox.json(&settle)["state"], "happened");
    assert_eq!(shop.sandbox.json(&["holds"])["pending"], json!([]));
    assert_eq!(shop.sandbox.json(&["why", &call])["chain"]["calls"][0]["state"], "verified");
}

#[test]
fn the_backends_word_that_a_write_succeeded_outranks_its_reported_failure() {
    let shop = Shop::new();
    let call = shop.deploy("r");
    shop.sandbox.write(
        "report.json",
        json!({"calls": [{"tool": "shop__deploy", "operation": "extra", "ok": false}]}).to_string(),
    );
    shop.sandbox.json(&["runs", "report", "r", "report.json"]);
    shop.scripted("books", &json!({"operations": [succeeded(&call, "row 1"), {"operation": "extra", "status": "succeeded"}]}));
    assert_eq!(shop.sandbox.json(&["runs", "end", "r"])["other_writes"], json!(["extra"]));
}
