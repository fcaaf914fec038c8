//! What an outline says of each value.

use serde::Serialize;

/// An outline is for finding pointers, and the count says how many more children there are.
const MAX_CHILDREN: u64 = 10_000;

/// Long keys repeat in every pointer below them, so the outline could outgrow any capture.
const MAX_POINTER_BYTES: usize = 4 << 20;
const MAX_ENTRIES: usize = 50_000;

#[derive(Clone, Default, Serialize)]
pub(crate) struct Entry {
    pub(super) pointer: String,
    #[serde(rename = "type")]
    pub(super) sort: &'static str,
    /// The size of the value as a selection would give it.
    pub(super) bytes: u64,
    /// For an array or an object, its children.
    pub(super) count: Option<u64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Outline {
    /// The values that were asked about.
    roots: Vec<Entry>,
    /// What is in them, in the capture's order.
    pub(super) children: Vec<Entry>,
    /// Whether some children were left out.
    truncated: bool,
    #[serde(skip)]
    pointer_bytes: usize,
}

impl Outline {
    pub(super) fn with_roots(self, roots: Vec<Entry>) -> Self {
        Self { roots, ..self }
    }

    /// Whether a value's child at this position, with a pointer of about this size, is listed.
    pub(super) fn has_room(&mut self, position: u64, pointer_bytes: usize) -> bool {
        let has_room = position < MAX_CHILDREN
            && self.children.len() < MAX_ENTRIES
            && self.pointer_bytes + pointer_bytes <= MAX_POINTER_BYTES;
        self.truncated |= !has_room;
        self.pointer_bytes += if has_room { pointer_bytes } else { 0 };
        has_room
    }
}

pub(super) fn sort_of(first_byte: u8) -> &'static str {
    match first_byte {
        b'{' => "object",
        b'[' => "array",
        b'"' => "string",
        b't' | b'f' => "boolean",
        b'n' => "null",
        _ => "number",
    }
}
