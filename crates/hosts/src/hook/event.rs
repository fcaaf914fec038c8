//! An event, as Claude Code and Codex document it.

use std::fs;
use std::path::PathBuf;

use heeded::Sha256;
use heeded::guard::Call;
use heeded_receipts::Json;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Host;

const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    #[serde(rename = "hook_event_name")]
    pub(super) name: String,
    pub(super) session_id: String,
    pub(super) cwd: Option<PathBuf>,
    pub(super) prompt: String,
    pub(super) tool_name: String,
    /// Set in a subagent, which has a context of its own.
    pub(super) agent_id: Option<String>,
    transcript_path: Option<PathBuf>,
    turn_id: Option<String>,
    prompt_id: Option<String>,
    tool_use_id: Option<String>,
    /// As text, so that the guard sees every digit and every repeated key.
    tool_input: Option<Box<RawValue>>,
    tool_response: Option<Box<RawValue>>,
}

impl Event {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_slice(bytes).map_err(|it| {
            format!(
                "the event is not the documented JSON, at line {}, column {}",
                it.line(),
                it.column()
            )
        })
    }

    /// Whether an event that cannot be read may come before a call. One that was cut short may have
    /// lost its name, so a call's input is enough unless the event says that the call is over.
    pub(super) fn may_be_a_call(bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        text.contains("\"PreToolUse\"")
            || (text.contains("\"tool_input\"") && !text.contains("\"PostToolUse"))
    }

    /// Names one model's context.
    pub(super) fn conversation(&self) -> String {
        format!("{} {}", self.session_id, self.agent_id.as_deref().unwrap_or_default())
    }

    /// Where the host gives no id, the same words later in the transcript are another turn.
    pub(super) fn turn(&self) -> String {
        let unnamed = || {
            let length = self
                .transcript_path
                .as_ref()
                .and_then(|it| fs::metadata(it).ok())
                .map_or(0, |it| it.len());
            format!("{length} {}", Sha256::of(&self.prompt))
        };
        format!(
            "{} {}",
            self.session_id,
            self.turn_id.clone().or(self.prompt_id.clone()).unwrap_or_else(unnamed)
        )
    }

    pub(super) fn call(&self) -> Call {
        let call =
            Call::new(&self.tool_name, self.tool_input.as_deref().map_or("{}", RawValue::get));
        // Without both ids, nothing shows that two events are about one call.
        let id = self.tool_use_id.as_deref().unwrap_or_default();
        if id.trim().is_empty() || self.session_id.trim().is_empty() {
            return call;
        }
        let key = serde_json::json!([self.session_id, self.agent_id, self.turn_id, id]);
        call.with_operation(&key.to_string())
    }

    pub(super) fn input(&self, key: &str) -> Option<String> {
        Some(parsed(self.tool_input.as_deref()).get(key)?.as_str()?.to_owned())
    }

    /// The files that a call is about.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let patch =
            self.input("command").filter(|_| self.tool_name == "apply_patch").unwrap_or_default();
        let patched = patch
            .lines()
            .filter_map(|line| PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it)));
        let named = ["file_path", "notebook_path"].into_iter().filter_map(|key| self.input(key));
        let base = self.cwd.clone().unwrap_or_default();
        named.chain(patched.map(|it| it.trim().to_owned())).map(|it| base.join(it)).collect()
    }

    /// What the host reports. Codex tells of a failed command in the same event as of any other.
    pub(super) fn succeeded(&self, host: Host) -> Option<bool> {
        let response = parsed(self.tool_response.as_deref());
        // Only a patch's answer has a header. A command's is its own output, which can say anything.
        let header = response
            .as_str()
            .filter(|_| self.tool_name == "apply_patch")
            .and_then(|it| it.lines().next()?.strip_prefix("Exit code: "));
        match response.get("exit_code").map(Json::to_string).as_deref().or(header) {
            _ if self.name == "PostToolUseFailure"
                || response.get("interrupted") == Some(&Json::Bool(true)) =>
            {
                Some(false)
            }
            Some(code) => Some(code == "0"),
            None => (host == Host::ClaudeCode && response.get("backgroundTaskId").is_none())
                .then_some(true),
        }
    }

    /// What a command printed, unless the host put that in a file and showed its model only the start.
    pub(super) fn output(&self) -> String {
        let response = parsed(self.tool_response.as_deref());
        let text =
            ["stdout", "output"].iter().find_map(|key| response.get(key)).unwrap_or(&response);
        text.as_str()
            .filter(|_| response.get("persistedOutputPath").is_none())
            .unwrap_or_default()
            .to_owned()
    }
}

fn parsed(raw: Option<&RawValue>) -> Json {
    raw.and_then(|it| it.get().parse().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn after(tool: &str, response: &Value) -> Event {
        Event::parse(json!({"tool_name": tool, "tool_response": response}).to_string().as_bytes())
            .unwrap()
    }

    #[test]
    fn only_what_the_host_itself_says_counts() {
        let header = json!("Exit code: 0\n");
        assert_eq!(
            ["Bash", "apply_patch"].map(|it| after(it, &header).succeeded(Host::Codex)),
            [None, Some(true)]
        );
        assert_eq!(
            after("Bash", &json!({"backgroundTaskId": "b1"})).succeeded(Host::ClaudeCode),
            None
        );
        assert_eq!(
            after("Bash", &json!({"stdout": "unseen", "persistedOutputPath": "out"})).output(),
            ""
        );
    }
}
