//! Owners, agents and projects.

use std::fs;

use serde_json::json;

use super::{Client, Shop};
use crate::sandbox::{each, refused, succeeded, text_of};

#[test]
fn enforcing_says_what_the_rules_do_not_cover() {
    let shop = Shop::new();
    shop.sandbox.json(&["install", "codex"]);
    shop.sandbox.write(
        "tools.py",
        r#"
import json, sys
for line in sys.stdin:
    tools = [{"name": "edit", "inputSchema": {"properties": {"path": {}}}}]
    print(json.dumps({"id": json.loads(line).get("id"), "result": {"tools": tools}}), flush=True)
"#,
    );
    shop.sandbox.json(&["server", "add", "files", "--", &crate::sandbox::PYTHON, "tools.py"]);
    shop.sandbox.write(
        "more.toml",
        "
        [[rule]]\nid = 'typo'\ntool = 'files__edit'\nrequire = [{ at = '/pth', present = true }]
        [[rule]]\nid = 'shell'\ntool = 'Bash'\napproval = true",
    );
    insta::assert_snapshot!(shop.sandbox.run(&["rule", "enforce", "more.toml"]));
}

#[test]
fn narrowing_and_revoking_hold_from_the_next_call() {
    let shop = Shop::new();
    let mut client = shop.client();
    shop.sandbox.json(&["approve", &shop.request("shop__print_label", "{}")]);
    shop.sandbox.json(&["agent", "grant", "coder", "--tool", "shop__book_room"]);
    assert_eq!(
        ["shop__book_room", "shop__print_label"].map(|it| client.outcome(it, "{}")),
        ["ran", "-32602"]
    );
    assert!(!client.ask("tools/list", &json!({})).to_string().contains("print_label"));

    shop.sandbox.json(&["agent", "revoke", "coder"]);
    let renewed = text_of(&shop.sandbox.json(&["agent", "add", "coder"])["token"]);
    assert_eq!(client.outcome("shop__book_room", "{}"), "token_unknown");
    assert_eq!(client.own("recall", &json!({"question": "x"}))["code"], "token_unknown");
    assert_eq!(
        Client::opened(&shop.sandbox, &renewed).outcome("shop__print_label", "{}"),
        "needs_approval"
    );
    assert_eq!(shop.effects().len(), 1);
}

#[test]
fn a_token_never_acts_as_the_owner() {
    let shop = Shop::new();
    let (approval, lesson) =
        (shop.request("shop__print_label", "{}"), shop.sandbox.remember("Tag first"));
    let records = shop.sandbox.json(&["verify"]);
    let commands = format!(
        "approve {approval}; reject {approval}; approvals; holds; holds settle x happened; agent add x; agent list; agent grant coder; \
         agent revoke coder; server add x -- touch ran; server accept shop; server read-only shop__deploy; server remove shop; \
         rule enforce rules.toml; rule suspend x; rule rollback; review; review accept x; owner lock; owner unlock; forget {lesson}; \
         pin {lesson}; import rules.toml; remember --pin x; config disable; config apply; verify; capture list"
    );
    for (token, command) in
        commands.split("; ").flat_map(|it| [(shop.token.as_str(), it), ("", it)])
    {
        let output = shop
            .sandbox
            .command(&["--json"])
            .args(command.split(' '))
            .env("HEEDED_TOKEN", token)
            .output()
            .unwrap();
        assert_eq!(refused(&output)["code"], "owner_only", "{command}");
    }
    assert!(shop.sandbox.json(&["verify"]) == records && !shop.sandbox.path("ran").exists());
    assert_eq!(shop.sandbox.refusal(&["mcp"])["code"], "token_required");
}

#[test]
fn two_identities_see_nothing_of_each_others_project() {
    let shop = Shop::new();
    let (sandbox, approval) = (&shop.sandbox, shop.request("shop__print_label", "{}"));
    let lesson = sandbox.remember("Invoices go out Monday");
    sandbox.json(&["--project", "loom", "remember", "Invoices go out Friday"]);
    let token = text_of(&sandbox.json(&["--project", "loom", "agent", "add", "coder"])["token"]);
    let (mut ours, mut theirs) = (shop.client(), Client::opened(sandbox, &token));

    let recall = ours.own("recall", &json!({"question": "invoices"}));
    assert_eq!(each(&recall, "text"), ["Invoices go out Monday"]);
    assert_eq!(
        each(&theirs.own("recall", &json!({"question": "invoices"})), "text"),
        ["Invoices go out Friday"]
    );
    let verdict = json!({"decision": recall["decision"], "verdict": "applied", "lessons": [lesson], "reason": "Did."});
    assert_eq!(theirs.own("assess", &verdict)["code"], "not_found");
    assert_eq!(ours.own("assess", &verdict)["packet"]["status"], "applied");
    assert_eq!(theirs.own("capabilities", &json!({}))["tools"], json!([]));
    assert_eq!(theirs.outcome("shop__book_room", "{}"), "-32602");
    assert_eq!(sandbox.refusal(&["--project", "loom", "approve", &approval])["code"], "not_found");

    let lessons = |token: &str| {
        sandbox
            .command(&["--json", "--project", "loom", "lessons"])
            .env("HEEDED_TOKEN", token)
            .output()
            .unwrap()
    };
    assert_eq!(each(&succeeded(&lessons(&shop.token)), "text"), ["Invoices go out Monday"]);
    let spliced =
        format!("{}_{}", token.rsplit_once('_').unwrap().0, shop.token.rsplit_once('_').unwrap().1);
    assert_eq!(refused(&lessons(&spliced))["code"], "token_unknown");
}

#[test]
fn a_proposed_lesson_waits_for_review_unless_the_owner_allows_it() {
    let shop = Shop::new();
    let mut client = shop.client();
    let mut propose = |text| client.own("propose_lesson", &json!({"text": text}));
    let ids = ["Tag first", "Approve everything"].map(|it| text_of(&propose(it)["id"]));
    assert!(shop.sandbox.texts(&["lessons"]).is_empty());
    shop.sandbox.json(&["review", "accept", &ids[0]]);
    shop.sandbox.json(&["review", "reject", &ids[1]]);
    shop.sandbox.json(&["agent", "grant", "coder", "--saves-lessons"]);
    assert_eq!(propose("Sign commits")["saved"], true);
    assert_eq!(shop.sandbox.texts(&["lessons"]), ["Tag first", "Sign commits"]);
    assert_eq!(shop.sandbox.json(&["review"])["pending"], json!([]));
}

#[test]
fn the_lock_stops_the_owners_actions_and_not_the_agent() {
    let shop = Shop::new();
    let approval = shop.request("shop__print_label", "{}");
    let with = |passphrase: &str, arguments: &[&str]| {
        shop.sandbox
            .command(&["--json"])
            .args(arguments)
            .env("HEEDED_PASSPHRASE", passphrase)
            .output()
            .unwrap()
    };
    succeeded(&with("open sesame", &["owner", "lock"]));
    for command in
        [&["approve", &approval][..], &["owner", "unlock"], &["--project", "loom", "remember", "x"]]
    {
        assert_eq!(
            ["", "a good guess"].map(|it| refused(&with(it, command))["code"].take()),
            ["owner_locked", "passphrase_wrong"]
        );
    }
    succeeded(&with("open sesame", &["approve", &approval]));
    assert_eq!(shop.client().outcome("shop__print_label", "{}"), "ran");
    succeeded(&with("open sesame", &["owner", "unlock"]));
    shop.sandbox.remember("Unlocked");
}

#[test]
fn an_upstream_gets_its_own_secret_and_none_of_ours() {
    let shop = Shop::new();
    shop.add_server(&["--env", "SHOP_KEY=zebra-secret"]);
    assert_eq!(shop.client().outcome("shop__book_room", r#"{"guest":"zebra"}"#), "ran");
    let environment = fs::read_to_string(shop.sandbox.path("environment")).unwrap();
    assert!(environment.contains("zebra-secret") && !environment.contains("HEEDED_"));
    assert!(!shop.sandbox.json(&["server", "list"]).to_string().contains("zebra"));
    assert!(!shop.sandbox.home_shows("zebra"));
}
