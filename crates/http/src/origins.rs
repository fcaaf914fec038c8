//! The names by which a server may be reached.

use std::net::SocketAddr;

use heeded_receipts::Failure;
use http::{HeaderMap, Uri, header};

/// A server's own origins, each written as a browser writes it.
#[derive(Clone, Debug)]
pub struct Origins {
    /// The one to give out comes first.
    all: Vec<String>,
    port: u16,
}

impl Origins {
    /// The origins of a bound address, and the public one if it has a proxy or a name.
    pub fn new(address: SocketAddr, public_url: Option<&str>) -> Result<Self, Failure> {
        let port = address.port();
        let bound = (!address.ip().is_unspecified()).then(|| address.to_string());
        let loopback = ["127.0.0.1", "localhost", "[::1]"].map(|host| format!("{host}:{port}"));
        let own = bound.into_iter().chain(loopback).map(|host| format!("http://{host}"));
        let urls = public_url.map(String::from).into_iter().chain(own);
        let all = urls.map(|url| origin_of(&url)).collect::<Option<_>>().ok_or_else(|| {
            let message = "the public URL must be a scheme and a host, with no path";
            Failure::new("usage", message, "write it as https://heeded.example")
        })?;
        Ok(Self { all, port })
    }

    /// The origin to give out.
    pub fn first(&self) -> &str {
        self.all.first().map_or("", String::as_str)
    }

    /// The port that the server has bound.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Refuses a request from another site's page. With `checks_host`, it also refuses one that uses
    /// another name for this address, as a page does in a DNS rebinding attack.
    pub fn check(&self, headers: &HeaderMap, checks_host: bool) -> Result<(), Failure> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_ours = |url: &str| origin_of(url).is_some_and(|origin| self.all.contains(&origin));
        let host = text(header::HOST).unwrap_or_default();
        let is_our_host = is_ours(&format!("http://{host}")) || is_ours(&format!("https://{host}"));
        let message = if checks_host && !is_our_host {
            "that is not this server's address"
        } else if !text(header::ORIGIN).is_none_or(is_ours) {
            "the request comes from another site"
        } else {
            return Ok(());
        };
        let hint = "use the server's own URL; behind a proxy, give it --public-url";
        Err(Failure::new("forbidden", message, hint))
    }
}

fn origin_of(url: &str) -> Option<String> {
    let uri: Uri = url.to_lowercase().parse().ok()?;
    if uri.path() != "/" || uri.query().is_some() || url.contains('@') {
        return None;
    }
    let scheme = uri.scheme_str()?;
    let usual_port = match scheme {
        "http" => ":80",
        "https" => ":443",
        _ => return None,
    };
    Some(format!("{scheme}://{}", uri.authority()?.as_str().trim_end_matches(usual_port)))
}
