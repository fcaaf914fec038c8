//! The owner's decisions act on the body that was shown, and rollbacks go further back.

use serde_json::{Value, json};

use super::PROPOSE;
use crate::client::Client;
use crate::evidence::Shop;
use crate::sandbox::text_of;

impl Shop {
    /// Has the agent propose a `no-drop` that denies only this environment. Gives its digest.
    pub(crate) fn propose_weak(&self, env: &str) -> String {
        let when = json!([{"at": "/env", "equals": env}]);
        self.propose_as_agent(
            "rule",
            &json!({"id": "no-drop", "tool": "shop__deploy", "when": when, "deny": true}),
        )
    }

    fn propose_as_agent(&self, kind: &str, body: &Value) -> String {
        let proposal =
            json!({"kind": kind, "body": body, "lessons": ["ticket"], "evidence": ["release-1"]});
        Client::opened(&self.sandbox, &self.token).own("propose_candidate", &proposal);
        text_of(&self.sandbox.json(&["why", &text_of(&body["id"])])["candidate"]["sha256"])
    }

    /// Enforces a `no-drop` that denies every deploy. Gives its digest.
    pub(crate) fn enforce_strict(&self, because: &str) -> String {
        let rule = format!(
            "[[rule]]\nid = 'no-drop'\ntool = 'shop__deploy'\ndeny = true\nbecause = '{because}'"
        );
        self.sandbox.write("strict.toml", rule);
        text_of(&self.sandbox.json(&["rule", "enforce", "strict.toml"])["rules"][0]["body_sha256"])
    }
}

#[test]
fn mandating_a_suspended_rule_brings_back_the_owners_and_not_an_agents_draft() {
    let shop = Shop::after_a_miss();
    let sandbox = &shop.sandbox;
    let weak = shop.propose_weak("staging");
    let strict = shop.enforce_strict("first");
    assert!(sandbox.run(&["why", "no-drop"]).contains(&strict));
    sandbox.json(&["rule", "suspend", "no-drop"]);
    sandbox.json(&["rule", "mandate", "no-drop"]);
    assert_eq!(shop.deploys(), ["denied", "denied"]);

    shop.enforce_strict("second");
    for verb in ["mandate", "suspend", "revoke"] {
        let stale = sandbox.refusal(&["rule", verb, "no-drop", "--digest", &strict]);
        assert_eq!(stale["code"], "policy_changed", "{verb}");
    }
    let of_the_draft = sandbox.refusal(&["rule", "revoke", "no-drop", "--digest", &weak]);
    assert_eq!(of_the_draft["code"], "policy_changed");
    sandbox.json(&["rule", "mandate", "no-drop", "--digest", &weak[..12]]);
    assert_eq!(shop.deploys(), ["ran", "denied"]);
}

#[test]
fn an_agents_candidate_is_mandated_only_as_it_was_read() {
    let shop = Shop::after_a_miss();
    let sandbox = &shop.sandbox;
    let rule =
        |text: &str| json!({"id": "r", "tool": "shop__deploy", "deny": true, "because": text});
    let profile = |text: &str| json!({"id": "p", "strictness": 0.5, "because": text});
    for (kind, id, first, second) in
        [("rule", "r", rule("a"), rule("b")), ("profile", "p", profile("a"), profile("b"))]
    {
        let review = |digest| {
            sandbox.json(&["review", "accept", id, "--digest", digest, "--reason", "Fine."])
        };
        let read = shop.propose_as_agent(kind, &first);
        assert_eq!(sandbox.refusal(&[kind, "mandate", id])["code"], "not_reviewed");
        review(&read);
        let edited = shop.propose_as_agent(kind, &second);
        assert_eq!(sandbox.refusal(&[kind, "mandate", id])["code"], "not_reviewed");
        review(&edited);
        for verb in ["mandate", "shadow", "activate", "revoke"] {
            let stale = sandbox.refusal(&[kind, verb, id, "--digest", &read]);
            assert_eq!(stale["code"], "candidate_changed", "{kind} {verb}");
        }
        assert_eq!(sandbox.json(&[kind, "mandate", id])["rules"][0]["body"], second);
    }
}

#[test]
fn a_revocation_holds_for_a_rule_that_a_rollback_had_dropped() {
    let shop = Shop::after_a_miss();
    shop.sandbox.json(&PROPOSE);
    shop.sandbox.json(&["rule", "mandate", "cite-ticket"]);
    assert_eq!(shop.deploys(), ["denied", "ran"]);
    shop.sandbox.json(&["rule", "rollback"]);
    shop.sandbox.json(&["rule", "revoke", "cite-ticket"]);
    shop.sandbox.json(&["rule", "rollback", "1"]);
    assert_eq!(shop.deploys(), ["ran", "ran"]);
}

#[test]
fn each_rollback_with_no_number_goes_further_back() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    let roll_back = || sandbox.json(&["rule", "rollback"])["rules"][0]["body"]["because"].clone();
    for because in ["first", "second", "bad"] {
        shop.enforce_strict(because);
    }
    assert_eq!(roll_back(), "second");
    shop.enforce_strict("worse");
    assert_eq!(sandbox.refusal(&["rule", "rollback", "--from", "4"])["code"], "policy_changed");
    assert_eq!(
        [roll_back(), roll_back(), roll_back()],
        [json!("second"), json!("first"), json!(null)]
    );
    assert_eq!(sandbox.refusal(&["rule", "rollback"])["code"], "not_found");

    assert_eq!(sandbox.json(&["rule", "rollback", "3"])["rules"][0]["body"]["because"], "bad");
    assert_eq!(roll_back(), "second");
}
