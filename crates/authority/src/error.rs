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
    /// A candidate is too long.
    #[error("the candidate is over the limit of 16 KiB")]
    CandidateTooLong,
    /// A candidate cites too little, or too much.
    #[error("a candidate must cite a lesson and some evidence, and at most 32 things in all")]
    Uncited,
    /// The id is a mandated measure's, or a candidate's that the caller may not edit.
    #[error("the id {0} is taken")]
    IdTaken(String),
    /// The review is of another edition.
    #[error("that is not the digest of the candidate {0} as it is now")]
    CandidateChanged(String),
    /// A review lacks its reviewer or its reason.
    #[error("a review needs a reviewer and a reason")]
    Unsigned,
    /// A cited lesson or piece of evidence has changed.
    #[error("the candidate's sources have changed: {0}")]
    SourceChanged(String),
    /// A step was left out.
    #[error("the candidate {id} is {stage}, so it cannot {to}")]
    OutOfOrder {
        /// The candidate.
        id: String,
        /// How far it is.
        stage: &'static str,
        /// What was asked.
        to: &'static str,
    },
    /// No valid qualification stands behind a learned measure.
    #[error("it is not qualified: {0}")]
    Unqualified(String),
    /// The records or their recipient are not those that were shown.
    #[error("the examples or their recipient are not those of that digest")]
    PreviewChanged,
    /// A consent names no purpose.
    #[error("a consent needs a purpose, of at most 1 KiB")]
    NoPurpose,
    /// A consent no longer stands.
    #[error("that consent is {0}")]
    ConsentEnded(crate::ConsentState),
    /// The ledger failed.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A decision names another body than the one that it would act on.
    #[error("that is not the digest of the {0} as it is now")]
    MeasureChanged(String),
    /// Nothing shows that the owner has read an agent's candidate.
    #[error("the candidate {0} is an agent's, and has not been reviewed as it is now")]
    Unreviewed(String),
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
            Self::CandidateTooLong => "text_too_long",
            Self::Uncited => "candidate_uncited",
            Self::IdTaken(_) => "id_taken",
            Self::CandidateChanged(_) => "candidate_changed",
            Self::MeasureChanged(_) => "policy_changed",
            Self::Unreviewed(_) => "not_reviewed",
            Self::Unsigned => "review_unsigned",
            Self::SourceChanged(_) => "source_changed",
            Self::OutOfOrder { .. } => "out_of_order",
            Self::Unqualified(_) => "not_qualified",
            Self::PreviewChanged => "preview_changed",
            Self::NoPurpose => "purpose_required",
            Self::ConsentEnded(_) => "consent_ended",
            Self::Ledger(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::TokenUnknown | Self::TooManyProposals => "ask the owner",
            Self::OwnerOnly => {
                "ask the owner; a command with HEEDED_TOKEN or --token-file is an agent's"
            }
            Self::Locked | Self::WrongPassphrase => "the owner must give the passphrase",
            Self::CandidateTooLong => "shorten it",
            Self::WeakPassphrase => "choose a longer one",
            Self::AgentExists(_) => "revoke it first, to give it a new token",
            Self::NotFound(_) => "check the name or id",
            Self::Uncited => {
                "name its lessons, and the runs, calls or decisions that show the need"
            }
            Self::IdTaken(_) => "give it another id",
            Self::CandidateChanged(_) | Self::MeasureChanged(_) => {
                "read it again, and give at least 12 digits of its digest"
            }
            Self::Unreviewed(_) => {
                "read it with `heeded review`, and give its digest with --digest"
            }
            Self::Unsigned => "say who reviews it, and why",
            Self::SourceChanged(_) => "propose it again, citing what stands now",
            Self::OutOfOrder { .. } => "the order is review, shadow, evaluation, activation",
            Self::Unqualified(_) => {
                "evaluate it, proposing it anew if a source has changed; or mandate it as your own policy"
            }
            Self::PreviewChanged | Self::ConsentEnded(_) => {
                "preview it again, and consent to at least 12 digits of its digest"
            }
            Self::NoPurpose => "say what the examples are for",
            Self::Ledger(error) => error.hint(),
        }
    }
}
