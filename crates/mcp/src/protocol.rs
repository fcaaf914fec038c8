//! The protocol, on any transport: revisions and methods.

use heeded::guard::Call;
use heeded::{AgentHandle, ErrorKind};
use heeded_receipts::Json;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::proxy::{Extras, Proxy};
use crate::wire::{
    Answer, HANDSHAKE_REVISIONS, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND,
    Message, PARSE_ERROR, STATELESS_REVISION, UNSUPPORTED_REVISION, raw,
};
use crate::{offered, own_tools};

const INSTRUCTIONS: &str = "Recall this project's lessons before you act. When your user corrects you in a way that will \
    matter again, propose it as a lesson. Tools with `__` in their names are guarded: a call may be denied, or wait for \
    its owner's approval.";

/// What a host with hooks is shown. The others can still be called.
const FEW_TOOLS: [&str; 6] =
    ["recall", "assess", "search_docs", "propose_lesson", "try_rule", "propose_rule"];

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
    #[serde(rename = "requestState")]
    state: Option<Box<RawValue>>,
    #[serde(rename = "inputResponses")]
    responses: Option<Box<RawValue>>,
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
    #[serde(rename = "progressToken")]
    progress_token: Option<Box<RawValue>>,
    /// Claude Code names the call, which its hook has announced.
    #[serde(rename = "claudecode/toolUseId")]
    announced_as: Option<Value>,
    /// Codex names its session, as its hooks do.
    #[serde(rename = "sessionId")]
    session: Option<Value>,
    #[serde(rename = "x-codex-turn-metadata")]
    codex_turn: Option<IgnoredAny>,
}

impl Meta {
    /// The same agent in its host's conversation, where the host says which that is.
    fn join(&self, agent: &AgentHandle) -> AgentHandle {
        let agent = agent.clone().in_host("mcp");
        let codex_session = self.session.as_ref().filter(|_| self.codex_turn.is_some());
        match (
            codex_session.and_then(Value::as_str),
            self.announced_as.as_ref().and_then(Value::as_str),
        ) {
            (Some(session), _) => agent.in_session(session).in_host("codex"),
            (None, Some(id)) => agent.announced_as(id),
            (None, None) => agent,
        }
    }
}

pub(crate) enum Incoming {
    Request(Box<Request>),
    /// With the id of the request that is meant.
    Cancel(Box<RawValue>),
    Invalid(Box<RawValue>, Answer),
    /// Any other notification, a `tools/call` without an id included, has no effect.
    Nothing,
}

pub(crate) struct Request {
    pub(crate) id: Box<RawValue>,
    pub(crate) method: String,
    params: Params,
    meta: Meta,
}

impl Incoming {
    pub(crate) fn parse(line: &[u8]) -> Self {
        let Ok(line) = str::from_utf8(line) else {
            return Self::invalid(PARSE_ERROR, "Parse error");
        };
        let message = match serde_json::from_str::<Message>(line) {
            _ if line.starts_with('[') => {
                return Self::invalid(INVALID_REQUEST, "Batches are not supported");
            }
            Ok(message) => message,
            Err(error) if error.is_data() => {
                return Self::invalid(INVALID_REQUEST, "Invalid request");
            }
            Err(_) => return Self::invalid(PARSE_ERROR, "Parse error"),
        };
        let params = match message.params.as_deref().map(RawValue::get) {
            None => Some(Params::default()),
            Some(text) => serde_json::from_str(text).ok().filter(|_| text.starts_with('{')),
        };
        match (message.id, message.method, params) {
            (Some(id), Some(method), Some(mut params)) => Self::Request(
                Request { id, method, meta: params.meta.take().unwrap_or_default(), params }.into(),
            ),
            (Some(id), Some(_), None) => {
                Self::Invalid(id, Answer::error(INVALID_PARAMS, "Invalid params"))
            }
            (None, Some(method), Some(Params { request_id: Some(id), .. }))
                if method == "notifications/cancelled" =>
            {
                Self::Cancel(id)
            }
            _ => Self::Nothing,
        }
    }

    pub(crate) fn invalid(code: i32, message: &str) -> Self {
        Self::Invalid(RawValue::NULL.to_owned(), Answer::error(code, message))
    }
}

impl Request {
    pub(crate) fn stated_revision(&self) -> Option<&str> {
        self.meta.revision.as_deref()
    }

    pub(crate) fn tool(&self) -> Option<&str> {
        self.params.name.as_deref().filter(|_| self.method == "tools/call")
    }

    /// Never a revision that we lack, whatever was asked for. `opened` is what `initialize` agreed on.
    pub(crate) fn revision(&self, opened: Option<&'static str>) -> Result<&'static str, Answer> {
        let Self { method, params, meta, .. } = self;
        if method == "initialize" && self.stated_revision() != Some(STATELESS_REVISION) {
            let known = HANDSHAKE_REVISIONS
                .into_iter()
                .find(|it| params.revision.as_ref().is_some_and(|asked| asked == it));
            return Ok(known.unwrap_or(HANDSHAKE_REVISIONS[0]));
        }
        match (self.stated_revision(), opened) {
            (Some(STATELESS_REVISION), _) if meta.capabilities.is_some() => Ok(STATELESS_REVISION),
            (Some(requested), _) if requested != STATELESS_REVISION => Err(unsupported(requested)),
            (None, Some(opened)) if method != "server/discover" => Ok(opened),
            (None, None) if method == "ping" => Ok(HANDSHAKE_REVISIONS[0]),
            _ => Err(Answer::error(
                INVALID_PARAMS,
                "Initialize first, or put the protocol version and client capabilities in _meta",
            )),
        }
    }

    pub(crate) fn answer(&self, agent: &AgentHandle, proxy: &Proxy, revision: &str) -> Answer {
        let about = || json!({ "name": "heeded", "version": env!("CARGO_PKG_VERSION") });
        let instructions = || format!("{INSTRUCTIONS}{}", offered::instructions(agent));
        let answer = match &*self.method {
            "initialize" if revision != STATELESS_REVISION => Answer::result(&json!({
                "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": about(), "instructions": instructions(),
            })),
            "server/discover" => Answer::result(&json!({
                "supportedVersions": supported(), "capabilities": { "tools": {} }, "instructions": instructions(),
                "_meta": { "io.modelcontextprotocol/serverInfo": about() },
            })),
            "ping" if revision != STATELESS_REVISION => Answer::result(&json!({})),
            "tools/list" if self.params.cursor.is_some() => {
                Answer::error(INVALID_PARAMS, "Invalid cursor")
            }
            "tools/list" => list(agent),
            "tools/call" => self.call(&self.meta.join(agent), proxy, revision),
            _ => Answer::error(METHOD_NOT_FOUND, "Method not found"),
        };
        in_revision(answer, revision, self.method != "tools/call")
    }

    fn call(&self, agent: &AgentHandle, proxy: &Proxy, revision: &str) -> Answer {
        let (params, operation) = (&self.params, self.meta.operation.as_deref());
        let arguments = params.arguments.as_deref().map_or("{}", RawValue::get);
        // A server that splits lines at a carriage return would see a second message in these.
        let is_one_object = arguments.starts_with('{') && !arguments.contains(['\r', '\n']);
        let Some(name) = params.name.as_deref().filter(|_| is_one_object) else {
            return Answer::error(
                INVALID_PARAMS,
                "A call needs a name, and an object on one line as its arguments",
            );
        };
        let outcome = if name.contains("__") {
            let call = Call::new(&offered::own_name(agent, name), arguments);
            proxy.call(agent, operation.into_iter().fold(call, Call::with_operation), self.extras())
        } else {
            own_tools::call(agent, name, arguments)
        };
        outcome.unwrap_or_else(|refusal| match refusal.kind() {
            ErrorKind::UnknownTool => Answer::error(INVALID_PARAMS, &refusal.message),
            ErrorKind::InvalidArguments if revision == "2025-06-18" => {
                Answer::error(INVALID_PARAMS, &refusal.message)
            }
            _ => Answer::structured(&json!(refusal), true),
        })
    }

    fn extras(&self) -> Extras {
        let continuation =
            [("requestState", &self.params.state), ("inputResponses", &self.params.responses)];
        Extras {
            progress_token: self.meta.progress_token.clone(),
            capabilities: self.meta.capabilities.clone(),
            continuation: continuation
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value.clone()?)))
                .collect(),
        }
    }
}

fn list(agent: &AgentHandle) -> Answer {
    let guarded = match offered::guarded_tools(agent) {
        Ok(tools) => tools,
        Err(error) => return Answer::error(INTERNAL_ERROR, error.message()),
    };
    let own = own_tools::DEFINITIONS.parse::<Json>().unwrap_or_default();
    let is_listed = |tool: &&Json| {
        let name = tool.get("name").and_then(Json::as_str).unwrap_or_default();
        !agent.has_few_tools()
            || FEW_TOOLS.contains(&name)
            || (!guarded.is_empty() && name == "capture_read")
    };
    let own = own.as_array().unwrap_or_default().iter().filter(is_listed).cloned();
    let tools = own.chain(guarded.iter().map(offered::definition));
    Answer::Result([("tools".to_owned(), raw(&Json::from_iter(tools)))].into())
}

pub(crate) fn require_supported(revision: &str) -> Result<(), Answer> {
    if supported().contains(&revision) { Ok(()) } else { Err(unsupported(revision)) }
}

fn unsupported(requested: &str) -> Answer {
    let data = json!({ "supported": supported(), "requested": requested });
    Answer::Error(raw(
        &json!({ "code": UNSUPPORTED_REVISION, "message": "Unsupported protocol version", "data": data }),
    ))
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
