//! The agent's commands and hooks under `HEEDED_URL`, on a machine that has no store.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::Server;
use crate::client::Client;
use crate::guard::Shop;
use crate::sandbox::{Sandbox, each, refused, succeeded, text_of, with_stdin};

struct Laptop {
    sandbox: Sandbox,
    url: String,
    token: String,
}

impl Laptop {
    fn of(server: &Server, token: &str) -> Self {
        Self { sandbox: Sandbox::on_a_file(), url: server.url(), token: token.into() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(arguments);
        command.env("HEEDED_URL", &self.url).env("HEEDED_TOKEN", &self.token);
        command
    }

    fn json(&self, arguments: &[&str]) -> Value {
        succeeded(&self.command(&["--json"]).args(arguments).output().unwrap())
    }

    fn refusal(&self, arguments: &[&str]) -> String {
        text_of(&refused(&self.command(&["--json"]).args(arguments).output().unwrap())["code"])
    }
}

#[test]
fn an_agent_recalls_assesses_and_proposes_and_can_do_nothing_of_the_owner_s() {
    let shop = Shop::new();
    let lesson = shop.sandbox.remember("Staging listens on 7002");
    shop.sandbox.json(&["remember", "--glob", "db/*.sql", "Give each migration a way back."]);
    let server = Server::start(&shop.sandbox, &[]);
    let laptop = Laptop::of(&server, &shop.token);

    laptop.sandbox.write("plan.txt", "only here");
    let recalled =
        laptop.json(&["recall", "which port does staging use?", "--artifact", "plan.txt"]);
    assert_eq!(each(&recalled, "id"), [&*lesson]);
    laptop.json(&[
        "assess",
        &text_of(&recalled["decision"]),
        "applied",
        "--lesson",
        &lesson,
        "--reason",
        "Used it.",
        "--artifact",
        "plan.txt",
    ]);
    assert_eq!(shop.sandbox.json(&["why", &lesson])["usage"]["applied"], 1);
    assert_eq!(
        each(&laptop.json(&["recall", "tidy up", "--file", "db/001.sql"]), "text"),
        ["Give each migration a way back."]
    );
    assert_eq!(
        laptop.json(&["search", "staging"]),
        succeeded(&shop.sandbox.as_agent(&shop.token, &["search", "staging"]))
    );

    laptop.json(&["remember", "Production listens on 7003"]);
    assert!(shop.sandbox.json(&["review"]).to_string().contains("7003"));
    for command in
        [&["approvals"][..], &["forget", &lesson], &["agent", "add", "me"], &["backup", "b"]]
    {
        assert_eq!(laptop.refusal(command), "owner_only", "{command:?}");
    }
    drop(server);
    assert_eq!(laptop.refusal(&["lessons"]), "server_unavailable");
    assert!(!laptop.sandbox.home().exists());
}

#[test]
fn a_host_that_speaks_only_stdio_reaches_the_guard_with_every_digit() {
    let shop = Shop::new();
    let server = Server::start(&shop.sandbox, &[]);
    let laptop = Laptop::of(&server, &shop.token);
    let mut client = Client::of(&mut laptop.command(&["mcp"]));
    client.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
    assert_eq!(client.outcome("shop__deploy", r#"{"env":"production"}"#), "denied");
    assert_eq!(
        client.outcome("shop__publish_notes", r#"{"id":1267650600228229401496703205393}"#),
        "ran"
    );
    assert!(
        client.line.contains("2.50")
            && shop.effects()[0].contains("1267650600228229401496703205393")
    );
    drop(server);
    assert_eq!(
        client.call("shop__publish_notes", "{}", None)["error"]["data"]["code"],
        "server_unavailable"
    );
}

#[test]
fn hooks_ask_the_server_and_without_it_deny_only_the_tools_that_have_rules() {
    let shop = Shop::new();
    shop.sandbox.json(&["install", "claude-code", "--for-team"]);
    shop.sandbox.remember("Deploy only with a ticket.");
    shop.sandbox.write("bash.toml", "[[rule]]\nid = 'no-force'\ntool = 'Bash'\nwhen = [{ at = '/command', contains = '--force' }]\ndeny = true");
    shop.sandbox.json(&["rule", "enforce", "bash.toml"]);
    let server = Server::start(&shop.sandbox, &[]);
    let laptop = Laptop::of(&server, &shop.token);
    laptop.json(&["install", "claude-code"]);
    laptop.json(&["doctor"]);

    let settings = fs::read_to_string(laptop.sandbox.path(".claude/settings.local.json")).unwrap();
    assert!(!settings.contains(&shop.token));
    let command = text_of(
        &serde_json::from_str::<Value>(&settings).unwrap()["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
    );
    let hook = |mut event: Value| {
        (event["session_id"], event["cwd"]) = (json!("one"), json!(laptop.sandbox.path("")));
        let output = with_stdin(
            laptop.sandbox.program("sh").args(["-c", &command]),
            event.to_string().as_bytes(),
        );
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    let is_denied = |tool: &str, command: &str| {
        hook(json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_use_id": command, "tool_input": {"command": command}})).contains(r#""deny""#)
    };
    let prompt = || hook(json!({"hook_event_name": "UserPromptSubmit", "prompt": "please deploy"}));
    assert!(prompt().contains("with a ticket"));
    assert_eq!([is_denied("Bash", "git push --force"), is_denied("Bash", "ls")], [true, false]);
    drop(server);
    assert_eq!([is_denied("Bash", "pwd"), is_denied("Edit", "")], [true, false]);
    assert_eq!(prompt(), "");
}

#[test]
fn the_hermes_bridge_admits_and_settles_through_the_server() {
    let shop = Shop::new();
    shop.sandbox.json(&["install", "hermes", "--for-team"]);
    let server = Server::start(&shop.sandbox, &[]);
    let laptop = Laptop::of(&server, &shop.token);
    let ask = |tool: &str| {
        let mut bridge = Client::of(&mut laptop.command(&["hook", "hermes"]));
        let ids = json!({"session_id": "s", "task_id": "t", "turn_id": "1", "tool_call_id": tool});
        bridge.send(
            &json!({"ask": "call", "tool": tool, "arguments": r#"{"command":"make"}"#, "ids": ids})
                .to_string(),
        );
        (bridge.receive(), bridge)
    };
    let (answer, mut bridge) = ask("terminal");
    assert_eq!(answer["run"], r#"{"command":"make"}"#);
    bridge.send(r#"{"result":"built"}"#);
    assert_eq!(bridge.receive()["result"], "built");
    assert!(text_of(&ask("terminal").0["result"]).contains("built"), "a repeat gets the receipt");
    assert!(text_of(&ask("shop__publish_notes").0["result"]).contains("unknown_tool"));
}

#[test]
fn a_checkouts_rules_bind_only_the_agent_on_its_machine() {
    let shop = Shop::new();
    let denying = |id| format!("[[rule]]\nid = '{id}'\nruns = '{id}'\ndeny = true\n");
    shop.sandbox.json(&["install", "claude-code", "--for-team"]);
    shop.sandbox.write(".heeded/rules.toml", denying("make"));
    shop.sandbox.write("web/AGENTS.md", "- Format code with Prettier\n");
    shop.sandbox.json(&["import"]);
    shop.sandbox.json(&["sync"]);
    let server = Server::start(&shop.sandbox, &[]);
    let [mine, theirs] = [(); 2].map(|()| Laptop::of(&server, &shop.token));
    mine.sandbox.write(".heeded/rules.toml", denying("npm"));
    mine.json(&["install", "claude-code"]);
    mine.sandbox.write(".heeded/rules.toml", denying("yarn"));

    let hook = |laptop: &Laptop, event: Value| {
        let output =
            with_stdin(&mut laptop.command(&["hook", "claude-code"]), event.to_string().as_bytes());
        String::from_utf8(output.stdout).unwrap()
    };
    let denied = |laptop| {
        ["make", "npm", "yarn"].map(|command| {
            let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
            hook(laptop, event).contains(r#""deny""#)
        })
    };
    assert_eq!([denied(&mine), denied(&theirs)], [[false, true, true], [false; 3]]);
    assert!(!mine.command(&["doctor"]).output().unwrap().status.success());
    assert_eq!(mine.json(&["sync"])["lifted"][0]["id"], "npm");
    assert_eq!(denied(&mine), [false, false, true]);

    theirs.sandbox.write(".git/HEAD", "");
    theirs.sandbox.write("web/app.ts", "");
    let folder = theirs.sandbox.path("web");
    let prompt =
        json!({"hook_event_name": "UserPromptSubmit", "cwd": folder, "prompt": "format this code"});
    assert!(hook(&theirs, prompt).contains("Prettier"), "the server is told the working folder");
}
