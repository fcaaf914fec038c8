//! An upstream server over Streamable HTTP. Each request is posted once, and never again.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use ureq::config::Config;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::{Failure, Heard, Outgoing, Transport, Waiter, locked};
use crate::wire::{self, Answer, MAX_LINE_BYTES, STATELESS_REVISION};

const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
/// For a message that nobody waits for.
const BRIEF: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Remote(Arc<Endpoint>);

struct Endpoint {
    config: Config,
    /// The client of each request that is under way. A connection can only be closed by shutting its
    /// client down, so no two requests share one.
    busy: Mutex<HashMap<u64, Agent>>,
    /// The other clients, which keep their connections for later requests.
    idle: Mutex<Vec<Agent>>,
    url: Uri,
    /// The owner's, and then the session's and the revision's.
    headers: Mutex<HeaderMap>,
}

/// Where a stream of events has come to.
struct Place {
    last_event: Option<String>,
    retry: Duration,
}

impl Remote {
    pub(super) fn new(url: &str, given: &BTreeMap<String, String>) -> Result<Self, String> {
        let url: Uri = url.parse().map_err(|_| "its URL is invalid")?;
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) =
                header.ok_or_else(|| format!("its header {name} cannot be sent"))?;
            headers.insert(name, value);
        }
        headers.insert("accept", HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        let is_local = matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would carry the headers to a host that nobody named.
            .max_redirects(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Ok(Self(Arc::new(Endpoint {
            config: config.build(),
            busy: Mutex::default(),
            idle: Mutex::default(),
            url,
            headers: headers.into(),
        })))
    }

    fn is_stateless(&self) -> bool {
        locked(&self.0.headers).get(REVISION).is_some_and(|revision| revision == STATELESS_REVISION)
    }
}

impl Transport for Remote {
    fn request(&self, request: &Outgoing<'_>, id: u64, line: String, waiter: Waiter) {
        let mut headers = request.headers.clone();
        headers.push(("mcp-method".into(), request.method.into()));
        headers.retain(|_| self.is_stateless());
        let (endpoint, deadline) = (self.0.clone(), Instant::now() + request.timeout + BRIEF);
        let http = endpoint.take_client();
        locked(&endpoint.busy).insert(id, http.clone());
        let exchange = move || {
            let answer =
                endpoint.exchange(&http, &id.to_string(), &line, &headers, deadline, &waiter);
            let unless_shut_down = locked(&endpoint.busy).remove(&id);
            locked(&endpoint.idle).extend(unless_shut_down);
            waiter.answer.send(answer)
        };
        // Without a thread the waiter is dropped, which its request takes for a lost answer.
        if thread::Builder::new().spawn(exchange).is_err() {
            self.give_up(id);
        }
    }

    fn notify(&self, line: String) {
        self.0.tell(Method::POST, &line);
    }

    /// Closing the stream frees its thread, and is how a server without sessions learns of it.
    fn give_up(&self, id: u64) {
        if let Some(http) = locked(&self.0.busy).remove(&id) {
            http.shutdown();
        }
    }

    fn speak(&self, revision: &str) {
        locked(&self.0.headers).extend(
            HeaderValue::try_from(revision).map(|value| (HeaderName::from_static(REVISION), value)),
        );
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if locked(&self.0.headers).contains_key(SESSION) {
            self.0.tell(Method::DELETE, "");
        }
    }
}

impl Endpoint {
    fn take_client(&self) -> Agent {
        locked(&self.idle).pop().unwrap_or_else(|| self.config.clone().into())
    }

    /// Sends a message whose answer nobody waits for.
    fn tell(&self, method: Method, body: &str) {
        let http = self.take_client();
        let _ = self.send(&http, method, &[], body, Instant::now() + BRIEF);
        locked(&self.idle).push(http);
    }

    fn exchange(
        &self,
        http: &Agent,
        id: &str,
        line: &str,
        headers: &[(String, String)],
        deadline: Instant,
        waiter: &Waiter,
    ) -> Result<Answer, Failure> {
        let mut response =
            self.send(http, Method::POST, headers, line, deadline).map_err(failure_of)?;
        if let Some(session) = response.headers().get(SESSION) {
            locked(&self.headers).entry(SESSION).or_insert(session.clone());
        }
        if response.body().mime_type() != Some("text/event-stream") {
            return answer_in(response, id);
        }
        let mut place = Place { last_event: None, retry: Duration::from_secs(1) };
        loop {
            if let Ok(Some(answer)) = self.follow(response, id, &mut place, waiter) {
                return Ok(answer);
            }
            // A server may close the stream, and give the rest to whoever names its last event.
            let lost = || Failure::Lost("its answer was cut off".into());
            let last_event =
                place.last_event.clone().filter(|_| Instant::now() + place.retry < deadline);
            let resume = [("last-event-id".to_owned(), last_event.ok_or_else(lost)?)];
            thread::sleep(place.retry);
            let resumed = self.send(http, Method::GET, &resume, "", deadline).ok();
            response = resumed.filter(|resumed| resumed.status().is_success()).ok_or_else(lost)?;
        }
    }

    /// Reads a stream of events until the answer comes, or the stream ends.
    fn follow(
        &self,
        response: Response<Body>,
        id: &str,
        place: &mut Place,
        waiter: &Waiter,
    ) -> io::Result<Option<Answer>> {
        let mut stream =
            BufReader::new(response.into_body().into_with_config().limit(MAX_LINE_BYTES).reader());
        let mut data = Vec::new();
        while let Some(Ok(line)) = wire::read_line(&mut stream)? {
            let line = line.trim_ascii_end();
            let text = |field: &[u8]| Some(str::from_utf8(line.strip_prefix(field)?).ok()?.trim());
            if let Some(more) = line.strip_prefix(b"data:") {
                data.extend(more);
            } else if let Some(event) = text(b"id:") {
                place.last_event = Some(event.to_owned());
            } else if let Some(Ok(millis)) = text(b"retry:").map(str::parse::<u32>) {
                place.retry = Duration::from_millis(millis.max(50).into());
            } else if line.is_empty() {
                match Heard::of(&std::mem::take(&mut data)) {
                    Heard::Answer(answered, answer) if answered == id => return Ok(answer),
                    Heard::Progress(_, news) => drop(waiter.progress.try_send(news)),
                    Heard::Reply(line) => self.tell(Method::POST, &line),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn send(
        &self,
        http: &Agent,
        method: Method,
        more: &[(String, String)],
        body: &str,
        deadline: Instant,
    ) -> Result<Response<Body>, ureq::Error> {
        let has_body = method == Method::POST;
        let mut request = Request::builder().method(method).uri(&self.url);
        request
            .headers_mut()
            .into_iter()
            .for_each(|headers| headers.clone_from(&locked(&self.headers)));
        let request = more
            .iter()
            .fold(request, |request, (name, value)| request.header(name, header_text(value)));
        let left = Some(deadline.saturating_duration_since(Instant::now()));
        match has_body {
            true => {
                http.run(http.configure_request(request.body(body)?).timeout_global(left).build())
            }
            false => {
                http.run(http.configure_request(request.body(())?).timeout_global(left).build())
            }
        }
    }
}

/// The answer in a response that is no stream.
fn answer_in(response: Response<Body>, id: &str) -> Result<Answer, Failure> {
    let status = response.status();
    let body =
        response.into_body().with_config().limit(MAX_LINE_BYTES).read_to_vec().unwrap_or_default();
    // An error's id is null if the server did not get as far as reading it.
    let error =
        serde_json::from_slice::<wire::Message>(&body).ok().and_then(|message| message.error);
    match (status.as_u16(), Heard::of(&body), error) {
        (401 | 403, ..) => Err(Failure::NotTaken(format!(
            "it refused the credentials (HTTP {status}). Heeded sends only fixed headers, and cannot sign in by OAuth"
        ))),
        (200..300, Heard::Answer(answered, Some(answer)), _) if answered == id => Ok(answer),
        (400 | 404, _, Some(error)) => Ok(Answer::Error(error)),
        (300..408 | 429, ..) => Err(Failure::NotTaken(format!("it answered HTTP {status}"))),
        _ => Err(Failure::Lost(format!("it answered HTTP {status}, with no answer of MCP's"))),
    }
}

/// The cause names no URL, which may hold a secret.
fn failure_of(error: ureq::Error) -> Failure {
    use ureq::Error::{ConnectionFailed, HostNotFound, Http, Io, Rustls, Timeout};
    let cause = error.to_string();
    match error {
        Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => Failure::NotTaken(cause),
        HostNotFound | ConnectionFailed | Http(_) | Timeout(ureq::Timeout::Connect) => {
            Failure::NotTaken(cause)
        }
        Rustls(_) | Io(_) if cause.contains("certificate") => Failure::NotTaken(format!(
            "{cause}. Trust its issuer, in the system or with SSL_CERT_FILE"
        )),
        _ => Failure::Lost(cause),
    }
}

/// MCP has a form of its own for a value that a header cannot hold as it is.
fn header_text(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && !value.starts_with("=?base64?");
    if is_plain {
        value.to_owned()
    } else {
        format!("=?base64?{}?=", base64::prelude::BASE64_STANDARD.encode(value))
    }
}
