//! Where a required fact was lost.

use serde_json::{Value, json};

use super::{LESSON, Shop, WITHOUT_TICKET};
use crate::sandbox::text_of;

impl Shop {
    /// A run that recalls, and then deploys without a ticket.
    pub(crate) fn miss(&self, run: &str, question: &str) {
        let mut agent = self.start(run, &json!({}));
        agent.own("recall", &json!({"question": question}));
        agent.outcome("shop__deploy", WITHOUT_TICKET);
        self.standing("end", run);
    }

    fn cause(&self, verb: &str, run: &str) -> String {
        let first = self.sandbox.json(&["runs", verb, run])["diagnoses"][0].take();
        format!(
            "{} {}",
            text_of(&first["cause"]),
            if first["verified"] == true { "verified" } else { "proposed" }
        )
    }
}

#[test]
fn the_checker_inspects_memory_as_it_stood_and_erased_evidence_is_unknown() {
    let shop = Shop::new();
    shop.sandbox.remember("The old ticket was OPS-4170.");
    shop.miss("absent", "deploy to production");
    let lesson = shop.sandbox.remember(LESSON);
    shop.miss("missed", "ship it");
    shop.miss("ignored", "deploy to production");
    shop.sandbox.json(&["remember", "Deploys need no ticket.", "--supersedes", &lesson]);
    shop.miss("stale", "deploy to production");

    assert_eq!(
        shop.cause("show", "ignored"),
        "delivered_not_applied proposed",
        "a trace proves nothing"
    );
    let causes = || ["absent", "missed", "ignored", "stale"].map(|run| shop.cause("diagnose", run));
    assert_eq!(
        causes(),
        [
            "source_fact_absent verified",
            "retrieval_miss verified",
            "delivered_not_applied verified",
            "stale_or_conflicting_state verified"
        ]
    );
    insta::assert_snapshot!(shop.sandbox.run(&["runs", "show", "ignored"]));
    assert_eq!(shop.metric("facts_missing_delivered"), [1, 1, 0, 0]);
    assert_eq!(shop.metric("facts_missing_not_delivered"), [3, 3, 0, 0]);

    shop.sandbox.json(&["forget", &lesson]);
    assert_eq!(
        causes(),
        ["source_fact_absent verified", "unknown proposed", "unknown proposed", "unknown proposed"]
    );
    assert!(!shop.sandbox.run(&["runs", "show", "ignored"]).contains("must cite"));
}

#[test]
fn a_claim_is_verified_only_when_tied_to_this_runs_source_and_effect() {
    let shop = Shop::new();
    let lesson = shop.sandbox.remember(LESSON);
    shop.miss("other", "deploy to production");
    shop.miss("r", "deploy to production");
    let [other, run] = ["other", "r"].map(|run| shop.sandbox.json(&["runs", "show", run]));
    let claim = |source: &Value, effect: &Value, proof: Value, note: &str| {
        let decision = &source["events"][0]["event"]["recalled"]["decision"];
        json!({"action": 0, "cause": "delivered_not_applied", "note": note, "lesson": lesson, "decision": decision, "call": effect["calls"][0]["id"], "proof": proof})
    };
    let claims = [
        claim(&run, &run, json!({"line": 7}), "tied"),
        claim(&other, &run, json!({"line": 7}), "another source"),
        claim(&run, &other, json!({"line": 7}), "another effect"),
        claim(&run, &run, Value::Null, "no proof"),
    ];
    shop.sandbox.write("claims", json!({"claims": claims}).to_string());
    shop.sandbox.json(&[
        "verifier",
        "add",
        "mine",
        "--checker",
        "--tool",
        "*",
        "--",
        "cat",
        "claims",
    ]);
    let diagnoses = shop.sandbox.json(&["runs", "diagnose", "r"])["diagnoses"].take();
    let mine = Vec::from_iter(diagnoses.as_array().unwrap().iter().filter(|it| it["by"] == "mine"));
    assert_eq!(
        Vec::from_iter(mine.iter().map(|it| it["verified"] == true)),
        [true, false, false, false]
    );
    assert_eq!(mine[0]["proof"]["original"], json!({"line": 7}));
}
