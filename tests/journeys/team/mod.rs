//! `heeded serve`, and agents that hold only a token. Under `cargo xtask postgres`, on PostgreSQL.

mod agents;
mod commands;
mod http;
mod lines;
mod shared;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::client::outcome_of;
use crate::sandbox::{Sandbox, text_of};
use crate::web;

struct Server {
    process: Child,
    host: String,
    started: Value,
}

impl Server {
    fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        Self::of(sandbox.command(&[]).args(["--json", "serve", "--port", "0"]).args(options))
    }

    fn of(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let started: Value = serde_json::from_str(&line).unwrap();
        Self { process, host: text_of(&started["address"]), started }
    }

    fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    /// The status, and the JSON of the body.
    fn post(&self, token: &str, headers: &str, body: &str) -> (u16, Value) {
        let headers = format!(
            "Authorization: Bearer {token}\r\nMCP-Protocol-Version: 2025-11-25\r\n{headers}"
        );
        let (status, answer) = web::send(&self.host, "POST /mcp", &headers, body);
        (status, serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap())
    }

    /// The JSON that a path answers an agent with, whatever its status.
    fn answer_at(&self, path: &str, token: &str, body: &str) -> Value {
        let headers = format!("Authorization: Bearer {token}\r\n");
        let (_, answer) = web::send(&self.host, &format!("POST {path}"), &headers, body);
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn call(&self, token: &str, tool: &str, arguments: &Value) -> Value {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
        self.post(token, "", &format!("{call:#}")).1
    }

    fn outcome(&self, token: &str, tool: &str, arguments: &Value) -> String {
        let answer = self.call(token, tool, arguments);
        answer["code"].as_str().map_or_else(|| outcome_of(&answer), String::from)
    }

    /// Signs in by the link in the server's file, and posts a form of the dashboard.
    fn as_owner(&self, path: &str, form: &str) -> u16 {
        let link = std::fs::read_to_string(text_of(&self.started["dashboard_link_file"])).unwrap();
        let entered =
            web::send(&self.host, &format!("GET {}", &link.trim()[self.url().len()..]), "", "").1;
        let cookie = format!("Cookie: {}\r\n", web::found(&entered, "set-cookie: ([^;]+)"));
        let csrf = web::found(
            &web::send(&self.host, "GET /lessons", &cookie, "").1,
            r#"name="csrf" value="(\w+)""#,
        );
        web::send(&self.host, &format!("POST {path}"), &cookie, &format!("csrf={csrf}&{form}")).0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
