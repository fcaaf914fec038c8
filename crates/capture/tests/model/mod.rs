//! A slow, obvious reader to compare ours with. The fuzz target uses it too.

use std::collections::BTreeSet;
use std::io::Read;

use heeded_capture::{Budget, Capture, CaptureError, Request, Sha256, Wanted};
use heeded_receipts::Explain;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A view's text, or the code of its refusal.
pub(crate) type Outcome = Result<String, &'static str>;

/// What selecting these pointers should give. Depth is not limited here.
pub(crate) fn select(text: &str, pointers: &[String]) -> Outcome {
    let root = root_of(text.strip_prefix('\u{feff}').unwrap_or(text)).ok_or("json_invalid")?;
    let sorted =
        BTreeSet::from_iter(pointers.iter().map(|it| (Vec::from_iter(it.encode_utf16()), it)));
    let values =
        Vec::from_iter(sorted.iter().map(|(_, pointer)| (pointer, resolve(&root, pointer))));
    if values.iter().any(|(_, value)| *value == Err("pointer_ambiguous")) {
        return Err("pointer_ambiguous");
    }
    let mut selections = Vec::new();
    for (pointer, value) in values {
        let pointer = serde_json::to_string(pointer).unwrap();
        selections.push(format!(r#"{{"pointer":{pointer},"value":{}}}"#, compact(value?)));
    }
    Ok(format!(
        "{{\"schema_version\":\"context_capture_selection_v1\",\"selections\":[{}]}}\n",
        selections.join(",")
    ))
}

/// The one value, or the array of several that are on separate lines.
fn root_of(text: &str) -> Option<String> {
    let (mut values, mut rest) = (Vec::new(), text);
    while !rest.trim_matches([' ', '\t', '\r', '\n']).is_empty() {
        if !values.is_empty() && !rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']) {
            return None;
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next()?.ok()?;
        values.push(&rest[..stream.byte_offset()]);
        rest = &rest[stream.byte_offset()..];
    }
    match values.as_slice() {
        [] => None,
        [only] => Some(only.trim().to_owned()),
        _ => Some(format!("[{}]", values.join(","))),
    }
}

fn resolve<'a>(mut value: &'a str, pointer: &str) -> Result<&'a str, &'static str> {
    for step in pointer.split('/').skip(1) {
        let key = step.replace("~1", "/").replace("~0", "~");
        let mut children = children(value);
        children.retain(|(name, _)| name.as_ref() == Some(&key));
        value = match children.as_slice() {
            [] => return Err("pointer_missing"),
            [(_, only)] => only,
            _ => return Err("pointer_ambiguous"),
        };
    }
    Ok(value)
}

/// Each child's key or index, and its text. A key with half a surrogate pair has no name.
pub(crate) fn children(value: &str) -> Vec<(Option<String>, &str)> {
    struct Members;
    impl<'a> Visitor<'a> for Members {
        type Value = Vec<(Option<String>, &'a str)>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut members = Vec::new();
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                members.push((serde_json::from_str(key.get()).ok(), value.get()));
            }
            Ok(members)
        }
    }
    match serde_json::from_str::<Vec<&RawValue>>(value) {
        Ok(elements) => {
            elements.iter().enumerate().map(|(at, it)| (Some(at.to_string()), it.get())).collect()
        }
        Err(_) => {
            serde_json::Deserializer::from_str(value).deserialize_map(Members).unwrap_or_default()
        }
    }
}

pub(crate) fn compact(json: &str) -> String {
    let (mut in_string, mut is_escaped) = (false, false);
    let keeps = |&character: &char| {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(keeps).collect()
}

/// Gives at most so many bytes at a time, so that chunks end inside tokens and characters.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(buffer)
    }
}

/// A whole view from our reader, which must say the same in memory and from a trickling stream.
pub(crate) fn ours(bytes: &[u8], wanted: &Wanted, trickle: usize) -> Outcome {
    let mut request = Request::new(Sha256::of(bytes), wanted.clone());
    request.budget = Budget { output_bytes: usize::MAX, content_bytes: None };
    let in_memory = Capture::verify(bytes.into(), request.sha256)
        .and_then(|it| it.view(wanted)?.page(0, request.budget, None));
    let streamed = heeded_capture::read(|| Ok(Trickle(bytes, trickle)), &request, None);
    let said = |error: &CaptureError| error.to_string();
    assert_eq!(in_memory.as_ref().map_err(said), streamed.as_ref().map_err(said));
    streamed.map(|page| page.content).map_err(|error| error.code())
}
