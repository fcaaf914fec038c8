//! What the server lets in, and how it stops.

use std::net::TcpStream;
use std::process::Command;
use std::thread;

use serde_json::json;

use super::Server;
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
