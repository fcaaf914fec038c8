//! How each host words its events, and where it looks in an answer. Cursor's and VS Code's are as
//! their makers document them. The others are as the real programs send them.

use serde_json::{Value, json};

/// What happens in a conversation.
#[derive(Clone, Copy)]
pub(super) enum Happening<'a> {
    Start,
    Prompt(&'a str),
    Before(Tool<'a>),
    /// With a command's exit code.
    After(Tool<'a>, u8),
    Finish,
}

#[derive(Clone, Copy)]
pub(super) enum Tool<'a> {
    Shell(&'a str),
    Write(&'a str, &'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    ClaudeCode,
    Codex,
    Gemini,
    Copilot,
    /// Copilot CLI, to a hook in Claude Code's settings.
    CopilotAsClaude,
    VsCode,
    OpenCode,
    Cursor,
}

use Dialect::{ClaudeCode, Codex, Copilot, CopilotAsClaude, Cursor, Gemini, OpenCode, VsCode};
use Happening::{After, Before, Finish, Prompt, Start};

impl Dialect {
    /// `number` tells one call or turn from another, in hosts that do.
    pub(super) fn event(self, happening: Happening<'_>, number: u32, folder: &str) -> Value {
        let mut event =
            json!({"hook_event_name": self.name_of(happening), "session_id": "s", "cwd": folder});
        match happening {
            Start => event["source"] = json!("startup"),
            Prompt(prompt) => event["prompt"] = json!(prompt),
            Before(tool) | After(tool, _) => {
                let (name, input) = self.call(tool);
                (event["tool_name"], event["tool_input"]) = (json!(name), input);
                if !matches!(self, Gemini | Copilot | CopilotAsClaude) {
                    event["tool_use_id"] = json!(number.to_string());
                }
            }
            Finish => event["stop_hook_active"] = json!(false),
        }
        if let After(_, code) = happening {
            let (key, result) = self.result(code);
            event[key] = result;
        }
        match self {
            Gemini | CopilotAsClaude | VsCode => {
                event["timestamp"] = json!(format!("2026-01-01T00:00:{number:02}Z"))
            }
            Cursor => {
                (event["conversation_id"], event["generation_id"]) =
                    (json!("s"), json!(number.to_string()));
                (event["cursor_version"], event["workspace_roots"]) =
                    (json!("2.4"), json!([folder]));
            }
            Copilot => return as_copilot_spells_it(event, number),
            ClaudeCode | Codex | OpenCode => {}
        }
        event
    }

    fn name_of(self, happening: Happening<'_>) -> &'static str {
        let names = match self {
            Gemini => ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"],
            Cursor => ["sessionStart", "beforeSubmitPrompt", "preToolUse", "postToolUse", "stop"],
            _ => ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
        };
        match happening {
            After(_, 1..) if self == ClaudeCode => "PostToolUseFailure",
            Start => names[0],
            Prompt(_) => names[1],
            Before(_) => names[2],
            After(..) => names[3],
            Finish => names[4],
        }
    }

    fn call(self, tool: Tool<'_>) -> (&'static str, Value) {
        match tool {
            Tool::Shell(command) => {
                let name = match self {
                    ClaudeCode | Codex | CopilotAsClaude => "Bash",
                    Gemini => "run_shell_command",
                    Copilot | OpenCode => "bash",
                    VsCode => "run_in_terminal",
                    Cursor => "Shell",
                };
                (name, json!({"command": command}))
            }
            Tool::Write(path, text) => match self {
                ClaudeCode | Cursor => ("Write", json!({"file_path": path, "content": text})),
                Codex => (
                    "apply_patch",
                    json!({"command": format!("*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")}),
                ),
                Gemini => ("write_file", json!({"file_path": path, "content": text})),
                Copilot => ("create", json!({"path": path, "file_text": text})),
                CopilotAsClaude => ("Write", json!({"path": path, "file_text": text})),
                VsCode => ("create_file", json!({"filePath": path, "content": text})),
                OpenCode => ("write", json!({"filePath": path, "content": text})),
            },
        }
    }

    fn result(self, code: u8) -> (&'static str, Value) {
        let ended = format!("<shellId: 1 completed with exit code {code}>");
        let failed = if code == 0 { String::new() } else { format!("\nExit Code: {code}") };
        match self {
            ClaudeCode => ("tool_response", json!({"stdout": ""})),
            Codex | OpenCode => ("tool_response", json!({"output": "", "exit_code": code})),
            Gemini => (
                "tool_response",
                json!({"llmContent": format!("Output: (empty){failed}\nProcess Group PGID: 1")}),
            ),
            Copilot => ("toolResult", json!({"resultType": "success", "textResultForLlm": ended})),
            CopilotAsClaude => {
                ("tool_result", json!({"result_type": "success", "text_result_for_llm": ended}))
            }
            VsCode => ("tool_response", json!("")),
            Cursor => ("tool_output", json!(json!({"exitCode": code, "stdout": ""}).to_string())),
        }
    }

    /// What its model is given of an answer.
    pub(super) fn context<'a>(
        self,
        happening: Happening<'_>,
        answer: &'a Value,
    ) -> Option<&'a str> {
        match (self, happening) {
            (Cursor | VsCode, Prompt(_)) | (Cursor | Gemini | OpenCode, Before(_)) => None,
            (Cursor, _) => answer["additional_context"].as_str(),
            (Copilot | CopilotAsClaude, _) => answer["additionalContext"].as_str(),
            _ => answer["hookSpecificOutput"]["additionalContext"].as_str(),
        }
    }

    /// Why an answer stops a call, if it does.
    pub(super) fn denial(self, answer: &Value) -> Option<&str> {
        let (answer, decision, reason) = match self {
            Gemini => (answer, "decision", "reason"),
            Cursor => (answer, "permission", "agent_message"),
            Copilot => (answer, "permissionDecision", "permissionDecisionReason"),
            _ => (&answer["hookSpecificOutput"], "permissionDecision", "permissionDecisionReason"),
        };
        answer[reason].as_str().filter(|_| answer[decision] == "deny")
    }

    /// Why an answer makes the agent go on, if it does.
    pub(super) fn objection(self, answer: &Value) -> Option<&str> {
        match self {
            Cursor => answer["followup_message"].as_str(),
            Gemini => self.denial(answer),
            VsCode => answer["hookSpecificOutput"]["reason"].as_str(),
            _ => answer["reason"].as_str().filter(|_| answer["decision"] == "block"),
        }
    }
}

fn as_copilot_spells_it(mut event: Value, number: u32) -> Value {
    let members = event.as_object_mut().unwrap();
    if members.remove("hook_event_name").unwrap() == "Stop" {
        members.insert("stopReason".into(), json!("end_turn"));
    }
    for (common, own) in
        [("session_id", "sessionId"), ("tool_name", "toolName"), ("tool_input", "toolArgs")]
    {
        if let Some(value) = members.remove(common) {
            members.insert(own.into(), value);
        }
    }
    event["timestamp"] = json!(number);
    event
}
