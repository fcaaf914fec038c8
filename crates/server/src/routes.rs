//! What a request passes before it is answered: origin, token, rate and size, in that order.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use heeded::{Error, Heeded, Result, Sha256};
use heeded_dashboard::Origins;
use heeded_mcp::http::{Endpoint, Headers};
use tokio::time::timeout;

use crate::limits::{Limits, Place};
use crate::{AGENT_PATH, COMMAND_PATH, HOOK_PATH, MCP_PATH, RUN_HEADER, SESSION_HEADER};

const BODY_PATIENCE: Duration = Duration::from_secs(30);
const DISCARD_PATIENCE: Duration = Duration::from_secs(1);

/// Answers an agent's command with JSON. The command line supplies it.
pub type Commands = fn(&Heeded, &[u8]) -> Result<String>;

pub(crate) struct Site {
    /// Each request's service is made from this, and shares its store.
    pub(crate) agents: Heeded,
    pub(crate) origins: Origins,
    /// On loopback, a name that is not ours is a page that has rebound its own.
    pub(crate) is_private: bool,
    pub(crate) limits: Limits,
    pub(crate) max_body_bytes: usize,
    pub(crate) mcp: Endpoint,
    pub(crate) commands: Commands,
    /// Each piece of blocking work holds a clone.
    pub(crate) working: Arc<()>,
}

/// Whose token has been accepted.
struct Caller {
    token: String,
    project: String,
    _place: Place,
}

/// Sets its flag when the request's future is dropped, as it is when the client disconnects.
struct OnDisconnect(Arc<AtomicBool>);

pub(crate) fn router(site: Arc<Site>) -> Router {
    let for_agents = [AGENT_PATH, MCP_PATH, COMMAND_PATH, HOOK_PATH].into_iter();
    for_agents
        .fold(Router::new(), |router, path| router.route(path, any(for_agent)))
        .route("/health", get(health))
        .with_state(site)
}

/// It gives no cause, since anybody may ask.
async fn health(State(site): State<Arc<Site>>) -> Response {
    match site.blocking(|site| site.agents.check_store()).await {
        Ok(()) => json(StatusCode::OK, r#"{"ok":true}"#.into()),
        Err(error) => json(
            StatusCode::SERVICE_UNAVAILABLE,
            serde_json::json!({ "ok": false, "code": error.code() }).to_string(),
        ),
    }
}

async fn for_agent(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (head, mut body) = request.into_parts();
    match site.answer(&head, &mut body).await {
        Ok(response) => response,
        Err(error) => {
            // A client that is still sending would see a broken connection, and not the refusal.
            let _ = timeout(DISCARD_PATIENCE, read(&mut body, |_| Ok(()))).await;
            refusal(&error)
        }
    }
}

impl Site {
    async fn answer(self: &Arc<Self>, head: &Parts, body: &mut Body) -> Result<Response> {
        self.origins.check(&head.headers, self.is_private)?;
        let caller = self.admit(head).await?;
        if head.method != Method::POST {
            return Err(Error::new(
                "method_not_allowed",
                "only POST is offered here",
                "there is no stream to open, and no session to end",
            ));
        }
        let (body, path, run) =
            (self.body(body).await?, head.uri.path().to_owned(), text(head, RUN_HEADER));
        let headers = Headers {
            session: text(head, SESSION_HEADER),
            revision: text(head, "mcp-protocol-version"),
            method: text(head, "mcp-method"),
            name: text(head, "mcp-name"),
        };
        let cancelled = Arc::<AtomicBool>::default();
        let _watch = headers.cancels_by_disconnecting().then(|| OnDisconnect(cancelled.clone()));
        self.blocking(move |site| {
            let caller = &caller;
            let agent = site.agents.as_agent(&caller.token).elsewhere();
            let agent =
                run.map(|it| it.parse()).transpose()?.into_iter().fold(agent, Heeded::with_run);
            match &*path {
                COMMAND_PATH => Ok(json(StatusCode::OK, (site.commands)(&agent, &body)?)),
                AGENT_PATH => {
                    Ok(json(StatusCode::OK, heeded::agent::Visitor::of(agent)?.answer(&body)?))
                }
                HOOK_PATH => Ok(json(StatusCode::OK, heeded_hosts::answer_relayed(agent, &body)?)),
                _ => {
                    let reply = site.mcp.post(
                        agent,
                        (Sha256::of(&caller.token), &caller.project),
                        &headers,
                        &body,
                        &cancelled,
                    );
                    let mut response =
                        json(StatusCode::from_u16(reply.status).unwrap_or_default(), reply.body);
                    let session = reply.session.and_then(|it| HeaderValue::try_from(it).ok());
                    response
                        .headers_mut()
                        .extend(session.map(|it| (HeaderName::from_static(SESSION_HEADER), it)));
                    Ok(response)
                }
            }
        })
        .await
    }

    /// A token that is known pays first, so that a flood of its requests never reaches the store.
    async fn admit(self: &Arc<Self>, head: &Parts) -> Result<Caller> {
        let given = text(head, "authorization");
        let token = given
            .as_ref()
            .and_then(|it| it.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let missing = || {
            Error::new(
                "token_required",
                "this needs an agent's token",
                "send it as `Authorization: Bearer TOKEN`",
            )
        };
        let token = token.ok_or_else(missing)?.1.trim().to_owned();
        let digest = Sha256::of(&token);
        let paid = self
            .limits
            .knows(digest)
            .then(|| self.limits.admit(digest, Instant::now()))
            .transpose()?;
        self.blocking(move |site| {
            let project = site.agents.as_agent(&token).own_project()?;
            Ok(Caller {
                token,
                project,
                _place: paid.map_or_else(|| site.limits.admit(digest, Instant::now()), Ok)?,
            })
        })
        .await
    }

    async fn body(&self, body: &mut Body) -> Result<Vec<u8>> {
        let (most, mut bytes) = (self.max_body_bytes, Vec::new());
        let within = |size: u64| match size <= most as u64 {
            true => Ok(()),
            false => Err(Error::new(
                "body_too_large",
                format!("the request is over this server's limit of {most} bytes"),
                "nothing was done; send less",
            )),
        };
        within(body.size_hint().lower())?;
        let keep =
            |chunk: &[u8]| within((bytes.len() + chunk.len()) as u64).map(|()| bytes.extend(chunk));
        timeout(BODY_PATIENCE, read(body, keep)).await.unwrap_or_else(|_| Err(cut_short()))?;
        Ok(bytes)
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let held = (self.clone(), self.working.clone());
        let done = tokio::task::spawn_blocking(move || (work(&held.0), drop(held)).0).await;
        done.unwrap_or_else(|_| {
            Err(Error::new(
                "runtime_unavailable",
                "the server failed while it answered",
                "look before you try again",
            ))
        })
    }
}

impl Drop for OnDisconnect {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

async fn read(body: &mut Body, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    while let Some(frame) = poll_fn(|context| Pin::new(&mut *body).poll_frame(context)).await {
        frame.map_err(|_| cut_short())?.data_ref().map_or(Ok(()), |chunk| take(chunk))?;
    }
    Ok(())
}

fn cut_short() -> Error {
    Error::new(
        "body_incomplete",
        "the request's body did not arrive whole within 30 seconds",
        "nothing was done; try again",
    )
}

fn text(head: &Parts, name: &str) -> Option<String> {
    head.headers.get(name).map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
}

fn json(status: StatusCode, body: String) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")],
        body,
    )
        .into_response()
}

fn refusal(error: &Error) -> Response {
    let (status, extra) = match error.code() {
        "token_required" | "token_unknown" => {
            (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer")))
        }
        "method_not_allowed" => (StatusCode::METHOD_NOT_ALLOWED, Some((header::ALLOW, "POST"))),
        "rate_limited" => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "1"))),
        "body_too_large" => (StatusCode::PAYLOAD_TOO_LARGE, None),
        _ => (heeded_dashboard::status_of(error), None),
    };
    // What is wrong with the store is the owner's to read and to mend.
    let outage = Error::new(
        error.code(),
        "the server cannot use its store",
        "try again, or ask the owner to run `heeded doctor` there",
    );
    let error =
        if status == StatusCode::SERVICE_UNAVAILABLE && error.code() != "store_commit_unknown" {
            &outage
        } else {
            error
        };
    let mut response = json(status, serde_json::json!(error).to_string());
    response
        .headers_mut()
        .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
