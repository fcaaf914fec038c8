//! The proxy in front of a server with the habits of real ones, as a process and over HTTP.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Shop, eventually};
use crate::client::{Client, outcome_of};
use crate::sandbox::{PYTHON, Sandbox, repository_file, text_of};

fn script() -> String {
    repository_file("tests/journeys/guard/awkward_server.py").to_string_lossy().into_owned()
}

fn empty_shop() -> Shop {
    let sandbox = Sandbox::new();
    Shop { token: text_of(&sandbox.json(&["agent", "add", "coder"])["token"]), sandbox }
}

/// Also gives what `server add` has said.
pub(crate) fn awkward_shop() -> (Shop, String) {
    let shop = empty_shop();
    let said =
        shop.sandbox.run(&["server", "add", "bank", "--timeout", "3", "--", &PYTHON, &script()]);
    (shop, said)
}

fn pay(client: &mut Client, mut params: Value) -> Value {
    params["name"] = json!("bank__pay");
    client.ask("tools/call", &params)
}

#[test]
fn its_instructions_consent_prompts_and_odd_tools_survive() {
    let (shop, said) = awkward_shop();
    assert!(said.contains("Left out: bank__broken") && said.contains("agents see it as"), "{said}");
    let mut client = Client::new(&shop.sandbox, &shop.token);
    let opened = client.ask("initialize", &json!({}));
    assert!(text_of(&opened["result"]["instructions"]).ends_with("Pay in euros."));
    let listed = client.ask("tools/list", &json!({}))["result"]["tools"].take();
    let named = |start: &str| {
        listed
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| text_of(&tool["name"]).starts_with(start))
            .unwrap()
    };
    assert_eq!(named("bank__pay")["_meta"]["anthropic/requiresUserInteraction"], true);
    let alias = text_of(&named("bank__files_x")["name"]);
    assert_eq!(
        (format!("mcp__heeded__{alias}").len(), client.outcome(&alias, "{}")),
        (64, "ran".into())
    );
    let outcomes = [r#"{"pair":["a",1],"n":1}"#, r#"{"pair":[1]}"#, r#"{"n":0}"#]
        .map(|arguments| client.outcome("bank__old", arguments));
    assert_eq!(outcomes, ["ran", "invalid_arguments", "invalid_arguments"]);

    let progress = pay(&mut client, json!({"_meta": {"progressToken": "mine"}}));
    assert_eq!(progress["params"], json!({"progressToken": "mine", "progress": 1}));
    assert_eq!(outcome_of(&client.receive()), "ran");
    assert!(
        shop.sandbox
            .run(&["server", "add", "bank", "--env", "A=b", "--", &PYTHON, &script()])
            .contains("replaced another")
    );
    shop.sandbox.json(&["server", "remove", "bank"]);
    assert_eq!(client.receive()["method"], "notifications/tools/list_changed");
}

#[test]
fn a_request_for_more_input_spends_no_approval_and_the_write_happens_once() {
    let (shop, _) = awkward_shop();
    shop.sandbox.write("rules.toml", "[[rule]]\nid = 'ask'\ntool = 'bank__pay'\napproval = true");
    shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
    for then in ["ask", "defer"] {
        shop.sandbox
            .json(&["approve", &shop.request("bank__pay", &json!({"then": then}).to_string())]);
    }
    let mut client = shop.client();
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}, "heeded/operation": "o"});
    let mut call = json!({"arguments": {"then": "ask"}, "_meta": meta});
    for _ in 0..2 {
        assert_eq!(pay(&mut client, call.clone())["result"]["resultType"], "input_required");
    }
    (call["requestState"], call["inputResponses"]) =
        (json!("half way"), json!({"sure": {"action": "accept"}}));
    assert_eq!(outcome_of(&pay(&mut client, call.clone())), "ran");
    assert!(
        text_of(&pay(&mut client, call)["result"]["content"][0]["text"])
            .starts_with("Nothing ran.")
    );
    assert!(shop.effects().len() == 1 && shop.effects()[0].contains("accept"));

    assert_eq!(client.outcome("bank__pay", r#"{"then":"defer"}"#), "ran");
    assert_eq!(shop.effects().len(), 2);
}

#[test]
fn a_stuck_server_is_started_again() {
    let (shop, _) = awkward_shop();
    let mut client = shop.client();
    assert_eq!(client.outcome("bank__pay", r#"{"then":"hang"}"#), "outcome_unknown");
    assert_eq!(client.outcome("bank__old", "{}"), "ran");
    assert!(shop.sandbox.run(&["doctor"]).contains("heeded holds"));
}

/// Makes the server start a helper that never ends by itself, and get stuck waiting for it.
fn jam(shop: &Shop, client: &mut Client) {
    client.start_call("bank__pay", r#"{"then":"jam"}"#, None);
    eventually(|| shop.sandbox.path("jammed").exists());
    assert!(!helper_has_ended(shop));
}

fn helper_has_ended(shop: &Shop) -> bool {
    fs::File::open(shop.sandbox.path("lock")).unwrap().try_lock().is_ok()
}

#[test]
fn what_a_stuck_server_has_started_ends_before_it_is_started_again() {
    let (shop, _) = awkward_shop();
    let mut client = shop.client();
    jam(&shop, &mut client);
    assert_eq!(outcome_of(&client.receive()), "outcome_unknown");
    assert_eq!(client.outcome("bank__old", "{}"), "ran");
    eventually(|| helper_has_ended(&shop));
}

#[test]
fn what_a_stuck_server_has_started_ends_however_heeded_does() {
    // A terminal sends its interrupt to the whole of Heeded's group.
    for signal in [None, Some("kill -s INT -- -$0"), Some("kill -s KILL $0")] {
        let (shop, _) = awkward_shop();
        let mut heeded = shop.sandbox.command(&["mcp"]);
        let mut client = Client::of(heeded.env("HEEDED_TOKEN", &shop.token).process_group(0));
        client.ask("initialize", &json!({}));
        jam(&shop, &mut client);
        if let Some(script) = signal {
            let id = client.process.id().to_string();
            let sent = shop.sandbox.program("sh").args(["-c", script, &id]).status().unwrap();
            assert!(sent.success());
        }
        // This closes its input too.
        client.process.wait().unwrap();
        eventually(|| helper_has_ended(&shop));
    }
}

#[test]
fn a_server_that_fails_to_start_is_quoted_without_its_secrets() {
    let failing =
        ["server", "add", "a", "--env", "KEY=hunter22", "--", "sh", "-c", "echo bad key $KEY >&2"];
    assert!(
        text_of(&Sandbox::new().refusal(&failing)["message"]).ends_with("It said: bad key ***")
    );
}

pub(crate) struct Remote(Child);

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Remote {
    /// Also gives its address.
    fn start(sandbox: &Sandbox) -> (Self, String) {
        let mut python = sandbox.program(&*PYTHON);
        let mut remote =
            Self(python.args([&script(), "http"]).stdout(Stdio::piped()).spawn().unwrap());
        let port = BufReader::new(remote.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (remote, format!("http://127.0.0.1:{port}/mcp"))
    }
}

/// Its calls have so long that no test sees one time out.
pub(crate) fn remote_shop() -> (Shop, Remote) {
    let shop = empty_shop();
    let (remote, url) = Remote::start(&shop.sandbox);
    let add = ["server", "add", "bank", "--timeout", "900", "--upstream-url", &url];
    shop.sandbox.json(&[&add[..], &["--header", "Authorization: Bearer hunter2"]].concat());
    (shop, remote)
}

/// Waits until a call that made its server fall silent has been given up on both sides.
pub(crate) fn await_cancellation(shop: &Shop) {
    eventually(|| shop.sandbox.json(&["holds"])["pending"][0]["state"] == "unknown");
    eventually(|| shop.sandbox.path("closed").exists());
}

#[test]
fn cancelling_a_call_closes_its_silent_stream_and_no_other() {
    let (shop, _remote) = remote_shop();
    let mut client = shop.client();
    client.start_call("bank__pay", r#"{"then":"fall silent"}"#, None);
    shop.await_effects(1);
    client.start_call("bank__old", r#"{"then":"wait"}"#, None);
    shop.await_effects(2);
    client.send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#);
    eventually(|| shop.sandbox.path("closed").exists());

    shop.sandbox.write("go", "");
    assert_eq!(outcome_of(&client.receive()), "ran");
    await_cancellation(&shop);
    assert_eq!(client.outcome("bank__pay", "{}"), "tool_held");
    assert_eq!(client.outcome("bank__old", "{}"), "ran");
}

#[test]
fn erasing_a_withdrawn_call_leaves_its_operation_to_run_once() {
    let (shop, _remote) = remote_shop();
    let mut client = shop.client();
    let mut pay = || client.call("bank__pay", r#"{"to":"zanzibar"}"#, Some("rent"));
    shop.sandbox.write("busy", "");
    let refused = pay();
    assert_eq!(outcome_of(&refused), "upstream_unavailable");
    let withdrawn = text_of(&refused["result"]["_meta"]["heeded/receipt"]["call"]);
    let story = || shop.sandbox.json(&["why", &withdrawn]).to_string();
    assert!(story().contains("zanzibar"));
    shop.sandbox.json(&["forget", &withdrawn]);
    assert!(!story().contains("zanzibar"));

    fs::remove_file(shop.sandbox.path("busy")).unwrap();
    assert_eq!([pay(), pay()].each_ref().map(outcome_of), ["ran", "replay"]);
    assert_eq!(shop.effects().len(), 1);
}

#[test]
fn a_call_that_its_server_never_took_spends_no_approval() {
    let (shop, _remote) = remote_shop();
    shop.sandbox.write("rules.toml", "[[rule]]\nid = 'ask'\ntool = 'bank__pay'\napproval = true");
    shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
    shop.sandbox.json(&["approve", &shop.request("bank__pay", "{}")]);

    let mut client = shop.client();
    shop.sandbox.write("busy", "");
    assert_eq!(client.outcome("bank__pay", "{}"), "upstream_unavailable");
    fs::remove_file(shop.sandbox.path("busy")).unwrap();
    assert_eq!(client.outcome("bank__pay", "{}"), "ran");
    assert_eq!(shop.effects().len(), 1);
}

#[test]
fn a_remote_servers_session_is_renewed_and_a_write_is_never_resent() {
    let shop = empty_shop();
    let (_remote, url) = Remote::start(&shop.sandbox);
    let add = ["server", "add", "bank", "--upstream-url", &url];
    assert!(text_of(&shop.sandbox.refusal(&add)["message"]).contains("OAuth"));
    let added =
        shop.sandbox.json(&[&add[..], &["--header", "Authorization: Bearer hunter2"]].concat());
    assert!(!added.to_string().contains("hunter2") && !shop.sandbox.home_shows("hunter2"));

    let mut client = shop.client();
    assert_eq!(client.outcome("bank__pay", "{}"), "ran");
    shop.sandbox.write("forget", "");
    assert_eq!(client.outcome("bank__pay", "{}"), "ran");
    assert_eq!(client.outcome("bank__pay", r#"{"then":"drop"}"#), "outcome_unknown");
    assert_eq!(shop.effects().len(), 3);
}

#[test]
fn a_server_is_moved_behind_the_guard_and_back() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": *PYTHON, "args": [script()], "env": {"KEY": "${UNSET:-a}"}});
    sandbox.write(".mcp.json", json!({"mcpServers": {"My_Bank": entry}}).to_string());
    assert_eq!(sandbox.refusal(&["server", "move-in", "My_Bank"])["code"], "not_found");
    sandbox.json(&["install", "claude-code"]);
    assert!(sandbox.run(&["server", "list"]).contains("heeded server move-in My_Bank"));
    let in_settings = || {
        serde_json::from_slice::<Value>(&fs::read(sandbox.path(".mcp.json")).unwrap()).unwrap()["mcpServers"]["My_Bank"].clone()
    };

    assert!(sandbox.run(&["server", "move-in", "My_Bank"]).contains("my-bank__pay"));
    assert_eq!(in_settings(), Value::Null);
    assert!(!sandbox.json(&["server", "move-out", "my-bank"]).to_string().contains("my-bank__pay"));
    assert_eq!(in_settings(), entry);
}
