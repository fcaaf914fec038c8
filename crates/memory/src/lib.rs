//! Lessons, their importers and the search index: Heeded's embedded provider.
//!
//! - A [`Shelf`] is the lessons of one ledger. Its changing methods only plan: each returns a
//!   batch for the caller to commit.
//! - [`import`] reads rule files and memory exports.
//! - A [`View`] is the lessons as one checkout's files have them now.
//! - A [`Library`] is the ledger's [`documents`].
//! - An [`Index`] ranks lessons and passages. It is a cache that catches up with the ledger before each search,
//!   and every hit is read back from the ledger.
//!
//! This crate never knows who may read.

pub mod documents;
mod error;
pub mod export;
mod globs;
pub mod import;
mod index;
mod lesson;
mod masking;
mod profile;
mod prompts;
mod quotes;
mod secrets;
mod shelf;
mod verbs;
mod view;
mod wording;

pub use documents::Library;
pub use error::MemoryError;
pub use globs::Glob;
pub use index::{Because, Cue, Embedder, Index, Need, Selection, Situation};
pub use lesson::{Lesson, LessonId, NewLesson, Origin, Standing};
pub use masking::masked;
pub use profile::Profile;
pub use prompts::without_notices;
pub use quotes::Quotes;
pub use secrets::{Secrets, has_credential};
pub use shelf::{FileReport, ImportReport, Revision, Roll, Saved, Shelf};
pub use view::View;
pub use wording::MAX_LESSON_BYTES;

/// How far a long piece of work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Files are being read.
    Reading,
    /// What was read is being compared with what is stored.
    Comparing {
        /// Lessons compared.
        done: u64,
        /// Lessons read.
        total: u64,
    },
    /// The changes are being committed.
    Saving,
    /// The index is catching up.
    Indexing {
        /// Ledger records passed.
        done: u64,
        /// Ledger records to pass.
        total: u64,
    },
    /// The model is being fetched or copied.
    Fetching {
        /// Bytes done.
        done: u64,
        /// Bytes in all.
        total: u64,
    },
    /// Vectors are being made.
    Embedding {
        /// Texts done.
        done: u64,
        /// Texts in all.
        total: u64,
    },
}
