//! An approval never promises a call that cannot run.

use super::Shop;
use crate::sandbox::text_of;

const DENY: &str = "[[rule]]\nid = 'no-labels'\ntool = 'shop__print_label'\ndeny = true";
const CRASH: &str = r#"{"then":"exit"}"#;

#[test]
fn a_call_that_can_no_longer_run_is_marked_and_cannot_be_approved() {
    let cases: [(&[&[&str]], &str); 5] = [
        (&[&["agent", "revoke", "coder"]], "its agent has been revoked"),
        (
            &[&["agent", "revoke", "coder"], &["agent", "add", "coder"]],
            "token or its tool's schema",
        ),
        (&[&["agent", "grant", "coder", "--tool", "shop__book_room"]], "may no longer use"),
        (&[&["server", "remove", "shop"]], "no longer registered"),
        (&[&["rule", "enforce", "deny.toml"]], "now denied by rule no-labels"),
    ];
    for (changes, cause) in cases {
        let shop = Shop::new();
        let sandbox = &shop.sandbox;
        sandbox.write("deny.toml", DENY);
        let id = shop.request("shop__print_label", "{}");
        assert!(sandbox.json(&["approvals"])["pending"][0]["cannot_run"].is_null());
        for change in changes {
            sandbox.json(change);
        }

        let refusal = sandbox.refusal(&["approve", &id]);
        assert_eq!(refusal["code"], "call_cannot_run");
        assert!(text_of(&refusal["message"]).contains(cause), "{refusal}");
        let request = sandbox.json(&["approvals"])["pending"][0].take();
        assert!(request["id"] == id && text_of(&request["cannot_run"]).contains(cause));
        let listed = sandbox.run(&["approvals"]);
        assert!(listed.contains(cause) && !listed.contains("approve a-"), "{listed}");
        assert_eq!(sandbox.json(&["reject", &id])["state"], "rejected");
    }
}

#[test]
fn a_request_can_be_approved_again_once_its_obstacle_is_gone() {
    let shop = Shop::new();
    let id = shop.request("shop__print_label", "{}");
    shop.sandbox.json(&["agent", "grant", "coder", "--tool", "shop__book_room"]);
    shop.sandbox.refusal(&["approve", &id]);
    shop.sandbox.json(&["agent", "grant", "coder", "--tool", "shop__print_label"]);
    assert_eq!(shop.client().outcome("shop__print_label", "{}"), "needs_approval");
    assert!(shop.sandbox.run(&["approve", &id]).contains("it runs once"));
    assert_eq!(shop.client().outcome("shop__print_label", "{}"), "ran");
}

#[test]
fn approving_a_call_of_a_held_tool_says_that_it_must_wait() {
    let shop = Shop::new();
    let waiting = shop.request("shop__print_label", "{}");
    shop.sandbox.json(&["approve", &shop.request("shop__print_label", CRASH)]);
    assert_eq!(shop.client().outcome("shop__print_label", CRASH), "outcome_unknown");
    let said = shop.sandbox.run(&["approve", &waiting]);
    assert!(said.contains("cannot run while its tool is held") && !said.contains("runs once"));
}
