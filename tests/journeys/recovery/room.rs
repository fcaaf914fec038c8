//! How much room the store takes, and giving it back.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn forgetting_what_is_old_shrinks_the_file_and_doctor_says_what_it_holds() {
    let sandbox = Sandbox::on_a_file();
    let call =
        json!({"tool": "shop__write", "arguments": {"text": "a".repeat(20_000)}, "ok": true});
    let runs = (0..200).map(|number| {
        format!(
            "{}\n",
            json!({"run": format!("r{number}"), "agent": "a", "required": [], "calls": [call]})
        )
    });
    sandbox.write("runs.jsonl", String::from_iter(runs));
    sandbox.json(&["runs", "import", "runs.jsonl"]);
    assert!(sandbox.run(&["doctor"]).contains("runs and their events 4.0 MB"));
    assert_eq!(sandbox.json(&["forget", "--older-than", "0s"])["runs_erased"], 200);
    assert!(sandbox.home().join("ledger.db").metadata().unwrap().len() < 1_500_000);
    sandbox.json(&["verify"]);
}

#[test]
fn the_next_backup_removes_the_draft_of_one_that_was_killed() {
    let sandbox = Sandbox::on_a_file();
    sandbox.remember("Tag first.");
    sandbox.json(&["backup", "monday"]);
    std::fs::rename(sandbox.path("monday"), sandbox.path("monday.heeded-draft")).unwrap();
    sandbox.json(&["backup", "tuesday"]);
    assert!(!sandbox.path("monday.heeded-draft").exists());
}
