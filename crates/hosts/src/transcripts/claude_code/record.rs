//! The fields of Claude Code's records that matter here.

use std::borrow::Cow;

use serde::Deserialize;

use crate::transcripts::fields::{Content, Field};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Record<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Field<'a>,
    pub(super) subtype: Field<'a>,
    uuid: Field<'a>,
    forked_from: Field<'a>,
    pub(super) timestamp: Field<'a>,
    pub(super) session_id: Field<'a>,
    pub(super) cwd: Field<'a>,
    pub(super) version: Field<'a>,
    pub(super) is_sidechain: Field<'a>,
    pub(super) agent_id: Field<'a>,
    pub(super) is_api_error_message: Field<'a>,
    pub(super) message: Option<Message<'a>>,
    pub(super) tool_use_result: Field<'a>,
    pub(super) tool_result_write_kind: Field<'a>,
    pub(super) tool_denial_kind: Field<'a>,
    pub(super) permission_decision: Field<'a>,
    pub(super) hook_errors: Field<'a>,
    pub(super) attachment: Option<Attachment<'a>>,
    pub(super) data: Option<Progress<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Message<'a> {
    pub(super) id: Field<'a>,
    pub(super) model: Field<'a>,
    pub(super) stop_reason: Field<'a>,
    pub(super) content: Option<Content<Block<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Field<'a>,
    text: Field<'a>,
    pub(super) id: Field<'a>,
    pub(super) name: Field<'a>,
    pub(super) input: Field<'a>,
    pub(super) tool_use_id: Field<'a>,
    pub(super) content: Field<'a>,
    pub(super) is_error: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Attachment<'a> {
    #[serde(rename = "type")]
    pub(super) kind: Field<'a>,
    pub(super) hook_event: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Progress<'a> {
    pub(super) agent_id: Field<'a>,
    pub(super) message: Option<Box<Record<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Original<'a> {
    message_uuid: Field<'a>,
}

impl<'a> Record<'a> {
    /// What it has in common with its copies in other sessions.
    pub(super) fn identity(&self) -> Field<'a> {
        let original: Original<'a> = self.forked_from.parse().unwrap_or_default();
        original.message_uuid.or(self.uuid).or(self.timestamp)
    }

    pub(super) fn blocks(&self) -> &[Block<'a>] {
        match self.content() {
            Some(Content::Parts(blocks)) => blocks,
            _ => &[],
        }
    }

    pub(super) fn has_block(&self, kind: &str) -> bool {
        self.blocks().iter().any(|block| block.kind.word() == kind)
    }

    /// Its message's first text.
    pub(super) fn text(&self) -> Option<Cow<'_, str>> {
        match self.content()? {
            Content::Text(text) => Some(text.into()),
            Content::Parts(blocks) => blocks.iter().find_map(|block| block.text.text()),
        }
    }

    fn content(&self) -> Option<&Content<Block<'a>>> {
        self.message.as_ref()?.content.as_ref()
    }
}
