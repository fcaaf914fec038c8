//! Reading rule files and memory exports.
//!
//! [`read`] finds and parses files; [`Shelf::import`](crate::Shelf::import) plans what that means
//! for the stored lessons. Whatever does not become a lesson is reported as a [`Skip`].

mod checkout;
mod claude_memory;
mod error;
mod exported;
mod files;
mod front_matter;
mod hermes;
mod json;
mod markdown;
mod parsed;
mod rule_files;
mod source;
mod stamp;

use std::path::Path;

use heeded_receipts::text::without_half_characters;

pub use checkout::Checkout;
pub use error::ImportError;
pub use files::{MAX_FILE_BYTES, read, unwanted};
pub(crate) use files::{extension, files_under};
pub(crate) use front_matter::settings as front_matter;
pub(crate) use parsed::{Entry, LineMap, Parsed};
pub use parsed::{Layout, Skip, SkipReason};
pub(crate) use source::{Following, Unfinished};
pub use source::{SourceFile, Written};
pub(crate) use stamp::Stamps;

/// Parses a text in whichever layout it has. Its path only settles doubt.
fn parse(text: &str, path: &Path) -> Result<Parsed, String> {
    let mut parsed = if exported::is_meant(text) {
        exported::parse(text)
    } else if json::is_meant(text, &extension(path)) {
        json::parse(&without_half_characters(text))?
    } else {
        // Text copied from a web page has these where a heading or a bullet needs a space.
        let text = &text.replace('\u{a0}', " ");
        if hermes::is_meant(text) { hermes::parse(text) } else { front_matter::parse(text, path) }
    };
    claude_memory::follow_index(path, &mut parsed);
    parsed.skip_repeats();
    Ok(parsed)
}
