//! `HEEDED_LOG` says what was done, and never with what.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use crate::client::Client;
use crate::guard::Shop;
use crate::sandbox::{Sandbox, text_of, with_stdin};

const PRIVATE: &str = "marzipan";

/// An agent's command, which adds its logs to the file `log`.
fn logging(shop: &Shop, level: &str, arguments: &[&str]) -> Command {
    let log = File::options().append(true).create(true).open(shop.sandbox.path("log")).unwrap();
    let mut command = shop.sandbox.command(arguments);
    command.env("HEEDED_LOG", level).env("HEEDED_TOKEN", &shop.token).stderr(log);
    command
}

fn log(shop: &Shop) -> String {
    fs::read_to_string(shop.sandbox.path("log")).unwrap()
}

#[test]
fn no_content_and_no_token_is_logged_at_any_level() {
    let shop = Shop::new();
    shop.sandbox.remember(&format!("Order {PRIVATE} only with a ticket."));
    let mut server = Client::of(
        logging(&shop, "trace", &["--json", "serve", "--port", "0"]).env_remove("HEEDED_TOKEN"),
    );
    let url = text_of(&server.receive()["url"]);
    let arguments = json!({ PRIVATE: PRIVATE }).to_string();
    for place in [&[][..], &["--url", &url]] {
        for command in ["recall", "search", "remember", "why"] {
            logging(&shop, "trace", place).args(["--json", command, PRIVATE]).output().unwrap();
        }
        let mut mcp = Client::of(logging(&shop, "trace", place).arg("mcp"));
        mcp.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
        assert_eq!(mcp.outcome("shop__publish_notes", &arguments), "ran");
        assert_ne!(mcp.outcome("shop__deploy", &arguments), "ran");
        let mut api = Client::of(logging(&shop, "trace", place).arg("api"));
        for request in [
            json!(PRIVATE),
            json!({"prompt": {"turn": PRIVATE, "prompt": PRIVATE}}),
            json!({"call": {"tool": PRIVATE, "arguments": PRIVATE}}),
        ] {
            api.send(
                &json!({"version": 1, "id": PRIVATE, "session": PRIVATE, "request": request})
                    .to_string(),
            );
            api.receive();
        }
    }
    let log = log(&shop);
    for request in ["recall", "search", "propose_lesson", "why", "prompt", "call"] {
        assert!(log.contains(&format!("answered request=\"{request}\"")), "{request} in {log}");
    }
    assert!(!log.contains(PRIVATE) && !log.contains(&shop.token), "{log}");
    let is_ours = |line: &str| {
        line.split_whitespace().nth(2).is_some_and(|target| target.starts_with("heeded"))
    };
    assert!(log.lines().all(is_ours), "{log}");
}

#[test]
fn a_guarded_write_checks_the_token_once_and_plans_once() {
    let shop = Shop::new();
    let mut mcp = Client::of(&mut logging(&shop, "debug", &["mcp"]));
    mcp.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
    let before = log(&shop).len();
    assert_eq!(mcp.outcome("shop__publish_notes", "{}"), "ran");
    let logged = &log(&shop)[before..];
    for step in ["checking a token", "planning an admission", "answered"] {
        assert_eq!(logged.matches(step).count(), 1, "{step} in {logged}");
    }
}

#[test]
fn a_setting_picks_levels_and_a_bad_one_stops_nothing() {
    let sandbox = Sandbox::new();
    let logged = |setting: &str| {
        let output =
            with_stdin(sandbox.command(&["--json", "lessons"]).env("HEEDED_LOG", setting), b"");
        assert!(output.status.success() && output.stdout.starts_with(b"{"), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    for quiet in ["", "off", "warn", "info,heeded::agent=off"] {
        assert_eq!(logged(quiet), "");
    }
    for told in ["info", "heeded::agent=info"] {
        assert!(logged(told).contains(r#"answered request="lessons" code="ok""#));
    }
    for bad in ["loud", "heeded=loud", "ureq=trace"] {
        assert!(logged(bad).starts_with("heeded: HEEDED_LOG cannot be used"));
    }
}
