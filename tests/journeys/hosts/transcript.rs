//! A transcript of Claude Code's, written a record at a time.

use std::fmt;
use std::path::Path;

use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Transcript {
    records: Vec<Value>,
    /// The keys that every further record has.
    envelope: Value,
}

impl Transcript {
    pub(super) fn new(session: &str, folder: &Path) -> Self {
        let envelope = json!({"sessionId": session, "cwd": folder, "version": "2.1.358"});
        Self { records: Vec::new(), envelope }.on("2026-03-02")
    }

    pub(super) fn on(mut self, day: &str) -> Self {
        self.envelope["day"] = json!(day);
        self
    }

    pub(super) fn of_subagent(mut self, name: &str) -> Self {
        self.envelope["isSidechain"] = json!(true);
        self.envelope["agentId"] = json!(name);
        self
    }

    /// A new session that starts with a copy of this one's records.
    pub(super) fn forked_as(&self, session: &str) -> Self {
        let mut fork = self.clone();
        for record in fork.records.iter_mut().chain([&mut fork.envelope]) {
            record["sessionId"] = json!(session);
        }
        fork
    }

    pub(super) fn call(self, tool: &str, input: &Value, result: &str, is_error: bool) -> Self {
        let id = format!("toolu_{}", self.records.len());
        let call = json!([{"type": "tool_use", "id": id, "name": tool, "input": input}]);
        let answer = json!([{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}]);
        self.with("assistant", json!({"content": call})).with("user", json!({"content": answer}))
    }

    pub(super) fn run(self, command: &str) -> Self {
        self.call("Bash", &json!({"command": command}), "", false)
    }

    pub(super) fn with(mut self, kind: &str, message: Value) -> Self {
        let number = self.records.len();
        let mut record = self.envelope.clone();
        let day = record["day"].take();
        let time = format!("{}T09:{:02}:{:02}Z", day.as_str().unwrap(), number / 60, number % 60);
        record["uuid"] = json!(format!("{} {} {number}", record["sessionId"], record["agentId"]));
        record["timestamp"] = json!(time);
        record["type"] = json!(kind);
        record["message"] = message;
        self.records.push(record);
        self
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.records.iter().try_for_each(|record| writeln!(f, "{record}"))
    }
}
