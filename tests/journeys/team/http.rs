//! What the server lets in, and how it stops.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread;
use std::time::Duration;

use heeded::Sha256;
use heeded::agent::Transport;
use heeded_server::Client;
use serde_json::{Value, json};

use super::Server;
use crate::guard::protocol::{applied, check_bound_corpora};
use crate::guard::real_servers::{await_cancellation, awkward_shop, remote_shop};
use crate::guard::{Shop, eventually};
use crate::sandbox::{refused, text_of};
use crate::web;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

#[test]
fn a_request_needs_a_token_our_origin_and_a_bounded_body() {
    let shop = Shop::new();
    let server = Server::start(
        &shop.sandbox,
        &["--max-body", "1000", "--public-url", "https://heeded.example"],
    );
    assert!(server.host.starts_with("127.0.0.1:"));
    let (token, large) = (&*shop.token, format!("{PING}{}", " ".repeat(1000)));
    let in_chunks = format!("{:x}\r\n{large}\r\n0\r\n\r\n", large.len());
    for (token, headers, body, expected) in [
        (token, "", PING, (200, None)),
        (token, "Host: heeded.example\r\nOrigin: https://heeded.example\r\n", PING, (200, None)),
        ("", "", PING, (401, Some("token_required"))),
        ("guess", "", PING, (401, Some("token_unknown"))),
        (token, "Origin: https://other.example\r\n", PING, (403, Some("forbidden"))),
        (token, "Origin: null\r\n", PING, (403, Some("forbidden"))),
        (token, "Host: other.example\r\n", PING, (403, Some("forbidden"))),
        (token, "", &large, (413, Some("body_too_large"))),
        (token, "Transfer-Encoding: chunked\r\n", &in_chunks, (413, Some("body_too_large"))),
        (token, "", "{", (400, None)),
    ] {
        let (status, answer) = server.post(token, headers, body);
        assert_eq!((status, answer["code"].as_str()), expected, "{headers}: {answer}");
    }
    let bearer = format!("Authorization: Bearer {token}\r\n");
    let status = |request| web::send(&server.host, request, &bearer, "").0;
    assert_eq!(
        ["GET /health", "GET /mcp", "GET /", "GET /approvals"].map(status),
        [200, 405, 401, 401]
    );
    assert_eq!(
        refused(&shop.sandbox.as_agent(token, &["serve", "--port", "0"]))["code"],
        "owner_only"
    );
}

#[test]
fn a_token_over_its_rate_is_refused_and_no_other_is() {
    let shop = Shop::new();
    let other = text_of(&shop.sandbox.json(&["agent", "add", "other"])["token"]);
    let server = Server::start(&shop.sandbox, &["--rate", "1"]);
    let mut answers = (0..500).map(|_| server.post(&shop.token, "", PING));
    let (status, refusal) = answers.find(|(status, _)| *status != 200).unwrap();
    assert_eq!((status, &refusal["code"]), (429, &json!("rate_limited")));
    assert_eq!(server.post(&other, "", PING).0, 200);
}

#[test]
fn an_approved_write_runs_once_and_a_revoked_token_never_again() {
    let shop = Shop::new();
    let (server, order) = (Server::start(&shop.sandbox, &[]), json!({"order": 7}));
    let waiting = server.call(&shop.token, "shop__close_order", &order);
    shop.sandbox.json(&["approve", &text_of(&waiting["result"]["structuredContent"]["approval"])]);
    let close = || server.outcome(&shop.token, "shop__close_order", &order);
    assert_eq!([close(), close()], ["ran", "replay"]);
    shop.sandbox.json(&["agent", "revoke", "coder"]);
    assert_eq!((close(), shop.effects().len()), ("token_unknown".into(), 1));
}

#[test]
fn the_dashboard_s_link_is_renewed_once_it_is_used() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    for text in ["First", "Second"] {
        assert_eq!(server.as_owner("/lessons/add", &format!("text={text}")), 303);
    }
    assert_eq!(shop.sandbox.texts(&["lessons"]).len(), 2);
}

#[test]
fn told_to_stop_it_finishes_and_records_the_running_write() {
    let shop = Shop::new();
    let mut server = Server::start(&shop.sandbox, &[]);
    let _silent = TcpStream::connect(&server.host).unwrap();
    thread::scope(|scope| {
        let call = scope
            .spawn(|| server.outcome(&shop.token, "shop__publish_notes", &json!({"then": "wait"})));
        shop.await_effects(1);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {}", server.process.id())])
                .status()
                .unwrap()
                .success()
        );
        eventually(|| TcpStream::connect(&server.host).is_err());
        shop.sandbox.write("go", "");
        assert_eq!(call.join().unwrap(), "ran");
    });
    assert!(server.process.wait().unwrap().success());
    assert_eq!(shop.client().outcome("shop__publish_notes", "{}"), "ran", "nothing is held");
}

fn own_tool(server: &Server, shop: &Shop, tool: &str, arguments: &Value) -> Value {
    server.call(&shop.token, tool, arguments)["result"]["structuredContent"].take()
}

#[test]
fn an_applied_verdict_is_bound_to_a_digest_and_no_file_is_opened() {
    let shop = Shop::new();
    shop.sandbox.remember("Tag before release");
    shop.sandbox.write("plan.txt", "the server's own file");
    let server = Server::start(&shop.sandbox, &[]);
    let call = |tool, arguments: &Value| own_tool(&server, &shop, tool, arguments);
    let mut question = json!({"question": "release", "artifact": "plan.txt"});
    assert_eq!(call("recall", &question)["code"], "artifact_unreadable");
    question["artifact_sha256"] = json!(Sha256::of("ship it"));

    let mut verdict = applied(&call("recall", &question));
    assert_eq!(call("assess", &verdict)["code"], "artifact_unreadable");
    verdict["artifact_sha256"] = json!(Sha256::of("ship something else"));
    assert_eq!(call("assess", &verdict)["code"], "artifact_changed");
    verdict["artifact_sha256"] = json!(Sha256::of("ship it"));
    assert_eq!(call("assess", &verdict)["packet"]["status"], "applied");
}

#[test]
fn bound_corpora_are_within_reach() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    check_bound_corpora(&shop, |arguments| own_tool(&server, &shop, "recall", arguments));
}

/// Sends one request of the agents' protocol.
fn ask(url: &str, token: &str, request: &Value) -> heeded::Result<Value> {
    let message = json!({"version": 1, "request": request}).to_string();
    let answer =
        Client::new(url, token, None)?.exchange(message.as_bytes(), Duration::from_secs(60))?;
    Ok(serde_json::from_slice::<Value>(&answer).unwrap()["reply"].take())
}

#[test]
fn the_protocol_runs_an_upstream_tool_and_no_line_of_its_arguments_is_a_message() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    let call = |tool: &str, arguments: &str| {
        let request = json!({"call": {"tool": tool, "arguments": arguments}});
        ask(&server.url(), &shop.token, &request).unwrap()
    };
    assert_eq!(call("shop__print_label", "{}")["refused"]["code"], "needs_approval");
    let in_a_string = call("shop__book_room", "{\"note\":\"a\nb\"}");
    assert_eq!(in_a_string["refused"]["code"], "invalid_arguments");

    let inner = r#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"print_label","arguments":{}}}"#;
    let ran = call("shop__book_room", &format!("{{\"note\":\r\n{inner}\n}}"));
    assert!(text_of(&ran["ran"]["result"]).contains("1267650600228229401496703205393"), "{ran}");
    let [effect] = &shop.effects()[..] else { panic!("{:?}", shop.effects()) };
    assert_eq!(serde_json::from_str::<Value>(effect).unwrap()["params"]["name"], "book_room");
}

#[test]
fn a_run_in_the_server_s_own_environment_is_no_agent_s() {
    let shop = Shop::new();
    let mut command = shop.sandbox.command(&["--json", "serve", "--port", "0"]);
    let server = Server::of(command.env("HEEDED_RUN", "the-owners"));
    assert_eq!(server.outcome(&shop.token, "shop__book_room", &json!({})), "ran");
}

#[test]
fn a_server_without_the_protocol_must_be_upgraded_first() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    let bare = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let bare_url = format!("http://{}", bare.server_addr());
    thread::spawn(move || bare.recv().unwrap().respond(tiny_http::Response::empty(404)));
    // An unknown path reaches the dashboard, as `/v1/agent` does in the first release.
    for url in [format!("{}/older", server.url()), bare_url] {
        let error = ask(&url, &shop.token, &json!("capabilities")).unwrap_err();
        assert_eq!(error.code(), "version_mismatch");
        assert!(error.hint().starts_with("upgrade the server first"));
    }
    let unknown_id = ask(&server.url(), &shop.token, &json!({"retrieval": {"id": "r-none"}}));
    assert_eq!(unknown_id.unwrap_err().code(), "not_found");
}

#[test]
fn strangers_connections_and_requests_shut_no_agent_out() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    let silent =
        Vec::from_iter((0..600).map(|_| std::net::TcpStream::connect(&server.host).unwrap()));
    let is_limited = (0..5000).any(|_| server.post("wrong", "", "{}").0 == 429);
    assert!(is_limited);
    assert_eq!(server.outcome(&shop.token, "shop__book_room", &json!({})), "ran");
    assert_eq!(
        std::io::Read::read(&mut &silent[0], &mut [0]).unwrap_or(0),
        0,
        "the oldest was closed"
    );
}

#[test]
fn a_calls_progress_comes_as_events_before_its_answer() {
    let (shop, _) = awkward_shop();
    let server = Server::start(&shop.sandbox, &[]);
    let headers = format!(
        "Authorization: Bearer {}\r\nMCP-Protocol-Version: 2025-11-25\r\nAccept: text/event-stream\r\n",
        shop.token
    );
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "bank__pay", "_meta": {"progressToken": 5}}});
    let (_, answer) = crate::web::send(&server.host, "POST /mcp", &headers, &call.to_string());
    let events = Vec::from_iter(answer.lines().filter(|line| line.starts_with("data: ")));
    assert!(
        matches!(events[..], [first, last] if first.contains(r#""progressToken":5"#) && last.contains("Paid.")),
        "{answer}"
    );
}

#[test]
fn a_client_that_leaves_a_silent_stream_cancels_its_call() {
    let (shop, _remote) = remote_shop();
    let server = Server::start(&shop.sandbox, &[]);
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}, "progressToken": 5});
    let params = json!({"name": "bank__pay", "arguments": {"then": "fall silent"}, "_meta": meta});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let mut stream = TcpStream::connect(&server.host).unwrap();
    write!(
        stream,
        "POST /mcp HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nAccept: text/event-stream\r\n\
         MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: bank__pay\r\n\
         Content-Length: {}\r\n\r\n{call}",
        server.host,
        shop.token,
        call.len()
    )
    .unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("notifications/progress")));
    drop(lines);
    await_cancellation(&shop);
}
