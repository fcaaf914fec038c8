//! One client, on standard input and output.

use std::io::{self, BufRead, Write};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use heeded::AgentHandle;
use serde_json::value::RawValue;

use crate::protocol::{Incoming, Request};
use crate::proxy::Proxy;
use crate::running::Running;
use crate::upstream::locked;
use crate::wire::{self, Answer, INTERNAL_ERROR, INVALID_REQUEST};

const MAX_CALLS_AT_ONCE: usize = 64;

struct Server<W> {
    agent: AgentHandle,
    output: Mutex<W>,
    proxy: Proxy,
    /// Set by `initialize`.
    revision: Mutex<Option<&'static str>>,
    running: Running,
}

/// Serves one client as this agent, until the input ends and the calls that are running have been
/// settled.
pub fn serve_agent(
    agent: AgentHandle,
    mut input: impl BufRead,
    output: impl Write + Send,
) -> io::Result<()> {
    let server = Server {
        agent,
        output: Mutex::new(output),
        proxy: Proxy::default(),
        revision: Mutex::default(),
        running: Running::default(),
    };
    thread::scope(|scope| {
        while let Some(line) = wire::read_line(&mut input)? {
            let incoming = match line.as_deref().map(<[u8]>::trim_ascii) {
                Ok([]) => continue,
                Ok(line) => Incoming::parse(line),
                Err(()) => {
                    Incoming::invalid(INVALID_REQUEST, "The message is over the limit of 256 MiB")
                }
            };
            match incoming {
                Incoming::Request(request) => server.request(*request, scope),
                Incoming::Cancel(id) => server.running.cancel(id.get()),
                Incoming::Invalid(id, answer) => server.send(&id, &answer),
                Incoming::Nothing => {}
            }
        }
        Ok(())
    })
}

impl<W: Write + Send> Server<W> {
    fn request<'scope>(&'scope self, request: Request, scope: &'scope Scope<'scope, '_>) {
        let (id, opened) = (request.id.clone(), *locked(&self.revision));
        let revision = match request.revision(opened) {
            Ok(revision) => revision,
            Err(refusal) => return self.send(&id, &refusal),
        };
        if request.method == "initialize" {
            *locked(&self.revision) = Some(revision);
        }
        if request.method != "tools/call" {
            return self.send(&id, &request.answer(&self.agent, &self.proxy, revision));
        }
        let cancelled = Arc::default();
        let Some(entry) = self
            .running
            .enter(id.get(), &cancelled)
            .filter(|_| self.running.count() <= MAX_CALLS_AT_ONCE)
        else {
            return self.send(
                &id,
                &Answer::error(
                    INVALID_REQUEST,
                    "Not run: this id is in use, or 64 calls are running",
                ),
            );
        };
        let run = move || {
            let answer =
                request.answer(&self.agent, &self.proxy.cancelled_by(&cancelled), revision);
            drop(entry);
            if !cancelled.load(Ordering::Relaxed) {
                self.send(&request.id, &answer);
            }
        };
        if thread::Builder::new().spawn_scoped(scope, run).is_err() {
            self.send(&id, &Answer::error(INTERNAL_ERROR, "Not run: out of threads"));
        }
    }

    /// A client that has gone also ends the input, and its calls are still settled.
    fn send(&self, id: &RawValue, answer: &Answer) {
        let mut output = locked(&self.output);
        let _ = output.write_all(answer.to_line(id).as_bytes()).and_then(|()| output.flush());
    }
}
