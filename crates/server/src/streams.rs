//! An answer that progress precedes, as a stream of events.

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use heeded::Result;
use http_body_util::BodyExt;
use http_body_util::channel::Channel;
use tokio::sync::mpsc::Receiver;

/// The answer itself, unless some progress comes first. `watch` is dropped when the client has gone.
pub(crate) async fn after_progress(
    mut progress: Receiver<String>,
    answering: impl Future<Output = Result<Response>> + Send + 'static,
    watch: impl Send + 'static,
) -> Result<Response> {
    // The channel closes when the work is done.
    let Some(first) = progress.recv().await else { return answering.await };
    let (mut events, body) = Channel::<Bytes>::new(1);
    tokio::spawn(async move {
        events.send_data(event_of(first.as_bytes())).await.ok()?;
        while let Some(line) = progress.recv().await {
            events.send_data(event_of(line.as_bytes())).await.ok()?;
        }
        let answer = answering.await.ok()?.into_body().collect().await.ok()?;
        events.send_data(event_of(&answer.to_bytes())).await.ok()
    });
    // The body is dropped as soon as the client leaves, even while the server is silent.
    let body = body.map_frame(move |frame| {
        let _watch = &watch;
        frame
    });
    let headers =
        [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::new(body)).into_response())
}

/// In valid JSON, a line break is only ever white space.
fn event_of(message: &[u8]) -> Bytes {
    format!("data: {}\n\n", String::from_utf8_lossy(message).replace(['\r', '\n'], " ")).into()
}
