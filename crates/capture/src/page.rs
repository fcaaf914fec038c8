//! Cutting a view into pages that fit an output budget.

use heeded_receipts::terminal_safe;
use serde::Serialize;

use crate::{CaptureError, Pointer, ReadCommand, Sha256, View};

pub(crate) const PAGE_SCHEMA: &str = "context_capture_page_v1";

/// How large a page may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// The most bytes of the page's whole line, with its newline.
    pub output_bytes: usize,
    /// The most bytes of content, though a page always has at least one character.
    pub content_bytes: Option<usize>,
}

/// 8,000 bytes of output, which the coding hosts do not cut.
impl Default for Budget {
    fn default() -> Self {
        Self { output_bytes: 8000, content_bytes: None }
    }
}

impl Budget {
    /// The most bytes of the view that one page needs to see.
    pub(crate) fn window(self) -> usize {
        self.output_bytes.min(self.content_bytes.unwrap_or(usize::MAX)).max(char::MAX_LEN_UTF8)
    }
}

/// A part of a view. Its offsets and `eof` describe that view.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Page {
    ok: bool,
    schema_version: &'static str,
    /// The capture's digest.
    pub sha256: Sha256,
    /// The digest of a selection or an outline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection_sha256: Option<Sha256>,
    /// The pointers of a selection or an outline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selected_pointers: Vec<Pointer>,
    /// The depth of an outline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_depth: Option<u8>,
    /// Where the content starts.
    pub offset: u64,
    /// Where the next page starts, if there is one.
    pub next_offset: Option<u64>,
    /// The size of the view.
    pub total_bytes: u64,
    /// Whether this is the view's last page.
    pub eof: bool,
    /// Whole characters of the view.
    pub content: String,
    /// A shell command that prints the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_command: Option<String>,
}

impl Page {
    /// The page as the line of JSON, with its newline, that its budget bounds.
    pub fn to_line(&self) -> String {
        // Strings and numbers always serialise.
        terminal_safe(serde_json::to_string(self).unwrap_or_default()) + "\n"
    }
}

impl std::fmt::Debug for Page {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Page")
            .field("sha256", &self.sha256)
            .field("offset", &self.offset)
            .finish_non_exhaustive()
    }
}

impl View<'_> {
    /// The longest page from `offset` that fits the budget. With a `command`, the page says how to
    /// get the next one.
    pub fn page(
        &self,
        offset: u64,
        budget: Budget,
        command: Option<&ReadCommand>,
    ) -> Result<Page, CaptureError> {
        if offset >= self.total.max(1) {
            return Err(CaptureError::OffsetOutOfRange { offset, total: self.total });
        }
        let window = self.slice(offset, budget.window());
        let text = window.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        if text.is_empty() && !window.is_empty() {
            return Err(CaptureError::OffsetInsideCharacter(offset));
        }
        let first = text.ceil_char_boundary(1);
        let text = &text
            [..text.floor_char_boundary(budget.content_bytes.unwrap_or(usize::MAX)).max(first)];

        // A page that ends after `length` bytes, without its content.
        let envelope = |length: usize| {
            let next_offset = Some(offset + length as u64).filter(|&end| end < self.total);
            let continues = |(command, next): (&ReadCommand, _)| {
                command.at(self.capture, &self.wanted, self.digest, next, budget)
            };
            Page {
                ok: true,
                schema_version: PAGE_SCHEMA,
                sha256: self.capture,
                selection_sha256: self.digest,
                selected_pointers: self.wanted.pointers.iter().cloned().collect(),
                list_depth: self.wanted.list_depth,
                offset,
                next_offset,
                total_bytes: self.total,
                eof: next_offset.is_none(),
                content: String::new(),
                next_command: command.zip(next_offset).map(continues),
            }
        };
        let size = |length| {
            envelope(length).to_line().len()
                + text[..length].chars().map(escaped_size).sum::<usize>()
        };
        let mut length = text.len();
        if size(length) > budget.output_bytes {
            // No shorter page has a larger envelope than the longest that is not the last.
            let mut used = envelope(length.saturating_sub(1).max(first)).to_line().len();
            let overflows = |&(_, character): &(usize, char)| {
                used += escaped_size(character);
                used > budget.output_bytes
            };
            length =
                text.char_indices().find(overflows).map_or(length.saturating_sub(1), |(at, _)| at);
            length = text.floor_char_boundary(length).max(first);
            if size(length) > budget.output_bytes {
                return Err(CaptureError::BudgetTooSmall(size(first).min(size(text.len()))));
            }
        }
        Ok(Page { content: text[..length].to_owned(), ..envelope(length) })
    }
}

/// How many bytes a character takes in a page's line.
fn escaped_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\u{8}' | '\u{c}' | '\n' | '\r' | '\t' => 2,
        control if control.is_control() => 6,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            6
        }
        other => other.len_utf8(),
    }
}
