//! Guarded calls to upstream tools.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use heeded::Heeded;
use heeded::guard::{Admitted, Call, Dispatched, Effect, Launch, Refusal, Server, Tool};
use serde_json::json;

use crate::own_tools;
use crate::upstream::{Upstream, locked};
use crate::wire::{Answer, Object, member, raw};

/// The coding hosts cut a result that is much longer.
const MAX_RESULT_BYTES: usize = 48 << 10;

/// A server's process, with what it was started from.
type Running = Option<(Launch, Arc<Upstream>)>;

/// The upstream servers, each started when it is first needed.
#[derive(Default)]
pub(crate) struct Proxy(Mutex<HashMap<String, Arc<Mutex<Running>>>>);

impl Proxy {
    pub(crate) fn call(
        &self,
        heeded: &Heeded,
        call: Call,
        cancelled: &AtomicBool,
    ) -> Result<Answer, Refusal> {
        let (tool, server) = heeded.route(call.tool())?;
        // A server that is down or busy must not hide a receipt, or delay a refusal.
        if let Some(known) = heeded.answer_without_running(&call) {
            return relayed(known);
        }
        let failed = |cause| {
            Refusal::new(
                "upstream_unavailable",
                format!("Not run: the tool's server failed, since {cause}."),
            )
        };
        let upstream = self.upstream(&server).map_err(failed)?;
        // Asked each time, since a server need not announce that it has changed.
        let listed = upstream.tools().map_err(failed)?;
        let mut live = listed
            .iter()
            .filter_map(|it| Tool::new(&server.name, it).ok())
            .filter(|it| it.name == tool.name);
        let (Some(live), None) = (live.next(), live.next()) else {
            return Err(Refusal::new(
                "schema_drift",
                "This tool is no longer offered as its owner accepted it.",
            ));
        };
        if cancelled.load(Ordering::Relaxed) {
            return Err(Refusal::new("cancelled", "Not run: it was cancelled."));
        }

        let run = |admitted: &Admitted| {
            let (name, arguments) = (raw(&live.definition.get("name")), admitted.arguments());
            let params = format!(r#""name":{name},"arguments":{arguments}"#);
            // A backend that journals these can be read back.
            let meta = [("heeded/operation", admitted.id()), ("heeded/run", admitted.run())];
            let meta =
                meta.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.into())));
            let timeout = Duration::from_millis(server.timeout_ms);
            match upstream.request("tools/call", &params, meta.collect(), timeout, cancelled) {
                Ok(answer) if answer.is_error() => {
                    Effect::Failed(raw(&fitted(heeded, answer)).to_string())
                }
                Ok(answer) => Effect::Answered(raw(&fitted(heeded, answer)).to_string()),
                Err(cause) => Effect::Unknown(cause),
            }
        };
        relayed(heeded.dispatch(&call.with_live_schema(live.schema_sha256), run))
    }

    fn upstream(&self, server: &Server) -> Result<Arc<Upstream>, String> {
        let launch = server.launch.as_ref().ok_or("only its own host can run it")?;
        // One lock a server, so that a slow start holds up no other.
        let slot = locked(&self.0).entry(server.name.clone()).or_default().clone();
        let mut running = locked(&slot);
        match &*running {
            Some((started_from, upstream)) if started_from == launch && upstream.is_alive() => {
                Ok(upstream.clone())
            }
            _ => Ok(running.insert((launch.clone(), Arc::new(Upstream::start(launch)?))).1.clone()),
        }
    }
}

fn relayed(dispatched: Dispatched) -> Result<Answer, Refusal> {
    match dispatched {
        Dispatched::Ran { call, result } => Ok(with_receipt(&result, call, false)),
        Dispatched::Replayed { call, result } => Ok(with_receipt(&result, Some(call), true)),
        Dispatched::Refused(refusal) => Err(refusal),
    }
}

/// The answer itself or, if it is long text, an outline and the id of a capture that holds it.
fn fitted(heeded: &Heeded, answer: Answer) -> Answer {
    let Answer::Result(result) = &answer else { return answer };
    let blocks = member::<Vec<Object>>(result, "content").unwrap_or_default();
    let texts: Option<Vec<String>> = blocks.iter().map(|block| member(block, "text")).collect();
    let size: usize = result.values().map(|value| value.get().len()).sum();
    // A host shows images and sound in its own way.
    let Some(texts) = texts.filter(|_| size > MAX_RESULT_BYTES) else { return answer };

    let keep = |text: &str| heeded.keep_capture(text);
    let kept = match texts.as_slice() {
        [only] if !result.contains_key("structuredContent") => keep(only).map(|id| (id, None)),
        [only] => keep(only).and_then(|id| Ok((id, Some(keep(raw(result).get())?)))),
        _ => keep(raw(result).get()).map(|id| (id, None)),
    };
    // A long answer is better than none.
    let Ok((id, whole)) = kept else { return answer };
    let summary = json!({
        "capture_id": id,
        "whole_result_capture_id": whole,
        "note": "The result is large, and was kept whole. Use capture_read to select from it or page it.",
        "first_page": own_tools::first_look(heeded, &id),
    });
    Answer::structured(&summary, member(result, "isError").unwrap_or(false))
}

fn with_receipt(kept: &str, call: Option<String>, is_replay: bool) -> Answer {
    let mut answer = serde_json::from_str(kept).unwrap_or_else(|_| Answer::text(kept));
    let Some(call) = call else { return answer };
    let label = format!(
        "Replay: this call already ran, as {call}, and was not run again. That is its answer from then."
    );
    match &mut answer {
        Answer::Result(result) => {
            let mut meta = member::<Object>(result, "_meta").unwrap_or_default();
            meta.insert(
                "heeded/receipt".into(),
                raw(&json!({ "call": call, "replay": is_replay })),
            );
            result.insert("_meta".into(), raw(&meta));
            if is_replay {
                let mut blocks = member::<Vec<_>>(result, "content").unwrap_or_default();
                blocks.push(raw(&json!({ "type": "text", "text": label })));
                result.insert("content".into(), raw(&blocks));
            }
        }
        Answer::Error(error) if is_replay => {
            let mut members = serde_json::from_str::<Object>(error.get()).unwrap_or_default();
            let message = member::<String>(&members, "message").unwrap_or_default();
            members.insert("message".into(), raw(&format!("{message} {label}")));
            *error = raw(&members);
        }
        Answer::Error(_) => {}
    }
    answer
}
