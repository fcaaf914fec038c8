//! A client of one upstream server, on either transport.

#[cfg(unix)]
mod group;
mod process;
mod remote;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heeded::Error;
use heeded::guard::Launch;
use heeded_receipts::Json;
use serde_json::{Map, Value, json};

use crate::wire::{self, Answer, HANDSHAKE_REVISIONS, Message, Object, STATELESS_REVISION, member};
use process::Process;
use remote::Remote;

/// The key under which a tool's pinned definition has its server's instructions.
pub(crate) const INSTRUCTIONS: &str = "heeded/instructions";
const MAX_INSTRUCTION_BYTES: usize = 16 << 10;

/// The first start through `npx` or `uvx` downloads the server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that has just let a call time out has this long to show that it is not stuck.
const SIGN_OF_LIFE: Duration = Duration::from_secs(1);
const MAX_TOOL_PAGES: usize = 1000;
const POLL: Duration = Duration::from_millis(25);

pub(crate) struct Upstream {
    transport: Box<dyn Transport>,
    next_id: AtomicU64,
    /// What a server without `initialize` needs in the `_meta` of every request.
    meta: Map<String, Value>,
    instructions: Option<String>,
    has_timed_out: AtomicBool,
}

trait Transport: Send + Sync {
    /// Sends a request once, and does not wait for it.
    fn request(&self, request: &Outgoing<'_>, id: u64, line: String, waiter: Waiter);

    fn notify(&self, line: String);

    /// Takes in the revision that has been agreed on.
    fn speak(&self, _revision: &str) {}

    /// Stops waiting for a request's answer.
    fn give_up(&self, id: u64);

    fn is_alive(&self) -> bool {
        true
    }

    /// The end of what it has logged. That may hold arguments, so it is only for the owner.
    fn log(&self) -> String {
        String::new()
    }
}

/// A request to an upstream server.
#[derive(Default)]
pub(crate) struct Outgoing<'a> {
    pub(crate) method: &'a str,
    /// An object's members, as text.
    pub(crate) params: &'a str,
    pub(crate) meta: Map<String, Value>,
    /// What a request over HTTP repeats in its headers.
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) timeout: Duration,
    pub(crate) cancelled: Option<&'a AtomicBool>,
    /// Is given the parameters of each notification of progress.
    pub(crate) on_progress: Option<&'a dyn Fn(Object)>,
}

/// Why a request has no answer.
pub(crate) enum Failure {
    /// The server has certainly not acted on it.
    NotTaken(String),
    /// The server may or may not have.
    Lost(String),
}

/// Whoever waits for a request's answer.
#[derive(Clone)]
struct Waiter {
    answer: Sender<Result<Answer, Failure>>,
    progress: SyncSender<Object>,
}

/// What a server has sent.
enum Heard {
    /// With the request's id. An answer that is malformed is `None`.
    Answer(String, Option<Answer>),
    /// With its token, which is the request's id.
    Progress(String, Object),
    /// The line that answers a request of the server's own.
    Reply(String),
    Nothing,
}

/// Starts a server, and gives its tools' definitions. Each has the server's instructions too.
pub fn list_tools(launch: &Launch) -> heeded::Result<Vec<Json>> {
    let failed = |cause: &str, log: String| {
        let masked = |log: String, secret: &String| {
            if secret.len() < 6 { log } else { log.replace(secret, "***") }
        };
        let log = launch.env.values().fold(log, masked);
        let said = if log.trim().is_empty() {
            String::new()
        } else {
            format!(". It said: {}", log.trim())
        };
        let hint = if launch.url().is_some() {
            "check its URL and its --header"
        } else {
            "check its command and its --env"
        };
        Error::new("upstream_unavailable", format!("the server failed: {cause}{said}"), hint)
    };
    let mut upstream = Upstream::connect(launch).map_err(|cause| failed(&cause, String::new()))?;
    let listed = upstream.open().and_then(|()| upstream.tools());
    let mut tools = listed.map_err(|cause| failed(&cause, upstream.transport.log()))?;
    for tool in &mut tools {
        if let (Json::Object(members), Some(text)) = (tool, &upstream.instructions) {
            members.insert(
                INSTRUCTIONS.to_owned(),
                text[..text.floor_char_boundary(MAX_INSTRUCTION_BYTES)].into(),
            );
        }
    }
    Ok(tools)
}

impl Upstream {
    pub(crate) fn start(launch: &Launch) -> Result<Self, String> {
        let mut upstream = Self::connect(launch)?;
        upstream.open().map(|()| upstream)
    }

    fn connect(launch: &Launch) -> Result<Self, String> {
        // Heeded keeps a note of its own among the variables.
        let mut launch = launch.clone();
        launch.env.retain(|name, _| !name.starts_with("HEEDED_"));
        let transport: Box<dyn Transport> = match launch.url() {
            Some(url) => Box::new(Remote::new(url, &launch.env)?),
            None => Box::new(Process::start(&launch)?),
        };
        Ok(Self {
            transport,
            next_id: 1.into(),
            meta: Map::new(),
            instructions: None,
            has_timed_out: false.into(),
        })
    }

    /// Agrees on a revision: by `initialize` if the server takes that, and otherwise the stateless one.
    fn open(&mut self) -> Result<(), String> {
        let client = json!({ "name": "heeded", "version": env!("CARGO_PKG_VERSION") });
        let opening = format!(
            r#""protocolVersion":"{}","capabilities":{{}},"clientInfo":{client}"#,
            HANDSHAKE_REVISIONS[0]
        );
        let opened = match self.ask("initialize", &opening, START_TIMEOUT)? {
            Answer::Result(opened) => {
                self.transport
                    .speak(member(&opened, "protocolVersion").unwrap_or(HANDSHAKE_REVISIONS[0]));
                self.transport.notify(line_of(r#""method":"notifications/initialized""#));
                opened
            }
            Answer::Error(_) => {
                let meta = json!({
                    "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
                    wire::CLIENT_CAPABILITIES: {},
                    "io.modelcontextprotocol/clientInfo": client,
                });
                self.meta = meta.as_object().cloned().unwrap_or_default();
                self.transport.speak(STATELESS_REVISION);
                match self.ask("server/discover", "", 2 * SIGN_OF_LIFE) {
                    Ok(Answer::Result(discovered)) => discovered,
                    _ => Object::new(),
                }
            }
        };
        self.instructions = member(&opened, "instructions");
        *self.has_timed_out.get_mut() = false;
        Ok(())
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.transport.is_alive()
    }

    pub(crate) fn is_stateless(&self) -> bool {
        !self.meta.is_empty()
    }

    /// Every page of its tools, as they are now.
    pub(crate) fn tools(&self) -> Result<Vec<Json>, String> {
        let timeout =
            if self.has_timed_out.load(Ordering::Relaxed) { SIGN_OF_LIFE } else { LIST_TIMEOUT };
        let (mut tools, mut params) = (Vec::new(), String::new());
        for _ in 0..MAX_TOOL_PAGES {
            let Answer::Result(page) = self.ask("tools/list", &params, timeout)? else {
                return Err("it refused to list its tools".into());
            };
            self.has_timed_out.store(false, Ordering::Relaxed);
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

    /// For a request that changes nothing, so that one failure is like another.
    fn ask(&self, method: &str, params: &str, timeout: Duration) -> Result<Answer, String> {
        let asked = self.request(&Outgoing { method, params, timeout, ..Outgoing::default() });
        asked.map_err(|(Failure::NotTaken(cause) | Failure::Lost(cause))| cause)
    }

    /// Sends a request once, and waits for its answer.
    pub(crate) fn request(&self, request: &Outgoing<'_>) -> Result<Answer, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let ((answer, answers), (progress, news)) = (mpsc::channel(), mpsc::sync_channel(64));
        self.transport.request(
            request,
            id,
            self.line_for(request, id),
            Waiter { answer, progress },
        );

        let started = Instant::now();
        let cause = loop {
            let answered = answers.recv_timeout(POLL);
            if let Some(on_progress) = request.on_progress {
                news.try_iter().take(64).for_each(on_progress);
            }
            match answered {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Failure::Lost("it ended without answering".into()));
                }
                Err(_) if request.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) => {
                    break "it was cancelled";
                }
                Err(_) if started.elapsed() >= request.timeout => break "it gave no answer in time",
                Err(_) => {}
            }
        };
        self.has_timed_out.fetch_or(started.elapsed() >= request.timeout, Ordering::Relaxed);
        self.transport.give_up(id);
        self.transport.notify(line_of(&format!(
            r#""method":"notifications/cancelled","params":{{"requestId":{id}}}"#
        )));
        Err(Failure::Lost(cause.into()))
    }

    fn line_for(&self, request: &Outgoing<'_>, id: u64) -> String {
        let mut meta = self.meta.clone();
        meta.extend(request.meta.clone());
        meta.extend(request.on_progress.map(|_| ("progressToken".to_owned(), json!(id))));
        let meta = (!meta.is_empty()).then(|| format!(r#""_meta":{}"#, Value::Object(meta)));
        let members = [Some(request.params).filter(|params| !params.is_empty()), meta.as_deref()];
        let params = Vec::from_iter(members.into_iter().flatten()).join(",");
        line_of(&format!(r#""id":{id},"method":"{}","params":{{{params}}}"#, request.method))
    }
}

impl Heard {
    fn of(message: &[u8]) -> Self {
        /// A longer id is not repeated, since replies wait in memory.
        const MAX_ID_BYTES: usize = 256;
        // Servers log to standard output more often than they should.
        let Ok(Message { id, method, params, result, error }) = serde_json::from_slice(message)
        else {
            return Self::Nothing;
        };
        let object = |raw: Option<Box<serde_json::value::RawValue>>| {
            serde_json::from_str::<Object>(raw?.get()).ok()
        };
        match (id, method.as_deref()) {
            (Some(id), None) => Self::Answer(
                id.get().into(),
                error.map(Answer::Error).or(object(result).map(Answer::Result)),
            ),
            (Some(id), Some(_)) if id.get().len() > MAX_ID_BYTES => Self::Nothing,
            (Some(id), Some("ping")) => Self::Reply(Answer::result(&json!({})).to_line(&id)),
            (Some(id), Some(_)) => {
                Self::Reply(Answer::error(wire::METHOD_NOT_FOUND, "Not offered").to_line(&id))
            }
            (None, Some("notifications/progress")) if message.len() < 64 << 10 => {
                let params = object(params).unwrap_or_default();
                params
                    .get("progressToken")
                    .map(|token| token.get().to_owned())
                    .map_or(Self::Nothing, |token| Self::Progress(token, params))
            }
            (None, _) => Self::Nothing,
        }
    }
}

fn line_of(members: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",{members}}}\n")
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
