//! Why the model cannot be installed or used.

use std::path::{Path, PathBuf};

use heeded_receipts::Explain;

/// Why the model cannot be installed or used. It never quotes what was to be embedded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// A download failed.
    #[error("cannot fetch {0}: {1}")]
    Fetch(String, String),
    /// A file cannot be read or written.
    #[error("cannot use {0}: {1}")]
    File(PathBuf, String),
    /// A file is not the pinned one.
    #[error("{0} does not have its pinned digest")]
    Digest(String),
    /// A folder has no encoder that is known.
    #[error("{0} has no model.safetensors of all-MiniLM-L6-v2 or e5-small-v2")]
    Unknown(PathBuf),
    /// What is installed does not work.
    #[error("the model is broken: {0}")]
    Broken(String),
}

impl ModelError {
    pub(crate) fn file<E: ToString>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File(path.to_owned(), cause.to_string())
    }

    pub(crate) fn broken(cause: impl ToString) -> Self {
        Self::Broken(cause.to_string())
    }
}

impl Explain for ModelError {
    fn code(&self) -> &'static str {
        match self {
            Self::Fetch(..) => "model_unreachable",
            Self::File(..) => "file_unreadable",
            Self::Digest(_) => "model_digest",
            Self::Unknown(_) => "model_unknown",
            Self::Broken(_) => "model_broken",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Fetch(..) => {
                "check the network, set HF_ENDPOINT to a mirror, or install from a folder"
            }
            Self::File(..) => "check the path, and that there is room",
            Self::Digest(_) | Self::Broken(_) => {
                "search by words still works; fetch and install the model again"
            }
            Self::Unknown(_) => "give a folder with one or both of those, as Hugging Face has them",
        }
    }
}
