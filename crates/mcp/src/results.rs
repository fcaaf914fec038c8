//! An upstream server's answer, as the client gets it.

use heeded::guard::Captures;
use serde_json::json;

use crate::wire::{Answer, Object, member, raw};

/// The coding hosts cut a result that is much longer.
const MAX_RESULT_BYTES: usize = 48 << 10;

/// The answer itself or, if it is long text, an outline and the id of a capture that holds it.
pub(crate) fn fitted(captures: &Captures<'_>, answer: Answer) -> Answer {
    let Answer::Result(result) = &answer else { return answer };
    let blocks = member::<Vec<Object>>(result, "content").unwrap_or_default();
    let texts: Option<Vec<String>> = blocks.iter().map(|block| member(block, "text")).collect();
    let size: usize = result.values().map(|value| value.get().len()).sum();
    // A host shows images and sound in its own way.
    let Some(texts) = texts.filter(|_| size > MAX_RESULT_BYTES) else { return answer };

    let keep = |text: &str| captures.keep(text);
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
        "first_page": captures.first_page(&id).ok(),
    });
    Answer::structured(&summary, member(result, "isError").unwrap_or(false))
}

pub(crate) fn with_receipt(kept: &str, call: Option<String>, is_replay: bool) -> Answer {
    let mut answer = serde_json::from_str(kept).unwrap_or_else(|_| Answer::text(kept));
    let Some(call) = call else { return answer };
    let label = format!(
        "Nothing ran. This is a replay: the same call already ran, as {call}, and what follows is its answer from then."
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
                blocks.insert(0, raw(&json!({ "type": "text", "text": label })));
                result.insert("content".into(), raw(&blocks));
            }
        }
        Answer::Error(error) if is_replay => {
            let mut members = serde_json::from_str::<Object>(error.get()).unwrap_or_default();
            let message = member::<String>(&members, "message").unwrap_or_default();
            members.insert("message".into(), raw(&format!("{label} {message}")));
            *error = raw(&members);
        }
        Answer::Error(_) => {}
    }
    answer
}
