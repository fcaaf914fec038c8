//! What can be asked of any host. Its adapter has the answers.

use std::io::{self, BufRead, Write};
use std::path::Path;
use std::time::Duration;

use heeded::AgentHandle;

use crate::{HookAnswer, Host};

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

    /// Its own tools, each with whether it only reads.
    pub(crate) fn tools(self) -> impl Iterator<Item = (&'static str, bool)> {
        let writes = self.adapter().writing_tools().split_whitespace().map(|name| (name, false));
        writes.chain(self.adapter().reading_tools().split_whitespace().map(|name| (name, true)))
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
