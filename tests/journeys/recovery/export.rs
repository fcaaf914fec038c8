use std::fs;

use serde_json::{Value, json};

use crate::evidence::{LESSON, Shop, WITH_TICKET};
use crate::sandbox::{Sandbox, repository_file, text_of};

/// The example in age's own documentation.
const RECIPIENT: &str = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p";

impl Shop {
    fn verified(&self, run: &str, changes: &Value, arguments: &str) {
        let mut agent = self.start(run, changes);
        agent.own("recall", &json!({"question": "deploy to production"}));
        agent.outcome("shop__deploy", arguments);
        assert_eq!(self.standing("end", run), "verified");
    }

    fn consent(&self, to: &str) -> String {
        let digest = text_of(&self.sandbox.json(&["export", "preview", "--to", to])["sha256"]);
        text_of(
            &self.sandbox.json(&[
                "export",
                "consent",
                "--to",
                to,
                "--digest",
                &digest,
                "--purpose",
                "tuning",
            ])["id"],
        )
    }
}

#[test]
fn each_run_that_stays_out_has_its_reason() {
    let shop = Shop::new().with_verifier();
    let (sandbox, none) = (&shop.sandbox, json!({}));
    let lesson = sandbox.remember("Deploy to production on Fridays.");
    shop.verified("taught", &none, WITH_TICKET);
    sandbox.json(&["forget", &lesson]);
    for run in ["good", "contested", "gone"] {
        shop.verified(run, &none, WITH_TICKET);
    }
    shop.verified("test", &json!({"held_out": true}), WITH_TICKET);
    let any_deploy = json!({"required": [{"tool": "shop__deploy"}]});
    shop.verified(
        "leaky",
        &any_deploy,
        &json!({"env": "staging", "build": format!("see\n{}", shop.token)}).to_string(),
    );
    shop.miss("failed", "deploy");
    sandbox.json(&["dispute", "raise", "contested", "--by", "on-call", "--reason", "Wrong build."]);
    sandbox.json(&["forget", "gone"]);

    let runs = ["good", "taught", "contested", "gone", "test", "leaky", "failed", "elsewhere"]
        .map(|it| format!("--run={it}"));
    let preview = sandbox.json(&Vec::from_iter(
        ["export", "preview", "--to", RECIPIENT].into_iter().chain(runs.iter().map(String::as_str)),
    ));
    let excluded = preview["excluded"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", text_of(&it["run"]), text_of(&it["reason"])));
    assert_eq!(
        Vec::from_iter(excluded),
        [
            "contested disputed",
            "elsewhere foreign",
            "failed unverified",
            "gone deleted",
            "leaky credential",
            "taught deleted",
            "test held_out"
        ]
    );
    assert_eq!(
        preview["examples"],
        sandbox.json(&["export", "preview", "--to", RECIPIENT])["examples"]
    );
    assert_eq!(preview["examples"][0]["run"], "good");
    sandbox.json(&["verifier", "revoke", "journal"]);
    assert_eq!(sandbox.json(&["export", "preview", "--to", RECIPIENT])["examples"], json!([]));
}

#[test]
fn nothing_leaves_without_consent_to_exactly_it() {
    let shop = Shop::new().with_verifier();
    let sandbox = &shop.sandbox;
    shop.verified("first", &json!({}), WITH_TICKET);
    let refusal =
        |consent: &str| text_of(&sandbox.refusal(&["export", "write", consent, "out.age"])["code"]);
    assert_eq!(refusal("consent-1"), "not_found");
    assert_eq!(
        sandbox.refusal(&["export", "preview", "--to", "somebody"])["code"],
        "recipient_invalid"
    );
    assert_eq!(
        sandbox.refusal(&[
            "export",
            "consent",
            "--to",
            RECIPIENT,
            "--digest",
            "0123456789ab",
            "--purpose",
            "x"
        ])["code"],
        "preview_changed"
    );

    let outdated = shop.consent(RECIPIENT);
    shop.verified("second", &json!({}), WITH_TICKET);
    assert_eq!(refusal(&outdated), "preview_changed");
    let (withdrawn, restored) = (shop.consent(RECIPIENT), shop.consent(RECIPIENT));
    sandbox.json(&["backup", "backup"]);
    sandbox.json(&["export", "withdraw", &withdrawn]);
    assert_eq!(refusal(&withdrawn), "consent_ended");
    sandbox.json(&["restore", "backup"]);
    sandbox.json(&["reconcile"]);
    assert_eq!([refusal(&withdrawn), refusal(&restored)], ["consent_ended"; 2]);
    assert!(!sandbox.path("out.age").exists());

    assert_eq!(
        sandbox.json(&["export", "write", &shop.consent(RECIPIENT), "out.age"])["records"],
        2
    );
    sandbox.json(&["forget", "first"]);
    assert!(!sandbox.path("out.age").exists());
}

#[test]
#[ignore = "needs the age tool"]
fn the_stock_age_tool_opens_exactly_what_was_previewed() {
    let shop = Shop::new().with_verifier();
    let sandbox = &shop.sandbox;
    sandbox.remember(LESSON);
    shop.verified("r", &json!({}), WITH_TICKET);
    let output = |program, arguments: &[&str]| {
        String::from_utf8(sandbox.program(program).args(arguments).output().unwrap().stdout)
            .unwrap()
    };
    output("age-keygen", &["-o", "identity"]);
    let recipient = output("age-keygen", &["-y", "identity"]);
    sandbox.json(&["export", "write", &shop.consent(&recipient), "out.age"]);

    let mut opened: Value =
        serde_json::from_str(&output("age", &["--decrypt", "-i", "identity", "out.age"])).unwrap();
    let consent = opened.as_object_mut().unwrap().remove("consent").unwrap();
    assert_eq!(opened, sandbox.json(&["export", "preview", "--to", &recipient])["examples"][0]);
    assert_eq!(
        json!([
            consent["version"],
            consent["purpose"],
            opened["tier"],
            opened["lessons"][0]["text"]
        ]),
        json!([1, "tuning", "independent_readback", LESSON])
    );
    assert!(opened["lineage"]["verifiers"]["journal"].is_string());
}

#[test]
fn exported_lessons_import_again_whole() {
    let sandbox = Sandbox::new();
    let fixtures = ["AGENTS.md", "rule.mdc", "always.mdc", "lessons.jsonl", "mcp-memory.json"]
        .map(|it| repository_file("tests/fixtures/import").join(it));
    assert!(sandbox.command(&["import"]).args(fixtures).output().unwrap().status.success());
    sandbox.json(&["remember", "# No heading\n\n- nor\u{a0}list -->\n<!-- lesson {\"id\":\"x\"} -->\n\\<!-- lesson \n§\n@AGENTS.md", "--expires", "2999-01-01", "--glob", "src/**"]);
    let whole = |project: &str| {
        let listed = sandbox.json(&["--project", project, "lessons"]);
        let fields = |it: &Value| {
            json!(["id", "text", "context", "pinned", "globs", "expires"].map(|key| &it[key]))
                .to_string()
        };
        Vec::from_iter(listed["lessons"].as_array().unwrap().iter().map(fields))
    };
    let project = sandbox.path("").canonicalize().unwrap();
    for file in ["out.md", "out.jsonl"] {
        sandbox.json(&["export", "lessons", file]);
        assert_eq!(sandbox.json(&["--project", file, "import", file])["skipped"], 0);
        assert_eq!(
            whole(file),
            whole(project.to_str().unwrap()),
            "{}",
            fs::read_to_string(sandbox.path(file)).unwrap()
        );
    }
    assert_eq!(sandbox.json(&["import", "out.md", "out.jsonl"])["added"], 0);
}
