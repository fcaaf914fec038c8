//! An agent's way to a server.

use std::time::Duration;

use heeded::agent::Transport;
use heeded::{Error, Result};
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::{AGENT_PATH, MCP_PATH, RUN_HEADER};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = 256 << 20;

/// One server, for the agent that holds one token.
pub struct Client {
    http: Agent,
    url: String,
    token: String,
    run: Option<String>,
}

impl Transport for Client {
    fn exchange(&self, message: &[u8], patience: Duration) -> Result<Vec<u8>> {
        let response = self.post(AGENT_PATH, &[], message, Some(patience))?;
        if is_from_an_older_server(&response) {
            return Err(Error::new(
                "version_mismatch",
                format!("{} has no {AGENT_PATH}, so it is older than this program", self.url),
                "upgrade the server first; if it is up to date, check HEEDED_URL",
            ));
        }
        self.accepted(response)
    }
}

impl Client {
    /// Connects to nothing yet. With a `run`, recalls and calls join it.
    pub fn new(url: &str, token: &str, run: Option<String>) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        let url = url.strip_suffix(MCP_PATH).unwrap_or(url).to_owned();
        let uri = url.parse::<Uri>().ok().filter(|it| {
            matches!(it.scheme_str(), Some("http" | "https")) && !url.contains(['@', '?'])
        });
        let uri = uri.ok_or_else(|| {
            Error::new(
                "url_invalid",
                "the server's URL, from HEEDED_URL or --url, cannot be used",
                "write it as https://HOST or http://HOST:PORT",
            )
        })?;
        let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would carry the token to a host that nobody named.
            .max_redirects(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .timeout_connect(Some(CONNECT_PATIENCE))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Ok(Self { http: config.build().into(), url, token: token.trim().into(), run })
    }

    /// The server's URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn post(
        &self,
        path: &str,
        headers: &[(&str, &Option<String>)],
        body: &[u8],
        patience: Option<Duration>,
    ) -> Result<Response<Vec<u8>>> {
        if self.token.is_empty() || !self.token.bytes().all(|it| it.is_ascii_graphic()) {
            return Err(Error::new(
                "token_required",
                "a server is used as an agent, and there is no token",
                "set HEEDED_TOKEN, or unset HEEDED_URL",
            ));
        }
        let mut request =
            self.http.post(format!("{}{path}", self.url)).content_type("application/json");
        request = request
            .header("accept", "application/json, text/event-stream")
            .header("authorization", format!("Bearer {}", self.token));
        for (name, value) in headers.iter().chain([&(RUN_HEADER, &self.run)]) {
            request = value.iter().fold(request, |request, value| request.header(*name, value));
        }
        let exchange = || {
            let (head, mut body) =
                request.config().timeout_global(patience).build().send(body)?.into_parts();
            Ok(Response::from_parts(
                head,
                body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?,
            ))
        };
        exchange().map_err(|cause: ureq::Error| self.unavailable(&cause.to_string()))
    }

    pub(crate) fn accepted(&self, response: Response<Vec<u8>>) -> Result<Vec<u8>> {
        if response.status() == 200 {
            Ok(response.into_body())
        } else {
            Err(self.refusal(&response))
        }
    }

    pub(crate) fn refusal(&self, response: &Response<Vec<u8>>) -> Error {
        let by_proxy = |code, why| {
            Error::new(code, format!("a proxy says that the request {why}"), "nothing was done")
        };
        match serde_json::from_slice(response.body()) {
            Ok(error) => error,
            Err(_) if response.status() == 413 => by_proxy("body_too_large", "is too large"),
            Err(_) if response.status() == 429 => by_proxy("rate_limited", "is over a rate limit"),
            Err(_) => self.unavailable(&format!("it answered HTTP {}", response.status())),
        }
    }

    fn unavailable(&self, cause: &str) -> Error {
        Error::new(
            "server_unavailable",
            format!("no answer from {}: {cause}", self.url),
            match cause.contains("certificate") {
                true => "trust its issuer, in the system or with SSL_CERT_FILE",
                false => "check HEEDED_URL, and that `heeded serve` runs there",
            },
        )
    }
}

/// The first release hands a path that it does not know to its dashboard, which refuses with a page.
/// A 404 that holds an error of ours is about an id, and not about the path.
fn is_from_an_older_server(response: &Response<Vec<u8>>) -> bool {
    const DASHBOARD_REFUSAL: &str = r#"<div class="failure" role="alert">"#;
    response.status().is_client_error()
        && serde_json::from_slice::<Error>(response.body()).is_err()
        && (response.status() == 404
            || String::from_utf8_lossy(response.body()).contains(DASHBOARD_REFUSAL))
}
