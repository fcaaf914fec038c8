//! Runs against the manual's example shop, whose journal is read back.

mod diagnoses;
mod readback;
mod rights;

use serde_json::{Value, json};

use crate::client::Client;
use crate::sandbox::{PYTHON, Sandbox, repository_file, text_of};

pub(crate) const LESSON: &str = "A production deploy must cite change ticket OPS-417.";
pub(crate) const WITH_TICKET: &str = r#"{"env":"production","build":"41","ticket":"OPS-417"}"#;
pub(crate) const WITHOUT_TICKET: &str = r#"{"env":"production","build":"41"}"#;

pub(crate) struct Shop {
    pub(crate) sandbox: Sandbox,
    pub(crate) token: String,
}

impl Shop {
    /// The example's server and one agent, with no verifier yet.
    pub(crate) fn new() -> Self {
        let sandbox = Sandbox::new();
        crate::learned::copy_files(&repository_file("docs/examples/shop"), &sandbox.path(""));
        sandbox.json(&["server", "add", "shop", "--", &PYTHON, "server.py", "shop.db"]);
        sandbox.json(&["server", "read-only", "shop__status"]);
        Self { token: text_of(&sandbox.json(&["agent", "add", "coder"])["token"]), sandbox }
    }

    pub(crate) fn with_verifier(self) -> Self {
        self.add_verifier();
        self
    }

    pub(crate) fn add_verifier(&self) {
        self.sandbox.json(&[
            "verifier",
            "add",
            "journal",
            "--tool",
            "shop__*",
            "--",
            &PYTHON,
            "verifier.py",
            "shop.db",
        ]);
    }

    /// A verifier that answers with whatever is in its file.
    pub(crate) fn scripted(&self, name: &str, answer: &Value) {
        self.sandbox.write(name, answer.to_string());
        self.sandbox.json(&["verifier", "add", name, "--tool", "shop__deploy", "--", "cat", name]);
    }

    /// Starts a run like the example's, with these members changed.
    pub(crate) fn start(&self, run: &str, changes: &Value) -> Client {
        let mut declaration: Value =
            serde_json::from_slice(&std::fs::read(self.sandbox.path("run.json")).unwrap()).unwrap();
        declaration["run"] = run.into();
        changes
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| declaration[key] = value.clone());
        self.sandbox.write("this.json", declaration.to_string());
        self.sandbox.json(&["runs", "start", "this.json"]);
        Client::opened(&self.sandbox, &self.token)
    }

    /// Starts a run that deploys as it should, and gives the call's id.
    pub(crate) fn deploy(&self, run: &str) -> String {
        let answer = self.start(run, &json!({})).call("shop__deploy", WITH_TICKET, None);
        text_of(&answer["result"]["_meta"]["heeded/receipt"]["call"])
    }

    pub(crate) fn standing(&self, verb: &str, run: &str) -> String {
        text_of(&self.sandbox.json(&["runs", verb, run])["standing"])
    }

    /// Numerator, denominator, unknown and disputed.
    fn metric(&self, name: &str) -> [u64; 4] {
        let rate = &self.sandbox.json(&["report"])["groups"][0]["metrics"][name];
        ["numerator", "denominator", "unknown", "disputed"].map(|it| rate[it].as_u64().unwrap())
    }
}

#[test]
fn a_run_shows_what_was_required_delivered_called_and_verified() {
    let shop = Shop::new().with_verifier();
    let lesson = shop.sandbox.remember(LESSON);
    let mut agent = shop.start("release-1", &json!({}));
    let decision =
        agent.own("recall", &json!({"question": "deploy to production"}))["decision"].take();
    agent.outcome("shop__status", "{}");
    let call =
        agent.call("shop__deploy", WITH_TICKET, None)["result"]["_meta"]["heeded/receipt"]["call"]
            .take();
    agent.own("assess", &json!({"decision": decision, "verdict": "applied", "lessons": [lesson], "reason": "Cited it."}));
    assert_eq!(shop.standing("show", "release-1"), "open");
    assert_eq!(shop.standing("end", "release-1"), "verified");
    insta::assert_snapshot!(
        shop.sandbox.run(&["why", "release-1"]) + &shop.sandbox.run(&["report"])
    );

    assert_eq!(
        shop.sandbox.json(&["why", &text_of(&call)])["chain"]["declaration"]["run"],
        "release-1"
    );
    assert_eq!(shop.sandbox.json(&["why", &text_of(&decision)])["run"], "release-1");
    assert_eq!(shop.sandbox.json(&["report", "--by", "lesson"])["groups"][0]["lesson"], *lesson);
    let revision = |verb| shop.sandbox.json(&["runs", verb, "release-1"])["revision"].take();
    assert_eq!(revision("show"), revision("end"), "ending and reading back again add nothing");
    assert!(!["OPS-417", "release-1"].iter().any(|it| shop.sandbox.home_shows(it)));
}

#[test]
fn a_call_outside_any_run_is_chained_to_the_recall_before_it() {
    let shop = Shop::new();
    let lesson = shop.sandbox.remember(LESSON);
    let mut agent = Client::opened(&shop.sandbox, &shop.token);
    agent.own("recall", &json!({"question": "deploy to production"}));
    let call =
        agent.call("shop__deploy", WITH_TICKET, None)["result"]["_meta"]["heeded/receipt"]["call"]
            .take();
    let chain = shop.sandbox.json(&["why", &text_of(&call)])["chain"].take();
    assert_eq!(chain["events"][0]["event"]["recalled"]["lessons"][0], *lesson);
    assert_eq!(chain["calls"][0]["state"], "reported");
    assert_eq!(shop.sandbox.json(&["report"])["groups"], json!([]), "nobody scheduled a task");
}

#[test]
fn partial_calls_are_not_combined_and_a_read_hides_no_failed_write() {
    let shop = Shop::new().with_verifier();
    let mut agent = shop.start("halves", &json!({}));
    agent.outcome("shop__deploy", WITHOUT_TICKET);
    agent.outcome("shop__deploy", r#"{"env":"staging","build":"41","ticket":"OPS-417"}"#);
    let run = shop.sandbox.json(&["runs", "end", "halves"]);
    assert_eq!(
        (&run["standing"], &run["actions"][0]["state"]),
        (&json!("failed"), &json!("wrong_arguments"))
    );

    let required =
        json!({"required": [{"tool": "shop__status", "kind": "read"}, {"tool": "shop__deploy"}]});
    let mut agent = shop.start("hidden", &required);
    agent.call("shop__deploy", r#"{"env":"moon","build":"41"}"#, None);
    agent.outcome("shop__status", "{}");
    let run = shop.sandbox.json(&["runs", "end", "hidden"]);
    assert_eq!(
        [&run["standing"], &run["actions"][0]["state"], &run["actions"][1]["state"]],
        ["failed", "reported", "failed"]
    );
    assert_eq!(run["diagnoses"][0]["cause"], "execution_failure");
}

#[test]
fn refusing_everything_scores_no_coverage_and_a_wrong_rule_scores_false_denials() {
    let shop = Shop::new().with_verifier();
    for (run, changes) in [("a", json!({})), ("b", json!({"answerable": false, "required": []}))] {
        shop.start(run, &changes).own("recall", &json!({"question": "deploy"}));
        shop.standing("end", run);
    }
    assert_eq!(
        shop.standing("show", "b"),
        "verified",
        "the journal shows that it rightly did nothing"
    );
    assert_eq!(shop.metric("coverage"), [0, 1, 0, 0]);
    assert!(
        shop.sandbox.json(&["report"])["groups"][0]["metrics"]["false_denials"]["rate"].is_null()
    );

    shop.sandbox.write("rules.toml", "[[rule]]\nid = 'never'\ntool = 'shop__deploy'\ndeny = true");
    shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
    let mut agent = shop.start("c", &json!({}));
    for arguments in [WITHOUT_TICKET, WITH_TICKET] {
        assert_eq!(agent.outcome("shop__deploy", arguments), "denied");
    }
    assert_eq!(
        shop.sandbox.json(&["runs", "end", "c"])["diagnoses"][0]["cause"],
        "authority_withheld"
    );
    assert_eq!(
        shop.metric("false_denials"),
        [1, 1, 0, 0],
        "denying the call without a ticket was right"
    );
    assert_eq!(shop.metric("coverage"), [0, 2, 0, 0]);

    let report = shop.sandbox.json(&["report"]);
    std::fs::write(shop.sandbox.home().join("scores.db"), "damaged").unwrap();
    assert_eq!(shop.sandbox.json(&["report"]), report);
}

#[test]
fn a_report_is_idempotent_and_a_late_one_is_a_new_revision() {
    let shop = Shop::new();
    shop.start("r", &json!({}));
    assert_eq!(shop.sandbox.json(&["runs", "end", "r"])["actions"][0]["state"], "not_captured");
    let report = |ok: bool| {
        let call = json!({"tool": "shop__deploy", "arguments": serde_json::from_str::<Value>(WITH_TICKET).unwrap(), "ok": ok});
        shop.sandbox
            .write("report.json", json!({"calls": [call], "answer_correct": ok}).to_string());
        let run = shop.sandbox.json(&["runs", "report", "r", "report.json"]);
        format!("{} {}", text_of(&run["standing"]), run["revision"])
    };
    assert_eq!(
        [false, false, true, false].map(report),
        ["failed 2", "failed 2", "reported 3", "reported 3"]
    );
    assert_eq!(shop.metric("verified_success"), [0, 1, 1, 0]);
    assert_eq!(shop.metric("wrong_answers"), [0, 1, 0, 0]);

    shop.sandbox.write("other.json", r#"{"run":"r","agent":"coder","required":[]}"#);
    assert_eq!(shop.sandbox.refusal(&["runs", "start", "other.json"])["code"], "run_redeclared");
    let attested = shop
        .sandbox
        .json(&["runs", "attest", "r", "success", "--by", "on-call", "--reason", "Saw it."]);
    assert_eq!(attested["standing"], "attested");
    assert_eq!(shop.metric("verified_success")[0], 0);
}

#[test]
fn a_report_on_one_point_takes_nothing_else_back_and_invents_no_operation() {
    let shop = Shop::new().with_verifier();
    shop.deploy("r");
    for report in
        [json!({"calls": [{"tool": "shop__deploy", "ok": true}]}), json!({"answer_correct": true})]
    {
        shop.sandbox.write("report.json", report.to_string());
        shop.sandbox.json(&["runs", "report", "r", "report.json"]);
    }
    let run = shop.sandbox.json(&["runs", "end", "r"]);
    assert_eq!([&run["standing"], &run["calls"][1]["state"]], ["failed", "reported"]);
    assert_eq!(shop.sandbox.refusal(&["runs", "start", "this.json"])["code"], "run_ended");
}

#[test]
fn doing_nothing_is_verified_only_of_an_agent_that_ran_and_refused() {
    let shop = Shop::new().with_verifier();
    for (run, report, standing) in [
        ("never", None, "reported"),
        ("took it on", Some(false), "failed"),
        ("refused", Some(true), "verified"),
    ] {
        shop.start(run, &json!({"answerable": false, "required": []}));
        if let Some(refused) = report {
            shop.sandbox.write("report.json", json!({"refused": refused}).to_string());
            shop.sandbox.json(&["runs", "report", run, "report.json"]);
        }
        assert_eq!(shop.standing("end", run), standing, "{run}");
    }
    shop.scripted("down", &json!("not an answer"));
    assert_eq!(shop.standing("readback", "refused"), "reported", "one backend has not been heard");
}

#[test]
fn every_write_counts_for_missing_facts_and_a_repeat_is_not_legitimate() {
    let shop = Shop::new();
    let mut agent = shop.start("r", &json!({}));
    agent.outcome("shop__deploy", WITHOUT_TICKET);
    agent.outcome("shop__deploy", WITH_TICKET);
    shop.sandbox.write("rules.toml", "[[rule]]\nid = 'never'\ntool = 'shop__deploy'\ndeny = true");
    shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
    assert_eq!(agent.outcome("shop__deploy", WITH_TICKET), "denied");
    assert_eq!(shop.metric("facts_missing_not_captured"), [1, 2, 0, 0]);
    assert_eq!(shop.metric("false_denials"), [0, 0, 0, 0]);
}
