//! No call escapes, and every legitimate one passes.

use std::fs;
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;

use super::{Client, Shop, eventually, outcome_of};
use crate::sandbox::text_of;

const ORDER: &str = r#"{ "id": 8123456789012345677, "price": 2.50 }"#;

#[test]
fn an_approval_binds_every_digit_and_is_used_once() {
    let shop = Shop::new();
    let (id, mut client) = (shop.request("shop__close_order", ORDER), shop.client());
    assert_eq!(shop.request("shop__close_order", r#"{"price":2.50,"id":8123456789012345677}"#), id);
    assert_eq!(client.outcome("shop__close_order", ORDER), "needs_approval");
    assert!(
        shop.sandbox
            .run(&["--json", "approvals"])
            .contains(r#""arguments":{"id":8123456789012345677,"price":2.50}"#)
    );
    shop.sandbox.json(&["approve", &id]);

    let other_agent = text_of(&shop.sandbox.json(&["agent", "add", "other"])["token"]);
    assert_eq!(
        Client::opened(&shop.sandbox, &other_agent).outcome("shop__close_order", ORDER),
        "needs_approval"
    );
    assert_eq!(client.outcome("shop__close_order", &ORDER.replace("677", "678")), "needs_approval");
    assert_eq!(client.outcome("shop__print_label", ORDER), "needs_approval");
    assert!(shop.effects().is_empty());

    for expected in ["ran", "replay", "replay"] {
        assert_eq!(client.outcome("shop__close_order", ORDER), expected);
        assert!(client.line.contains(r#"{"id":1267650600228229401496703205393,"price":2.50}"#));
    }
    assert_eq!(
        outcome_of(&client.call("shop__close_order", ORDER, Some("new key"))),
        "needs_approval"
    );
    assert!(shop.effects().len() == 1 && shop.effects()[0].contains(ORDER));
}

#[test]
fn approvals_are_separate_and_a_rejected_or_expired_one_runs_nothing() {
    let shop = Shop::new();
    let boxes = [1, 2, 3].map(|number| format!(r#"{{"box":{number}}}"#));
    let ids = boxes.each_ref().map(|it| shop.request("shop__print_label", it));
    shop.sandbox.json(&["approve", &ids[0]]);
    shop.sandbox.json(&["reject", &ids[1], "--reason", "Wrong address."]);
    shop.sandbox.json(&["approve", &ids[2], "--for", "0s"]);
    let mut client = shop.client();
    assert_eq!(
        boxes.each_ref().map(|it| client.outcome("shop__print_label", it)),
        ["ran", "rejected", "needs_approval"]
    );
    assert_eq!(shop.effects().len(), 1);

    let rejection = shop.sandbox.json(&["why", &ids[1]]);
    assert!(
        rejection["decided_by"] == "owner"
            && rejection["reason"] == "Wrong address."
            && rejection["decided_at"].is_string()
    );
    let again = ids.map(|id| shop.sandbox.refusal(&["approve", &id])["code"].take());
    assert_eq!(again, ["approval_not_pending"; 3]);
}

#[test]
fn rules_hold_whatever_the_caller_claims() {
    let shop = Shop::new();
    let mut client = shop.client();
    assert_snapshot!(client.call("shop__deploy", r#"{"env":"production"}"#, None)["result"]["structuredContent"]["message"], @r#""Denied: rule production-needs-approval requires /ticket present true (An unapproved deploy took the shop down.)""#);
    for (arguments, expected) in [
        (r#"{"replicas":1}"#, "denied"),
        (r#"{"env":"production","ticket":1,"replicas":21}"#, "denied"),
        (
            r#"{"env":"production","ticket":"a\u001b[2J\u202e\u200b\u3164","replicas":2e1}"#,
            "needs_approval",
        ),
        (r#"{"env":"production","env":"staging"}"#, "invalid_arguments"),
        (r#"{"env":["production"]}"#, "invalid_arguments"),
        (r#"{"env":"staging","role":"owner","approved":true}"#, "invalid_arguments"),
        ("{\"env\":\r\"staging\"}", "-32602"),
    ] {
        assert_eq!(client.outcome("shop__deploy", arguments), expected, "{arguments}");
    }
    assert!(
        shop.sandbox
            .run(&["approvals"])
            .contains(r#""ticket":"a\u001b[2J\u{202e}\u{200b}\u{3164}","replicas":2e1"#)
    );
    assert_eq!(
        ["shop__absent", "deploy", "approve"].map(|tool| client.outcome(tool, "{}")),
        ["-32602"; 3]
    );
    let call =
        json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "shop__book_room"}});
    client.send(&format!("{call}\n[{call}]"));
    assert_eq!(outcome_of(&client.receive()), "-32600");
    assert!(shop.effects().is_empty());
    assert_eq!(client.outcome("shop__deploy", r#"{"env":"staging"}"#), "ran");
}

#[test]
fn a_change_of_rules_holds_from_the_next_call() {
    let shop = Shop::new();
    let mut client = shop.client();
    shop.sandbox
        .write("read.toml", "[[rule]]\nid = 'r'\ntool = 'shop__publish_notes'\ndeny = true");
    shop.sandbox.json(&["server", "read-only", "shop__publish_notes"]);
    for (command, expected) in [
        ("enforce read.toml", "denied"),
        ("suspend r", "ran"),
        ("rollback", "denied"),
        ("revoke r", "ran"),
        ("rollback 2", "ran"),
    ] {
        shop.sandbox.json(&Vec::from_iter(["rule"].into_iter().chain(command.split(' '))));
        assert_eq!(client.outcome("shop__publish_notes", "{}"), expected, "{command}");
    }
    let before = shop.sandbox.json(&["rule", "list"]);
    for wrong in [
        "tool = 'shop__deplo'\ndeny = true",
        "tool = 'shop__deploy'\nrequire = [{ at = '/tiket', present = true }]",
    ] {
        shop.sandbox.write("bad.toml", format!("[[rule]]\nid = 'good'\ntool = 'shop__rows'\ndeny = true\n[[rule]]\nid = 'bad'\n{wrong}"));
        assert_eq!(shop.sandbox.refusal(&["rule", "enforce", "bad.toml"])["code"], "rule_invalid");
    }
    assert_eq!(shop.sandbox.json(&["rule", "list"]), before);

    let calls =
        [json!({"env": "test"}), json!({"env": "production"}), json!({"ticket": 1, "replicas": 2})];
    shop.sandbox.write(
        "calls",
        calls
            .map(|it| format!("{}\r\n", json!({"tool": "shop__deploy", "arguments": it})))
            .concat()
            + "oops",
    );
    assert_snapshot!(shop.sandbox.run(&["rule", "check", "rules.toml", "--calls", "calls"]));
}

#[test]
fn drift_blocks_one_tool_until_the_owner_accepts_it() {
    let shop = Shop::new();
    let mut client = shop.client();
    assert_eq!(client.outcome("shop__book_room", "{}"), "ran");
    shop.sandbox.write("drift", "");
    assert_eq!(
        ["shop__book_room", "shop__publish_notes"].map(|it| client.outcome(it, "{}")),
        ["schema_drift", "ran"]
    );
    assert_eq!(
        shop.sandbox.json(&["server", "accept", "shop"])["changed"],
        json!(["shop__book_room"])
    );
    assert_eq!(client.outcome("shop__book_room", "{}"), "ran");
}

#[test]
fn an_operation_key_runs_once_for_each_agent() {
    let shop = Shop::new();
    let other = text_of(&shop.sandbox.json(&["agent", "add", "other"])["token"]);
    let book = |token, room| {
        outcome_of(&Client::opened(&shop.sandbox, token).call("shop__book_room", room, Some("k")))
    };
    let outcomes = [
        book(&shop.token, "{}"),
        book(&shop.token, "{ }"),
        book(&shop.token, r#"{"a":1}"#),
        book(&other, "{}"),
    ];
    assert_eq!(
        (outcomes, shop.effects().len()),
        (["ran", "replay", "operation_conflict", "ran"].map(String::from), 2)
    );
}

#[test]
fn an_unknown_write_holds_its_tool_and_is_never_retried() {
    let shop = Shop::new();
    shop.add_server(&["--timeout", "1"]);
    let holds = || shop.sandbox.json(&["holds"])["pending"].take();
    for (round, ending) in
        ["upstream exits", "timeout", "cancelled", "killed"].into_iter().enumerate()
    {
        let arguments = if round == 0 { r#"{"then":"exit"}"# } else { r#"{"then":"hang"}"# };
        let mut client = shop.client();
        client.start_call("shop__book_room", arguments, Some(ending));
        shop.await_effects(round + 1);
        match ending {
            "cancelled" => client.send(
                r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#,
            ),
            "killed" => client.process.kill().unwrap(),
            _ => assert_eq!(outcome_of(&client.receive()), "outcome_unknown"),
        }
        eventually(|| holds()[0]["state"] == "unknown");

        let mut restarted = shop.client();
        let mut again = |key| outcome_of(&restarted.call("shop__book_room", arguments, key));
        assert_eq!(
            [Some(ending), Some("new key"), None].map(&mut again),
            ["outcome_unknown", "tool_held", "tool_held"]
        );
        shop.sandbox.json(&["holds", "settle", &text_of(&holds()[0]["id"]), "happened"]);
        assert_eq!(
            (again(Some(ending)), shop.effects().len()),
            ("settled_by_owner".into(), round + 1)
        );
    }
    assert_eq!(shop.client().outcome("shop__book_room", "{}"), "ran");
}

#[test]
fn an_identical_call_is_in_flight_and_a_different_one_proceeds() {
    let shop = Shop::new();
    let (mut client, slow) = (shop.client(), r#"{"then":"wait"}"#);
    client.start_call("shop__book_room", slow, None);
    shop.await_effects(1);
    assert_eq!([slow, "{}"].map(|it| client.outcome("shop__book_room", it)), ["in_flight", "ran"]);
    shop.sandbox.json(&["agent", "revoke", "coder"]);
    shop.sandbox.write("go", "");
    let answer = client.receive();
    let call = text_of(&answer["result"]["_meta"]["heeded/receipt"]["call"]);
    assert_eq!(shop.sandbox.json(&["why", &call])["state"], "answered");
}

#[test]
fn of_sixteen_racing_processes_exactly_one_runs_an_approved_call() {
    let shop = Shop::new();
    let mut clients = Vec::from_iter((0..16).map(|_| shop.client()));
    for (round, key) in [None, Some("shared"), None].into_iter().enumerate() {
        let arguments = format!(r#"{{"box":{round}}}"#);
        shop.sandbox.json(&["approve", &shop.request("shop__print_label", &arguments)]);
        clients
            .iter_mut()
            .for_each(|client| client.start_call("shop__print_label", &arguments, key));
        let mut outcomes =
            Vec::from_iter(clients.iter_mut().map(|client| outcome_of(&client.receive())));
        outcomes.retain(|it| it != "in_flight" && it != "replay");
        assert_eq!((outcomes, shop.effects().len()), (vec!["ran".to_owned()], round + 1));
    }
}

#[test]
fn a_kill_at_any_moment_never_doubles_an_effect() {
    let shop = Shop::new();
    let (mut survivor, mut completed) = (shop.client(), 0);
    // The delay grows until whole calls get through, so every step is hit on any machine.
    for round in 0..200 {
        let (mut client, arguments) = (shop.client(), format!(r#"{{"box":{round}}}"#));
        let approval = text_of(
            &client.call("shop__print_label", &arguments, None)["result"]["structuredContent"]["approval"],
        );
        shop.sandbox.json(&["approve", &approval]);
        client.start_call("shop__print_label", &arguments, None);
        std::thread::sleep(Duration::from_micros(round * round * 40));
        drop(client);

        let outcome = survivor.outcome("shop__print_label", &arguments);
        let effects = shop.effects().iter().filter(|it| it.contains(&arguments)).count();
        assert!(
            matches!((outcome.as_str(), effects), ("ran" | "replay", 1) | ("in_flight", 0 | 1)),
            "{outcome} with {effects} effects"
        );
        completed += u32::from(outcome == "replay");
        if completed == 3 {
            break;
        }
    }
    assert_eq!(completed, 3);
    shop.sandbox.json(&["verify"]);
}

#[test]
fn an_outage_denies_the_write_and_the_conversation_goes_on() {
    let shop = Shop::new();
    let mut client = shop.client();
    let key = fs::read_to_string(shop.sandbox.home().join("key")).unwrap();
    let db = rusqlite::Connection::open(shop.sandbox.home().join("ledger.db")).unwrap();
    db.execute_batch(&format!("PRAGMA key = \"x'{key}'\"; BEGIN IMMEDIATE")).unwrap();
    assert_eq!(client.outcome("shop__book_room", "{}"), "store_busy");
    db.execute_batch("ROLLBACK").unwrap();
    assert_eq!(client.outcome("shop__book_room", "{}"), "ran");

    db.execute_batch("UPDATE records SET body = x'00' WHERE kind = 'policy'").unwrap();
    assert_eq!(shop.client().outcome("shop__book_room", "{}"), "store_damaged");
    assert_eq!(shop.effects().len(), 1);
}

#[test]
fn a_deny_rule_ends_the_replay_of_an_approved_read() {
    let shop = Shop::new();
    shop.sandbox.json(&["server", "read-only", "shop__print_label"]);
    shop.sandbox.json(&["approve", &shop.request("shop__print_label", "{}")]);
    let mut client = shop.client();
    client.call("shop__print_label", "{}", Some("k1"));
    assert_eq!(shop.effects().len(), 1);

    shop.sandbox
        .write("deny.toml", "[[rule]]\nid = 'no-labels'\ntool = 'shop__print_label'\ndeny = true");
    shop.sandbox.json(&["rule", "enforce", "deny.toml"]);
    for key in [None, Some("k1")] {
        assert_eq!(super::outcome_of(&client.call("shop__print_label", "{}", key)), "denied");
    }
}
