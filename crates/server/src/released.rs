//! The first release's functions, and the route that its command line uses.

use std::time::Duration;

use heeded::{AgentHandle, Heeded, Result};

use crate::routes::Caller;
use crate::{COMMAND_PATH, Client, HOOK_PATH, Server, Settings};

/// Answers an agent's command with JSON. The command line supplies it.
#[deprecated(note = "use `Server::with_released_commands`")]
pub type Commands = fn(&Heeded, &[u8]) -> Result<String>;

impl Server {
    /// Serves `/v1/command` with this function. Only the first release's command line posts there,
    /// and it expects text that is ready to print.
    pub fn with_released_commands(
        mut self,
        answer: fn(&AgentHandle, &[u8]) -> Result<String>,
    ) -> Self {
        self.site.released_commands =
            Some(Box::new(move |caller, body| answer(caller.visitor.agent(), body)));
        self
    }

    /// Checks the store, and binds.
    #[deprecated(note = "use `Server::new`")]
    #[allow(deprecated)]
    pub fn bind(
        owner: Heeded,
        settings: &Settings,
        commands: Commands,
        on_link: impl Fn(u16, &str) + Send + Sync + 'static,
    ) -> Result<Self> {
        let nobody = owner.as_agent("");
        let answer = move |caller: &Caller, body: &[u8]| {
            let agent = nobody.as_agent(&caller.token).elsewhere();
            commands(&caller.run.iter().cloned().fold(agent, Heeded::with_run), body)
        };
        let mut server = Self::new(owner, settings, on_link)?;
        server.site.released_commands = Some(Box::new(answer));
        Ok(server)
    }
}

impl Client {
    /// Sends an agent's command, and gives the answer.
    #[deprecated(note = "give this client to `heeded::agent::Remote`")]
    pub fn command(&self, request: &[u8]) -> Result<Vec<u8>> {
        self.accepted(self.post(COMMAND_PATH, &[], request, Some(Duration::from_secs(600)))?)
    }

    /// Sends a step of a hook, and gives the answer.
    #[deprecated(note = "give this client to `heeded::agent::Remote`")]
    pub fn hook(&self, request: &[u8]) -> Result<Vec<u8>> {
        self.accepted(self.post(HOOK_PATH, &[], request, Some(Duration::from_secs(5)))?)
    }
}
