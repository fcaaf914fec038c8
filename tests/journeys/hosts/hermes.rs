//! A rule is never shown as enforced on a tool of Hermes's that goes around the guard.

use std::fs;

use serde_json::Value;

use crate::sandbox::Sandbox;

const GUARD: &str = "hermes/plugins/heeded-guard";

fn deny(sandbox: &Sandbox, tool: &str) {
    sandbox.write("rules.toml", format!("[[rule]]\nid = 'no'\ntool = '{tool}'\ndeny = true"));
}

/// What the doctor says of Hermes, once that has loaded the plugin.
fn finding(sandbox: &Sandbox) -> Value {
    sandbox.write(&format!("{GUARD}/status.json"), r#"{"supported": true}"#);
    let output = sandbox.command(&["--json", "doctor"]).output().unwrap();
    let examined: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut findings = examined["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["name"] == "hermes").unwrap().clone()
}

#[test]
fn a_tool_that_the_plugin_never_sees_cannot_be_guarded() {
    let sandbox = Sandbox::new();
    for more in [&["--tool", "memory"][..], &["--for-team", "--tool", "todo"]] {
        let refusal = sandbox.refusal(&[&["install", "hermes"], more].concat());
        assert_eq!(refusal["code"], "rule_would_not_hold");
    }
    assert!(!sandbox.path(GUARD).exists());
    sandbox.json(&["install", "hermes"]);
    deny(&sandbox, "memory");
    assert_eq!(sandbox.refusal(&["rule", "enforce", "rules.toml"])["code"], "rule_invalid");
}

#[test]
fn a_bypass_and_a_rule_exclude_each_other_in_either_order() {
    let sandbox = Sandbox::new();
    sandbox.json(&["install", "hermes", "--bypass", "write_file"]);
    deny(&sandbox, "write_file");
    assert_eq!(sandbox.refusal(&["rule", "enforce", "rules.toml"])["code"], "rule_invalid");

    sandbox.json(&["install", "hermes", "--tool", "write_file"]);
    sandbox.json(&["rule", "enforce", "rules.toml"]);
    let refusal = sandbox.refusal(&["install", "hermes", "--bypass", "write_file"]);
    assert_eq!(refusal["code"], "rule_would_not_hold");
    assert_eq!(finding(&sandbox)["rules"], "enforced");
}

#[test]
fn the_doctor_names_a_rule_that_an_edited_binding_switches_off() {
    let sandbox = Sandbox::new();
    sandbox.json(&["install", "hermes"]);
    deny(&sandbox, "write_file");
    sandbox.json(&["rule", "enforce", "rules.toml"]);
    let binding = sandbox.path(&format!("{GUARD}/binding.json"));
    let edited = fs::read_to_string(&binding).unwrap().replace("[]", r#"["write_file"]"#);
    fs::write(binding, edited).unwrap();

    let found = finding(&sandbox);
    assert_eq!(found["health"], "problem");
    assert!(found["found"][0].as_str().unwrap().contains("write_file"), "{found}");
    assert!(!found.to_string().contains("enforced"), "{found}");
    sandbox.json(&["install", "hermes", "--tool", "write_file"]);
    assert_eq!(finding(&sandbox)["health"], "ok");
}
