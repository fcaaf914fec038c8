//! The first release's functions. They only forward.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use heeded::{Heeded, Sha256};

use crate::http::{Endpoint, Headers, Reply};

/// Serves one client as the agent that `heeded` acts for.
#[deprecated(note = "use `serve_agent`")]
pub fn serve(heeded: &Heeded, input: impl BufRead, output: impl Write + Send) -> io::Result<()> {
    crate::serve_agent(heeded.into(), input, output)
}

impl Endpoint {
    /// Answers one POST for an agent. `caller` tells its token from others, and `project` is its own.
    #[deprecated(note = "use `Endpoint::answer`")]
    pub fn post(
        &self,
        agent: Heeded,
        (caller, project): (Sha256, &str),
        headers: &Headers,
        body: &[u8],
        cancelled: &Arc<AtomicBool>,
    ) -> Reply {
        self.answer((&agent).into(), caller, project, headers, body, cancelled)
    }
}
