//! An event, as Claude Code and Codex document it. Another host's adapter translates its own into that.

use std::fs;
use std::path::{Path, PathBuf};

use heeded::Sha256;
use heeded::actions::shows_failure;
use heeded::guard::Call;
use heeded_receipts::Json;
use heeded_receipts::text::without_half_characters;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Moment;
use crate::adapters::{Renamed, in_common_terms};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Event {
    #[serde(rename = "hook_event_name", alias = "hookEventName")]
    pub(crate) name: String,
    #[serde(alias = "sessionId")]
    pub(crate) session_id: String,
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) prompt: String,
    #[serde(alias = "toolName")]
    pub(crate) tool_name: String,
    /// Set in a subagent, which has a context of its own.
    pub(crate) agent_id: Option<String>,
    pub(crate) transcript_path: Option<PathBuf>,
    /// Set when a hook has already made the agent go on in this turn.
    pub(crate) stop_hook_active: bool,
    /// What a call that failed has printed.
    #[serde(alias = "error_message")]
    error: Option<Box<RawValue>>,
    turn_id: Option<String>,
    #[serde(alias = "generation_id")]
    prompt_id: Option<String>,
    tool_use_id: Option<String>,
    /// Codex sets it on a patch that it has taken out of a shell command.
    parent_tool_use_id: Option<String>,
    /// As text, so that the guard sees every digit and every repeated key.
    #[serde(alias = "toolArgs")]
    tool_input: Option<Box<RawValue>>,
    #[serde(alias = "toolResult", alias = "tool_result", alias = "tool_output")]
    tool_response: Option<Box<RawValue>>,
    /// Gemini CLI, Copilot and VS Code send it. Claude Code does not.
    pub(crate) timestamp: Option<Box<RawValue>>,
    /// Only Copilot CLI sends it, at the end of a turn.
    #[serde(rename = "stopReason")]
    pub(crate) stop_reason: Option<IgnoredAny>,
    /// Why a session starts.
    pub(crate) source: Option<IgnoredAny>,
    /// Why a context is compacted.
    pub(crate) trigger: Option<IgnoredAny>,
    /// Copilot's adapter sets it, since the CLI and VS Code read different answers.
    #[serde(skip)]
    pub(crate) is_from_copilot_cli: bool,
    // Only Cursor sends the next six.
    pub(crate) cursor_version: Option<IgnoredAny>,
    pub(crate) conversation_id: Option<String>,
    pub(crate) workspace_roots: Vec<PathBuf>,
    pub(crate) loop_count: u32,
    pub(crate) status: Option<String>,
    pub(crate) failure_type: Option<String>,
    /// Whether the call succeeded, as its host's adapter has found.
    #[serde(skip)]
    succeeded: Option<bool>,
}

impl Event {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        serde_json::from_str(&without_half_characters(&String::from_utf8_lossy(bytes))).map_err(
            |it| {
                format!(
                    "the event is not the documented JSON, at line {}, column {}",
                    it.line(),
                    it.column()
                )
            },
        )
    }

    /// Whether an event that cannot be read may come before a call. One that was cut short may have
    /// lost its name, so a call's input is enough unless the event says that the call is over.
    pub(crate) fn may_be_a_call(bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
        has_any(&["\"PreToolUse\"", "\"preToolUse\"", "\"BeforeTool\""])
            || (has_any(&["\"tool_input\"", "\"toolArgs\""])
                && !has_any(&["\"PostToolUse", "\"postToolUse", "\"AfterTool\"", "\"toolResult\""]))
    }

    /// Gives its call the common names of its tool and arguments.
    pub(crate) fn rename_call(&mut self, tools: &[Renamed]) {
        let input = self.tool_input.as_deref().map_or("{}", RawValue::get);
        if let Some((tool, input)) = in_common_terms(tools, &self.tool_name, input) {
            self.tool_name = tool.to_owned();
            self.tool_input = RawValue::from_string(input).ok();
        }
    }

    /// Says how its call ended, and what that printed.
    pub(crate) fn set_result(&mut self, succeeded: Option<bool>, printed: &str) {
        self.succeeded = succeeded;
        self.tool_response = serde_json::value::to_raw_value(printed).ok();
    }

    pub(crate) fn has_result(&self) -> bool {
        self.tool_response.is_some()
    }

    pub(crate) fn has_error(&self) -> bool {
        self.error.is_some()
    }

    pub(crate) fn moment(&self) -> Option<Moment> {
        Some(match self.name.to_lowercase().as_str() {
            "sessionstart" => Moment::Start,
            "subagentstart" if self.agent_id.is_some() => Moment::SubagentStart,
            "precompact" | "postcompact" => Moment::Compaction,
            "userpromptsubmit" | "beforesubmitprompt" | "beforeagent" => Moment::Prompt,
            "pretooluse" | "beforetool" => Moment::BeforeCall,
            "posttooluse" | "posttoolusefailure" | "aftertool" => Moment::AfterCall,
            // A subagent's end has another name, and is not gated.
            "stop" | "afteragent" => Moment::Finish,
            _ => return None,
        })
    }

    /// Whether it is the event that some hosts keep for a call that has failed.
    pub(crate) fn is_about_a_failure(&self) -> bool {
        self.name.eq_ignore_ascii_case("PostToolUseFailure")
    }

    /// Names one model's context.
    pub(crate) fn conversation(&self) -> String {
        format!("{} {}", self.session_id, self.agent_id.as_deref().unwrap_or_default())
    }

    /// Where the host gives no id, the same words later in the transcript are another turn.
    pub(crate) fn turn(&self) -> String {
        let unnamed = || {
            let length = self
                .transcript_path
                .as_ref()
                .and_then(|it| fs::metadata(it).ok())
                .map_or(0, |it| it.len());
            let time = self.timestamp.as_deref().map_or("", RawValue::get);
            format!("{length} {}{time:.40}", Sha256::of(&self.prompt))
        };
        format!(
            "{} {}",
            self.session_id,
            self.turn_id.clone().or(self.prompt_id.clone()).unwrap_or_else(unnamed)
        )
    }

    /// Codex names each turn, and Claude Code does not.
    pub(crate) fn has_turn_id(&self) -> bool {
        self.turn_id.is_some()
    }

    /// The root of the checkout that the host works in.
    pub(crate) fn root(&self) -> &Path {
        let root = self.folder().ancestors().find(|folder| folder.join(".git").exists());
        root.unwrap_or(self.folder())
    }

    /// The folder that the host works in.
    pub(crate) fn folder(&self) -> &Path {
        self.cwd.as_deref().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
    }

    pub(crate) fn call(&self) -> Call {
        let call =
            Call::new(&self.tool_name, self.tool_input.as_deref().map_or("{}", RawValue::get));
        // Without both ids, nothing shows that two events are about one call.
        let id = self.tool_use_id.as_deref().unwrap_or_default();
        if id.trim().is_empty() || self.session_id.trim().is_empty() {
            return call;
        }
        let operation = |id: &str| {
            serde_json::json!([self.session_id, self.agent_id, self.turn_id, id]).to_string()
        };
        let call = call.with_operation(&operation(id));
        let call = call.with_id_in_host(self.call_id().unwrap_or(id));
        match &self.parent_tool_use_id {
            Some(parent) => call.as_part_of(&operation(parent)),
            None => call,
        }
    }

    /// The host's id for the call. A part of another call goes by that call's.
    pub(crate) fn call_id(&self) -> Option<&str> {
        let id = self.parent_tool_use_id.as_deref().or(self.tool_use_id.as_deref());
        id.filter(|id| !id.trim().is_empty())
    }

    pub(crate) fn input(&self, key: &str) -> Option<String> {
        Some(parsed(self.tool_input.as_deref()).get(key)?.as_str()?.to_owned())
    }

    /// A path in the call, from the folder that the host works in.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        self.cwd.clone().unwrap_or_default().join(path)
    }

    pub(crate) fn response(&self) -> Json {
        parsed(self.tool_response.as_deref())
    }

    /// Whether the call succeeded, if the event's own fields say.
    pub(crate) fn stated_success(&self) -> Option<bool> {
        let response = self.response();
        let was_interrupted = response.get("interrupted") == Some(&Json::Bool(true));
        if self.is_about_a_failure() || was_interrupted {
            return Some(false);
        }
        self.succeeded.or(response.get("exit_code").map(|code| code.to_string() == "0"))
    }

    /// Whether what a command printed plainly shows a failure.
    pub(crate) fn shows_failure(&self) -> bool {
        self.streams().iter().any(|stream| shows_failure(stream))
    }

    /// All that a command has printed.
    pub(crate) fn streams(&self) -> Vec<String> {
        let (response, error) = (self.response(), parsed(self.error.as_deref()));
        let streams =
            ["stdout", "stderr", "output"].into_iter().filter_map(|key| response.get(key));
        streams.chain([&response, &error]).filter_map(Json::as_str).map(String::from).collect()
    }

    /// What a command printed, unless the host put that in a file and showed its model only the start.
    pub(crate) fn output(&self) -> String {
        let response = self.response();
        let text =
            ["stdout", "output"].iter().find_map(|key| response.get(key)).unwrap_or(&response);
        text.as_str()
            .filter(|_| response.get("persistedOutputPath").is_none())
            .unwrap_or_default()
            .to_owned()
    }
}

/// Only texts and flags are read from a call's input and its response.
fn parsed(raw: Option<&RawValue>) -> Json {
    raw.and_then(|raw| Json::parse_without_bulk(raw.get(), |_| false).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    impl Event {
        pub(crate) fn after(tool: &str, response: &Value) -> Self {
            let event = json!({"tool_name": tool, "tool_response": response});
            Self::parse(event.to_string().as_bytes()).unwrap()
        }
    }

    #[test]
    fn output_that_went_to_a_file_was_not_seen() {
        let response = json!({"stdout": "unseen", "persistedOutputPath": "out"});
        assert_eq!(Event::after("Bash", &response).output(), "");
    }
}
