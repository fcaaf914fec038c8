//! The protocol: revisions, methods and cancellation.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope};

use heeded::Heeded;
use heeded::guard::{Call, Tool};
use heeded_receipts::Json;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::own_tools;
use crate::proxy::Proxy;
use crate::upstream::locked;
use crate::wire::{
    self, Answer, HANDSHAKE_REVISIONS, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST,
    METHOD_NOT_FOUND, Message, PARSE_ERROR, STATELESS_REVISION, UNSUPPORTED_REVISION, raw,
};

const MAX_CALLS_AT_ONCE: usize = 64;

const INSTRUCTIONS: &str = "Recall lessons before you act, and assess them afterwards. Tools with `__` in their \
    names are guarded: a call may be denied, or wait for its owner's approval.";

/// The members of `params` that any of our methods reads.
#[derive(Default, Deserialize)]
struct Params {
    name: Option<String>,
    arguments: Option<Box<RawValue>>,
    cursor: Option<Value>,
    #[serde(rename = "protocolVersion")]
    revision: Option<Value>,
    #[serde(rename = "requestId")]
    request_id: Option<Box<RawValue>>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Default, Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    revision: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<serde_json::Map<String, Value>>,
    #[serde(rename = "heeded/operation")]
    operation: Option<String>,
}

struct Server<'a, W> {
    heeded: &'a Heeded,
    output: Mutex<W>,
    proxy: Proxy,
    /// Set by `initialize`.
    revision: Mutex<Option<&'static str>>,
    /// Each running call's flag for cancelling it, by request id.
    running: Mutex<HashMap<String, Arc<AtomicBool>>>,
}

/// Serves one client as the agent that `heeded` acts for, until the input ends and the calls that
/// are running have been settled.
pub fn serve(
    heeded: &Heeded,
    mut input: impl BufRead,
    output: impl Write + Send,
) -> io::Result<()> {
    let (proxy, revision, running) = Default::default();
    let server = Server { heeded, output: Mutex::new(output), proxy, revision, running };
    thread::scope(|scope| {
        while let Some(line) = wire::read_line(&mut input)? {
            match line.as_deref().map(<[u8]>::trim_ascii) {
                Ok([]) => {}
                Ok(line) => server.receive(line, scope),
                Err(()) => {
                    server.reject(INVALID_REQUEST, "The message is over the limit of 256 MiB")
                }
            }
        }
        Ok(())
    })
}

impl<W: Write + Send> Server<'_, W> {
    fn receive<'scope>(&'scope self, line: &[u8], scope: &'scope Scope<'scope, '_>) {
        let message = match serde_json::from_slice::<Message>(line) {
            _ if line.starts_with(b"[") => {
                return self.reject(INVALID_REQUEST, "Batches are not supported");
            }
            Ok(message) => message,
            Err(error) if error.is_data() => {
                return self.reject(INVALID_REQUEST, "Invalid request");
            }
            Err(_) => return self.reject(PARSE_ERROR, "Parse error"),
        };
        let params = match message.params.as_deref().map(RawValue::get) {
            None => Some(Params::default()),
            Some(text) => serde_json::from_str(text).ok().filter(|_| text.starts_with('{')),
        };
        match (message.id, message.method, params) {
            (Some(id), Some(method), Some(params)) => self.request(id, &method, params, scope),
            (Some(id), Some(_), None) => {
                self.send(&id, &Answer::error(INVALID_PARAMS, "Invalid params"))
            }
            (None, Some(method), Some(Params { request_id: Some(id), .. }))
                if method == "notifications/cancelled" =>
            {
                locked(&self.running)
                    .get(id.get())
                    .inspect(|flag| flag.store(true, Ordering::Relaxed));
            }
            // Any other notification, a `tools/call` without an id included, has no effect.
            _ => {}
        }
    }

    fn request<'scope>(
        &'scope self,
        id: Box<RawValue>,
        method: &str,
        mut params: Params,
        scope: &'scope Scope<'scope, '_>,
    ) {
        let meta = params.meta.take().unwrap_or_default();
        let revision = match self.revision_for(method, &meta, &params) {
            Ok(revision) => revision,
            Err(refusal) => return self.send(&id, &refusal),
        };
        let about = json!({ "name": "heeded", "version": env!("CARGO_PKG_VERSION") });
        let answer = match method {
            "initialize" => Answer::result(&json!({
                "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": about, "instructions": INSTRUCTIONS,
            })),
            "server/discover" => Answer::result(&json!({
                "supportedVersions": supported(), "capabilities": { "tools": {} }, "instructions": INSTRUCTIONS,
                "_meta": { "io.modelcontextprotocol/serverInfo": about },
            })),
            "ping" if revision != STATELESS_REVISION => Answer::result(&json!({})),
            "tools/list" if params.cursor.is_some() => {
                Answer::error(INVALID_PARAMS, "Invalid cursor")
            }
            "tools/list" => self.list(),
            "tools/call" => return self.start_call(id, params, meta.operation, revision, scope),
            _ => Answer::error(METHOD_NOT_FOUND, "Method not found"),
        };
        self.send(&id, &in_revision(answer, revision, true));
    }

    /// Never a revision that we lack, whatever was asked for.
    fn revision_for(
        &self,
        method: &str,
        meta: &Meta,
        params: &Params,
    ) -> Result<&'static str, Answer> {
        let mut opened = locked(&self.revision);
        if method == "initialize" {
            let known = HANDSHAKE_REVISIONS
                .into_iter()
                .find(|it| params.revision.as_ref().is_some_and(|asked| asked == it));
            return Ok(opened.insert(known.unwrap_or(HANDSHAKE_REVISIONS[0])));
        }
        match (meta.revision.as_deref(), *opened) {
            (Some(STATELESS_REVISION), _) if meta.capabilities.is_some() => Ok(STATELESS_REVISION),
            (Some(requested), _) if requested != STATELESS_REVISION => {
                let data = json!({ "supported": supported(), "requested": requested });
                Err(Answer::Error(raw(
                    &json!({ "code": UNSUPPORTED_REVISION, "message": "Unsupported protocol version", "data": data }),
                )))
            }
            (None, Some(opened)) if method != "server/discover" => Ok(opened),
            (None, None) if method == "ping" => Ok(HANDSHAKE_REVISIONS[0]),
            _ => Err(Answer::error(
                INVALID_PARAMS,
                "Initialize first, or put the protocol version and client capabilities in _meta",
            )),
        }
    }

    fn list(&self) -> Answer {
        let guarded = match self.heeded.tools() {
            Ok(tools) => tools,
            Err(error) => return Answer::error(INTERNAL_ERROR, error.message()),
        };
        let own = own_tools::DEFINITIONS.parse::<Json>().unwrap_or_default();
        let tools = own.as_array().unwrap_or_default().iter().cloned().chain(
            guarded
                .into_iter()
                .filter(|it| it.name.starts_with(&format!("{}__", it.server)))
                .map(offered),
        );
        Answer::Result([("tools".to_owned(), raw(&Json::from_iter(tools)))].into())
    }

    fn start_call<'scope>(
        &'scope self,
        id: Box<RawValue>,
        params: Params,
        operation: Option<String>,
        revision: &'static str,
        scope: &'scope Scope<'scope, '_>,
    ) {
        let (cancelled, mut running) = (Arc::<AtomicBool>::default(), locked(&self.running));
        if running.len() >= MAX_CALLS_AT_ONCE || running.contains_key(id.get()) {
            return self.send(
                &id,
                &Answer::error(
                    INVALID_REQUEST,
                    "Not run: this id is in use, or 64 calls are running",
                ),
            );
        }
        running.insert(id.get().to_owned(), cancelled.clone());
        let request_id = id.clone();
        let run = move || {
            let answer = self.call(&params, operation.as_deref(), revision, &cancelled);
            locked(&self.running).remove(id.get());
            if !cancelled.load(Ordering::Relaxed) {
                self.send(&id, &in_revision(answer, revision, false));
            }
        };
        if thread::Builder::new().spawn_scoped(scope, run).is_err() {
            running.remove(request_id.get());
            self.send(&request_id, &Answer::error(INTERNAL_ERROR, "Not run: out of threads"));
        }
    }

    fn call(
        &self,
        params: &Params,
        operation: Option<&str>,
        revision: &str,
        cancelled: &AtomicBool,
    ) -> Answer {
        let arguments = params.arguments.as_deref().map_or("{}", RawValue::get);
        // A server that splits lines at a carriage return would see a second message in these.
        let is_one_object = arguments.starts_with('{') && !arguments.contains('\r');
        let Some(name) = params.name.as_deref().filter(|_| is_one_object) else {
            return Answer::error(
                INVALID_PARAMS,
                "A call needs a name, and an object on one line as its arguments",
            );
        };
        let outcome = if name.contains("__") {
            let call = operation.into_iter().fold(Call::new(name, arguments), Call::with_operation);
            self.proxy.call(self.heeded, call, cancelled)
        } else {
            own_tools::call(self.heeded, name, arguments)
        };
        outcome.unwrap_or_else(|refusal| match refusal.code {
            "unknown_tool" => Answer::error(INVALID_PARAMS, &refusal.message),
            "invalid_arguments" if revision == "2025-06-18" => {
                Answer::error(INVALID_PARAMS, &refusal.message)
            }
            _ => Answer::structured(&json!(refusal), true),
        })
    }

    fn reject(&self, code: i32, message: &str) {
        self.send(RawValue::NULL, &Answer::error(code, message));
    }

    /// A client that has gone also ends the input, and its calls are still settled.
    fn send(&self, id: &RawValue, answer: &Answer) {
        let mut output = locked(&self.output);
        let _ = output.write_all(answer.to_line(id).as_bytes()).and_then(|()| output.flush());
    }
}

fn supported() -> Vec<&'static str> {
    [STATELESS_REVISION].into_iter().chain(HANDSHAKE_REVISIONS).collect()
}

fn in_revision(mut answer: Answer, revision: &str, is_listing: bool) -> Answer {
    if let (Answer::Result(result), STATELESS_REVISION) = (&mut answer, revision) {
        result.entry("resultType".into()).or_insert(raw(&"complete"));
        if is_listing {
            // Grants can change with any call.
            result.extend([("ttlMs".into(), raw(&0)), ("cacheScope".into(), raw(&"private"))]);
        }
    }
    answer
}

/// A tool as the owner accepted it. Its output schema is left out, since a refusal or a capture
/// would not fit it, and its annotations say only what the owner has declared.
fn offered(tool: Tool) -> Json {
    let kept = ["title", "description", "inputSchema"].into_iter();
    let kept = kept.filter_map(|key| Some((key.to_owned(), tool.definition.get(key)?.clone())));
    let annotations =
        Json::Object([("readOnlyHint".to_owned(), Json::Bool(tool.read_only))].into());
    let ours =
        [("name".to_owned(), tool.name.as_str().into()), ("annotations".to_owned(), annotations)];
    Json::Object(ours.into_iter().chain(kept).collect())
}
