//! All that is particular to a host. To add one, write its adapter and put it in the list below.

mod claude_code;
mod codex;
pub(crate) mod copilot;
mod cursor;
pub(crate) mod gemini;
pub(crate) mod hermes;
mod opencode;
mod renamed;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heeded::actions::Action;
use heeded::agent::Advice;
use heeded::guard::{Argument, Boundary, Server};
use heeded::sessions::Ending;
use heeded::{AgentHandle, Result};

use crate::doctor::{self, Problem};
use crate::hook::{self, Event, Moment, ToolUse};
use crate::input::Input;
use crate::install::Sharing;
use crate::settings::Entry;
use crate::{Change, Finding, HOOK_PATIENCE, HookAnswer, Installer, Options};
pub(crate) use renamed::{Renamed, in_common_terms};

macro_rules! hosts {
    ($($(#[$doc:meta])* $host:ident = $name:literal => $adapter:expr,)+) => {
        heeded_receipts::named_enum! {
            /// A host that Heeded knows.
            #[non_exhaustive]
            pub enum Host {
                $($(#[$doc])* $host = $name,)+
            }
        }

        impl Host {
            /// Every host.
            pub const ALL: [Self; [$($name),+].len()] = [$(Self::$host),+];

            pub(crate) fn adapter(self) -> &'static dyn Adapter {
                match self {
                    $(Self::$host => &$adapter,)+
                }
            }
        }
    };
}

hosts! {
    /// Claude Code.
    ClaudeCode = "claude-code" => claude_code::ClaudeCode,
    /// Codex CLI.
    Codex = "codex" => codex::Codex,
    /// Hermes Agent.
    Hermes = "hermes" => hermes::Hermes,
    /// Gemini CLI.
    Gemini = "gemini" => gemini::Gemini,
    /// GitHub Copilot, in its CLI and in VS Code.
    Copilot = "copilot" => copilot::Copilot,
    /// OpenCode.
    OpenCode = "opencode" => opencode::OpenCode,
    /// Cursor.
    Cursor = "cursor" => cursor::Cursor,
}

/// A host's tools by name, each with whether it only reads.
pub(crate) type Tools = BTreeMap<String, bool>;

/// Gives the agent's handle for a folder. It waits only so long for a locked store.
pub(crate) type AgentIn<'a> = &'a dyn Fn(&Path, Duration) -> AgentHandle;

/// One host. The defaults describe a host with hooks in the format that Claude Code and Codex share.
pub(crate) trait Adapter {
    /// Other names that a user may type for it.
    fn aliases(&self) -> &'static [&'static str] {
        &[]
    }

    /// What shows that it is used: files in a checkout, `~/` and a folder in the user's home, or `$`
    /// and a program on the PATH.
    fn signs(&self) -> &'static [&'static str];

    // Its tools.

    /// Its tools that do what Claude Code's or Codex's do. Rules know them by those common names.
    fn renamed_tools(&self) -> &'static [Renamed] {
        &[]
    }

    /// The names of its other tools that may write, with white space between them.
    fn writing_tools(&self) -> &'static str {
        ""
    }

    /// The names of its other tools that only read.
    fn reading_tools(&self) -> &'static str {
        ""
    }

    /// The server under which its tools are registered. Hosts with the same one share their tools'
    /// names, so one rule on `Bash` holds in all of them.
    fn server(&self) -> Server {
        Server { boundary: Boundary::Hook, ..Server::hosted("host") }
    }

    /// Whether its user may choose which tools are guarded, with `--tool` and `--bypass`.
    fn takes_tool_options(&self) -> bool {
        false
    }

    /// Refuses any of these tools that cannot be guarded.
    fn check_tools(&self, _tools: &[String]) -> Result<()> {
        Ok(())
    }

    /// Changes which tools are about to be registered. `registered` has those that already are.
    fn adjust_tools(&self, _: &Installer<'_>, _: &Options, _registered: &[String], _: &mut Tools) {}

    /// What a call of one of its tools would do. `None` if the input is not what it documents.
    fn action(&self, _tool: &str, _: &Input) -> Option<Action> {
        None
    }

    /// The arguments that a tool takes, if they are known.
    fn arguments(&self, _tool: &str) -> &'static [(&'static str, Argument)] {
        &[]
    }

    /// Tools that came after the first release, whose hooks do not see them until it is installed again.
    fn newer_tools(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether its calls of Heeded's MCP server name only themselves, and not their session. A hook
    /// must then announce each one.
    fn announces_mcp_calls(&self) -> bool {
        false
    }

    // Installing.

    /// The files and folders whose loss would switch Heeded off in it. A relative path starts from a
    /// checkout's root.
    fn hook_files(&self) -> Vec<PathBuf>;

    /// Its settings files, each with the entries that Heeded keeps there. The first has
    /// what it cannot do without.
    fn settings(&self, installer: &Installer<'_>, sharing: Sharing) -> Vec<(PathBuf, Vec<Entry>)>;

    /// How the files that are wholly Heeded's must change. Without options, they are removed.
    fn own_files(&self, _: &Installer<'_>, _: Option<&Options>, _: Sharing) -> Result<Vec<Change>> {
        Ok(Vec::new())
    }

    /// Refuses options that it cannot honour, before anything is changed.
    fn check_options(&self, _: &Installer<'_>, _: &Options) -> Result<()> {
        Ok(())
    }

    /// Why uninstalling must leave its files alone, if it must.
    fn reason_to_leave(&self, _: &Installer<'_>) -> Option<String> {
        None
    }

    /// What is left for the user to do after installing.
    fn notes(&self, installer: &Installer<'_>) -> Vec<String>;

    // The doctor's checks.

    /// How well rules on its own tools hold, once it is installed.
    fn examine(&self, _: &Installer<'_>, name: &str) -> Finding {
        doctor::examine_hooks(name)
    }

    /// Rules that are in force and stop nothing. No other problem is reported before this one.
    fn ineffective_rules(&self, _: &Installer<'_>) -> Option<Problem> {
        None
    }

    /// The last check, for when its token works and its files are as they were installed.
    fn examine_intact(&self, _: &Installer<'_>, finding: Finding) -> Finding {
        finding
    }

    // Its events, and the answers to them.

    /// Answers one run of `heeded hook`.
    fn answer(
        &self,
        host: Host,
        input: &mut dyn BufRead,
        _output: &mut dyn Write,
        agent_in: AgentIn<'_>,
    ) -> io::Result<HookAnswer> {
        Ok(hook::answer_event(host, input, |folder| agent_in(folder, HOOK_PATIENCE)))
    }

    /// The other hosts that load its settings, and so run its hooks.
    fn guests(&self) -> &'static [Host] {
        &[]
    }

    /// Whether it has sent this event to another host's hook.
    fn has_sent(&self, _: &Event) -> bool {
        false
    }

    /// Puts into the common form what an event says in a form of its own.
    fn translate(&self, _: &mut Event) {}

    /// Whether it gives its model the advice that answers this event. What it drops is not delivered.
    fn hears(&self, _: Moment, _: &Event) -> bool {
        true
    }

    /// The rule files that it puts into its model's context by itself, from this root of a checkout.
    fn loaded_files(&self, _root: &Path) -> Vec<String> {
        Vec::new()
    }

    /// What a subagent that is starting has been asked to do, or nothing if that cannot be found.
    fn task_of_subagent(&self, event: &Event) -> String {
        event.prompt.clone()
    }

    /// What a call of one of its tools does.
    fn tool_use(&self, _: &Event) -> ToolUse {
        ToolUse::default()
    }

    /// Whether a call succeeded, if the host says.
    fn succeeded(&self, event: &Event) -> Option<bool> {
        event.stated_success()
    }

    /// How the latest calls ended, by their ids, for a host whose events do not say. Only calls that ran
    /// or had no effect are among them.
    fn late_results(&self, _: &Event) -> BTreeMap<String, Ending> {
        BTreeMap::new()
    }

    /// The answer that adds text to the model's context, or tells the person something.
    fn advise(&self, event: &Event, advice: &Advice) -> Option<String> {
        hook::answers::advise(&event.name, advice)
    }

    /// The answer that stops a call. `for_the_user` is shown to the person, and not to the model.
    fn deny(&self, reason: &str, for_the_user: Option<&str>) -> String {
        hook::answers::denial(reason, for_the_user).to_string()
    }

    /// The answer that makes its agent go on, when that is about to end its turn.
    fn go_on(&self, _: &Event, reason: &str) -> String {
        hook::answers::go_on(reason).to_string()
    }

    /// Whether this event is known to come from a host that asks its user when it is told to.
    fn can_ask(&self, _: &Event) -> bool {
        false
    }
}

/// Those of these rule files that a checkout has.
fn present(root: &Path, files: &[&str]) -> Vec<String> {
    files.iter().filter(|file| root.join(file).is_file()).map(|file| (*file).to_owned()).collect()
}
