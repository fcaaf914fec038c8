//! Streamable HTTP, apart from the listening. Every answer is one JSON body, which progress may precede.
//!
//! A session's id holds all that is known of it, so any of a team's servers can take any request.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use heeded::guard::Upstreams;
use heeded::{AgentHandle, Sha256};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::protocol::{self, Incoming, Request};
use crate::proxy::{Notify, Proxy};
use crate::running::Running;
use crate::upstream::locked;
use crate::wire::{
    Answer, HANDSHAKE_REVISIONS, HEADER_MISMATCH, METHOD_NOT_FOUND, PARSE_ERROR, STATELESS_REVISION,
};

/// The MCP endpoint of one server, with each project's upstream servers.
#[derive(Default)]
pub struct Endpoint {
    proxies: Arc<Mutex<HashMap<String, Proxy>>>,
    running: Arc<Running>,
    notify: Option<Notify>,
}

// Released programs may rely on these. Only the progress callback keeps them from being automatic,
// and it is never called while an endpoint's own state is being changed.
impl std::panic::UnwindSafe for Endpoint {}
impl std::panic::RefUnwindSafe for Endpoint {}

/// What MCP puts in a request's headers.
#[derive(Clone, Debug, Default)]
pub struct Headers {
    /// `Mcp-Session-Id`
    pub session: Option<String>,
    /// `MCP-Protocol-Version`
    pub revision: Option<String>,
    /// `Mcp-Method`
    pub method: Option<String>,
    /// `Mcp-Name`
    pub name: Option<String>,
}

/// What to send back.
#[non_exhaustive]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The id of a session that has just been opened.
    pub session: Option<String>,
    /// JSON, or nothing.
    pub body: String,
}

impl Headers {
    /// Those that a client sends with this message, in a session that was opened so.
    pub fn for_message(message: &[u8], session: &str) -> Self {
        let session = Some(session.to_owned());
        match Incoming::parse(message) {
            Incoming::Request(it) => Self {
                session,
                revision: it.stated_revision().map(String::from),
                name: it.tool().map(String::from),
                method: Some(it.method),
            },
            _ => Self { session, ..Self::default() },
        }
    }

    /// Whether a client that disconnects thereby cancels its request.
    pub fn cancels_by_disconnecting(&self) -> bool {
        self.revision.as_deref() == Some(STATELESS_REVISION)
    }

    fn opened_revision(&self) -> Option<&'static str> {
        let stated = self.revision.as_deref().or_else(|| self.session.as_ref()?.split('.').next());
        HANDSHAKE_REVISIONS.into_iter().find(|it| Some(*it) == stated)
    }

    /// A proxy may have routed by them, so they must say what the body says.
    fn check(&self, request: &Request) -> Result<(), Answer> {
        let stated = request.stated_revision();
        let pairs = [(&self.method, Some(&*request.method)), (&self.name, request.tool())];
        let agree = |(header, body): &(&Option<String>, Option<&str>)| {
            body.is_none() || header.as_deref() == *body || (header.is_none() && stated.is_none())
        };
        match self.revision.as_deref() {
            header if !pairs.iter().all(agree) || (stated.is_some() && header != stated) => {
                Err(Answer::error(
                    HEADER_MISMATCH,
                    "MCP-Protocol-Version, Mcp-Method and Mcp-Name must match the body",
                ))
            }
            Some(header) if request.method != "initialize" => protocol::require_supported(header),
            _ => Ok(()),
        }
    }
}

impl Endpoint {
    /// The way to a project's upstream servers, for another door that shares them.
    pub fn upstreams(&self, project: &str) -> Arc<dyn Upstreams> {
        Arc::new(self.proxy(project))
    }

    fn proxy(&self, project: &str) -> Proxy {
        locked(&self.proxies).entry(project.to_owned()).or_default().clone()
    }

    /// The same endpoint for one request, whose notifications of progress are given to `notify`.
    pub fn notifying(&self, notify: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self {
            proxies: self.proxies.clone(),
            running: self.running.clone(),
            notify: Some(Arc::new(notify)),
        }
    }

    /// Answers one POST for an agent. `caller` tells its token from others, and `project` is its own.
    pub fn answer(
        &self,
        mut agent: AgentHandle,
        caller: Sha256,
        project: &str,
        headers: &Headers,
        body: &[u8],
        cancelled: &Arc<AtomicBool>,
    ) -> Reply {
        let in_session = |id: &RawValue| {
            headers.session.as_ref().map(|session| format!("{caller} {session} {id}"))
        };
        let request = match on_one_line(body).map_or_else(
            || Incoming::invalid(PARSE_ERROR, "Parse error"),
            |it| Incoming::parse(&it),
        ) {
            Incoming::Request(request) => request,
            Incoming::Invalid(id, answer) => return Reply::new(400, answer.to_line(&id)),
            Incoming::Cancel(id) => {
                in_session(&id).inspect(|name| self.running.cancel(name));
                return Reply::new(202, String::new());
            }
            Incoming::Nothing => return Reply::new(202, String::new()),
        };
        let revision = match headers
            .check(&request)
            .and_then(|()| request.revision(headers.opened_revision()))
        {
            Ok(revision) => revision,
            Err(refusal) => return Reply::new(400, refusal.to_line(&request.id)),
        };
        let _entry = in_session(&request.id).and_then(|name| self.running.enter(&name, cancelled));
        if let Some(session) = &headers.session {
            agent = agent.in_session(&format!("mcp {session}"));
        }
        let answer = request.answer(
            &agent,
            &self.proxy(project).for_request(cancelled, self.notify.clone()),
            revision,
        );
        let is_missing =
            revision == STATELESS_REVISION && answer.error_code() == Some(METHOD_NOT_FOUND);
        Reply {
            session: (request.method == "initialize" && !is_missing).then(|| new_session(revision)),
            ..Reply::new(if is_missing { 404 } else { 200 }, answer.to_line(&request.id))
        }
    }
}

impl Reply {
    fn new(status: u16, body: String) -> Self {
        Self { status, session: None, body }
    }
}

/// It grants nothing: only the token does.
fn new_session(revision: &str) -> String {
    let [high, low] = [(); 2].map(|()| getrandom::u64().unwrap_or_default());
    format!("{revision}.{high:016x}{low:016x}")
}

/// Upstream servers read a message a line. In valid JSON, a line break is only ever white space.
fn on_one_line(body: &[u8]) -> Option<Vec<u8>> {
    serde_json::from_slice::<IgnoredAny>(body).ok()?;
    Some(
        body.trim_ascii()
            .iter()
            .map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte })
            .collect(),
    )
}
