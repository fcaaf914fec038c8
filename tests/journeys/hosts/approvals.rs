//! One approval lets one of a host's calls through, however the host names its calls.

use serde_json::{Value, json};

use super::Installed;
use crate::client::Client;
use crate::guard::Shop;
use crate::sandbox::text_of;

const ASK: &str = "
    [[rule]]
    id = 'ask-to-push'
    tool = 'Bash'
    when = [{ at = '/command', starts_with = 'git push' }]
    approval = true
";

impl Installed {
    /// Whether the hook lets a command go on, in an event that has exactly these ids.
    fn passes(&self, command: &str, ids: &Value) -> bool {
        let mut event = ids.clone();
        event["hook_event_name"] = json!("PreToolUse");
        event["cwd"] = json!(self.sandbox.path(""));
        event["tool_name"] = json!("Bash");
        event["tool_input"] = json!({"command": command});
        !self.raw(&event.to_string()).contains(r#""deny""#)
    }

    fn approve_the_request(&self) {
        let id = text_of(&self.sandbox.json(&["approvals"])["pending"][0]["id"]);
        self.sandbox.json(&["approve", &id]);
    }
}

#[test]
fn without_ids_each_event_is_a_call_that_needs_its_own_approval() {
    for name in ["claude-code", "codex"] {
        let host = Installed::new(name);
        host.enforce(ASK);
        for ids in [
            json!({"session_id": "s"}),
            json!({"session_id": "s", "tool_use_id": null}),
            json!({"session_id": "s", "tool_use_id": ""}),
            json!({"session_id": "s", "tool_use_id": " \t"}),
            json!({"session_id": " ", "tool_use_id": "1"}),
            json!({"tool_use_id": "1"}),
        ] {
            assert!(!host.passes("git push", &ids), "{ids}");
            host.approve_the_request();
            assert_eq!([(); 2].map(|()| host.passes("git push", &ids)), [true, false], "{ids}");
            assert!(!host.passes("git push", &json!({"session_id": "another"})), "{ids}");
            assert!(host.passes("ls", &ids) && host.passes("pwd", &ids), "{ids}");
        }
    }
}

#[test]
fn only_the_same_event_passes_again() {
    let host = Installed::new("claude-code");
    host.enforce(ASK);
    let event = json!({"session_id": "s t", "tool_use_id": "1"});
    assert!(!host.passes("git push", &event));
    host.approve_the_request();
    assert!(host.passes("git push", &event));
    for other in [
        json!({"session_id": "s t"}),
        json!({"session_id": "s t", "tool_use_id": "2"}),
        json!({"session_id": "another", "tool_use_id": "1"}),
        json!({"session_id": "s t", "tool_use_id": "1", "agent_id": "subagent"}),
        json!({"session_id": "s t", "tool_use_id": "1", "turn_id": "later"}),
        json!({"session_id": "s", "tool_use_id": " 1", "turn_id": "t"}),
    ] {
        assert!(!host.passes("git push", &other), "{other}");
    }
    assert!(!host.passes("git push --all", &event));
    assert!(host.passes("git push", &event));
}

#[test]
fn of_simultaneous_events_without_ids_one_passes() {
    let host = Installed::new("claude-code");
    host.enforce(ASK);
    let push = || host.passes("git push", &json!({"session_id": "s"}));
    assert!(!push());
    host.approve_the_request();
    let passed = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(push)).map(|hook| hook.join().unwrap())
    });
    assert_eq!(passed.into_iter().filter(|&passed| passed).count(), 1);
}

#[test]
fn the_hermes_bridge_refuses_blank_ids_and_runs_an_approved_call_once() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    sandbox.json(&["install", "hermes", "--for-team"]);
    sandbox.write("ask.toml", ASK.replace("Bash", "terminal"));
    sandbox.json(&["rule", "enforce", "ask.toml"]);
    let ask = |session: &str, call: &str| {
        let mut bridge =
            Client::of(sandbox.command(&["hook", "hermes"]).env("HEEDED_TOKEN", &shop.token));
        let ids =
            json!({"session_id": session, "task_id": "t", "turn_id": "1", "tool_call_id": call});
        let arguments = r#"{"command":"git push"}"#;
        let request =
            json!({"ask": "call", "tool": "terminal", "arguments": arguments, "ids": ids});
        bridge.send(&request.to_string());
        bridge
    };
    let refusal = |session: &str, call: &str| {
        serde_json::from_str::<Value>(&text_of(&ask(session, call).receive()["result"])).unwrap()
    };
    sandbox.json(&["approve", &text_of(&refusal("s", "1")["approval"])]);
    for (session, call) in [("s", ""), ("s", " "), ("\t", "1")] {
        assert_eq!(refusal(session, call)["code"], "identity_missing");
    }

    let mut running = ask("s", "1");
    assert!(running.receive()["run"].is_string());
    assert_eq!(refusal("s", "1")["code"], "in_flight");
    assert_eq!(refusal("another", "1")["code"], "in_flight");
    running.send(r#"{"result":"pushed"}"#);
    assert_eq!(running.receive()["result"], "pushed");
    assert_eq!(refusal("s", "1")["replay"], true);
    assert_eq!(refusal("another", "1")["code"], "needs_approval");
}
