//! One agent never reaches into what is another's.

use serde_json::json;

use super::Shop;
use crate::client::Client;
use crate::sandbox::{Sandbox, each, refused, succeeded, text_of};

fn add_agent(sandbox: &Sandbox, name: &str) -> String {
    text_of(&sandbox.json(&["agent", "add", name])["token"])
}

#[test]
fn a_decision_is_its_callers_and_the_owners() {
    let sandbox = Sandbox::new();
    let lesson = sandbox.remember("Deploy only with a ticket.");
    let [a, b] = ["a", "b"].map(|name| add_agent(&sandbox, name));
    let recall =
        |token| text_of(&succeeded(&sandbox.as_agent(token, &["recall", "deploy"]))["decision"]);
    let (of_a, of_b) = (recall(&a), recall(&b));
    let of_owner = text_of(&sandbox.json(&["recall", "deploy"])["decision"]);
    let assess = |id| ["assess", id, "applied", "--lesson", &lesson, "--reason", "Asked."];

    for foreign in [&of_a, &of_owner] {
        assert_eq!(refused(&sandbox.as_agent(&b, &assess(foreign)))["code"], "not_found");
        assert_eq!(refused(&sandbox.as_agent(&b, &["why", foreign]))["code"], "not_found");
    }
    let seen_by_b = succeeded(&sandbox.as_agent(&b, &["why", &lesson])).to_string();
    assert!(seen_by_b.contains(&of_b) && !seen_by_b.contains(&of_a), "{seen_by_b}");

    succeeded(&sandbox.as_agent(&a, &assess(&of_a)));
    sandbox.json(&assess(&of_b));
    assert!(sandbox.run(&["why", &of_a]).contains("by the agent a"));
    let story = succeeded(&sandbox.as_agent(&b, &["why", &of_b]));
    assert_eq!(story["assessed_by"], json!({"kind": "owner"}));

    // The decision stays its caller's once its private result is erased.
    sandbox.json(&["forget", &lesson]);
    succeeded(&sandbox.as_agent(&a, &["why", &of_a]));
    refused(&sandbox.as_agent(&b, &["why", &of_a]));
}

#[test]
fn an_agent_cites_only_its_own_calls_and_decisions_outside_a_run_too() {
    let shop = Shop::new();
    let lesson = shop.sandbox.remember("Close an order only when it is paid.");
    let mut own = shop.client();
    let approval = shop.request("shop__close_order", "{}");
    shop.sandbox.json(&["approve", &approval]);
    let ran = own.call("shop__close_order", "{}", None);
    let call = text_of(&ran["result"]["_meta"]["heeded/receipt"]["call"]);
    let decision = text_of(&own.own("recall", &json!({"question": "close an order"}))["decision"]);

    let mut other = Client::opened(&shop.sandbox, &add_agent(&shop.sandbox, "other"));
    for (id, evidence) in [("by-call", call), ("by-decision", decision)] {
        let body = json!({"id": id, "tool": "shop__close_order", "deny": true});
        let proposal =
            json!({"kind": "rule", "body": body, "lessons": [lesson], "evidence": [evidence]});
        assert_eq!(other.own("propose_candidate", &proposal)["code"], "not_found");
        assert_eq!(shop.client().own("propose_candidate", &proposal)["id"], id);
    }
}

#[test]
fn an_agent_that_may_not_recall_the_lessons_gets_them_no_other_way() {
    let sandbox = Sandbox::new();
    let lesson = sandbox.remember("Deploy only with a ticket.");
    let [a, b] = ["a", "b"].map(|name| add_agent(&sandbox, name));
    sandbox.write("queries", r#"{"query":"deploy"}"#);
    sandbox.write(
        "only-a.toml",
        "[corpus.lessons]\npeer = 'a'\n[surface.'agent.recall']\ncorpora = ['lessons']",
    );
    let reads = [
        &["search", "deploy"][..],
        &["search", "--queries", "queries"],
        &["lessons"],
        &["why", &lesson],
    ];

    for narrowing in
        [&["config", "disable", "--agent", "b"][..], &["config", "apply", "only-a.toml"]]
    {
        sandbox.json(narrowing);
        for read in reads {
            assert_eq!(refused(&sandbox.as_agent(&b, read))["code"], "recall_disabled");
            assert!(succeeded(&sandbox.as_agent(&a, read)).to_string().contains("ticket"));
        }
    }
    sandbox.json(&["config", "disable"]);
    assert_eq!(each(&sandbox.json(&["lessons"]), "id"), [lesson]);
}
