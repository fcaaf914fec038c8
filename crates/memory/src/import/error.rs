//! Why a file cannot be imported.

use std::io;
use std::path::PathBuf;

use heeded_receipts::Explain;

/// Why a file cannot be imported. Nothing is imported from any file of the same command.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The system would not give it.
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    /// It is over [`MAX_FILE_BYTES`](super::MAX_FILE_BYTES).
    #[error("{0} is over the limit of 256 MiB for an imported file")]
    TooLarge(PathBuf),
    /// It is in no layout that Heeded reads.
    #[error("cannot import {0}: {1}")]
    Malformed(PathBuf, String),
}

impl ImportError {
    /// Why, without the file's path.
    pub(super) fn cause(&self) -> String {
        match self {
            Self::Unreadable(_, cause) => format!("it cannot be read: {cause}"),
            Self::TooLarge(_) => "it is over the limit of 256 MiB".into(),
            Self::Malformed(_, cause) => cause.clone(),
        }
    }
}

impl Explain for ImportError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(..) => "file_unreadable",
            Self::TooLarge(_) => "file_too_large",
            Self::Malformed(..) => "file_malformed",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(..) => "check the path; nothing was imported",
            Self::TooLarge(_) => "split it into smaller files",
            Self::Malformed(_, cause) if cause.contains("` must be ") => {
                "correct that line; nothing was imported"
            }
            Self::Malformed(..) => {
                r#"give Markdown, or lines of {"text": ...}; nothing was imported"#
            }
        }
    }
}
