//! Binding, serving and shutting down.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use heeded::agent::Gateway;
use heeded::{Error, Heeded, Result};
use heeded_dashboard::Pages;
use heeded_http::Origins;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::limits::Limits;
use crate::routes::{self, Site};

/// Once nothing runs any more, how long answers have to reach their clients.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Where a server listens, and its limits.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The address and port.
    pub address: SocketAddr,
    /// The URL by which others reach it, as through a reverse proxy.
    pub public_url: Option<String>,
    /// The largest request body.
    pub max_body_bytes: usize,
    /// The requests a second of each token.
    pub rate: u32,
}

/// A server that has its port.
pub struct Server {
    listener: TcpListener,
    pub(crate) site: Site,
    pages: Pages,
    runtime: Runtime,
    told_to_stop: JoinHandle<()>,
}

impl Server {
    /// Checks the store, and binds. The dashboard is that of the owner's project, and `on_link` is
    /// given each of its one-time links in turn.
    pub fn new(
        owner: Heeded,
        settings: &Settings,
        on_link: impl Fn(u16, &str) + Send + Sync + 'static,
    ) -> Result<Self> {
        owner.require_owner()?;
        let gateway = Gateway::new(&owner);
        gateway.check_store()?;
        let unbound = |cause| {
            Error::new(
                "port_unavailable",
                format!("cannot listen on {}: {cause}", settings.address),
                "choose another --bind or --port",
            )
        };
        let listener = TcpListener::bind(settings.address).map_err(unbound)?;
        let address = listener.local_addr().map_err(unbound)?;
        let origins = Origins::new(address, settings.public_url.as_deref())?;
        let pages =
            Pages::new(owner, origins.clone().into(), move |link| on_link(address.port(), link))?;
        let site = Site {
            gateway,
            origins,
            is_private: address.ip().is_loopback(),
            limits: Limits::new(settings.rate),
            max_body_bytes: settings.max_body_bytes,
            mcp: Default::default(),
            released_commands: None,
            working: Arc::default(),
        };
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        // From here on, so that a signal that follows the announcement is never missed.
        let told_to_stop =
            runtime.block_on(async { signalled().map(tokio::spawn) }).map_err(failed)?;
        Ok(Self { listener, site, pages, runtime, told_to_stop })
    }

    /// Its URL: the public one, if there is one.
    pub fn url(&self) -> &str {
        self.site.origins.first()
    }

    /// The address that it has bound.
    pub fn address(&self) -> Result<SocketAddr> {
        self.listener.local_addr().map_err(failed)
    }

    /// The dashboard's link.
    pub fn link(&self) -> String {
        self.pages.link()
    }

    /// Serves until SIGINT or SIGTERM. Then it takes nothing new, finishes and records the calls
    /// that are running, and stops the upstream servers.
    pub fn serve(self) -> Result<()> {
        let Self { listener, site, pages, runtime, told_to_stop } = self;
        let site = Arc::new(site);
        let served = runtime.block_on(serve(
            listener,
            routes::router(site.clone()).merge(pages.router()),
            &site.working,
            told_to_stop,
        ));
        // The store's connections can only be closed outside the runtime.
        drop(runtime);
        drop((site, pages));
        served.map_err(failed)
    }
}

async fn serve(
    listener: TcpListener,
    router: Router,
    working: &Arc<()>,
    told_to_stop: JoinHandle<()>,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (stop, stopping) = tokio::sync::watch::channel(());
    let serving =
        crate::connections::accept(tokio::net::TcpListener::from_std(listener)?, router, stopping);
    // A client that never finishes its request would otherwise keep the server for ever.
    let all_done = async {
        drop((told_to_stop.await, stop));
        while Arc::strong_count(working) > 1 {
            tokio::time::sleep(LAST_WORDS / 100).await;
        }
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        () = serving => Ok(()),
        () = all_done => Ok(()),
    }
}

#[cfg(unix)]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signalled() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

fn failed(cause: io::Error) -> Error {
    Error::new("runtime_unavailable", format!("cannot serve: {cause}"), "try again")
}
