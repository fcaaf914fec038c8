//! A plain MCP client of the real binary.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, text_of};

/// A `heeded mcp` process.
pub(crate) struct Client {
    pub(crate) process: Child,
    output: BufReader<ChildStdout>,
    /// The latest answer, as it was written.
    pub(crate) line: String,
    calls: u32,
}

impl Client {
    pub(crate) fn new(sandbox: &Sandbox, token: &str) -> Self {
        Self::of(sandbox.command(&["mcp"]).env("HEEDED_TOKEN", token))
    }

    pub(crate) fn of(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            line: String::new(),
            calls: 0,
        }
    }

    pub(crate) fn opened(sandbox: &Sandbox, token: &str) -> Self {
        let mut client = Self::new(sandbox, token);
        client.ask("initialize", &json!({"protocolVersion": "2025-11-25"}));
        client
    }

    pub(crate) fn send(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub(crate) fn receive(&mut self) -> Value {
        self.line.clear();
        self.output.read_line(&mut self.line).unwrap();
        serde_json::from_str(&self.line).unwrap()
    }

    pub(crate) fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.send(
            &json!({"jsonrpc": "2.0", "id": "x", "method": method, "params": params}).to_string(),
        );
        self.receive()
    }

    pub(crate) fn start_call(&mut self, tool: &str, arguments: &str, operation: Option<&str>) {
        self.calls += 1;
        let (id, meta) = (self.calls, json!({"heeded/operation": operation}));
        self.send(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments},"_meta":{meta}}}}}"#));
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: &str, operation: Option<&str>) -> Value {
        self.start_call(tool, arguments, operation);
        self.receive()
    }

    pub(crate) fn outcome(&mut self, tool: &str, arguments: &str) -> String {
        outcome_of(&self.call(tool, arguments, None))
    }

    pub(crate) fn own(&mut self, tool: &str, arguments: &Value) -> Value {
        self.call(tool, &arguments.to_string(), None)["result"]["structuredContent"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// `ran`, `replay`, a refusal's code, or a JSON-RPC error's number.
pub(crate) fn outcome_of(answer: &Value) -> String {
    let result = &answer["result"];
    match result["_meta"]["heeded/receipt"]["replay"].as_bool() {
        _ if result.is_null() => answer["error"]["code"].to_string(),
        _ if result["isError"] == true => text_of(&result["structuredContent"]["code"]),
        Some(true) => "replay".into(),
        _ => "ran".into(),
    }
}
