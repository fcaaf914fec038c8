//! One conversation of a host, as the events that its hooks get.

use std::cell::Cell;

use serde_json::{Value, json};

use super::Installed;

pub(super) struct Conversation<'a> {
    host: &'a Installed,
    id: &'a str,
    subagent: Option<&'a str>,
    calls: Cell<usize>,
}

impl Installed {
    pub(super) fn conversation<'a>(&'a self, id: &'a str) -> Conversation<'a> {
        Conversation { host: self, id, subagent: None, calls: Cell::new(0) }
    }
}

impl<'a> Conversation<'a> {
    pub(super) fn subagent(&self, name: &'a str) -> Self {
        Self { subagent: Some(name), calls: Cell::new(0), ..*self }
    }

    pub(super) fn send(&self, name: &str, mut event: Value) -> Value {
        event["hook_event_name"] = json!(name);
        event["cwd"] = json!(self.host.sandbox.path(""));
        event["session_id"] = json!(self.id);
        if let Some(subagent) = self.subagent {
            event["agent_id"] = json!(subagent);
        }
        serde_json::from_str(&self.host.raw(&event.to_string())).unwrap_or_default()
    }

    pub(super) fn prompt(&self, text: &str) -> Value {
        self.send("UserPromptSubmit", json!({"prompt": text, "prompt_id": self.next_id()}))
    }

    /// The event of a call that is let through, or else why it is not.
    pub(super) fn begin(&self, tool: &str, input: Value) -> Result<Value, String> {
        let event = json!({"tool_name": tool, "tool_use_id": self.next_id(), "tool_input": input});
        let answer = self.send("PreToolUse", event.clone());
        match answer["hookSpecificOutput"]["permissionDecisionReason"].as_str() {
            Some(reason) => Err(reason.to_owned()),
            None => Ok(event),
        }
    }

    pub(super) fn succeed(&self, mut call: Value, response: Value) {
        call["tool_response"] = response;
        self.send("PostToolUse", call);
    }

    /// Runs a command that prints this, and says why it was stopped if it was.
    pub(super) fn run_printing(&self, command: &str, stdout: &str) -> Result<(), String> {
        let call = self.begin("Bash", json!({"command": command}))?;
        self.succeed(call, json!({"stdout": stdout, "stderr": ""}));
        Ok(())
    }

    pub(super) fn run(&self, command: &str) -> Result<(), String> {
        self.run_printing(command, "")
    }

    pub(super) fn fail(&self, command: &str) {
        let mut call = self.begin("Bash", json!({"command": command})).unwrap();
        call["error"] = json!("Exit code 1");
        self.send("PostToolUseFailure", call);
    }

    pub(super) fn write(&self, file: &str, content: &str) {
        let input = json!({"file_path": self.host.sandbox.path(file), "content": content});
        self.succeed(self.begin("Write", input).unwrap(), json!({"type": "create"}));
    }

    /// Ends the turn, and says why the agent must go on if it must.
    pub(super) fn finish(&self, is_repeat: bool) -> Result<(), String> {
        let answer = self.send("Stop", json!({"stop_hook_active": is_repeat}));
        assert!(answer.is_null() || answer["decision"] == "block");
        answer["reason"].as_str().map_or(Ok(()), |reason| Err(reason.to_owned()))
    }

    pub(super) fn next_id(&self) -> String {
        self.calls.set(self.calls.get() + 1);
        format!("{}-{}", self.subagent.unwrap_or("main"), self.calls.get())
    }
}
