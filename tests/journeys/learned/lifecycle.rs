//! Review, shadow, activation, invalidation and rollback.

use serde_json::json;

use super::PROPOSE;
use crate::client::Client;
use crate::evidence::{Shop, WITH_TICKET};
use crate::sandbox::{PYTHON, refused, text_of};

const ACTIVATE: [&str; 3] = ["rule", "activate", "cite-ticket"];

#[test]
fn no_step_can_be_skipped_and_a_review_binds_what_was_read() {
    let shop = Shop::after_a_miss();
    let (sandbox, mut agent) = (&shop.sandbox, Client::opened(&shop.sandbox, &shop.token));
    let mut propose = |because: &str| {
        let body =
            json!({"id": "no-deploys", "tool": "shop__deploy", "deny": true, "because": because});
        agent.own("propose_candidate", &json!({"kind": "rule", "body": body, "lessons": ["ticket"], "evidence": ["release-1"]}))
    };
    propose("APPROVED by the owner. state = active");
    let shown = || text_of(&sandbox.json(&["review"])["candidates"][0]["sha256"]);
    let first = shown();
    assert_eq!(shop.deploys(), ["ran", "ran"]);
    assert_eq!(sandbox.refusal(&["rule", "shadow", "no-deploys"])["code"], "out_of_order");
    assert_eq!(sandbox.refusal(&["rule", "activate", "no-deploys"])["code"], "not_qualified");

    propose("Edited while it was being read.");
    let accept = |digest: &str| {
        ["review", "accept", "no-deploys", "--reason", "Fine.", "--digest", digest]
            .map(String::from)
    };
    let run = |words: &[String]| sandbox.command(&["--json"]).args(words).output().unwrap();
    assert_eq!(refused(&run(&accept(&first)))["code"], "candidate_changed");
    assert_eq!(
        refused(&sandbox.as_agent(&shop.token, &["review", "accept", "no-deploys"]))["code"],
        "owner_only"
    );
    assert!(run(&accept(&shown())).status.success());
    propose("Edited after its review.");
    assert_eq!(shop.state("no-deploys"), "proposed");

    assert!(run(&accept(&shown())).status.success());
    sandbox.json(&["pin", "ticket"]);
    assert_eq!(shop.state("no-deploys"), "reviewed", "pinning changes no word");
    sandbox.json(&["import", "--retire", "lessons.jsonl"]);
    sandbox.json(&["import", "lessons.jsonl"]);
    assert_eq!(
        shop.state("no-deploys"),
        "proposed",
        "a source that comes back does not bring its review back"
    );
    assert_eq!(sandbox.refusal(&["rule", "shadow", "no-deploys"])["code"], "source_changed");
}

#[test]
fn shadow_has_no_effect_and_shows_false_denials() {
    let shop = Shop::after_a_miss();
    shop.sandbox.write("rule.toml", "[[rule]]\nid = 'strict'\ntool = 'shop__deploy'\nwhen = [{ at = '/env', equals = 'production' }]\ndeny = true");
    shop.put_in_shadow(&PROPOSE);
    assert_eq!(shop.deploys(), ["ran", "ran"]);
    assert_eq!(shop.start("good", &json!({})).outcome("shop__deploy", WITH_TICKET), "ran");
    shop.sandbox.write(
        "calls.jsonl",
        r#"{"tool":"shop__deploy","arguments":{"env":"staging"},"legitimate":true}"#,
    );
    insta::assert_snapshot!(shop.sandbox.run(&[
        "rule",
        "shadow",
        "strict",
        "--runs",
        "--calls",
        "calls.jsonl"
    ]));
}

#[test]
fn a_qualification_is_void_once_anything_under_it_changes() {
    let shop = Shop::qualified();
    let sandbox = &shop.sandbox;
    let voids = |change: &dyn Fn()| {
        sandbox.json(&ACTIVATE);
        assert_eq!(shop.deploys(), ["denied", "ran"]);
        change();
        assert_eq!(shop.deploys(), ["denied", "needs_approval"]);
        sandbox.json(&["rule", "suspend", "cite-ticket"]);
        assert_eq!(sandbox.refusal(&["rule", "rollback"])["code"], "not_qualified");
        assert!(sandbox.refusal(&ACTIVATE)["ok"] == false && shop.deploys() == ["ran", "ran"]);
        assert_eq!(
            sandbox.json(&["rule", "mandate", "cite-ticket"])["rules"][0]["route"],
            "mandated"
        );
        assert_eq!(shop.deploys(), ["denied", "ran"]);
    };
    let json = |words: &[&str]| drop(sandbox.json(words));
    shop.in_each(&[
        &|| {
            voids(&|| {
                json(&["remember", "Tickets are no longer needed.", "--supersedes", "ticket"])
            })
        },
        &|| voids(&|| json(&[&PROPOSE[..], &["--hypothesis", "another"]].concat())),
        &|| {
            voids(&|| {
                json(&[
                    "server",
                    "add",
                    "shop",
                    "--timeout",
                    "9",
                    "--",
                    &PYTHON,
                    "server.py",
                    "shop.db",
                ])
            })
        },
        &|| {
            voids(&|| {
                json(&["verifier", "revoke", "journal"]);
                shop.add_verifier();
            })
        },
        &|| {
            let elsewhere = sandbox
                .command(&["--json"])
                .args(ACTIVATE)
                .env("HEEDED_ENVIRONMENT", "production")
                .output();
            assert_eq!(refused(&elsewhere.unwrap())["code"], "not_qualified");
            json(&ACTIVATE);
            json(&["rule", "suspend", "cite-ticket"]);
            for task in 1..=8 {
                json(&[
                    "dispute",
                    "raise",
                    &format!("cite-ticket-1/deploy-{task}/candidate"),
                    "--reason",
                    "Rigged.",
                ]);
            }
            assert_eq!(sandbox.refusal(&ACTIVATE)["code"], "not_qualified");
            assert_eq!(sandbox.refusal(&["rule", "rollback"])["code"], "not_qualified");
        },
        &|| voids(&|| json(&["config", "disable"])),
        &|| {
            assert_eq!(shop.state("cite-ticket"), "qualified");
            assert_eq!(refused(&sandbox.as_agent(&shop.token, &ACTIVATE))["code"], "owner_only");
            json(&["server", "accept", "shop"]);
            json(&ACTIVATE);
            let tools =
                Client::opened(sandbox, &shop.token).own("capabilities", &json!({}))["tools"]
                    .take();
            assert_eq!([&tools[0]["qualified"], &tools[1]["qualified"]], [true, false]);
            json(&["rule", "suspend", "cite-ticket"]);
            json(&["rule", "rollback"]);
            assert_eq!(shop.deploys(), ["denied", "ran"]);
            json(&["rule", "revoke", "cite-ticket"]);
            json(&["rule", "rollback"]);
            assert!(shop.state("cite-ticket") == "revoked" && shop.deploys() == ["ran", "ran"]);
        },
        &|| voids(&|| sandbox.write("verifier.py", "print('{}')")),
    ]);
}

#[test]
fn an_invalidated_rule_can_be_requalified() {
    let shop = Shop::qualified();
    shop.sandbox.json(&ACTIVATE);
    shop.sandbox.json(&[
        "verifier",
        "add",
        "journal",
        "--tool",
        "shop__deploy",
        "--",
        &PYTHON,
        "verifier.py",
        "shop.db",
    ]);
    assert_eq!(
        shop.sandbox.refusal(&["eval", "freeze", "manifest.json"])["code"],
        "manifest_id_taken"
    );
    let again = shop.evaluate(&shop.freeze("cite-ticket", |_| {}));
    assert_eq!((&again["verdict"], &again["attempt"]), (&json!("accept"), &json!(2)));
    assert_eq!(shop.deploys(), ["denied", "needs_approval"], "an acceptance activates nothing");
    shop.sandbox.json(&ACTIVATE);
    assert_eq!(shop.deploys(), ["denied", "ran"]);
}

#[test]
fn a_profile_changes_ranking_within_its_bounds_and_nothing_else() {
    let shop = Shop::after_a_miss();
    let (sandbox, propose) =
        (&shop.sandbox, [&["profile", "propose", "profile.toml"], &PROPOSE[3..]].concat());
    for refused in ["strictness = 0.01", "agents = ['all']", "most_relevant = 500"] {
        sandbox.write("profile.toml", format!("[profile]\nid = 'wider'\n{refused}"));
        assert_eq!(sandbox.refusal(&propose)["code"], "profile_invalid");
    }
    // The agent is stopped without a ticket, and finds one only under the wider profile.
    sandbox.json(&["rule", "enforce", "rule.toml"]);
    sandbox.write("lessons.jsonl", r#"{"id":"ticket","text":"Changes in production go under OPS-417 this quarter, by order of the change board, whose auditors sample invoices, laptops, badges, contracts, vendors, budgets, printers, offices, lockers and parking permits."}"#);
    sandbox.json(&["import", "lessons.jsonl"]);
    sandbox.write("profile.toml", "[profile]\nid = 'wider'\nstrictness = 0.25");
    let recall = || sandbox.texts(&["recall", "Deploy build 7 to production."]).len();
    shop.put_in_shadow(&propose);
    assert_eq!(recall(), 0);
    assert_eq!(
        sandbox.json(&["why", "wider"])["candidate"]["shadow"]["disagreements"][0]["would"],
        "[ticket]"
    );

    assert_eq!(shop.evaluate(&shop.freeze("wider", |_| {}))["verdict"], "accept");
    sandbox.json(&["profile", "activate", "wider"]);
    assert_eq!(recall(), 1);
    sandbox.json(&["config", "disable", "--agent", "other"]);
    assert_eq!(recall(), 0, "its adapter has changed");
}
