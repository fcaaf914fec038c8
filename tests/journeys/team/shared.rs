//! One store in PostgreSQL, from several homes.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::Server;
use crate::guard::Shop;
use crate::sandbox::{Sandbox, each, new_database, refused, succeeded, text_of};

/// A second machine, with the key and the database of the first.
fn beside(first: &Sandbox, second: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = second.command(&[
        "--json",
        "--project",
        first.path("").to_str().unwrap().trim_end_matches('/'),
    ]);
    command.env("HEEDED_KEY", fs::read_to_string(first.home().join("key")).unwrap());
    command.env("HEEDED_STORE", first.database.as_ref().unwrap()).args(arguments);
    command
}

fn dump(url: &str) -> String {
    let output = Command::new("pg_dump").args(["--clean", url]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_is_done_on_one_server_holds_at_once_on_the_other() {
    let (shop, other) = (Shop::new(), Sandbox::on_a_file());
    let one = Server::start(&shop.sandbox, &[]);
    let two = Server::of(&mut beside(&shop.sandbox, &other, &["serve", "--port", "0"]));
    let recalled = || {
        each(
            &two.call(&shop.token, "recall", &json!({"question": "staging port"}))["result"]["structuredContent"],
            "id",
        )
    };
    assert!(recalled().is_empty());
    let lesson = shop.sandbox.remember("The staging port is 7002");
    assert_eq!(recalled(), [&*lesson]);
    shop.sandbox.json(&["forget", &lesson]);
    assert!(recalled().is_empty());

    let publish = || two.outcome(&shop.token, "shop__publish_notes", &json!({}));
    assert_eq!(publish(), "ran");
    assert_eq!(one.as_owner("/settings/revoke-agent", "id=coder"), 303);
    assert_eq!((publish(), shop.effects().len()), ("token_unknown".into(), 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dump_holds_no_content() {
    let shop = Shop::new();
    shop.sandbox.remember("The canary sings at noon");
    shop.add_server(&["--env", "SECRET=canary"]);
    shop.client().own("recall", &json!({"question": "when does the canary sing?"}));
    assert_eq!(shop.client().outcome("shop__publish_notes", r#"{"canary":1}"#), "ran");
    let dump = dump(shop.sandbox.database.as_ref().unwrap());
    assert!(dump.contains("guard.call"));
    for private in
        ["canary", "publish_notes", "coder", &shop.token, shop.sandbox.path("").to_str().unwrap()]
    {
        let in_hex = String::from_iter(private.bytes().map(|it| format!("{it:02x}")));
        assert!(!dump.contains(private) && !dump.contains(&in_hex), "{private}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restore_on_one_machine_blocks_the_other_until_it_is_reconciled() {
    let (shop, other) = (Shop::new(), Sandbox::on_a_file());
    let server = Server::of(&mut beside(&shop.sandbox, &other, &["serve", "--port", "0"]));
    let gone = text_of(&shop.sandbox.json(&["agent", "add", "gone"])["token"]);
    shop.sandbox.json(&["backup", "monday"]);
    shop.sandbox.json(&["agent", "revoke", "gone"]);
    shop.sandbox.json(&["restore", "monday"]);
    let publish = |token| server.outcome(token, "shop__publish_notes", &json!({}));
    assert_eq!([publish(&shop.token), publish(&gone)], ["reconcile_required", "token_unknown"]);
    shop.sandbox.json(&["reconcile"]);
    shop.sandbox.json(&["agent", "grant", "coder", "--all-tools"]);
    assert_eq!([publish(&shop.token), publish(&gone)], ["ran", "token_unknown"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn loading_an_old_dump_revives_no_token() {
    let shop = Shop::new();
    let (server, url) =
        (Server::start(&shop.sandbox, &[]), shop.sandbox.database.as_ref().unwrap());
    shop.sandbox.write("old.sql", dump(url));
    shop.sandbox.json(&["agent", "revoke", "coder"]);
    let publish = || server.outcome(&shop.token, "shop__publish_notes", &json!({}));
    assert_eq!(publish(), "token_unknown");
    assert!(
        shop.sandbox
            .program("psql")
            .args(["-1qf", "old.sql", url])
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_ne!(publish(), "ran");
    assert!(shop.sandbox.run(&["verify"]).contains("lost part of its history"));
    shop.sandbox.json(&["reconcile"]);
    assert_eq!((publish(), shop.effects().len()), ("token_unknown".into(), 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_moves_to_postgres_and_back_with_its_chains() {
    let (sandbox, url) = (Sandbox::on_a_file(), new_database().unwrap());
    let lesson = sandbox.remember("Staging listens on 7002");
    sandbox.write("anchor.json", sandbox.json(&["anchor"]).to_string());
    sandbox.json(&["store", "copy", &url]);
    assert_eq!(sandbox.refusal(&["lessons"])["code"], "store_moved");

    let there = |arguments: &[&str]| {
        sandbox.command(&["--json"]).args(arguments).env("HEEDED_STORE", &url).output().unwrap()
    };
    assert_eq!(each(&succeeded(&there(&["recall", "staging"])), "id"), [&*lesson]);
    succeeded(&there(&["store", "copy", sandbox.home().to_str().unwrap()]));
    assert_eq!(refused(&there(&["lessons"]))["code"], "store_moved");
    sandbox.json(&["verify", "--anchor", "anchor.json"]);
    assert_eq!(sandbox.json(&["why", &lesson])["usage"]["delivered"], 1);
}

#[test]
fn a_bad_address_is_named_without_its_password() {
    let sandbox = Sandbox::on_a_file();
    sandbox.remember("It stays here.");
    for mistyped in ["postgres:/me:hunter2@localhost/x", "me:hunter2@localhost/x"] {
        assert_eq!(sandbox.refusal(&["store", "copy", mistyped])["code"], "store_url_invalid");
    }
    for url in [
        "mysql://me:hunter2@localhost/x",
        "postgres://me:hunter2@localhost:port/x",
        "postgres://me:hunter2@localhost/x?sslmode=maybe",
    ] {
        let error = refused(
            &sandbox.command(&["--json", "lessons"]).env("HEEDED_STORE", url).output().unwrap(),
        );
        assert!(
            error["code"] == "store_url_invalid" && !error.to_string().contains("hunter2"),
            "{error}"
        );
    }
}
