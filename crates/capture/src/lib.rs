//! Pages exact details out of large captured JSON.
//!
//! A capture is any UTF-8 text, named by its SHA-256. A [`View`] of it is the original bytes, a
//! selection of values by JSON pointer, or an outline; a [`Page`] is a part of a view that fits an
//! output budget. Values are the source's own text, so no number is ever rounded.
//!
//! ```
//! use heeded_capture::{Budget, Capture, Sha256, Wanted};
//!
//! let json = r#"{ "order": { "id": 8123456789012345677, "price": 2.50 } }"#;
//! let capture = Capture::verify(json.into(), Sha256::of(json))?;
//! let view = capture.view(&Wanted::select(["/order/id", "/order/price"])?)?;
//! let page = view.page(0, Budget::default(), None)?;
//! assert!(page.eof && page.content.contains(r#""value":8123456789012345677"#));
//! # Ok::<(), heeded_capture::CaptureError>(())
//! ```
//!
//! - [`Capture`] holds the bytes, verifies them once, and then pages in constant time.
//! - [`read`] gives one page of a stream, hashing it as it goes and keeping only what it needs.
//! - [`Baseline`] says whether the pages that a host saw add up to the whole capture.
//! - [`Shelf`] keeps captures in a folder. Only it and the command touch files.

mod baseline;
mod capture;
#[cfg(feature = "cli")]
pub mod cli;
mod command;
mod error;
mod page;
mod pointer;
mod scan;
mod shelf;
mod stream;
mod view;
mod wanted;

pub use baseline::{Baseline, Ignored, ReadInFull, Tally, Unread};
pub use capture::Capture;
pub use command::ReadCommand;
pub use error::CaptureError;
pub use heeded_receipts::Sha256;
pub use page::{Budget, Page};
pub use pointer::Pointer;
pub use shelf::{Saved, Shelf};
pub use stream::{Request, read};
pub use view::View;
pub use wanted::Wanted;

/// How large a capture may be.
pub const MAX_CAPTURE_BYTES: u64 = 1 << 30;

/// How deep a capture's arrays and objects may nest, for a selection or an outline.
pub const MAX_DEPTH: usize = 512;
