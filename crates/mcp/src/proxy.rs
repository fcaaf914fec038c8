//! Guarded calls to upstream tools.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use heeded::agent::{Reply, Request};
use heeded::guard::{
    Call, Captures, Effect, Launch, Permit, Reached, Refusal, Server, Tool, Upstreams,
};
use heeded::{AgentHandle, Sha256};
use heeded_receipts::Json;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::own_tools::refusal;
use crate::results::{fitted, with_receipt};
use crate::upstream::{Failure, Outgoing, Upstream, locked};
use crate::wire::{Answer, CLIENT_CAPABILITIES, Object, raw};

/// How often a call is made again for a server that only hands back its own state.
const MOST_ROUNDS: usize = 32;

#[derive(Default)]
struct Slot {
    /// A server's process, with what it was started from.
    running: Option<(Launch, Arc<Upstream>)>,
    /// When and why it last failed to start.
    failure: Option<(Instant, String)>,
}

/// Sends a line to the client.
pub(crate) type Notify = Arc<dyn Fn(String) + Send + Sync>;

/// The upstream servers, each started when it is first needed. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Proxy {
    servers: Arc<Mutex<HashMap<String, Arc<Mutex<Slot>>>>>,
    /// Set when the client cancels the request that this clone serves.
    cancelled: Arc<AtomicBool>,
    notify: Option<Notify>,
    extras: Arc<Extras>,
}

/// What a client's call has beside its arguments.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) progress_token: Option<Box<RawValue>>,
    /// Only a client that can answer a request for more input states them.
    pub(crate) capabilities: Option<Map<String, Value>>,
    /// Its `requestState` and `inputResponses`, when it answers such a request.
    pub(crate) continuation: Object,
}

/// A tool as its running server offers it now.
struct LiveTool<'a> {
    tool: Tool,
    upstream: Arc<Upstream>,
    timeout: Duration,
    proxy: &'a Proxy,
    has_done_nothing: Cell<bool>,
}

/// The way to a project's upstream MCP servers, for [`AgentHandle::with_upstreams`]. Each server is
/// started when it is first needed, and stopped when this is dropped. A call's result is its
/// server's answer, as `{"result": ...}` or `{"error": ...}`.
pub fn upstreams() -> Arc<dyn Upstreams> {
    Arc::new(Proxy::default())
}

impl Proxy {
    /// The same servers, for one request that this flag cancels. With `notify`, its progress is relayed.
    pub(crate) fn for_request(&self, cancelled: &Arc<AtomicBool>, notify: Option<Notify>) -> Self {
        Self { cancelled: cancelled.clone(), notify, ..self.clone() }
    }

    pub(crate) fn call(
        &self,
        agent: &AgentHandle,
        call: Call,
        extras: Extras,
    ) -> Result<Answer, Refusal> {
        let agent =
            agent.clone().with_upstreams(Arc::new(Self { extras: extras.into(), ..self.clone() }));
        match agent.ask(Request::Call(call)).map_err(refusal)? {
            Reply::Ran { call, result } => Ok(with_receipt(&result, call, false)),
            Reply::Replayed { call, result } => Ok(with_receipt(&result, Some(call), true)),
            Reply::Refused(refusal) => Err(refusal),
            other => Err(refusal(other.unexpected())),
        }
    }

    /// A server that is running, and its tools. One that cannot list them is stuck or has lost its
    /// session, and is started again.
    fn listed(&self, server: &Server) -> Result<(Arc<Upstream>, Vec<Json>), String> {
        let (upstream, is_new) = self.upstream(server, None)?;
        match upstream.tools() {
            Err(_) if !is_new => {
                let (upstream, _) = self.upstream(server, Some(upstream))?;
                upstream.tools().map(|tools| (upstream, tools))
            }
            listed => listed.map(|tools| (upstream, tools)),
        }
    }

    /// A server other than the one that has `failed`, and whether it was started just now.
    fn upstream(
        &self,
        server: &Server,
        failed: Option<Arc<Upstream>>,
    ) -> Result<(Arc<Upstream>, bool), String> {
        let launch = server.launch.as_ref().ok_or("only its own host can run it")?;
        let asked = Instant::now();
        // One lock a server, so that a slow start holds up no other.
        let slot = locked(&self.servers).entry(server.name.clone()).or_default().clone();
        let mut slot = locked(&slot);
        let is_usable = |(started_from, upstream): &&(Launch, Arc<Upstream>)| {
            started_from == launch
                && upstream.is_alive()
                && !failed.as_ref().is_some_and(|failed| Arc::ptr_eq(failed, upstream))
        };
        if let Some((_, upstream)) = slot.running.as_ref().filter(is_usable) {
            return Ok((upstream.clone(), false));
        }
        // Those who waited for a start that failed do not each wait through another.
        if let Some((_, cause)) = slot.failure.as_ref().filter(|(when, _)| *when > asked) {
            return Err(cause.clone());
        }
        // The old one ends first, since it may hold a port or a lock that the new one needs.
        drop(failed);
        slot.running = None;
        let started = Upstream::start(launch);
        slot.failure = started.as_ref().err().map(|cause| (Instant::now(), cause.clone()));
        let upstream = Arc::new(started?);
        slot.running = Some((launch.clone(), upstream.clone()));
        Ok((upstream, true))
    }

    fn relay_progress(&self, mut news: Object) {
        if let Some((notify, token)) = self.notify.as_ref().zip(self.extras.progress_token.clone())
        {
            news.insert("progressToken".into(), token);
            notify(format!(
                "{{\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\",\"params\":{}}}\n",
                raw(&news)
            ));
        }
    }
}

impl Upstreams for Proxy {
    fn reach(&self, tool: &Tool, server: &Server) -> Result<Box<dyn Reached + '_>, Refusal> {
        let failed = |cause| {
            let message = format!("Not run: the tool's server failed, since {cause}.");
            Refusal::new("upstream_unavailable", message)
        };
        // The server is asked each time, since it need not announce that it has changed.
        let (upstream, listed) = self.listed(server).map_err(failed)?;
        let mut namesakes = listed
            .iter()
            .filter_map(|definition| Tool::new(&server.name, definition).ok())
            .filter(|offered| offered.name == tool.name);
        let (Some(tool), None) = (namesakes.next(), namesakes.next()) else {
            let message = "This tool is no longer offered as its owner accepted it.";
            return Err(Refusal::new("schema_drift", message));
        };
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Refusal::new("cancelled", "Not run: it was cancelled."));
        }
        let timeout = Duration::from_millis(server.timeout_ms);
        Ok(Box::new(LiveTool {
            tool,
            upstream,
            timeout,
            proxy: self,
            has_done_nothing: false.into(),
        }))
    }
}

impl Reached for LiveTool<'_> {
    fn live_schema(&self) -> Sha256 {
        self.tool.schema_sha256
    }

    fn run(&self, permit: &Permit, captures: &Captures<'_>) -> Effect {
        let (began, extras) = (Instant::now(), &self.proxy.extras);
        let mut answered = self.call(permit, &extras.continuation, self.timeout);
        // A client of an older revision cannot bring a server's state back, so that is done for it.
        for _ in 0..MOST_ROUNDS {
            let state = answered
                .as_ref()
                .ok()
                .filter(|_| extras.capabilities.is_none())
                .and_then(only_state);
            let Some(state) = state else { break };
            answered = self.call(permit, &state, self.timeout.saturating_sub(began.elapsed()));
        }
        let answer = match answered {
            Ok(answer) if answer.is_interim() => {
                self.has_done_nothing.set(true);
                let relayed =
                    if extras.capabilities.is_some() { answer } else { unanswerable(answer) };
                return Effect::Failed(raw(&relayed).to_string());
            }
            Ok(answer) => fitted(captures, answer),
            Err(Failure::NotTaken(cause)) => {
                self.has_done_nothing.set(true);
                let refusal = Refusal::new(
                    "upstream_unavailable",
                    format!("Not run: the tool's server failed, since {cause}."),
                );
                Answer::structured(&json!(refusal), true)
            }
            Err(Failure::Lost(cause)) => return Effect::Unknown(cause),
        };
        let effect = if answer.is_error() { Effect::Failed } else { Effect::Answered };
        effect(raw(&answer).to_string())
    }

    fn has_done_nothing(&self) -> bool {
        self.has_done_nothing.get()
    }
}

impl LiveTool<'_> {
    fn call(
        &self,
        permit: &Permit,
        continuation: &Object,
        timeout: Duration,
    ) -> Result<Answer, Failure> {
        let name = raw(&self.tool.definition.get("name"));
        let more = String::from_iter(
            continuation.iter().map(|(key, value)| format!(r#","{key}":{value}"#)),
        );
        // The server would take a line of the arguments for a message of its own. They are valid
        // JSON, in which a line break is only ever white space.
        let params = format!(r#""name":{name},"arguments":{}{more}"#, permit.arguments())
            .replace(['\r', '\n'], " ");
        // A backend that journals these can be read back.
        let mut meta: Map<_, _> = [("heeded/operation", permit.id()), ("heeded/run", permit.run())]
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?.into())))
            .collect();
        let capabilities =
            self.proxy.extras.capabilities.clone().filter(|_| self.upstream.is_stateless());
        meta.extend(
            capabilities.map(|capabilities| (CLIENT_CAPABILITIES.to_owned(), capabilities.into())),
        );
        let relay = |news| self.proxy.relay_progress(news);
        let is_watched = self.proxy.notify.is_some() && self.proxy.extras.progress_token.is_some();
        self.upstream.request(&Outgoing {
            method: "tools/call",
            params: &params,
            meta,
            headers: self.headers(permit.arguments()),
            timeout,
            cancelled: Some(&self.proxy.cancelled),
            on_progress: is_watched.then_some(&relay),
        })
    }

    /// The tool's name, and the arguments that its schema wants repeated in headers.
    fn headers(&self, arguments: &str) -> Vec<(String, String)> {
        let definition = &self.tool.definition;
        let name = definition.get("name").and_then(Json::as_str).unwrap_or_default();
        let mut headers = vec![("mcp-name".to_owned(), name.to_owned())];
        let Some(Json::Object(properties)) =
            definition.get("inputSchema").and_then(|it| it.get("properties"))
        else {
            return headers;
        };
        for (key, property) in properties {
            let Some(header) = property.get("x-mcp-header").and_then(Json::as_str) else {
                continue;
            };
            let arguments: Json = arguments.parse().unwrap_or_default();
            if let Some(value) = arguments.get(key).filter(|value| !value.is_null()) {
                headers.push((
                    format!("mcp-param-{header}"),
                    value.as_str().map_or_else(|| value.to_string(), String::from),
                ));
            }
        }
        headers
    }
}

/// The state of an interim answer that asks nobody anything.
fn only_state(answer: &Answer) -> Option<Object> {
    let Answer::Result(result) = answer else { return None };
    let asks = crate::wire::member::<Object>(result, "inputRequests")
        .is_some_and(|asked| !asked.is_empty());
    let state = result.get("requestState").filter(|_| answer.is_interim() && !asks)?;
    Some([("requestState".to_owned(), state.clone())].into())
}

/// An interim answer, in a form that a client of an older revision does not take for a success.
fn unanswerable(mut answer: Answer) -> Answer {
    if let Answer::Result(result) = &mut answer {
        let text = "Not run: the tool's server wants more input first, which this client's revision of MCP cannot give.";
        result.extend([
            ("content".into(), raw(&json!([{ "type": "text", "text": text }]))),
            ("isError".into(), raw(&true)),
        ]);
    }
    answer
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, thread};

    use heeded::guard::Boundary;

    use super::*;

    #[test]
    fn those_who_wait_for_a_start_share_its_failure_and_a_later_caller_tries_again() {
        const CALLERS: usize = 8;
        let folder = tempfile::tempdir().unwrap();
        let script = "echo started >>starts; until test -e fail; do sleep 0.01; done";
        let launch = Launch {
            command: ["sh", "-c", script].map(String::from).into(),
            folder: folder.path().into(),
            env: Default::default(),
        };
        let server = Server {
            name: "shop".into(),
            launch: Some(launch),
            timeout_ms: 1000,
            boundary: Boundary::Dispatcher,
        };
        let proxy = Proxy::default();
        let starts = || fs::read_to_string(folder.path().join("starts")).unwrap().lines().count();
        // The map has one reference to the slot, and each caller who has come to it has another.
        let waiting = || locked(&proxy.servers).get("shop").map(|slot| Arc::strong_count(slot) - 1);

        let causes = thread::scope(|scope| {
            let callers = [(); CALLERS].map(|()| scope.spawn(|| proxy.listed(&server).err()));
            while waiting() != Some(CALLERS) && !callers.iter().any(|caller| caller.is_finished()) {
                thread::sleep(Duration::from_millis(1));
            }
            fs::write(folder.path().join("fail"), "").unwrap();
            callers.map(|caller| caller.join().unwrap().unwrap())
        });
        assert!(causes.iter().all(|cause| *cause == causes[0]), "{causes:?}");
        assert_eq!(starts(), 1);

        assert!(proxy.listed(&server).is_err());
        assert_eq!(starts(), 2);
    }
}
