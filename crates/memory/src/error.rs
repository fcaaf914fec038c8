//! Why a lesson cannot be saved, changed or searched.

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;

use crate::{LessonId, Standing};

/// A refusal or a failure. It never quotes a lesson or a query.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// The lesson has no text.
    #[error("the lesson is empty")]
    Empty,
    /// The lesson is too long.
    #[error("the lesson is over the limit of 16 KiB")]
    TooLong,
    /// The query is too long.
    #[error("the query is over the limit of 16 KiB")]
    QueryTooLong,
    /// The lesson holds a credential.
    #[error("the lesson holds something shaped like a credential: {0}")]
    Credential(&'static str),
    /// The id cannot name a lesson.
    #[error("a lesson id must be 1 to 1,024 bytes, with no control characters")]
    BadId,
    /// The glob does not parse.
    #[error("the glob is invalid: {0}")]
    BadGlob(String),
    /// The expiry is not in the future.
    #[error("the expiry is in the past")]
    AlreadyExpired,
    /// No such lesson is in this project.
    #[error("there is no lesson {0} in this project")]
    NotFound(LessonId),
    /// The lesson has been replaced.
    #[error("that is lesson {old}, which was superseded by {by}")]
    Superseded {
        /// The replaced lesson.
        old: LessonId,
        /// What replaced it.
        by: LessonId,
    },
    /// No such source is in this project, or the caller may not read it.
    #[error("there is no source {0} in this project")]
    NoSource(String),
    /// A search of documents is ill-formed.
    #[error("{0}")]
    Documents(String),
    /// The index failed.
    #[error("the search index failed: {0}")]
    Index(String),
    /// A ranking profile is outside its bounds.
    #[error("invalid profile: {0}")]
    Profile(String),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// No recall delivers the lesson, so a pin would have no effect.
    #[error("lesson {id} is {standing}, so it cannot be pinned")]
    CannotPin {
        /// The lesson.
        id: LessonId,
        /// Why it is not delivered.
        standing: Standing,
    },
}

impl From<rusqlite::Error> for MemoryError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ErrorCode::{DatabaseBusy, DiskFull};
        match error.sqlite_error_code() {
            Some(DiskFull) => LedgerError::Full.into(),
            Some(DatabaseBusy) => LedgerError::Busy.into(),
            _ => Self::Index(error.to_string()),
        }
    }
}

impl Explain for MemoryError {
    fn code(&self) -> &'static str {
        match self {
            Self::Empty => "lesson_empty",
            Self::TooLong => "lesson_too_long",
            Self::QueryTooLong => "text_too_long",
            Self::Credential(_) => "credential_refused",
            Self::BadId => "id_invalid",
            Self::BadGlob(_) => "glob_invalid",
            Self::AlreadyExpired => "expiry_past",
            Self::NotFound(_) | Self::NoSource(_) => "not_found",
            Self::Documents(_) => "usage",
            Self::Superseded { .. } | Self::CannotPin { standing: Standing::Superseded, .. } => {
                "lesson_superseded"
            }
            Self::CannotPin { .. } => "lesson_inactive",
            Self::Index(_) => "index_unavailable",
            Self::Profile(_) => "profile_invalid",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Empty => "write the lesson as a sentence or two",
            Self::TooLong => "split it into several lessons",
            Self::QueryTooLong => "shorten it",
            Self::Credential(_) => "say where the secret is kept, and leave its value out",
            Self::BadId | Self::NotFound(_) => "`heeded lessons --all` lists the ids",
            Self::NoSource(_) => "check the name",
            Self::Documents(_) => "change it, and ask again",
            Self::BadGlob(_) => "use a pattern such as `src/**/*.rs`",
            Self::AlreadyExpired => "give a time in the future",
            Self::Superseded { .. } => "to replace what stands now, supersede the newer lesson",
            Self::CannotPin { standing: Standing::Superseded, .. } => {
                "pin its successor, which `heeded why ID` names"
            }
            Self::CannotPin { .. } => "to bring it back, say it again with `heeded remember --pin`",
            Self::Index(_) => "no lesson is lost; check that the home can be written and has room",
            Self::Profile(_) => {
                "a profile sets only k1, b, strictness, share_of_best and most_relevant"
            }
            Self::Ledger(error) => error.hint(),
        }
    }
}
