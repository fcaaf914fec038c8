//! Why the owner's change to the guard is refused.

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;

use crate::Obstacle;

/// Why a rule, a tool or a decision of the owner's is refused. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GuardError {
    /// A file cannot be read.
    #[error("cannot read {0}")]
    Unreadable(String),
    /// A rule does not parse, or does not fit its tool.
    #[error("invalid rule: {0}")]
    Rule(String),
    /// A rule names a tool that nobody has registered.
    #[error("invalid rule: {0}: no tool {1} is registered")]
    Unregistered(String, String),
    /// A server or a tool cannot be registered.
    #[error("cannot register {0}")]
    Registration(String),
    /// The named thing is not in this project.
    #[error("there is no {0} in this project")]
    NotFound(String),
    /// The approval has been decided otherwise, used, or has expired.
    #[error("the approval {0} is no longer pending")]
    NotPending(String),
    /// Heeded only advises on this tool's calls.
    #[error("the calls of {0} pass a hook, and no enforcing boundary")]
    Advisory(String),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// Approving this request would let nothing run.
    #[error("the call of {0} cannot run: {1}")]
    CannotRun(String, Obstacle),
}

impl Explain for GuardError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "file_unreadable",
            Self::Rule(_) | Self::Unregistered(..) => "rule_invalid",
            Self::Registration(_) => "registration_refused",
            Self::NotFound(_) => "not_found",
            Self::NotPending(_) => "approval_not_pending",
            Self::CannotRun(..) => "call_cannot_run",
            Self::Advisory(_) => "boundary_advisory",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "check the path",
            Self::Rule(_) => "correct it, and try again; no rule was changed",
            Self::Unregistered(..) => {
                "`heeded server list` has the names, and `server add` or `install` adds to them; nothing was enforced"
            }
            Self::Registration(_) => "nothing was registered",
            Self::NotFound(_) => "check the name or id",
            Self::NotPending(_) => "once it has expired, the agent can ask again",
            Self::CannotRun(..) => "nothing was approved; reject the request to clear it",
            Self::Advisory(_) => "put the tool behind `heeded mcp`, or mandate the rule",
            Self::Ledger(error) => error.hint(),
        }
    }
}
