//! What a request passes before it is answered: origin, token, rate and size, in that order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use heeded::agent::{Gateway, Visitor};
use heeded::evidence::Name;
use heeded::{Error, ErrorKind, Result, Sha256};
use heeded_http::{Origins, status_of};
use heeded_mcp::http::{Endpoint, Headers};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::connections::Trust;
use crate::limits::{Limits, Place};
use crate::{AGENT_PATH, COMMAND_PATH, HOOK_PATH, MCP_PATH, RUN_HEADER, SESSION_HEADER};

const BODY_PATIENCE: Duration = Duration::from_secs(30);
const DISCARD_PATIENCE: Duration = Duration::from_secs(1);

type ReleasedCommands = Box<dyn Fn(&Caller, &[u8]) -> Result<String> + Send + Sync>;

pub(crate) struct Site {
    pub(crate) gateway: Gateway,
    pub(crate) origins: Origins,
    /// On loopback, a name that is not ours is a page that has rebound its own.
    pub(crate) is_private: bool,
    pub(crate) limits: Limits,
    pub(crate) max_body_bytes: usize,
    pub(crate) mcp: Endpoint,
    pub(crate) released_commands: Option<ReleasedCommands>,
    /// Each piece of blocking work holds a clone.
    pub(crate) working: Arc<()>,
}

/// An agent whose token has been accepted for one request.
pub(crate) struct Caller {
    pub(crate) visitor: Visitor,
    pub(crate) token: String,
    pub(crate) run: Option<Name>,
    project: String,
    _place: Place,
}

/// A caller whose body is still on its way. It holds the store's connections, which cannot be closed
/// on the runtime's own thread, so one that is never answered is dropped on another.
struct Waiting(Option<Caller>);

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
    let turn = site.limits.lookups.clone().acquire_owned().await;
    let check = move |site: &Site| {
        // The work keeps its turn, since it goes on when its client has left.
        let _turn = turn;
        site.gateway.check_store()
    };
    match site.blocking(check).await {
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
            let discard = async { while let Some(Ok(_)) = body.frame().await {} };
            let _ = timeout(DISCARD_PATIENCE, discard).await;
            refusal(&error)
        }
    }
}

impl Site {
    async fn answer(self: &Arc<Self>, head: &Parts, body: &mut Body) -> Result<Response> {
        self.origins.check(&head.headers, self.is_private)?;
        let mut waiting = self.admit(head).await.map_err(|error| match error.kind() {
            ErrorKind::Unauthenticated => self.limits.refuse_stranger(error, Instant::now()),
            _ => error,
        })?;
        head.extensions.get().inspect(|trust: &&Trust| trust.grant());
        if head.method != Method::POST {
            return Err(Error::new(
                "method_not_allowed",
                "only POST is offered here",
                "there is no stream to open, and no session to end",
            ));
        }
        let body = self.body(body).await?;
        let path = head.uri.path().to_owned();
        let headers = Headers {
            session: text(head, SESSION_HEADER),
            revision: text(head, "mcp-protocol-version"),
            method: text(head, "mcp-method"),
            name: text(head, "mcp-name"),
        };
        let cancelled = Arc::<AtomicBool>::default();
        let watch = headers.cancels_by_disconnecting().then(|| OnDisconnect(cancelled.clone()));
        let (notify, progress) = mpsc::channel(64);
        let notify = takes_streams(head).then_some(notify);
        let answering = self.blocking(move |site| {
            let caller = waiting.0.take().ok_or_else(failed)?;
            let answer = match &*path {
                AGENT_PATH => caller.visitor.answer(&body),
                HOOK_PATH => heeded_hosts::answer_released_hook(&caller.visitor, &body),
                COMMAND_PATH => {
                    site.released_commands.as_ref().ok_or_else(too_old)?(&caller, &body)
                }
                _ => return Ok(site.answer_mcp(&caller, &headers, &body, &cancelled, notify)),
            };
            Ok(json(StatusCode::OK, answer?))
        });
        crate::streams::after_progress(progress, answering, watch).await
    }

    fn answer_mcp(
        &self,
        caller: &Caller,
        headers: &Headers,
        body: &[u8],
        cancelled: &Arc<AtomicBool>,
        notify: Option<mpsc::Sender<String>>,
    ) -> Response {
        let endpoint = self
            .mcp
            .notifying(move |line| drop(notify.as_ref().map(|notify| notify.try_send(line))));
        let agent = caller.visitor.agent().clone();
        let digest = Sha256::of(&caller.token);
        let reply = endpoint.answer(agent, digest, &caller.project, headers, body, cancelled);
        let mut response = json(StatusCode::from_u16(reply.status).unwrap_or_default(), reply.body);
        if let Some(Ok(session)) = reply.session.map(HeaderValue::try_from) {
            response.headers_mut().insert(SESSION_HEADER, session);
        }
        response
    }

    /// A token that is known pays first, so that a flood of its requests never reaches the store.
    async fn admit(self: &Arc<Self>, head: &Parts) -> Result<Waiting> {
        let token = bearer_token(head).ok_or_else(|| {
            let hint = "send it as `Authorization: Bearer TOKEN`";
            Error::new("token_required", "this needs an agent's token", hint)
        })?;
        let run = text(head, RUN_HEADER);
        let digest = Sha256::of(&token);
        let pay = move |site: &Self| site.limits.admit(digest, Instant::now());
        let paid = self.limits.knows(digest).then(|| pay(self)).transpose()?;
        let turn = match paid {
            Some(_) => None,
            None => self.limits.lookups.clone().acquire_owned().await.ok(),
        };
        self.blocking(move |site| {
            let _turn = turn;
            let visitor = site.gateway.let_in(&token)?;
            let _place = paid.map_or_else(|| pay(site), Ok)?;
            let run: Option<Name> = run.map(|name| name.parse()).transpose()?;
            let project = visitor.project()?;
            let visitor = visitor.with_upstreams(site.mcp.upstreams(&project));
            let visitor = run.iter().cloned().fold(visitor, Visitor::in_run);
            Ok(Waiting(Some(Caller { visitor, token, run, project, _place })))
        })
        .await
    }

    /// `Limited` is the limit behind axum's extractors. They would use the body up, and the rest of
    /// one that is refused must still be discarded.
    async fn body(&self, body: &mut Body) -> Result<Bytes> {
        let most = self.max_body_bytes;
        let too_large = || {
            let message = format!("the request is over this server's limit of {most} bytes");
            Error::new("body_too_large", message, "nothing was done; send less")
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        match timeout(BODY_PATIENCE, Limited::new(body, most).collect()).await {
            Ok(Ok(whole)) => Ok(whole.to_bytes()),
            Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
            _ => Err(Error::new(
                "body_incomplete",
                "the request's body did not arrive whole within 30 seconds",
                "nothing was done; try again",
            )),
        }
    }

    fn blocking<T: Send + 'static, Work: FnOnce(&Self) -> Result<T> + Send + 'static>(
        self: &Arc<Self>,
        work: Work,
    ) -> impl Future<Output = Result<T>> + Send + use<T, Work> {
        let held = (self.clone(), self.working.clone());
        let done = tokio::task::spawn_blocking(move || (work(&held.0), drop(held)).0);
        async { done.await.unwrap_or_else(|_| Err(failed())) }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        if let Some(caller) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn_blocking(move || drop(caller));
        }
    }
}

impl Drop for OnDisconnect {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn failed() -> Error {
    let message = "the server failed while it answered";
    Error::new("runtime_unavailable", message, "look before you try again")
}

fn too_old() -> Error {
    let message = "this server does not take the commands of the first release";
    Error::new("version_mismatch", message, "upgrade heeded on this machine")
}

/// Heeded's own relay says that it takes streams, as MCP demands, and reads only one JSON body.
fn takes_streams(head: &Parts) -> bool {
    text(head, "accept").is_some_and(|accepted| accepted.contains("text/event-stream"))
        && !text(head, "user-agent").is_some_and(|agent| agent.starts_with("ureq/"))
}

fn bearer_token(head: &Parts) -> Option<String> {
    let given = text(head, "authorization")?;
    let (scheme, token) = given.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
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
    let (status, extra) = match error.kind() {
        ErrorKind::Unauthenticated => {
            (StatusCode::UNAUTHORIZED, Some((header::WWW_AUTHENTICATE, "Bearer")))
        }
        ErrorKind::MethodNotAllowed => {
            (StatusCode::METHOD_NOT_ALLOWED, Some((header::ALLOW, "POST")))
        }
        ErrorKind::RateLimited => (StatusCode::TOO_MANY_REQUESTS, Some((header::RETRY_AFTER, "1"))),
        ErrorKind::BodyTooLarge => (StatusCode::PAYLOAD_TOO_LARGE, None),
        _ => (status_of(error), None),
    };
    // What is wrong with the store is the owner's to read and to mend.
    let outage = Error::new(
        error.code(),
        "the server cannot use its store",
        "try again, or ask the owner to run `heeded doctor` there",
    );
    let is_outage = matches!(error.kind(), ErrorKind::Store | ErrorKind::StoreRestored);
    let error = if is_outage { &outage } else { error };
    let mut response = json(status, serde_json::json!(error).to_string());
    response
        .headers_mut()
        .extend(extra.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use heeded::{Heeded, Home, Project};

    use super::*;
    use crate::{Server, Settings};

    #[test]
    fn a_lookup_whose_client_has_left_gives_its_turn_back_when_it_ends() {
        let home = tempfile::tempdir().unwrap();
        let owner = Heeded::new(Home::new(home.path()), Project::named("shop"));
        owner.create_store().unwrap();
        let address = ([127, 0, 0, 1], 0).into();
        let settings = Settings { address, public_url: None, max_body_bytes: 1000, rate: 10 };
        let site = Arc::new(Server::new(owner, &settings, |_, _| {}).unwrap().site);
        let free_turns = || site.limits.lookups.available_permits();
        let all_turns = free_turns();
        let routes = hyper_util::service::TowerToHyperService::new(router(site.clone()));
        // With one thread for blocking work, the test decides when a lookup can run.
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().max_blocking_threads(1).build().unwrap();

        for path in ["/health", AGENT_PATH] {
            let (go_on, held_up) = std::sync::mpsc::channel::<()>();
            runtime.spawn_blocking(move || held_up.recv());
            // The last of these clients leaves while it still waits for a turn.
            for _ in 0..=all_turns {
                let request = Request::get(path)
                    .header(header::HOST, site.origins.first().trim_start_matches("http://"))
                    .header(header::AUTHORIZATION, "Bearer unknown");
                let _in_runtime = runtime.enter();
                let answer =
                    hyper::service::Service::call(&routes, request.body(Body::empty()).unwrap());
                // A connection drops its request's future in this way when its client leaves.
                let progress = std::pin::pin!(answer).poll(&mut Context::from_waker(Waker::noop()));
                assert!(progress.is_pending(), "{path}");
            }
            assert_eq!(free_turns(), 0, "{path}");

            drop(go_on);
            runtime.block_on(runtime.spawn_blocking(|| ())).unwrap();
            assert_eq!(free_turns(), all_turns, "{path}");
        }
    }
}
