//! JSON-RPC messages, one a line, with their payloads left as text.

use std::io::{self, BufRead, Read};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// The revisions that open with `initialize`, newest first.
pub(crate) const HANDSHAKE_REVISIONS: [&str; 2] = ["2025-11-25", "2025-06-18"];
/// The revision in which each request says its own.
pub(crate) const STATELESS_REVISION: &str = "2026-07-28";

pub(crate) const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub(crate) const MAX_LINE_BYTES: u64 = 256 << 20;

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
pub(crate) const HEADER_MISMATCH: i32 = -32020;
pub(crate) const UNSUPPORTED_REVISION: i32 = -32022;

/// Serde refuses one that has a member twice.
#[derive(Deserialize)]
pub(crate) struct Message {
    pub(crate) id: Option<Box<RawValue>>,
    pub(crate) method: Option<String>,
    pub(crate) params: Option<Box<RawValue>>,
    pub(crate) result: Option<Box<RawValue>>,
    pub(crate) error: Option<Box<RawValue>>,
}

/// An object whose members are left as they were written.
pub(crate) type Object = IndexMap<String, Box<RawValue>>;

/// The answer to a request. As JSON, it is also what a call's receipt keeps.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Answer {
    Result(Object),
    Error(Box<RawValue>),
}

impl Answer {
    pub(crate) fn result(members: &Value) -> Self {
        Self::Result(serde_json::from_str(&members.to_string()).unwrap_or_default())
    }

    pub(crate) fn error(code: i32, message: &str) -> Self {
        Self::Error(raw(&json!({ "code": code, "message": message })))
    }

    /// A tool's result that is one block of text.
    pub(crate) fn text(text: &str) -> Self {
        Self::result(&json!({ "content": [{ "type": "text", "text": text }], "isError": false }))
    }

    /// A tool's result that is JSON, repeated as text.
    pub(crate) fn structured(content: &Value, is_error: bool) -> Self {
        let text = json!([{ "type": "text", "text": heeded_receipts::terminal_safe(content.to_string()) }]);
        Self::result(&json!({ "content": text, "structuredContent": content, "isError": is_error }))
    }

    pub(crate) fn is_error(&self) -> bool {
        match self {
            Self::Result(result) => member(result, "isError").unwrap_or(false),
            Self::Error(_) => true,
        }
    }

    /// Whether it only asks for more input, after which the request is to be made again.
    pub(crate) fn is_interim(&self) -> bool {
        matches!(self, Self::Result(result) if member(result, "resultType") == Some("input_required"))
    }

    pub(crate) fn error_code(&self) -> Option<i32> {
        let Self::Error(error) = self else { return None };
        member(&serde_json::from_str(error.get()).ok()?, "code")
    }

    pub(crate) fn to_line(&self, id: &RawValue) -> String {
        let member = serde_json::to_string(self).unwrap_or_default();
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},{}\n", member.strip_prefix('{').unwrap_or("}"))
    }
}

pub(crate) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

pub(crate) fn member<'a, T: Deserialize<'a>>(object: &'a Object, key: &str) -> Option<T> {
    serde_json::from_str(object.get(key)?.get()).ok()
}

/// The next line, or `None` at the end. One that is too long is passed over, and is an empty error.
pub(crate) fn read_line(from: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, ()>>> {
    let mut line = Vec::new();
    match from.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
        0 => Ok(None),
        MAX_LINE_BYTES if !line.ends_with(b"\n") => from.skip_until(b'\n').map(|_| Some(Err(()))),
        _ => Ok(Some(Ok(line))),
    }
}
