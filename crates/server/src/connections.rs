//! Accepting connections, so that those of strangers cannot shut an agent out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// Half of the files that a process may usually have open.
const MAX_CONNECTIONS: usize = 512;
/// How long a connection may take over its next request's head. That bounds its idle time too.
const HEAD_PATIENCE: Duration = Duration::from_secs(20);

/// Set on a connection once a valid token has come over it. Each request has it as an extension.
#[derive(Clone, Default)]
pub(crate) struct Trust(Arc<AtomicBool>);

impl Trust {
    pub(crate) fn grant(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Serves until `stopping` changes, and then until each connection has had its last answer.
pub(crate) async fn accept(
    listener: TcpListener,
    router: Router,
    mut stopping: watch::Receiver<()>,
) {
    let mut open = VecDeque::<(JoinHandle<()>, Trust)>::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stopping.changed() => break,
        };
        open.retain(|(task, _)| !task.is_finished());
        // An error may mean that the process has no files left, which also calls for room.
        if open.len() >= MAX_CONNECTIONS || accepted.is_err() {
            let oldest_stranger =
                open.iter().position(|(_, trust)| !trust.0.load(Ordering::Relaxed));
            match oldest_stranger.and_then(|at| open.remove(at)) {
                Some((task, _)) => {
                    task.abort();
                    let _ = task.await;
                }
                None => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    continue;
                }
            }
        }
        if let Ok((stream, _)) = accepted {
            let trust = Trust::default();
            open.push_back((
                tokio::spawn(converse(stream, router.clone(), trust.clone(), stopping.clone())),
                trust,
            ));
        }
    }
    drop(listener);
    for (task, _) in open {
        let _ = task.await;
    }
}

async fn converse(
    stream: TcpStream,
    router: Router,
    trust: Trust,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(trust.clone());
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
