//! What can be asked of any host. Its adapter has the answers.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use heeded::AgentHandle;
use heeded::actions::Action;
use heeded::guard::{Call, HostTool};

use crate::input::Input;
use crate::{HookAnswer, Host};

/// The host that reads each tool's calls. Where two have a tool, the later one does: Codex's shell takes
/// all that Claude Code's does, and a list of words too.
static HOSTS_BY_TOOL: LazyLock<HashMap<&str, Host>> = LazyLock::new(|| {
    Host::ALL.into_iter().flat_map(|host| host.tools().map(move |(name, _)| (name, host))).collect()
});

impl Host {
    /// The host that a user means by a name or an alias, in any case.
    pub fn from_typed_name(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let is_meant = |host: &Self| host.adapter().aliases().contains(&name.as_str());
        Self::from_name(&name).or_else(|| Self::ALL.into_iter().find(is_meant))
    }

    /// Whether [`Options::tools`](crate::Options::tools) and `bypass` mean anything to it.
    pub fn takes_tool_options(self) -> bool {
        self.adapter().takes_tool_options()
    }

    /// Answers one run of `heeded hook`. A plugin's dialogue is written to `output`, and a hook's
    /// answer is returned. `agent_in` gives the agent's handle for a folder, and is told how long that
    /// may wait for a locked store.
    pub fn answer(
        self,
        mut input: impl BufRead,
        mut output: impl Write,
        agent_in: impl Fn(&Path, Duration) -> AgentHandle,
    ) -> io::Result<HookAnswer> {
        self.adapter().answer(self, &mut input, &mut output, &agent_in)
    }

    /// Every host's own tools, as far as they are known before it is installed.
    pub fn all_tools() -> Vec<HostTool> {
        let of_host = |host: Self| {
            let server = host.adapter().server().name;
            host.tools()
                .map(move |(name, _)| HostTool::new(&server, name, host.adapter().arguments(name)))
        };
        Self::ALL.into_iter().flat_map(of_host).collect()
    }

    /// What a call of any host's tool would do, with its paths as they are written. `None` for a tool
    /// that no host has.
    pub fn action_of(tool: &str, arguments: &str) -> Option<Action> {
        let host = HOSTS_BY_TOOL.get(tool)?;
        Some(Input::action(arguments, |input| host.adapter().action(tool, input)))
    }

    /// The same call, with what it would do and where. A tool may name a working folder of its own.
    pub(crate) fn describe(self, call: Call, folder: &Path) -> Call {
        let Some(owner) = self.owner_of(call.tool()) else { return call };
        let mut folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let action = Input::action(call.arguments(), |input| {
            folder.extend(input.text("workdir"));
            owner.adapter().action(call.tool(), input)
        });
        call.with_action(action).in_folder(&folder.components().as_path().to_string_lossy())
    }

    /// An agent in one host may not take the hooks out of another.
    pub(crate) fn all_hook_files() -> Vec<PathBuf> {
        Self::ALL.iter().flat_map(|host| host.adapter().hook_files()).collect()
    }

    /// Its own tools, each with whether it only reads.
    pub(crate) fn tools(self) -> impl Iterator<Item = (&'static str, bool)> {
        let writes = self.adapter().writing_tools().split_whitespace().map(|name| (name, false));
        writes.chain(self.adapter().reading_tools().split_whitespace().map(|name| (name, true)))
    }

    /// Its own tools, and the common ones that its renamed tools stand for.
    pub(crate) fn needed_tools(self) -> impl Iterator<Item = (&'static str, bool)> {
        let is_renamed =
            move |name| self.adapter().renamed_tools().iter().any(|tool| tool.common == name);
        let common =
            self.sharing_tools().flat_map(Self::tools).filter(move |(name, _)| is_renamed(*name));
        self.tools().chain(common)
    }

    /// The names by which it calls the tools that a hook is for.
    pub(crate) fn hooked_tools(self) -> Vec<&'static str> {
        let renamed =
            self.adapter().renamed_tools().iter().flat_map(|tool| tool.own.split_whitespace());
        self.tools().map(|(name, _)| name).chain(renamed).collect()
    }

    /// This host, and the others whose tools are registered under the same server.
    pub(crate) fn sharing_tools(self) -> impl Iterator<Item = Self> {
        let server = self.adapter().server().name;
        Self::ALL.into_iter().filter(move |host| host.adapter().server().name == server)
    }

    /// The one among those that has this tool. The proxy's tools are no host's, so they are never
    /// judged twice.
    pub(crate) fn owner_of(self, tool: &str) -> Option<Self> {
        let mut hosts = [self].into_iter().chain(self.sharing_tools());
        hosts.find(|host| host.tools().any(|(name, _)| name == tool))
    }
}
