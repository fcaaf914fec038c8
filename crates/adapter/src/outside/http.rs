//! One search's requests to a memory server, under one deadline and one size cap.

use std::env;
use std::time::Instant;

use heeded_receipts::Json;
use serde::de::DeserializeOwned;
use ureq::http::{Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::config::Server;
use crate::{Hit, Search};

pub(super) struct Client {
    agent: Agent,
    url: String,
    /// Whether it is Mem0's hosted service, which differs from the open-source server.
    pub(super) is_hosted_mem0: bool,
    headers: Vec<(&'static str, String)>,
    deadline: Instant,
    max_bytes: usize,
}

impl Client {
    pub(super) fn new(
        server: &Server,
        max_bytes: usize,
        search: &Search<'_>,
    ) -> Result<Self, String> {
        let from_env =
            |variable: &str| env::var(variable).map_err(|_| format!("{variable} is not set"));
        let url = server.url.clone().or_else(from_env)?.trim_end_matches('/').to_owned();
        let uri: Uri = url.parse().map_err(|_| "its URL is invalid")?;
        let is_local = matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        // The platform's verifier knows a company's own certificates.
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would carry the key, and the query, to a host that nobody configured.
            .max_redirects(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .tls_config(tls.build());
        let is_hosted_mem0 = server.manner.hosted.unwrap_or(uri.host() == Some("api.mem0.ai"));
        let key = env::var(&server.api_key_env).ok().filter(|key| !key.is_empty());
        let headers = [
            if is_hosted_mem0 {
                ("Authorization", key.map(|key| format!("Token {key}")))
            } else {
                ("X-API-Key", key)
            },
            ("X-OpenViking-Account", server.manner.account.clone()),
            ("X-OpenViking-User", server.manner.user.clone()),
        ];
        Ok(Self {
            agent: config.build().into(),
            url,
            is_hosted_mem0,
            headers: headers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            deadline: Instant::now() + search.timeout,
            max_bytes,
        })
    }

    pub(super) fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &serde_json::Value,
    ) -> Result<T, String> {
        self.send(path, Some(body.to_string()))?.ok_or_else(|| "it answered HTTP 404".into())
    }

    /// `None` for 404.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, String> {
        self.send(path, None)
    }

    /// An error quotes nothing from the reply, which may repeat the query.
    fn send<T: DeserializeOwned>(
        &self,
        path: &str,
        body: Option<String>,
    ) -> Result<Option<T>, String> {
        let mut request = Request::builder().uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let unsendable = |_| "its URL or its key cannot be sent".to_owned();
        let reply = match body {
            Some(json) => self.run(
                request
                    .method("POST")
                    .header("Content-Type", "application/json")
                    .body(json)
                    .map_err(unsendable)?,
            ),
            None => self.run(request.body(()).map_err(unsendable)?),
        };
        let (status, bytes) = reply.map_err(|error| match error {
            ureq::Error::Timeout(_) => "it gave no answer in time".to_owned(),
            ureq::Error::BodyExceedsLimit(most) => {
                format!("its answer is over the limit of {most} bytes")
            }
            other => other.to_string(),
        })?;
        match status {
            200 => serde_json::from_slice(&bytes)
                .map(Some)
                .map_err(|_| "its answer is not the documented JSON".into()),
            404 => Ok(None),
            401 | 403 => Err(format!("it refused the key (HTTP {status})")),
            _ => Err(format!("it answered HTTP {status}")),
        }
    }

    fn run(&self, request: Request<impl ureq::AsSendBody>) -> Result<(u16, Vec<u8>), ureq::Error> {
        let left = self.deadline.checked_duration_since(Instant::now());
        let left = left.ok_or(ureq::Error::Timeout(ureq::Timeout::Global))?;
        let mut reply = self
            .agent
            .run(self.agent.configure_request(request).timeout_global(Some(left)).build())?;
        let bytes = reply.body_mut().with_config().limit(self.max_bytes as u64).read_to_vec()?;
        Ok((reply.status().as_u16(), bytes))
    }
}

/// A server's text as one path segment or query value. Dots too, or `..` would climb.
pub(super) fn encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// A server stores text. One that is a LoopX record keeps its own scope and lifecycle.
pub(super) fn hit(reference: &str, content: String) -> Hit {
    let is_record = content.trim_start().starts_with('{')
        && content.parse::<Json>().map_or_else(
            |_| content.contains("\"schema_version\""),
            |json| json.get("schema_version").is_some(),
        );
    if is_record { Hit::record(reference, content) } else { Hit::text(reference, content) }
}
