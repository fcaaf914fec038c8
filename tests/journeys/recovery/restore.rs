use std::fs;

use serde_json::json;

use super::{build, flip, unlocked};
use crate::client::{Client, outcome_of};
use crate::evidence::{LESSON, Shop};
use crate::learned::copy_files;
use crate::sandbox::{Sandbox, refused, succeeded, text_of};

#[test]
fn a_backup_beside_a_running_server_loses_none_of_its_writes() {
    let sandbox = Sandbox::new();
    let token = text_of(&sandbox.json(&["agent", "add", "coder", "--saves-lessons"])["token"]);
    let mut server = Client::opened(&sandbox, &token);
    server.own("propose_lesson", &json!({"text": "Tag before release."}));
    sandbox.json(&["lessons"]);
    sandbox.json(&["backup", "backup"]);
    server.own("propose_lesson", &json!({"text": "Lint before review."}));
    drop(server);
    assert_eq!(sandbox.texts(&["lessons"]), ["Tag before release.", "Lint before review."]);
    assert!(
        !String::from_utf8_lossy(&fs::read(sandbox.path("backup")).unwrap()).contains("release")
    );
    assert_eq!(sandbox.refusal(&["backup", "backup"])["code"], "file_exists");
    assert_eq!(Sandbox::new().refusal(&["backup", "backup"])["code"], "no_store");
}

#[test]
fn a_bad_snapshot_is_refused_and_the_store_is_untouched() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    sandbox.remember(LESSON);
    other.remember(LESSON);
    for name in ["flipped", "short", "newer", "edited"] {
        sandbox.json(&["backup", name]);
    }
    other.json(&["backup", sandbox.path("foreign").to_str().unwrap()]);
    other.json(&["key", "export", sandbox.path("foreign.key").to_str().unwrap()]);
    rusqlite::Connection::open(sandbox.path("plain"))
        .unwrap()
        .execute_batch("CREATE TABLE t (x)")
        .unwrap();
    let good = fs::read(sandbox.path("short")).unwrap();
    sandbox.write("short", &good[..good.len() - 4096]);
    sandbox.write("empty", "");
    flip(&sandbox.path("flipped"), good.len() - 100);
    unlocked(&sandbox, &sandbox.path("newer")).execute_batch("PRAGMA user_version = 99").unwrap();
    unlocked(&sandbox, &sandbox.path("edited"))
        .execute_batch("UPDATE records SET at_ms = 1")
        .unwrap();

    let home = || {
        Vec::from_iter(
            fs::read_dir(sandbox.home()).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap()),
        )
    };
    let before = home();
    for (arguments, code) in [
        ("plain", "snapshot_plaintext"),
        ("foreign", "snapshot_foreign_key"),
        ("foreign --key-file foreign.key", "snapshot_foreign"),
        ("flipped", "snapshot_damaged"),
        ("short", "snapshot_damaged"),
        ("empty", "snapshot_damaged"),
        ("edited", "snapshot_damaged"),
        (".", "snapshot_damaged"),
        ("../home/ledger.db", "snapshot_damaged"),
        ("newer", "store_too_new"),
    ] {
        assert_eq!(
            sandbox.refusal(&Vec::from_iter(["restore"].into_iter().chain(arguments.split(' '))))["code"],
            code,
            "{arguments}"
        );
        assert!(home() == before, "{arguments}");
    }
}

#[test]
fn a_restore_rolls_back_knowledge_and_revives_no_authority() {
    let shop = Shop::asking_first();
    let (sandbox, mut server) = (&shop.sandbox, Client::opened(&shop.sandbox, &shop.token));
    let (forgotten, _) = (sandbox.remember("Deploy on Fridays only."), sandbox.remember(LESSON));
    let dismissed = text_of(&sandbox.json(&["agent", "add", "dismissed"])["token"]);
    shop.approved(&mut server, &build(1));
    shop.approved(&mut server, &build(2));
    let backed_up = sandbox.run(&["backup", "backup"]);
    // Out of the reach of `forget`.
    fs::rename(sandbox.path("backup"), sandbox.path("moved")).unwrap();

    assert_eq!(server.outcome("shop__deploy", &build(1)), "ran");
    sandbox.json(&["agent", "revoke", "dismissed"]);
    sandbox.json(&["forget", &forgotten]);
    sandbox.remember("Deploy whenever you like.");
    let restored = sandbox.run(&["restore", "moved"]);

    assert_eq!(
        server.own("recall", &json!({"question": "deploy to production"}))["lessons"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(sandbox.texts(&["lessons"]), [LESSON]);
    assert_eq!(
        refused(&sandbox.as_agent(&dismissed, &["recall", "deploy"]))["code"],
        "token_unknown"
    );
    assert_eq!(server.outcome("shop__deploy", &build(2)), "reconcile_required");
    for blocked in [
        &["approvals"][..],
        &["report"],
        &["rule", "enforce", "ask.toml"],
        &["runs", "start", "run.json"],
        &["eval", "list"],
        &["export", "consents"],
    ] {
        assert_eq!(sandbox.refusal(blocked)["code"], "reconcile_required", "{blocked:?}");
    }

    let seen = [
        backed_up,
        restored,
        sandbox.run(&["reconcile"]),
        sandbox.run(&["rule", "list"]),
        sandbox.run(&["reconcile"]),
    ]
    .concat();
    let random = regex::Regex::new(r"key [0-9a-f]{16}|\d{4}-\d\d-\d\d-[0-9a-f]{8}").unwrap();
    insta::assert_snapshot!(random.replace_all(&seen, "[RANDOM]"));
    assert_eq!(server.outcome("shop__deploy", &build(3)), "-32602", "its grants are gone");
    sandbox.json(&["agent", "grant", "coder", "--all-tools"]);
    assert_eq!(server.outcome("shop__deploy", &build(3)), "denied");
    assert_eq!(server.outcome("shop__status", "{}"), "ran");
    sandbox.json(&["rule", "mandate", "ask"]);
    assert_eq!(
        [1, 2].map(|it| server.outcome("shop__deploy", &build(it))),
        ["replay", "needs_approval"]
    );
    assert_eq!(shop.effects(), 1);
    sandbox.json(&["verify"]);

    let replaced = fs::read_dir(sandbox.home())
        .unwrap()
        .map(|it| it.unwrap().path())
        .find(|it| it.to_str().unwrap().contains("replaced-"));
    sandbox.json(&["restore", replaced.unwrap().to_str().unwrap()]);
    assert_eq!(
        sandbox.texts(&["lessons"]),
        [LESSON, "Deploy whenever you like."],
        "a restore can be undone"
    );
}

#[test]
fn a_restore_voids_qualifications_and_keeps_the_lock_and_the_budget() {
    let shop = Shop::qualified();
    let sandbox = &shop.sandbox;
    sandbox.json(&["rule", "activate", "cite-ticket"]);
    let spent = sandbox.json(&["eval", "show", "cite-ticket-1"])["spent"].take();
    sandbox.json(&["backup", "backup"]);
    let with_passphrase = |arguments: &[&str]| {
        succeeded(
            &sandbox
                .command(&["--json"])
                .args(arguments)
                .env("HEEDED_PASSPHRASE", "open sesame")
                .output()
                .unwrap(),
        )
    };
    with_passphrase(&["owner", "lock"]);
    assert_eq!(sandbox.refusal(&["restore", "backup"])["code"], "owner_locked");
    with_passphrase(&["restore", "backup"]);
    assert_eq!(sandbox.refusal(&["reconcile"])["code"], "owner_locked");
    assert_eq!(with_passphrase(&["reconcile"])["quarantined"], json!(["cite-ticket"]));
    with_passphrase(&["owner", "unlock"]);
    for revival in [&["rule", "activate", "cite-ticket"][..], &["rule", "rollback"]] {
        assert_eq!(sandbox.refusal(revival)["code"], "not_qualified");
    }
    assert!(
        spent["tasks"].is_u64()
            && sandbox.json(&["eval", "show", "cite-ticket-1"])["spent"] == spent
    );

    let again = shop.freeze("cite-ticket", |_| {});
    assert_eq!(shop.evaluate(&again)["verdict"], "accept");
    sandbox.json(&["rule", "activate", "cite-ticket"]);
    sandbox.json(&["agent", "grant", "coder", "--all-tools"]);
    assert_eq!(shop.deploys(), ["denied", "ran"]);
}

#[test]
fn a_pending_restore_blocks_even_reconciliation_until_it_is_retried() {
    let shop = Shop::new();
    let (sandbox, mut server) = (&shop.sandbox, Client::opened(&shop.sandbox, &shop.token));
    sandbox.remember(LESSON);
    sandbox.json(&["backup", "backup"]);
    sandbox.json(&["restore", "backup"]);
    let witness = sandbox.home().join("ledger.db.restore");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&witness.metadata().unwrap()) & 0o777, 0o600);
    for cut_short in
        [fs::read_to_string(&witness).unwrap().replace("complete", "pending"), "{".into()]
    {
        fs::write(&witness, cut_short).unwrap();
        assert_eq!(sandbox.refusal(&["reconcile"])["code"], "restore_pending");
        assert_eq!(server.outcome("shop__deploy", &build(1)), "restore_pending");
        assert_eq!(sandbox.texts(&["recall", "deploy to production"]), [LESSON]);
    }
    sandbox.json(&["restore", "backup"]);
    assert_eq!(sandbox.json(&["reconcile"])["reconciled"], true);
}

#[test]
fn over_an_unreadable_store_every_token_is_revoked_and_every_write_tool_held() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    sandbox.remember(LESSON);
    sandbox.json(&["backup", "backup"]);
    let mut server = Client::opened(sandbox, &shop.token);
    flip(&sandbox.home().join("ledger.db"), 100);
    let restored = sandbox.json(&["restore", "backup"]);
    assert!(
        restored["history_lost"] == true && fs::exists(text_of(&restored["replaced"])).unwrap()
    );
    assert_eq!(outcome_of(&server.call("shop__deploy", &build(1), None)), "token_unknown");
    assert_eq!(sandbox.json(&["reconcile"])["held"], json!(["shop__deploy"]));
    assert_eq!(server.outcome("shop__status", "{}"), "token_unknown");
    drop(server);

    let mut fresh =
        Client::opened(sandbox, &text_of(&sandbox.json(&["agent", "add", "coder"])["token"]));
    assert_eq!(
        [fresh.outcome("shop__status", "{}"), fresh.outcome("shop__deploy", &build(1))],
        ["ran", "tool_held"]
    );
    assert_eq!(sandbox.texts(&["lessons"]), [LESSON]);
}

#[test]
fn an_anchor_shows_that_the_whole_home_was_rolled_back() {
    let sandbox = Sandbox::new();
    let lesson = sandbox.remember(LESSON);
    copy_files(&sandbox.home(), &sandbox.path("earlier"));
    sandbox.json(&["--project", "other", "remember", "Tag before release."]);
    sandbox.write("anchor", sandbox.command(&["anchor"]).output().unwrap().stdout);
    sandbox.json(&["forget", &lesson]);
    assert_eq!(sandbox.json(&["verify", "--anchor", "anchor"])["anchored"], true);

    fs::remove_dir_all(sandbox.home()).unwrap();
    assert_eq!(sandbox.refusal(&["verify", "--anchor", "anchor"])["code"], "rolled_back");
    copy_files(&sandbox.path("earlier"), &sandbox.home());
    sandbox.json(&["--project", "other", "remember", "Something else, in its place."]);
    sandbox.json(&["verify"]);
    assert_eq!(sandbox.refusal(&["verify", "--anchor", "anchor"])["code"], "rolled_back");
    sandbox.write("anchor", "{}");
    assert_eq!(sandbox.refusal(&["verify", "--anchor", "anchor"])["code"], "anchor_invalid");
}

#[test]
fn an_agent_can_do_none_of_it() {
    let shop = Shop::new();
    shop.sandbox.json(&["backup", "backup"]);
    for command in [
        "backup other",
        "restore backup",
        "reconcile",
        "anchor",
        "key export",
        "key rotate",
        "export lessons out.md",
        "export consents",
        "forget --older-than 1d",
    ] {
        assert_eq!(
            refused(&shop.sandbox.as_agent(&shop.token, &Vec::from_iter(command.split(' '))))["code"],
            "owner_only",
            "{command}"
        );
    }
}

#[test]
fn the_wrong_backup_and_then_the_right_one_revive_nothing() {
    let shop = Shop::asking_first();
    let sandbox = &shop.sandbox;
    sandbox.json(&["backup", "wrong"]);
    let late = text_of(&sandbox.json(&["agent", "add", "late"])["token"]);
    sandbox.json(&["rule", "revoke", "ask"]);
    sandbox.json(&["backup", "right"]);
    sandbox.json(&["agent", "revoke", "late"]);
    fs::remove_file(sandbox.home().join("ledger.db")).unwrap();
    assert_eq!(sandbox.refusal(&["remember", "No new store is made."])["code"], "store_damaged");
    fs::rename(sandbox.home().join("key"), sandbox.path("key")).unwrap();

    for backup in ["wrong", "right"] {
        assert_eq!(sandbox.json(&["restore", backup, "--key-file", "key"])["history_lost"], true);
        assert_eq!(sandbox.json(&["reconcile"])["held"], json!(["shop__deploy"]));
    }
    assert_eq!(refused(&sandbox.as_agent(&late, &["lessons"]))["code"], "token_unknown");
    assert_eq!(sandbox.json(&["why", "ask"])["state"], "revoked");
}

#[test]
fn what_can_be_read_of_a_damaged_store_is_still_carried_forward() {
    let shop = Shop::asking_first();
    let (sandbox, file) = (&shop.sandbox, shop.sandbox.home().join("ledger.db"));
    sandbox.json(&["backup", "backup"]);
    sandbox.json(&["rule", "revoke", "ask"]);
    let page: usize = unlocked(sandbox, &file)
        .query_row("SELECT rootpage FROM sqlite_schema WHERE name = 'records_by_kind'", [], |it| {
            it.get(0)
        })
        .unwrap();
    flip(&file, page * 4096 - 200);
    assert_eq!(sandbox.json(&["restore", "backup"])["history_lost"], true);
    sandbox.json(&["reconcile"]);
    assert_eq!(sandbox.json(&["why", "ask"])["state"], "revoked");
}

#[test]
fn a_dispute_outlives_a_restore_and_what_is_rolled_back_can_still_be_forgotten() {
    let shop = Shop::new().with_verifier();
    let sandbox = &shop.sandbox;
    shop.deploy("r");
    shop.standing("end", "r");
    sandbox.json(&["backup", "backup"]);
    sandbox.json(&["dispute", "raise", "r", "--reason", "Wrong build."]);
    let lesson = sandbox.remember(LESSON);
    sandbox.json(&["export", "lessons", "out.md"]);
    sandbox.write("out.md", fs::read_to_string(sandbox.path("out.md")).unwrap() + "My own notes\n");
    sandbox.json(&["restore", "backup"]);
    sandbox.json(&["reconcile"]);
    assert_eq!(shop.standing("show", "r"), "disputed");
    sandbox.json(&["forget", &lesson]);
    let left = fs::read_to_string(sandbox.path("out.md")).unwrap();
    assert!(left.contains("My own notes") && !left.contains(LESSON));
}
