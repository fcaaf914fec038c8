//! Why an evaluation is refused.

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;

/// Why an evaluation cannot be frozen or go on. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QualifyError {
    /// A file cannot be read, or does not have the documented form.
    #[error("cannot read {0}")]
    Unreadable(String),
    /// The manifest has faults, or does not describe the project as it is.
    #[error("the manifest is refused: {0}")]
    Manifest(String),
    /// Another manifest has been frozen under this id.
    #[error("an evaluation {0} has already been frozen")]
    IdTaken(String),
    /// The hypothesis has had its candidates.
    #[error("three candidates have already been evaluated for the hypothesis {0}")]
    TooManyCandidates(String),
    /// Something that was frozen has changed.
    #[error("the evaluation is void: {0}")]
    Void(String),
    /// There is no such evaluation.
    #[error("there is no evaluation {0} in this project")]
    NotFound(String),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl Explain for QualifyError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "file_unreadable",
            Self::Manifest(_) => "manifest_refused",
            Self::IdTaken(_) => "manifest_id_taken",
            Self::TooManyCandidates(_) => "too_many_candidates",
            Self::Void(_) => "evaluation_void",
            Self::NotFound(_) => "not_found",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "check the path and the format",
            Self::Manifest(_) => {
                "mend each fault; `heeded eval init` writes the project's current digests"
            }
            Self::IdTaken(_) | Self::Void(_) => "freeze a new manifest, with a new id",
            Self::TooManyCandidates(_) => {
                "trying until one passes proves nothing; gather new evidence first"
            }
            Self::NotFound(_) => "`heeded eval list` has the ids",
            Self::Ledger(error) => error.hint(),
        }
    }
}
