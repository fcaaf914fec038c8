//! The names by which a server is rightly reached.

use std::net::SocketAddr;

use axum::http::{HeaderMap, Uri, header};
use heeded::{Error, Result};

/// Each as a browser writes an origin. The one to give out comes first.
#[derive(Clone, Debug)]
pub struct Origins {
    all: Vec<String>,
    pub(crate) port: u16,
}

impl Origins {
    /// Those of a bound address, and the public one, if there is a proxy or a name for it.
    pub fn new(address: SocketAddr, public_url: Option<&str>) -> Result<Self> {
        let port = address.port();
        let bound = (!address.ip().is_unspecified()).then(|| address.to_string());
        let own = bound
            .into_iter()
            .chain(["127.0.0.1", "localhost", "[::1]"].map(|host| format!("{host}:{port}")));
        let urls =
            public_url.map(String::from).into_iter().chain(own.map(|it| format!("http://{it}")));
        let invalid = || {
            Error::new(
                "usage",
                "the public URL must be a scheme and a host, with no path",
                "write it as https://heeded.example",
            )
        };
        Ok(Self {
            all: urls.map(|it| origin_of(&it).ok_or_else(invalid)).collect::<Result<_>>()?,
            port,
        })
    }

    /// The one to give out.
    pub fn first(&self) -> &str {
        self.all.first().map_or("", String::as_str)
    }

    /// Refuses a request from another site's page and, if told to, one by another name for this
    /// address: that is a page which has rebound its own.
    pub fn check(&self, headers: &HeaderMap, checks_host: bool) -> Result<()> {
        let value = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        let is_ours = |url: &str| origin_of(url).is_some_and(|it| self.all.contains(&it));
        let host = value(header::HOST).unwrap_or_default();
        let refused = |message| {
            Err(Error::new(
                "forbidden",
                message,
                "use the server's own URL; behind a proxy, give it --public-url",
            ))
        };
        if checks_host
            && !is_ours(&format!("http://{host}"))
            && !is_ours(&format!("https://{host}"))
        {
            return refused("that is not this server's address");
        }
        if value(header::ORIGIN).is_none_or(is_ours) {
            Ok(())
        } else {
            refused("the request comes from another site")
        }
    }
}

fn origin_of(url: &str) -> Option<String> {
    let uri = url
        .to_lowercase()
        .parse::<Uri>()
        .ok()
        .filter(|it| it.path() == "/" && it.query().is_none() && !url.contains('@'))?;
    let (scheme, authority) = uri.scheme_str().zip(uri.authority())?;
    let usual_port =
        [("http", ":80"), ("https", ":443")].into_iter().find(|(it, _)| *it == scheme)?.1;
    Some(format!("{scheme}://{}", authority.as_str().trim_end_matches(usual_port)))
}
