//! One client, on standard input and output.

use std::io::{self, BufRead, Write};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};
use std::time::Duration;

use heeded::AgentHandle;
use heeded::guard::Tool;
use serde_json::json;
use serde_json::value::RawValue;

use crate::offered::guarded_tools;
use crate::protocol::{Incoming, Request};
use crate::proxy::Proxy;
use crate::running::Running;
use crate::upstream::locked;
use crate::wire::{self, Answer, INTERNAL_ERROR, INVALID_REQUEST, STATELESS_REVISION, raw};

/// How often it looks whether the owner has changed the agent's tools.
const WATCH_INTERVAL: Duration = Duration::from_secs(2);
const LIST_CHANGED: &str =
    "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/tools/list_changed\"}\n";

const MAX_CALLS_AT_ONCE: usize = 64;

struct Server {
    agent: AgentHandle,
    /// The lines for the client. It is bounded, so a client that does not read holds its calls up.
    output: SyncSender<String>,
    proxy: Proxy,
    /// Set by `initialize`.
    revision: Mutex<Option<&'static str>>,
    /// The guarded tools that the client was last shown, until it has been told of a change.
    shown: Mutex<Option<Vec<Tool>>>,
    running: Running,
}

/// Serves one client as this agent, until the input ends and the calls that are running have been
/// settled.
pub fn serve_agent(
    agent: AgentHandle,
    input: impl BufRead,
    mut output: impl Write + Send,
) -> io::Result<()> {
    let (to_client, lines) = mpsc::sync_channel::<String>(1);
    let server = Server {
        agent,
        output: to_client,
        proxy: Proxy::default(),
        revision: Mutex::default(),
        shown: Mutex::default(),
        running: Running::default(),
    };
    thread::scope(|scope| {
        // A client that has gone also ends the input, and its calls are still settled.
        let write = move || {
            lines.iter().try_for_each(|line| {
                output.write_all(line.as_bytes()).and_then(|()| output.flush())
            })
        };
        thread::Builder::new().spawn_scoped(scope, write)?;
        let served = server.serve(input);
        drop(server);
        served
    })
}

impl Server {
    fn serve(&self, mut input: impl BufRead) -> io::Result<()> {
        thread::scope(|scope| {
            let (_is_serving, stopped) = mpsc::channel();
            thread::Builder::new().spawn_scoped(scope, move || self.watch_tools(&stopped))?;
            while let Some(line) = wire::read_line(&mut input)? {
                let incoming = match line.as_deref().map(<[u8]>::trim_ascii) {
                    Ok([]) => continue,
                    Ok(line) => Incoming::parse(line),
                    Err(()) => Incoming::invalid(
                        INVALID_REQUEST,
                        "The message is over the limit of 256 MiB",
                    ),
                };
                match incoming {
                    Incoming::Request(request) => self.request(*request, scope),
                    Incoming::Cancel(id) => self.running.cancel(id.get()),
                    Incoming::Invalid(id, answer) => self.send(&id, &answer),
                    Incoming::Nothing => {}
                }
            }
            Ok(())
        })
    }

    fn watch_tools(&self, stopped: &Receiver<()>) {
        while stopped.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let has_changed =
                |shown: &mut Vec<Tool>| guarded_tools(&self.agent).is_ok_and(|now| now != *shown);
            if locked(&self.shown).take_if(has_changed).is_some() {
                let _ = self.output.send(LIST_CHANGED.into());
            }
        }
    }

    fn request<'scope>(&'scope self, request: Request, scope: &'scope Scope<'scope, '_>) {
        let (id, opened) = (request.id.clone(), *locked(&self.revision));
        let revision = match request.revision(opened) {
            Ok(revision) => revision,
            Err(refusal) => return self.send(&id, &refusal),
        };
        if request.method == "initialize" {
            *locked(&self.revision) = Some(revision);
        }
        if request.method == "tools/list" && revision != STATELESS_REVISION {
            *locked(&self.shown) = guarded_tools(&self.agent).ok();
        }
        if request.method != "tools/call" {
            let mut answer = request.answer(&self.agent, &self.proxy, revision);
            if let (Answer::Result(opened), "initialize") = (&mut answer, &*request.method) {
                opened.insert(
                    "capabilities".into(),
                    raw(&json!({ "tools": { "listChanged": true } })),
                );
            }
            return self.send(&id, &answer);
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
            let output = self.output.clone();
            let proxy = self
                .proxy
                .for_request(&cancelled, Some(Arc::new(move |line| drop(output.send(line)))));
            let answer = request.answer(&self.agent, &proxy, revision);
            drop(entry);
            if !cancelled.load(Ordering::Relaxed) {
                self.send(&request.id, &answer);
            }
        };
        if thread::Builder::new().spawn_scoped(scope, run).is_err() {
            self.send(&id, &Answer::error(INTERNAL_ERROR, "Not run: out of threads"));
        }
    }

    fn send(&self, id: &RawValue, answer: &Answer) {
        let _ = self.output.send(answer.to_line(id));
    }
}
