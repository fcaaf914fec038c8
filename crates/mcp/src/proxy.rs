//! Guarded calls to upstream tools.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use heeded::agent::{Reply, Request};
use heeded::guard::{
    Call, Captures, Effect, Launch, Permit, Reached, Refusal, Server, Tool, Upstreams,
};
use heeded::{AgentHandle, Sha256};
use serde_json::json;

use crate::own_tools::refusal;
use crate::upstream::{Upstream, locked};
use crate::wire::{Answer, Object, member, raw};

/// The coding hosts cut a result that is much longer.
const MAX_RESULT_BYTES: usize = 48 << 10;

/// A server's process, with what it was started from.
type Running = Option<(Launch, Arc<Upstream>)>;

/// The upstream servers, each started when it is first needed. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Proxy {
    servers: Arc<Mutex<HashMap<String, Arc<Mutex<Running>>>>>,
    /// Set when the client cancels the request that this clone serves.
    cancelled: Arc<AtomicBool>,
}

/// A tool as its running server offers it now.
struct LiveTool<'a> {
    tool: Tool,
    upstream: Arc<Upstream>,
    timeout: Duration,
    cancelled: &'a AtomicBool,
}

/// The way to a project's upstream MCP servers, for [`AgentHandle::with_upstreams`]. Each server is
/// started when it is first needed, and stopped when this is dropped. A call's result is its
/// server's answer, as `{"result": ...}` or `{"error": ...}`.
pub fn upstreams() -> Arc<dyn Upstreams> {
    Arc::new(Proxy::default())
}

impl Proxy {
    /// The same servers, for one request that this flag cancels.
    pub(crate) fn cancelled_by(&self, cancelled: &Arc<AtomicBool>) -> Self {
        Self { servers: self.servers.clone(), cancelled: cancelled.clone() }
    }

    pub(crate) fn call(&self, agent: &AgentHandle, call: Call) -> Result<Answer, Refusal> {
        let agent = agent.clone().with_upstreams(Arc::new(self.clone()));
        match agent.ask(Request::Call(call)).map_err(refusal)? {
            Reply::Ran { call, result } => Ok(with_receipt(&result, call, false)),
            Reply::Replayed { call, result } => Ok(with_receipt(&result, Some(call), true)),
            Reply::Refused(refusal) => Err(refusal),
            other => Err(refusal(other.unexpected())),
        }
    }

    fn upstream(&self, server: &Server) -> Result<Arc<Upstream>, String> {
        let launch = server.launch.as_ref().ok_or("only its own host can run it")?;
        // One lock a server, so that a slow start holds up no other.
        let slot = locked(&self.servers).entry(server.name.clone()).or_default().clone();
        let mut running = locked(&slot);
        match &*running {
            Some((started_from, upstream)) if started_from == launch && upstream.is_alive() => {
                Ok(upstream.clone())
            }
            _ => Ok(running.insert((launch.clone(), Arc::new(Upstream::start(launch)?))).1.clone()),
        }
    }
}

impl Upstreams for Proxy {
    fn reach(&self, tool: &Tool, server: &Server) -> Result<Box<dyn Reached + '_>, Refusal> {
        let failed = |cause| {
            let message = format!("Not run: the tool's server failed, since {cause}.");
            Refusal::new("upstream_unavailable", message)
        };
        let upstream = self.upstream(server).map_err(failed)?;
        // The server is asked each time, since it need not announce that it has changed.
        let listed = upstream.tools().map_err(failed)?;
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
        Ok(Box::new(LiveTool { tool, upstream, timeout, cancelled: &self.cancelled }))
    }
}

impl Reached for LiveTool<'_> {
    fn live_schema(&self) -> Sha256 {
        self.tool.schema_sha256
    }

    fn run(&self, permit: &Permit, captures: &Captures<'_>) -> Effect {
        let name = raw(&self.tool.definition.get("name"));
        // The server would take a line of the arguments for a message of its own. They are valid
        // JSON, in which a line break is only ever white space.
        let arguments = permit.arguments().replace(['\r', '\n'], " ");
        let params = format!(r#""name":{name},"arguments":{arguments}"#);
        // A backend that journals these can be read back.
        let meta = [("heeded/operation", permit.id()), ("heeded/run", permit.run())]
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?.into())))
            .collect();
        match self.upstream.request("tools/call", &params, meta, self.timeout, self.cancelled) {
            Ok(answer) => {
                let effect = if answer.is_error() { Effect::Failed } else { Effect::Answered };
                effect(raw(&fitted(captures, answer)).to_string())
            }
            Err(cause) => Effect::Unknown(cause),
        }
    }
}

/// The answer itself or, if it is long text, an outline and the id of a capture that holds it.
fn fitted(captures: &Captures<'_>, answer: Answer) -> Answer {
    let Answer::Result(result) = &answer else { return answer };
    let blocks = member::<Vec<Object>>(result, "content").unwrap_or_default();
    let texts: Option<Vec<String>> = blocks.iter().map(|block| member(block, "text")).collect();
    let size: usize = result.values().map(|value| value.get().len()).sum();
    // A host shows images and sound in its own way.
    let Some(texts) = texts.filter(|_| size > MAX_RESULT_BYTES) else { return answer };

    let keep = |text: &str| captures.keep(text);
    let kept = match texts.as_slice() {
        [only] if !result.contains_key("structuredContent") => keep(only).map(|id| (id, None)),
        [only] => keep(only).and_then(|id| Ok((id, Some(keep(raw(result).get())?)))),
        _ => keep(raw(result).get()).map(|id| (id, None)),
    };
    // A long answer is better than none.
    let Ok((id, whole)) = kept else { return answer };
    let summary = json!({
        "capture_id": id,
        "whole_result_capture_id": whole,
        "note": "The result is large, and was kept whole. Use capture_read to select from it or page it.",
        "first_page": captures.first_page(&id).ok(),
    });
    Answer::structured(&summary, member(result, "isError").unwrap_or(false))
}

fn with_receipt(kept: &str, call: Option<String>, is_replay: bool) -> Answer {
    let mut answer = serde_json::from_str(kept).unwrap_or_else(|_| Answer::text(kept));
    let Some(call) = call else { return answer };
    let label = format!(
        "Replay: this call already ran, as {call}, and was not run again. That is its answer from then."
    );
    match &mut answer {
        Answer::Result(result) => {
            let mut meta = member::<Object>(result, "_meta").unwrap_or_default();
            meta.insert(
                "heeded/receipt".into(),
                raw(&json!({ "call": call, "replay": is_replay })),
            );
            result.insert("_meta".into(), raw(&meta));
            if is_replay {
                let mut blocks = member::<Vec<_>>(result, "content").unwrap_or_default();
                blocks.push(raw(&json!({ "type": "text", "text": label })));
                result.insert("content".into(), raw(&blocks));
            }
        }
        Answer::Error(error) if is_replay => {
            let mut members = serde_json::from_str::<Object>(error.get()).unwrap_or_default();
            let message = member::<String>(&members, "message").unwrap_or_default();
            members.insert("message".into(), raw(&format!("{message} {label}")));
            *error = raw(&members);
        }
        Answer::Error(_) => {}
    }
    answer
}
