//! Hooks beside a busy store, and with very large events.

use serde_json::json;

use super::Installed;

const ON_BASH: &str = "[[rule]]\nid = 'r'\ntool = 'Bash'\nwhen = [{ at = '/command', contains = '--force' }]\ndeny = true";

#[test]
fn a_locked_ledger_stops_no_harmless_call_and_withholds_no_lesson() {
    let host = Installed::new("claude-code");
    if host.sandbox.database.is_some() {
        return;
    }
    host.enforce(ON_BASH);
    host.sandbox.remember("Never deploy without a ticket.");
    let _writer = host.sandbox.lock_ledger();
    let talk = host.conversation("1");
    assert_eq!(talk.run("ls"), Ok(()));
    assert!(talk.run("git push --force").unwrap_err().contains("rule r"));
    assert!(talk.prompt("deploy it").to_string().contains("without a ticket"));
}

#[test]
fn a_rule_sees_into_a_large_argument_and_is_not_misled_by_another() {
    let host = Installed::new("claude-code");
    host.enforce(ON_BASH);
    let (talk, bulk) = (host.conversation("1"), vec![0; 100_000]);
    assert!(talk.begin("Bash", json!({"bulk": bulk, "command": "ls"})).is_ok());
    assert!(talk.begin("Bash", json!({"bulk": bulk, "command": "rm --force a"})).is_err());
    host.enforce("[[rule]]\nid = 'small'\ntool = 'Bash'\nrequire = [{ at = '/bulk/*', max = 5 }]");
    assert!(
        talk.begin("Bash", json!({"bulk": ([&bulk[..], &[6]].concat()), "command": "ls"})).is_err()
    );
}

#[test]
fn an_event_over_the_limit_is_denied_only_if_a_rule_may_be_about_it() {
    let host = Installed::new("claude-code");
    host.enforce("[[rule]]\nid = 'no-stash'\nruns = 'git stash'\ndeny = true");
    let text = "a".repeat(65 << 20);
    let answer = |tool: &str| {
        host.raw(&format!(r#"{{"tool_input":{{"text":"{text}"}},"tool_name":"{tool}","hook_event_name":"PreToolUse"}}"#))
    };
    assert_eq!(answer("Write"), "");
    assert!(answer("Bash").contains("64 MiB"));
}
