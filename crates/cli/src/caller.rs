//! Who gives a command that an agent may give too.

use heeded::agent::{Reply, Request};
use heeded::{AgentHandle, Heeded};

/// Sends a command's requests. The command renders the replies, on this machine.
pub(crate) struct Caller {
    handle: AgentHandle,
    /// `None` for an agent. The owner is shown more.
    pub(crate) owner: Option<Heeded>,
    /// How a suggested command starts.
    pub(crate) heeded: String,
    pub(crate) is_remote: bool,
}

impl Caller {
    pub(crate) fn agent(handle: AgentHandle, heeded: String) -> Self {
        Self { handle, owner: None, heeded, is_remote: false }
    }

    /// A server needs neither `--home` nor `--project`, so no suggested command has them.
    pub(crate) fn remote(handle: AgentHandle) -> Self {
        Self { handle, owner: None, heeded: "heeded".into(), is_remote: true }
    }

    pub(crate) fn owner(owner: Heeded, heeded: String) -> Self {
        Self { handle: AgentHandle::from(&owner), owner: Some(owner), heeded, is_remote: false }
    }

    pub(crate) fn ask(&self, request: Request) -> heeded::Result<Reply> {
        self.handle.ask(request)
    }
}

/// Sends a request, and takes out of the reply what its variant holds.
macro_rules! ask {
    ($caller:expr, $request:expr => $variant:ident) => {
        $caller.ask($request).and_then(|reply| match reply {
            heeded::agent::Reply::$variant(answer) => Ok(answer),
            other => Err(other.unexpected()),
        })
    };
}
pub(crate) use ask;
