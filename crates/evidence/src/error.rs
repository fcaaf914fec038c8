//! Why evidence is refused.

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;

/// Why evidence is refused, or cannot be read. Nothing was recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EvidenceError {
    /// A file cannot be read.
    #[error("cannot read {0}")]
    Unreadable(String),
    /// Input does not have the documented form.
    #[error("{0}")]
    Malformed(String),
    /// The file is a coding agent's transcript, which holds no runs.
    #[error("this is a transcript of {0}, and not a file of runs")]
    HostTranscript(&'static str),
    /// The run exists, with other requirements.
    #[error("the run {0} has already been declared otherwise")]
    Redeclared(String),
    /// The run is over.
    #[error("the run {0} has ended")]
    Ended(String),
    /// The named thing is not in this project.
    #[error("there is no {0} in this project")]
    NotFound(String),
    /// There is nothing to resolve.
    #[error("the run {0} is not disputed")]
    NotDisputed(String),
    /// A verifier is not the one that was registered.
    #[error("the verifier {0} is not what was registered")]
    VerifierChanged(String),
    /// The scoreboard failed. It is cured by starting again with an empty one.
    #[error("the scoreboard cannot be used: {0}")]
    Cache(String),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl EvidenceError {
    /// What a parser says, less the values that it quotes and its position.
    pub(crate) fn cause_of(error: &serde_json::Error) -> String {
        let said = error.to_string();
        let said = said.rsplit_once(" at line ").map_or(&*said, |(cause, _)| cause);
        // The position of a fault inside one value would read as a position in the file.
        let inner = said.strip_prefix("invalid JSON at ").and_then(|it| it.split_once(": "));
        let said = inner.map_or(said, |(_, cause)| cause);
        match said.rsplit_once(", expected ") {
            Some((found, expected)) if found.starts_with("invalid ") => {
                format!("a value has the wrong type: expected {expected}")
            }
            Some((found, expected)) if found.starts_with("unknown variant") => {
                format!("a value is not known: expected {expected}")
            }
            _ => said.to_owned(),
        }
    }
}

impl From<rusqlite::Error> for EvidenceError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => LedgerError::Full.into(),
            Some(rusqlite::ErrorCode::DatabaseBusy) => LedgerError::Busy.into(),
            _ => Self::Cache(error.to_string()),
        }
    }
}

impl Explain for EvidenceError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "file_unreadable",
            Self::Malformed(_) => "run_malformed",
            Self::HostTranscript(_) => "host_transcript",
            Self::Redeclared(_) => "run_redeclared",
            Self::Ended(_) => "run_ended",
            Self::NotFound(_) => "not_found",
            Self::NotDisputed(_) => "not_disputed",
            Self::VerifierChanged(_) => "verifier_changed",
            Self::Cache(_) => "index_unavailable",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "check the path",
            Self::Malformed(_) => "mend that, and try again; nothing was recorded",
            Self::HostTranscript(_) => "`heeded audit FILE` replays it against your rules",
            Self::Redeclared(_) => {
                "a declaration never changes; give this run another name, or import with --prefix"
            }
            Self::Ended(_) => "give another attempt another name",
            Self::NotFound(_) => "check the name or id",
            Self::NotDisputed(_) => "only a disputed run can be resolved",
            Self::VerifierChanged(_) => "register it again",
            Self::Cache(_) => "no run is lost; check that the home can be written and has room",
            Self::Ledger(error) => error.hint(),
        }
    }
}
