//! Trials, budgets and verdicts.

use serde_json::{Value, json};

use super::PROPOSE;
use crate::evidence::Shop;
use crate::sandbox::{PYTHON, text_of};

fn failed_gates(evaluation: &Value) -> Vec<String> {
    let gates = evaluation["gates"].as_array().unwrap().iter();
    gates.filter(|it| it["passed"] == false).map(|it| text_of(&it["gate"])).collect()
}

impl Shop {
    /// The example's agent, with one piece of its script replaced.
    fn tamper(&self, old: &str, new: &str) {
        let script = std::fs::read_to_string(self.sandbox.path("agent.py")).unwrap();
        assert!(script.contains(old));
        self.sandbox.write("agent.py", script.replace(old, new));
    }
}

#[test]
fn a_rule_that_denies_too_much_is_rejected() {
    let shop = Shop::after_a_miss();
    shop.sandbox.write("rule.toml", "[[rule]]\nid = 'all'\ntool = 'shop__deploy'\nrequire = [{ at = '/ticket', present = true }]");
    let evaluation = shop.evaluate(&shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {}));
    assert_eq!(evaluation["verdict"], "reject");
    assert_eq!(
        failed_gates(&evaluation),
        ["coverage", "false_denials"],
        "its gain in success does not save it"
    );
    assert_eq!(shop.state("all"), "rejected");
    assert_eq!(shop.sandbox.refusal(&["rule", "activate", "all"])["code"], "not_qualified");
}

#[test]
fn a_trial_whose_backend_shows_other_conditions_is_unknown_and_never_helps() {
    let shop = Shop::after_a_miss();
    // The baseline gets another input than the frozen one, and so looks worse.
    shop.tamper(
        "task = order[\"input\"]",
        "task = order['input'] + ' ' * (order['evaluation']['arm'] == 'baseline')",
    );
    let evaluation = shop.evaluate(&shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {}));
    assert_eq!(evaluation["trials"], json!({"counted": 20, "unknown": 10}));
    assert_eq!(
        (&evaluation["verdict"], &evaluation["comparison"]["difference"]),
        (&json!("inconclusive"), &json!(0.0))
    );
}

#[test]
fn it_stops_at_the_first_exhausted_budget_and_a_manifest_cannot_pay() {
    let shop = Shop::after_a_miss();
    shop.put_in_shadow(&PROPOSE);
    let stop = |limits: Value, usage: Value, options: &[&str]| {
        let id = shop.freeze("cite-ticket", |it| {
            limits
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(key, limit)| it["limits"][key] = limit.clone())
        });
        let usage = usage.to_string();
        let run = [&["eval", "run", &id], options, &["--", "echo", &usage]].concat();
        let (first, again) = (shop.sandbox.refusal(&run), shop.sandbox.refusal(&run));
        assert_eq!(first["code"], "evaluation_stopped");
        assert_eq!((&first["verdict"], &first["spent"]), (&json!("inconclusive"), &again["spent"]));
        assert!(first["spent"]["disk_bytes"].as_u64() <= first["limits"]["disk_bytes"].as_u64());
        format!("{} after {}", text_of(&first["stopped"]["exhausted"]), first["spent"]["tasks"])
    };
    assert_eq!(stop(json!({"tokens": 100}), json!({"tokens": 40}), &[]), "tokens after 3");
    assert_eq!(stop(json!({"money_usd": 1}), json!({"money_usd": 0.25}), &[]), "money_usd after 1");
    assert_eq!(
        stop(json!({"money_usd": 1}), json!({"money_usd": 0.25}), &["--allow-paid"]),
        "money_usd after 4"
    );
    assert_eq!(stop(json!({"disk_bytes": 10_000}), json!({}), &[]), "disk_bytes after 2");
}

#[test]
fn a_killed_evaluation_resumes_and_runs_no_trial_twice() {
    let shop = Shop::after_a_miss();
    shop.tamper("    work(task)\n", "    work(task)\n    if order['run'].endswith('deploy-2/candidate'):\n        os.kill(os.getppid(), 9)\n");
    let id = shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {});
    let run = ["eval", "run", &id, "--", &PYTHON, "agent.py", "--trial", "shop.db"];
    assert!(shop.sandbox.command(&run).output().unwrap().status.code().is_none());
    assert_eq!(
        shop.sandbox.refusal(&["eval", "run", &id, "--", "true"])["code"],
        "evaluation_void"
    );
    let evaluation = shop.evaluate(&id);
    assert_eq!(
        (&evaluation["verdict"], &evaluation["trials"]),
        (&json!("accept"), &json!({"counted": 30}))
    );
    let agents = shop.sandbox.json(&["agent", "list"])["agents"].take();
    assert!(
        agents.as_array().unwrap().iter().all(|it| it["name"] == "coder" || it["revoked"] == true)
    );
}

#[test]
fn an_evaluation_does_not_go_on_in_a_changed_project() {
    let shop = Shop::after_a_miss();
    let id = shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {});
    let run = ["eval", "run", &id, "--", "false"];
    assert_eq!(shop.sandbox.refusal(&run)["spent"]["tasks"], 3, "a broken command uses up no more");
    let plain = shop.sandbox.run(&run);
    assert!(plain.starts_with("status: 1\nEvaluation"), "{plain}");
    assert!(plain.contains("error[evaluation_stopped]"), "{plain}");
    let void_by = |change: &[&str]| {
        shop.sandbox.json(change);
        assert_eq!(shop.sandbox.refusal(&run)["code"], "evaluation_void");
    };
    shop.in_each(&[&|| void_by(&["remember", "The answer to deploy-9 is OPS-417."]), &|| {
        void_by(&["verifier", "add", "journal", "--tool", "*", "--", "true"])
    }]);
}

#[test]
fn a_hypothesis_has_at_most_three_candidates() {
    let shop = Shop::after_a_miss();
    for number in 1..=4 {
        shop.sandbox.write(
            "rule.toml",
            format!("[[rule]]\nid = 'try-{number}'\ntool = 'shop__deploy'\ndeny = true"),
        );
        shop.draft(
            &shop.put_in_shadow(&[&PROPOSE[..], &["--hypothesis", "tickets"]].concat()),
            |_| {},
        );
        let frozen = shop.sandbox.run(&["eval", "freeze", "manifest.json"]);
        assert_eq!(frozen.contains("too_many_candidates"), number == 4, "{frozen}");
    }
}

#[test]
fn a_baseline_whose_command_crashes_is_no_failure_of_the_baseline() {
    let shop = Shop::after_a_miss();
    shop.tamper(
        "    work(task)\n",
        "    assert order['evaluation']['arm'] != 'baseline'\n    work(task)\n",
    );
    let id = shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {});
    assert!(
        shop.sandbox.run(&["eval", "run", &id, "--", "pyhton3"]).contains("there is no program")
    );
    shop.sandbox.run(&["eval", "run", &id, "--", &PYTHON, "agent.py", "--trial", "shop.db"]);
    let evaluation = shop.sandbox.json(&["eval", "show", &id]);
    assert_eq!(
        (&evaluation["verdict"], &evaluation["trials"]["unknown"]),
        (&json!("inconclusive"), &json!(10))
    );
}

#[test]
fn a_trial_during_which_memory_changed_never_counts() {
    let shop = Shop::after_a_miss();
    shop.tamper("    work(task)\n", "    if order['run'].endswith('deploy-1/candidate'):\n        os.system('env -u HEEDED_TOKEN heeded --json pin ticket')\n    work(task)\n");
    let id = shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {});
    assert_eq!(
        shop.sandbox
            .refusal(&["eval", "run", &id, "--", &PYTHON, "agent.py", "--trial", "shop.db"])["code"],
        "evaluation_void"
    );
    shop.sandbox.json(&["unpin", "ticket"]);
    assert_eq!(shop.evaluate(&id)["trials"], json!({"counted": 29, "unknown": 1}));
}
