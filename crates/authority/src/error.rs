//! Why a caller is refused.

use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;

/// Why a caller, or a change of authority, is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AuthorityError {
    /// The token is malformed, unknown, replaced or revoked. Which of those is not told.
    #[error("no agent holds this token, or it has been revoked")]
    TokenUnknown,
    /// An agent asked for what only the owner may do.
    #[error("only the owner may do this")]
    OwnerOnly,
    /// The owner's actions are locked, and no passphrase was given.
    #[error("the owner's actions are locked")]
    Locked,
    /// The passphrase is not the lock's.
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    /// A new passphrase is too short.
    #[error("a passphrase must have at least 8 characters")]
    WeakPassphrase,
    /// An agent of this name already has a token.
    #[error("the agent {0} already exists")]
    AgentExists(String),
    /// The named thing is not in this project.
    #[error("there is no {0} in this project")]
    NotFound(String),
    /// An agent has too many proposals waiting.
    #[error("100 of this agent's proposals are already waiting for review")]
    TooManyProposals,
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl Explain for AuthorityError {
    fn code(&self) -> &'static str {
        match self {
            Self::TokenUnknown => "token_unknown",
            Self::OwnerOnly => "owner_only",
            Self::Locked => "owner_locked",
            Self::WrongPassphrase => "passphrase_wrong",
            Self::WeakPassphrase => "passphrase_weak",
            Self::AgentExists(_) => "agent_exists",
            Self::NotFound(_) => "not_found",
            Self::TooManyProposals => "too_many_proposals",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::TokenUnknown | Self::OwnerOnly | Self::TooManyProposals => "ask the owner",
            Self::Locked | Self::WrongPassphrase => "the owner must give the passphrase",
            Self::WeakPassphrase => "choose a longer one",
            Self::AgentExists(_) => "revoke it first, to give it a new token",
            Self::NotFound(_) => "check the name or id",
            Self::Ledger(error) => error.hint(),
        }
    }
}
