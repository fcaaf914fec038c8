//! The guard, in front of a server that records its real effects.

mod hostile;
mod identities;
mod library;
mod protocol;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository_file, text_of};

const APPROVALS: &str = r#"
    [[rule]]
    id = "close-needs-approval"
    tool = "shop__close_order"
    approval = true
    [[rule]]
    id = "labels-need-approval"
    tool = "shop__print_label"
    approval = true
"#;

/// A project with the mock server, the manual's rules, two more, and one agent.
struct Shop {
    sandbox: Sandbox,
    token: String,
}

impl Shop {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let shop =
            Self { token: text_of(&sandbox.json(&["agent", "add", "coder"])["token"]), sandbox };
        shop.add_server(&[]);
        shop.sandbox.write(
            "rules.toml",
            fs::read_to_string(repository_file("docs/examples/rules.toml")).unwrap() + APPROVALS,
        );
        shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
        shop
    }

    fn add_server(&self, options: &[&str]) {
        // The interpreter itself: a version manager's shim is slow, and needs more than a PATH.
        static PYTHON: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
            let found = std::process::Command::new("python3")
                .args(["-c", "import sys; print(sys.executable)"])
                .output();
            String::from_utf8(found.unwrap().stdout).unwrap().trim().to_owned()
        });
        let mock = repository_file("tests/journeys/guard/mock_server.py");
        self.sandbox.json(
            &[&["server", "add", "shop"], options, &["--", &PYTHON, mock.to_str().unwrap()]]
                .concat(),
        );
    }

    fn client(&self) -> Client {
        Client::opened(&self.sandbox, &self.token)
    }

    /// Each call that reached the server, as it arrived.
    fn effects(&self) -> Vec<String> {
        fs::read_to_string(self.sandbox.path("effects"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    fn await_effects(&self, count: usize) {
        eventually(|| self.effects().len() == count);
    }

    /// Asks for a call that needs approval, and gives the approval's id.
    fn request(&self, tool: &str, arguments: &str) -> String {
        text_of(
            &self.client().call(tool, arguments, None)["result"]["structuredContent"]["approval"],
        )
    }
}

fn eventually(holds: impl Fn() -> bool) {
    let came = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    });
    assert!(came, "it never came to pass");
}

/// A `heeded mcp` process.
struct Client {
    process: Child,
    output: BufReader<ChildStdout>,
    /// The latest answer, as it was written.
    line: String,
    calls: u32,
}

impl Client {
    fn new(sandbox: &Sandbox, token: &str) -> Self {
        let mut command = sandbox.command(&["mcp"]);
        let mut process = command
            .env("HEEDED_TOKEN", token)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            line: String::new(),
            calls: 0,
        }
    }

    fn opened(sandbox: &Sandbox, token: &str) -> Self {
        let mut client = Self::new(sandbox, token);
        client.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
        client
    }

    fn send(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn receive(&mut self) -> Value {
        self.line.clear();
        self.output.read_line(&mut self.line).unwrap();
        serde_json::from_str(&self.line).unwrap()
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": "x", "method": method, "params": params}).to_string(),
        );
        self.receive()
    }

    fn start_call(&mut self, tool: &str, arguments: &str, operation: Option<&str>) {
        self.calls += 1;
        let (id, meta) = (self.calls, json!({"heeded/operation": operation}));
        self.send(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments},"_meta":{meta}}}}}"#));
    }

    fn call(&mut self, tool: &str, arguments: &str, operation: Option<&str>) -> Value {
        self.start_call(tool, arguments, operation);
        self.receive()
    }

    fn outcome(&mut self, tool: &str, arguments: &str) -> String {
        outcome_of(&self.call(tool, arguments, None))
    }

    fn own(&mut self, tool: &str, arguments: &Value) -> Value {
        self.call(tool, &arguments.to_string(), None)["result"]["structuredContent"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// `ran`, `replay`, a refusal's code, or a JSON-RPC error's number.
fn outcome_of(answer: &Value) -> String {
    let result = &answer["result"];
    match result["_meta"]["heeded/receipt"]["replay"].as_bool() {
        _ if result.is_null() => answer["error"]["code"].to_string(),
        _ if result["isError"] == true => text_of(&result["structuredContent"]["code"]),
        Some(true) => "replay".into(),
        _ => "ran".into(),
    }
}
