//! `heeded api` beside the store and through a server, and `POST /v1/agent`: one protocol.

use regex::Regex;
use serde_json::{Value, json};

use super::Server;
use crate::client::Client;
use crate::guard::Shop;
use crate::sandbox::{Sandbox, refused, text_of, with_stdin};

const EXACT: &str = r#"{"command":"make","id":8123456789012345677,"price":1.10}"#;

/// The shop, with a lesson, and with a tool that its caller runs: `terminal`.
fn shop() -> Shop {
    let shop = Shop::new();
    shop.sandbox.json(&["install", "hermes", "--for-team"]);
    shop.sandbox.remember("Deploy only with a ticket.");
    shop
}

fn api(shop: &Shop, server: Option<&Server>) -> Client {
    let mut command = shop.sandbox.command(&["api"]);
    command
        .env("HEEDED_TOKEN", &shop.token)
        .envs(server.map(|server| ("HEEDED_URL", server.url())));
    Client::of(&mut command)
}

fn message(request: &Value) -> String {
    json!({"version": 1, "session": "one", "request": request}).to_string()
}

fn exchange(client: &mut Client, line: &str) -> Value {
    client.send(line);
    client.receive()
}

/// Asks a little of everything. Gives the replies and errors, with ids, digests and times masked.
fn converse(shop: &Shop, mut send: impl FnMut(&str) -> Value) -> Vec<String> {
    let mut transcript = Vec::new();
    let mut ask = |request: Value| {
        let answer = send(&message(&request));
        // Over HTTP, an error is the whole body.
        let said = answer.get("reply").or(answer.get("error")).unwrap_or(&answer).clone();
        transcript.push(said.to_string());
        said
    };
    assert_eq!(ask(json!("capabilities"))["capabilities"]["agent"], "coder");
    let recall = ask(json!({"recall": {"text": "may I deploy?"}}))["recall"].take();
    let lesson = &recall["lessons"][0]["id"];
    let assessment = json!({"outcome": "applied", "reason": "Asked for one.", "lessons": [lesson]});
    ask(json!({"assess": {"decision": recall["decision"], "assessment": assessment}}));
    assert_eq!(ask(json!({"why": {"id": lesson}}))["story"]["usage"]["applied"], 1);
    assert_eq!(ask(json!({"why": {"id": "d-none"}}))["code"], "not_found");
    ask(json!({"lessons": {}}));
    ask(json!({"search": {"queries": ["ticket", "nothing"], "limit": 3}}));
    assert_eq!(ask(json!({"propose_lesson": {"text": "Tag first."}}))["proposed"]["saved"], false);
    let advice = ask(json!({"prompt": {"turn": "1", "prompt": "please deploy"}}));
    assert!(text_of(&advice["advice"]["context"]).contains("with a ticket"));

    let deploy = json!({"tool": "shop__deploy", "arguments": r#"{"env":"production"}"#});
    ask(json!({"check": deploy}));
    assert_eq!(ask(json!({"call": deploy}))["refused"]["code"], "denied");
    let ran = ask(json!({"call": {"tool": "shop__publish_notes", "arguments": EXACT}}));
    assert!(
        text_of(&ran["ran"]["result"]).contains(r#"1267650600228229401496703205393,"price":2.50"#)
    );
    assert!(shop.effects().len() == 1 && shop.effects()[0].contains(EXACT));

    let admit = json!({"admit": {"tool": "terminal", "arguments": EXACT, "operation": "k"}});
    let permit = ask(admit.clone())["admitted"].take();
    assert_eq!(permit["arguments"], EXACT);
    assert_eq!(
        ask(json!({"settle": {"call": permit["id"], "effect": {"answered": EXACT}}})),
        "done"
    );
    assert_eq!(ask(admit)["replayed"]["result"], EXACT);
    assert_eq!(ask(json!({"show_run": "r"}))["code"], "owner_only");

    let varying =
        Regex::new(r"\b([a-z]-[0-9a-z]{10,16}|[0-9a-f]{16}|[0-9a-f]{32,}|[\d-]{10}T[\d:.]+Z)\b")
            .unwrap();
    transcript.iter().map(|said| varying.replace_all(said, "_").into_owned()).collect()
}

#[test]
fn one_script_gets_the_same_answers_at_every_door() {
    let [beside, behind, posted_to] = [(); 3].map(|()| shop());
    let mut client = api(&beside, None);
    let local = converse(&beside, |line| exchange(&mut client, line));

    let server = Server::start(&behind.sandbox, &[]);
    let mut client = api(&behind, Some(&server));
    assert_eq!(converse(&behind, |line| exchange(&mut client, line)), local);

    let server = Server::start(&posted_to.sandbox, &[]);
    let post = |line: &str| server.answer_at("/v1/agent", &posted_to.token, line);
    assert_eq!(converse(&posted_to, post), local);
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_line_its_answer() {
    let shop = shop();
    let server = Server::start(&shop.sandbox, &[]);
    let bad_lines = [
        ("oops", "request_malformed"),
        (r#"{"version":1}"#, "request_malformed"),
        (r#"{"version":1,"request":{"forget":{"id":"l-1"}}}"#, "request_malformed"),
        (r#"{"version":1,"request":{"lessons":{"al":true}}}"#, "request_malformed"),
        (
            r#"{"version":1,"request":{"call":{"tool":"terminal","arguments":{}}}}"#,
            "request_malformed",
        ),
        (
            r#"{"version":1,"request":{"admit":{"tool":"terminal","arguments":"{}","operaton":"1"}}}"#,
            "request_malformed",
        ),
        (r#"[1,5,null,null,"tools"]"#, "request_malformed"),
        (r#"{"version":"1","request":"tools"}"#, "version_mismatch"),
        (r#"{"version":2,"request":"tools"}"#, "version_mismatch"),
        (r#"{"request":"tools"}"#, "version_mismatch"),
    ];
    for mut client in [api(&shop, None), api(&shop, Some(&server))] {
        for (line, code) in bad_lines {
            assert_eq!(exchange(&mut client, line)["error"]["code"], code, "{line}");
            assert_eq!(server.answer_at("/v1/agent", &shop.token, line)["code"], code, "{line}");
        }
        let id = r#""id":[8123456789012345677,1.10]"#;
        for (version, is_ok) in [(2, false), (1, true)] {
            let line = format!("\r\n{{\"version\":{version},{id},\"request\":\"tools\"}}\r");
            assert_eq!(exchange(&mut client, &line)["ok"], is_ok);
            assert!(client.line.contains(id), "{}", client.line);
        }
    }
}

#[test]
fn a_client_that_goes_away_with_a_call_admitted_leaves_its_tool_held() {
    for is_remote in [false, true] {
        let shop = shop();
        let server = is_remote.then(|| Server::start(&shop.sandbox, &[]));
        let admit = message(&json!({"admit": {"tool": "terminal", "arguments": EXACT}}));
        let mut client = api(&shop, server.as_ref());
        let call = exchange(&mut client, &admit)["reply"]["admitted"]["id"].take();
        if is_remote {
            let too_large = json!({"call": call, "effect": {"answered": "x".repeat(17 << 20)}});
            assert_eq!(exchange(&mut client, &message(&json!({"settle": too_large})))["ok"], false);
        }
        drop(client.process.stdin.take());
        assert!(client.process.wait().unwrap().success());

        assert!(shop.sandbox.json(&["holds"]).to_string().contains(&text_of(&call)));
        let again = exchange(&mut api(&shop, server.as_ref()), &admit);
        assert_eq!(again["reply"]["refused"]["code"], "tool_held");
    }
}

#[test]
fn without_a_good_token_it_never_acts_as_the_owner() {
    let sandbox = Sandbox::new();
    sandbox.remember("Deploy only with a ticket.");
    let line = message(&json!({"lessons": {}}));
    let without = with_stdin(&mut sandbox.command(&["api"]), line.as_bytes());
    assert_eq!(refused(&without)["code"], "token_required");
    for token in ["", "wrong"] {
        let output =
            with_stdin(sandbox.command(&["api"]).env("HEEDED_TOKEN", token), line.as_bytes());
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(answer["error"]["code"], "token_unknown");
    }
}
