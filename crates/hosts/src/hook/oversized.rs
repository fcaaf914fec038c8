//! An event that is too large to hold. Only its names are read, to tell whether a rule may be about it.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use heeded::AgentHandle;
use heeded::actions::{self, Action};
use heeded::agent::Service;
use heeded::guard::Call;
use serde::Deserialize;

use super::{HookAnswer, MAX_EVENT_BYTES};
use crate::Host;

/// Past this, not even its names are looked for.
const MAX_SKIMMED_BYTES: u64 = 4 * MAX_EVENT_BYTES;

#[derive(Deserialize)]
struct Names {
    /// Copilot CLI names no event, so any of its events that has a tool is taken for a call.
    #[serde(alias = "hookEventName")]
    hook_event_name: Option<String>,
    #[serde(default, alias = "toolName")]
    tool_name: String,
    cwd: Option<PathBuf>,
}

impl Names {
    fn is_before_a_call(&self) -> bool {
        let is_so_named =
            |name: &String| ["PreToolUse", "preToolUse", "BeforeTool"].contains(&name.as_str());
        self.hook_event_name.as_ref().map_or(!self.tool_name.is_empty(), is_so_named)
    }
}

pub(super) fn answer<S: Service>(
    host: Host,
    event: impl Read,
    agent_in: impl Fn(&Path) -> AgentHandle<S>,
) -> HookAnswer {
    let must_deny =
        match serde_json::from_reader::<_, Names>(BufReader::new(event.take(MAX_SKIMMED_BYTES))) {
            Ok(names) if names.is_before_a_call() => {
                let agent = agent_in(names.cwd.as_deref().unwrap_or(".".as_ref()));
                let callers = [host].into_iter().chain(host.adapter().guests().iter().copied());
                let mut renamed = callers.flat_map(|caller| caller.adapter().renamed_tools());
                let tool = renamed.find(|tool| tool.is_called(&names.tool_name));
                let tool = tool.map_or(names.tool_name.as_str(), |tool| tool.common);
                agent.may_have_rules_on(
                    &Call::new(tool, "{}").with_action(all_it_may_do(host, tool)),
                )
            }
            Ok(_) => false,
            Err(_) => agent_in(".".as_ref()).may_have_rules(),
        };
    let cause = "over Heeded's limit of 64 MiB";
    let refusal = format!(
        "Not run: this call is {cause}, so the rules on it cannot be checked. Make it smaller."
    );
    HookAnswer {
        output: must_deny.then(|| host.adapter().deny(&refusal, None)),
        trouble: Some(format!("the event is {cause}")),
    }
}

/// Stands in for a call of this tool: a shell may run, write and read anything, and an editor may write.
fn all_it_may_do(host: Host, tool: &str) -> Action {
    let sample =
        r#"{"command":"cat a > b","file_path":"a","notebook_path":"a","path":"a","edits":[]}"#;
    match host.owner_of(tool).and_then(|_| Host::action_of(tool, sample)) {
        Some(action) if action.unknown.is_some() => actions::shell("cat a > b"),
        action => action.unwrap_or_default(),
    }
}
