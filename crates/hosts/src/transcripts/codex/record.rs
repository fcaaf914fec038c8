//! The fields of Codex's records that matter here.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::transcripts::fields::Field;

/// The kinds of record that say what happened.
pub(super) const KINDS: [&str; 4] = ["session_meta", "turn_context", "response_item", "event_msg"];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Field<'a>,
    pub(super) timestamp: Field<'a>,
    pub(super) ordinal: Field<'a>,
    pub(super) payload: Option<Payload<'a>>,
}

/// A payload of any kind. An item has the same fields as the older events that it has replaced.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Payload<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Field<'a>,
    pub(super) id: Field<'a>,
    pub(super) turn_id: Field<'a>,
    pub(super) cwd: Field<'a>,
    pub(super) source: Field<'a>,

    // Of a session.
    pub(super) session_id: Field<'a>,
    pub(super) parent_thread_id: Field<'a>,
    pub(super) forked_from_id: Field<'a>,
    pub(super) subagent_history_start_ordinal: Field<'a>,

    // Of a message, a call or its output.
    pub(super) role: Field<'a>,
    pub(super) content: Field<'a>,
    pub(super) call_id: Field<'a>,
    pub(super) name: Field<'a>,
    pub(super) namespace: Field<'a>,
    pub(super) arguments: Field<'a>,
    pub(super) input: Field<'a>,
    pub(super) action: Field<'a>,
    pub(super) output: Field<'a>,

    // Of the end of a command, a patch or a call of an MCP tool.
    pub(super) item: Option<Box<Payload<'a>>>,
    pub(super) started_at_ms: Field<'a>,
    pub(super) status: Field<'a>,
    pub(super) command: Field<'a>,
    pub(super) exit_code: Field<'a>,
    pub(super) aggregated_output: Field<'a>,
    pub(super) changes: Field<'a>,
    pub(super) success: Field<'a>,
    pub(super) server: Field<'a>,
    pub(super) tool: Field<'a>,
    pub(super) result: Field<'a>,
}

impl Payload<'_> {
    /// Its working folder, which newer versions give as a URL.
    pub(super) fn folder(&self) -> Option<String> {
        let written = self.cwd.string()?;
        let Some(encoded) = written.strip_prefix("file://") else { return Some(written) };
        let path = percent_decode_str(encoded).decode_utf8_lossy();
        Some(match path.as_bytes() {
            [b'/', _, b':', ..] => path[1..].to_owned(),
            _ => Cow::into_owned(path),
        })
    }
}
