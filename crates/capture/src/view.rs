//! The text that pages are cut from.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use sha2::Digest as _;

use crate::scan::{Outline, Scanned};
use crate::{Sha256, Wanted};

/// A verified capture's original bytes, a selection from it, or an outline of it.
pub struct View<'a> {
    pub(crate) capture: Sha256,
    pub(crate) wanted: Wanted,
    /// `None` for the original.
    pub(crate) digest: Option<Sha256>,
    pub(crate) total: u64,
    bytes: Cow<'a, [u8]>,
    /// The view is these ranges of `bytes`, each at its offset. So a value that is selected along
    /// with its parent is held once, and of a stream only one page need be held.
    pieces: Vec<(u64, Range<usize>)>,
}

impl<'a> View<'a> {
    /// The part of an original of `total` bytes that starts at `offset`.
    pub(crate) fn original(capture: Sha256, part: Cow<'a, [u8]>, offset: u64, total: u64) -> Self {
        let pieces = vec![(offset, 0..part.len())];
        Self { capture, wanted: Wanted::default(), digest: None, total, bytes: part, pieces }
    }

    pub(crate) fn derived(capture: Sha256, wanted: &Wanted, scanned: Scanned) -> Self {
        let (bytes, ranges) = match scanned {
            Scanned::Values { text, ranges } => selection(wanted, text, ranges),
            Scanned::Outline(outline) => listing(&outline),
        };
        let (mut hasher, mut total, mut pieces) = (sha2::Sha256::new(), 0, Vec::new());
        for range in ranges {
            hasher.update(&bytes[range.clone()]);
            pieces.push((total, range.clone()));
            total += range.len() as u64;
        }
        let digest = Some(<[u8; 32]>::from(hasher.finalize()).into());
        Self { capture, wanted: wanted.clone(), digest, total, bytes: bytes.into(), pieces }
    }

    /// Its size.
    pub fn total_bytes(&self) -> u64 {
        self.total
    }

    /// The SHA-256 of a selection or an outline. `None` for the original.
    pub fn selection_sha256(&self) -> Option<Sha256> {
        self.digest
    }

    /// Up to `length` bytes from `offset`.
    pub(crate) fn slice(&self, offset: u64, length: usize) -> Vec<u8> {
        let first = self.pieces.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        let mut slice = Vec::new();
        for (start, range) in &self.pieces[first..] {
            let piece = self.bytes[range.clone()].get(offset.saturating_sub(*start) as usize..);
            slice.extend(piece.unwrap_or_default().iter().take(length - slice.len()));
            if slice.len() == length {
                break;
            }
        }
        slice
    }
}

/// Appends the envelope's own text to the values, and gives the ranges that make up the view.
fn selection(
    wanted: &Wanted,
    mut text: Vec<u8>,
    values: Vec<Range<usize>>,
) -> (Vec<u8>, Vec<Range<usize>>) {
    let mut literal = |piece: &str| {
        text.extend(piece.as_bytes());
        text.len() - piece.len()..text.len()
    };
    let mut ranges = Vec::new();
    let mut before = r#"{"schema_version":"context_capture_selection_v1","selections":["#;
    for (pointer, value) in wanted.pointers.iter().zip(values) {
        let pointer = serde_json::Value::from(pointer.as_str());
        ranges.extend([literal(&format!(r#"{before}{{"pointer":{pointer},"value":"#)), value]);
        before = "},";
    }
    ranges.push(literal("}]}\n"));
    (text, ranges)
}

fn listing(outline: &Outline) -> (Vec<u8>, Vec<Range<usize>>) {
    #[derive(Serialize)]
    struct Listing<'a> {
        schema_version: &'static str,
        #[serde(flatten)]
        outline: &'a Outline,
    }
    let listing = Listing { schema_version: "context_capture_list_v1", outline };
    // Strings and numbers always serialise.
    let mut text = serde_json::to_vec(&listing).unwrap_or_default();
    text.push(b'\n');
    let whole = 0..text.len();
    (text, vec![whole])
}
