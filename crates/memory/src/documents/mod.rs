//! Documents: registered sources, the passages that they give, and what was delivered of those.
//!
//! A passage is somebody else's text. Nothing here makes a lesson of one.

mod library;
mod passage;
mod read;
mod retrieval;
mod retriever;
mod source;
mod split;

pub use library::{CARRIED_FORWARD, Library, Synced};
pub(crate) use library::{PASSAGE, StoredPassage};
pub use passage::{Facts, Passage};
pub use read::{Documents, read};
pub use retrieval::{Retrieval, SourceReport, SourceStatus};
pub use retriever::{Answer, Query, Request, Retriever};
pub use source::{Access, Location, Source};
