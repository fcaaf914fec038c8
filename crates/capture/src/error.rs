//! Why a capture cannot be read. No error quotes its content.

use std::io;
use std::path::PathBuf;

use heeded_receipts::Explain;

use crate::Pointer;

/// Why a capture cannot be saved or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    /// The bytes do not have the digest that was given.
    #[error("the capture does not have that SHA-256: it has changed, or is another file")]
    Changed,
    /// The view does not have the digest that was given.
    #[error("this is not the selection that the selection digest names")]
    SelectionChanged,
    /// A later page of a selection was asked for without its digest.
    #[error("offset {0} was given without the digests of the view that it belongs to")]
    OffsetUnbound(u64),
    /// The offset is at or past the end.
    #[error("offset {offset} is past the last of {total} bytes")]
    OffsetOutOfRange {
        /// What was asked for.
        offset: u64,
        /// The size of the view.
        total: u64,
    },
    /// The offset is inside a character.
    #[error("offset {0} is inside a character")]
    OffsetInsideCharacter(u64),
    /// Not even one character fits.
    #[error("a page needs at least {0} bytes of output")]
    BudgetTooSmall(usize),
    /// The text is not an RFC 6901 pointer.
    #[error("{:?} is not a JSON pointer", clipped(.0))]
    BadPointer(String),
    /// An outline's depth is out of range.
    #[error("an outline's depth must be 1 to 8")]
    BadListDepth,
    /// Nothing is at a pointer, so nothing is selected.
    #[error("nothing is at {:?}", clipped(.0.as_str()))]
    Missing(Pointer),
    /// An object on the way to a pointer has the wanted key twice.
    #[error("the key at {:?} appears twice in its object, so the selection is ambiguous", clipped(.0))]
    Ambiguous(String),
    /// The capture is neither JSON nor JSON Lines.
    #[error("invalid JSON at line {line}, column {column} (byte {offset}): {problem}")]
    InvalidJson {
        /// What is wrong.
        problem: &'static str,
        /// Counts from 1.
        line: u64,
        /// In bytes, from 1.
        column: u64,
        /// In bytes from the start of the capture, from 0.
        offset: u64,
    },
    /// The capture nests deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).
    #[error("the JSON is nested deeper than the limit of 512 levels, at byte {0}")]
    TooDeep(u64),
    /// The capture is larger than [`MAX_CAPTURE_BYTES`](crate::MAX_CAPTURE_BYTES).
    #[error("the capture is over the limit of 1 GiB")]
    TooLarge,
    /// The capture is not UTF-8.
    #[error("the capture is not UTF-8 text, at byte {0}")]
    NotText(u64),
    /// Its bytes could not be read.
    #[error("cannot read the capture: {0}")]
    Unreadable(#[from] io::Error),
    /// A file or folder could not be used.
    #[error("cannot use {0}: {1}")]
    File(PathBuf, io::Error),
}

/// An error must fit the budget of the page that it replaces.
fn clipped(pointer: &str) -> String {
    let shown = &pointer[..pointer.floor_char_boundary(300)];
    format!("{shown}{}", if shown.len() < pointer.len() { "…" } else { "" })
}

impl Explain for CaptureError {
    fn code(&self) -> &'static str {
        match self {
            Self::Changed => "capture_changed",
            Self::SelectionChanged => "selection_changed",
            Self::OffsetUnbound(_) => "offset_unbound",
            Self::OffsetOutOfRange { .. } | Self::OffsetInsideCharacter(_) => "offset_invalid",
            Self::BudgetTooSmall(_) => "budget_too_small",
            Self::BadPointer(_) => "pointer_invalid",
            Self::BadListDepth => "usage",
            Self::Missing(_) => "pointer_missing",
            Self::Ambiguous(_) => "pointer_ambiguous",
            Self::InvalidJson { .. } => "json_invalid",
            Self::TooDeep(_) => "json_too_deep",
            Self::TooLarge => "capture_too_large",
            Self::NotText(_) => "capture_not_utf8",
            Self::File(_, cause) if cause.kind() == io::ErrorKind::StorageFull => "disk_full",
            Self::Unreadable(_) | Self::File(..) => "file_unreadable",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Changed => "discard earlier pages, save it again, and read from offset 0",
            Self::SelectionChanged | Self::OffsetUnbound(_) => {
                "run the previous page's next_command as it is, or read from offset 0"
            }
            Self::OffsetOutOfRange { .. } | Self::OffsetInsideCharacter(_) => {
                "use the previous page's next_offset"
            }
            Self::BudgetTooSmall(_) => "raise --max-page-output-bytes, or select fewer pointers",
            Self::BadPointer(_) => "start it with `/`, and write `~` as `~0` and `/` as `~1`",
            Self::BadListDepth => "use --select to outline a deeper part",
            Self::Missing(_) => "use --list to see which pointers there are",
            Self::Ambiguous(_) => "select the object that holds the key, to see both values",
            Self::InvalidJson { .. } | Self::TooDeep(_) => {
                "without --select or --list it can still be paged as text"
            }
            Self::TooLarge => "split it into smaller captures",
            Self::NotText(_) => "convert it to UTF-8; from UTF-16, with `iconv -f UTF-16 -t UTF-8`",
            Self::Unreadable(_) | Self::File(..) => "check the path, and that the disk has room",
        }
    }
}
