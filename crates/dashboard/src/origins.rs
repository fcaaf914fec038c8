//! What a server of one's own needs to mount the pages.
//!
//! These are defined here and not re-exported, since cargo-semver-checks reports an item that has
//! moved to another crate as removed.

use std::net::SocketAddr;

use axum::http::{HeaderMap, StatusCode};
use heeded::{Error, Result};

/// A server's own origins, each written as a browser writes it.
#[derive(Clone, Debug)]
pub struct Origins(pub(crate) heeded_http::Origins);

impl Origins {
    /// The origins of a bound address, and the public one if it has a proxy or a name.
    pub fn new(address: SocketAddr, public_url: Option<&str>) -> Result<Self> {
        heeded_http::Origins::new(address, public_url).map(Self)
    }

    /// The origin to give out.
    pub fn first(&self) -> &str {
        self.0.first()
    }

    /// Refuses a request from another site's page. With `checks_host`, it also refuses one that uses
    /// another name for this address.
    pub fn check(&self, headers: &HeaderMap, checks_host: bool) -> Result<()> {
        self.0.check(headers, checks_host)
    }
}

impl From<heeded_http::Origins> for Origins {
    fn from(origins: heeded_http::Origins) -> Self {
        Self(origins)
    }
}

/// The HTTP status that goes with an error.
pub fn status_of(error: &Error) -> StatusCode {
    heeded_http::status_of(error)
}
