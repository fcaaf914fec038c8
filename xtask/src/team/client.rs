//! A plain MCP client over HTTP, which keeps its connection.

use serde_json::{Value, json};

pub(crate) struct Client {
    http: ureq::Agent,
    url: String,
    authorization: String,
}

/// What a call came to.
pub(crate) struct Answer {
    /// `ran`, `replay`, a refusal's code, or `no_answer`.
    pub(crate) outcome: String,
    pub(crate) result: Value,
}

impl Client {
    pub(super) fn new(url: String, token: &str) -> Self {
        let http =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        Self { http, url, authorization: format!("Bearer {token}") }
    }

    pub(crate) fn call(&self, tool: &str, arguments: &Value) -> Answer {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } });
        let request = self
            .http
            .post(&self.url)
            .header("authorization", &self.authorization)
            .header("mcp-protocol-version", "2025-11-25");
        let text = request
            .send(body.to_string())
            .and_then(|mut it| it.body_mut().read_to_string())
            .unwrap_or_default();
        let answer: Value = serde_json::from_str(&text).unwrap_or_default();
        let result = answer["result"].clone();
        let outcome = match &result {
            Value::Null => answer["code"].as_str().unwrap_or("no_answer"),
            _ if result["isError"] == true => {
                result["structuredContent"]["code"].as_str().unwrap_or("error")
            }
            _ if result["_meta"]["heeded/receipt"]["replay"] == true => "replay",
            _ => "ran",
        };
        Answer { outcome: outcome.to_owned(), result }
    }
}

impl Answer {
    /// Empty if there is none.
    pub(super) fn text_at(&self, pointer: &str) -> &str {
        self.result.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }
}
