use std::fs;

use serde_json::json;

use super::{build, holds};
use crate::client::{Client, outcome_of};
use crate::evidence::Shop;
use crate::sandbox::text_of;

const CANARY: &str = "The café's \"zanzibar\" shipment leaves from dock nine.";

#[test]
fn a_forgotten_lesson_leaves_the_store_its_captures_and_its_copies() {
    let shop = Shop::new();
    let (sandbox, mut server) = (&shop.sandbox, Client::opened(&shop.sandbox, &shop.token));
    server.own("propose_lesson", &json!({"text": CANARY}));
    sandbox.json(&["backup", "earlier"]);
    let (lesson, _) = (sandbox.remember(CANARY), sandbox.remember("Tag before release."));
    server.own("recall", &json!({"question": "zanzibar shipment"}));
    sandbox.write("quoting.json", json!([CANARY]).to_string().replace('é', "\\u00e9"));
    for command in [
        "capture save quoting.json",
        "capture save run.json",
        "backup backup",
        "backup away",
        "export lessons out.md",
        "export lessons out.jsonl",
    ] {
        sandbox.json(&Vec::from_iter(command.split(' ')));
    }
    fs::rename(sandbox.path("away"), sandbox.path("unplugged")).unwrap();
    let databases = [
        sandbox.home().join("ledger.db"),
        sandbox.home().join("index.db"),
        sandbox.path("earlier"),
        sandbox.path("backup"),
    ];
    assert!(databases.iter().all(|it| holds(sandbox, it, "zanzibar")));

    insta::assert_snapshot!(sandbox.run(&["forget", &lesson]));
    assert_eq!(
        sandbox.home().join("ledger.db-wal").metadata().unwrap().len(),
        0,
        "though a server has it open"
    );
    assert!(!databases.iter().any(|it| holds(sandbox, it, "zanzibar")));
    assert_eq!(sandbox.json(&["capture", "list"])["captures"].as_array().unwrap().len(), 1);
    for export in ["out.md", "out.jsonl"] {
        assert_eq!(
            sandbox.texts(&["recall", "--from", export, "release zanzibar shipment tag"]),
            ["Tag before release."]
        );
    }

    sandbox.write("away", vec![7; 4096]);
    assert_eq!(sandbox.refusal(&["forget", &lesson])["code"], "erasure_incomplete");
    fs::rename(sandbox.path("unplugged"), sandbox.path("away")).unwrap();
    assert_eq!(sandbox.json(&["forget", &lesson])["verified"], true);
    assert!(!holds(sandbox, &sandbox.path("away"), "zanzibar"));
    sandbox.json(&["restore", "away"]);
}

#[test]
fn what_still_quotes_a_lesson_is_named_and_can_be_forgotten_too() {
    let shop = Shop::new();
    let (sandbox, lesson) = (&shop.sandbox, shop.sandbox.remember(CANARY));
    let arguments = json!({"env": "staging", "build": CANARY}).to_string();
    let answer = Client::opened(sandbox, &shop.token).call("shop__deploy", &arguments, None);
    let call = text_of(&answer["result"]["_meta"]["heeded/receipt"]["call"]);
    shop.start("r", &json!({})).outcome("shop__deploy", &arguments);
    let quoting: Vec<String> =
        serde_json::from_value(sandbox.json(&["forget", &lesson])["still_quoted_by"].take())
            .unwrap();
    let (sessions, others): (Vec<_>, Vec<_>) =
        quoting.iter().cloned().partition(|name| name.starts_with("session "));
    assert_eq!(others, [format!("call {call}"), "run r".into()]);
    assert_eq!(sessions.len(), 2, "each client had a session: {sessions:?}");
    for name in sessions.iter().chain(&others) {
        sandbox.json(&["forget", name.split_once(' ').unwrap().1]);
    }
    assert_eq!(sandbox.json(&["sessions"])["sessions"], json!([]));
    assert!(!holds(sandbox, &sandbox.home().join("ledger.db"), "zanzibar"));
}

#[test]
fn forgetting_a_run_permits_no_second_execution() {
    for forget in [&["forget", "zanzibar"][..], &["forget", "--older-than", "0s"]] {
        let shop = Shop::asking_first();
        let (sandbox, mut agent) = (&shop.sandbox, shop.start("zanzibar", &json!({})));
        let [once, keyed, waiting] = ["once", "keyed", "waiting"]
            .map(|it| json!({"env": "staging", "build": format!("zanzibar-{it}")}).to_string());
        for arguments in [&once, &keyed, &waiting] {
            shop.approved(&mut agent, arguments);
        }
        let twice = |agent: &mut Client| {
            [
                outcome_of(&agent.call("shop__deploy", &once, None)),
                outcome_of(&agent.call("shop__deploy", &keyed, Some("op"))),
            ]
        };
        assert_eq!(twice(&mut agent), ["ran", "ran"]);
        shop.standing("end", "zanzibar");
        sandbox.json(&["report"]);
        sandbox.json(&["backup", "backup"]);

        assert_eq!(sandbox.json(&["forget", "--older-than", "1d"])["runs_erased"], 0);
        assert_eq!(sandbox.json(forget)["runs_erased"], 1);
        for file in [
            sandbox.home().join("ledger.db"),
            sandbox.home().join("scores.db"),
            sandbox.path("backup"),
        ] {
            assert!(!holds(sandbox, &file, "zanzibar"), "{file:?}");
        }
        assert_eq!(twice(&mut agent), ["already_run", "already_run"]);
        assert_eq!(agent.outcome("shop__deploy", &waiting), "needs_approval");
        assert_eq!(shop.effects(), 2);
        assert_eq!(sandbox.refusal(&["runs", "start", "this.json"])["code"], "run_redeclared");
    }
}

#[test]
fn a_hold_outlives_the_erasure_of_its_call() {
    let shop = Shop::new();
    shop.sandbox.json(&[
        "server",
        "add",
        "shop",
        "--timeout",
        "1",
        "--",
        &crate::sandbox::PYTHON,
        "server.py",
        "shop.db",
    ]);
    let mut agent = shop.start("r", &json!({}));
    assert_eq!(agent.outcome("shop__status", "{}"), "ran");
    let db = rusqlite::Connection::open(shop.sandbox.path("shop.db")).unwrap();
    db.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(agent.outcome("shop__deploy", &build(1)), "outcome_unknown");
    drop(db);
    shop.sandbox.json(&["forget", "r"]);
    assert_eq!(agent.outcome("shop__deploy", &build(2)), "tool_held");
}

#[test]
fn forgetting_cited_evidence_or_a_trial_invalidates_the_rule() {
    let shop = Shop::qualified();
    shop.sandbox.json(&["rule", "activate", "cite-ticket"]);
    let (trial, evaluation) = (
        text_of(&shop.sandbox.json(&["runs", "list"])["runs"][0]["run"]),
        ["eval", "show", "cite-ticket-1"],
    );
    let spent = shop.sandbox.json(&evaluation)["spent"].take();
    let forgetting = |run: &str| {
        assert_eq!(shop.sandbox.json(&["forget", run])["invalidated"], json!(["cite-ticket"]));
        assert_eq!(shop.deploys(), ["denied", "needs_approval"]);
        assert_eq!(shop.sandbox.json(&evaluation)["spent"], spent);
    };
    shop.in_each(&[&|| forgetting("release-1"), &|| forgetting(&trial)]);
}
