//! A client of one upstream server, which it starts and stops.

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use heeded::Error;
use heeded::guard::Launch;
use heeded_receipts::Json;
use serde_json::{Map, Value, json};

use crate::wire::{self, Answer, HANDSHAKE_REVISIONS, Message, STATELESS_REVISION, member};

/// The first start through `npx` or `uvx` downloads the server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TOOL_PAGES: usize = 1000;
const CANCEL_POLL: Duration = Duration::from_millis(25);

/// Who waits for which answer. `None` once the server's output has ended.
type Waiting = Arc<Mutex<Option<HashMap<String, Sender<Answer>>>>>;

pub(crate) struct Upstream {
    child: Child,
    /// Lines go through a thread, so that a server that stops reading cannot outlast a deadline.
    outbox: Sender<String>,
    waiting: Waiting,
    next_id: AtomicU64,
    /// What a server without `initialize` needs in the `_meta` of every request.
    meta: Map<String, Value>,
}

/// Starts a server, and gives its tools' definitions.
pub fn list_tools(launch: &Launch) -> heeded::Result<Vec<Json>> {
    Upstream::start(launch).and_then(|upstream| upstream.tools()).map_err(|cause| {
        Error::new(
            "upstream_unavailable",
            format!("the server failed: {cause}"),
            "run its command by hand to see why",
        )
    })
}

impl Upstream {
    pub(crate) fn start(launch: &Launch) -> Result<Self, String> {
        let (program, arguments) = launch.command.split_first().ok_or("its command is empty")?;
        let mut command = Command::new(program);
        let inherited = std::env::vars_os()
            .filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"HEEDED_"));
        command
            .args(arguments)
            .current_dir(&launch.folder)
            .env_clear()
            .envs(inherited)
            .envs(&launch.env);
        // What it logs may hold arguments or its secrets.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child =
            command.spawn().map_err(|cause| format!("it cannot be started: {cause}"))?;

        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or("it has no pipes")?;
        let ((outbox, lines), waiting) =
            (mpsc::channel::<String>(), Arc::new(Mutex::new(Some(HashMap::new()))));
        let mut upstream = Self {
            child,
            outbox: outbox.clone(),
            waiting: waiting.clone(),
            next_id: 1.into(),
            meta: Map::new(),
        };
        // An empty line is the order to close the server's input.
        let write = move || {
            lines
                .iter()
                .take_while(|it| !it.is_empty())
                .try_for_each(|line| stdin.write_all(line.as_bytes()))
        };
        let started = thread::Builder::new()
            .spawn(write)
            .and_then(|_| thread::Builder::new().spawn(move || listen(stdout, &waiting, &outbox)));
        started.map_err(|cause| cause.to_string())?;

        let client = json!({ "name": "heeded", "version": env!("CARGO_PKG_VERSION") });
        let opening = format!(
            r#""protocolVersion":"{}","capabilities":{{}},"clientInfo":{client}"#,
            HANDSHAKE_REVISIONS[0]
        );
        match upstream.request(
            "initialize",
            &opening,
            Map::new(),
            START_TIMEOUT,
            &AtomicBool::new(false),
        )? {
            Answer::Result(_) => upstream.send(r#""method":"notifications/initialized""#),
            Answer::Error(_) => {
                let meta = json!({
                    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
                    "io.modelcontextprotocol/clientCapabilities": {},
                    "io.modelcontextprotocol/clientInfo": client,
                });
                upstream.meta = meta.as_object().cloned().unwrap_or_default();
            }
        }
        Ok(upstream)
    }

    pub(crate) fn is_alive(&self) -> bool {
        locked(&self.waiting).is_some()
    }

    /// Every page of its tools, as they are now.
    pub(crate) fn tools(&self) -> Result<Vec<Json>, String> {
        let (mut tools, mut params) = (Vec::new(), String::new());
        for _ in 0..MAX_TOOL_PAGES {
            let Answer::Result(page) = self.request(
                "tools/list",
                &params,
                Map::new(),
                LIST_TIMEOUT,
                &AtomicBool::new(false),
            )?
            else {
                return Err("it refused to list its tools".into());
            };
            tools.extend(
                member::<Vec<Json>>(&page, "tools").ok_or("its list of tools is malformed")?,
            );
            match member::<String>(&page, "nextCursor") {
                Some(cursor) => params = format!(r#""cursor":{}"#, json!(cursor)),
                None => return Ok(tools),
            }
        }
        Err("its list of tools has no end".into())
    }

    /// Sends a request once. `params` is an object's members, as text. After an error, the server
    /// may or may not have acted on it.
    pub(crate) fn request(
        &self,
        method: &str,
        params: &str,
        mut meta: Map<String, Value>,
        timeout: Duration,
        cancelled: &AtomicBool,
    ) -> Result<Answer, String> {
        const ENDED: &str = "it ended without answering";
        let (id, (give, answer)) =
            (self.next_id.fetch_add(1, Ordering::Relaxed).to_string(), mpsc::channel());
        locked(&self.waiting).as_mut().ok_or(ENDED)?.insert(id.clone(), give);
        meta.extend(self.meta.clone());
        let meta = if meta.is_empty() {
            String::new()
        } else {
            format!(r#""_meta":{}"#, Value::Object(meta))
        };
        let comma = if params.is_empty() || meta.is_empty() { "" } else { "," };
        self.send(&format!(r#""id":{id},"method":"{method}","params":{{{params}{comma}{meta}}}"#));

        let started = Instant::now();
        let cause = loop {
            match answer.recv_timeout(CANCEL_POLL) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err(ENDED.into()),
                Err(_) if cancelled.load(Ordering::Relaxed) => break "it was cancelled",
                Err(_) if started.elapsed() >= timeout => break "it gave no answer in time",
                Err(_) => {}
            }
        };
        locked(&self.waiting).as_mut().and_then(|waiting| waiting.remove(&id));
        self.send(&format!(r#""method":"notifications/cancelled","params":{{"requestId":{id}}}"#));
        Err(cause.into())
    }

    /// If the server is gone, whoever waits for its answer finds out.
    fn send(&self, members: &str) {
        let _ = self.outbox.send(format!("{{\"jsonrpc\":\"2.0\",{members}}}\n"));
    }
}

impl Drop for Upstream {
    /// Closing its input is the protocol's way to stop a server, and reaches one behind a wrapper.
    fn drop(&mut self) {
        let _ = self.outbox.send(String::new());
        let asked = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < Duration::from_secs(2)
        {
            thread::sleep(Duration::from_millis(2));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn listen(stdout: ChildStdout, waiting: &Waiting, outbox: &Sender<String>) {
    let mut stdout = BufReader::new(stdout);
    while let Ok(Some(line)) = wire::read_line(&mut stdout) {
        // Servers log to standard output more often than they should.
        let message = line.ok().and_then(|line| serde_json::from_slice(&line).ok());
        let Some(Message { id: Some(id), method, result, error, .. }) = message else { continue };
        if let Some(method) = method {
            let answer = if method == "ping" {
                Answer::result(&json!({}))
            } else {
                Answer::error(wire::METHOD_NOT_FOUND, "Not offered")
            };
            let _ = outbox.send(answer.to_line(&id));
            continue;
        }
        let result = result.and_then(|result| serde_json::from_str(result.get()).ok());
        let asker = locked(waiting).as_mut().and_then(|waiting| waiting.remove(id.get()));
        // With a malformed answer the asker is dropped, and knows no more than after a crash.
        if let Some((asker, answer)) =
            asker.zip(error.map(Answer::Error).or(result.map(Answer::Result)))
        {
            let _ = asker.send(answer);
        }
    }
    *locked(waiting) = None;
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
