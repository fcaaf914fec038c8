//! What sort of failure a code stands for.

/// What sort of failure it is. Several codes may share a kind, and the code stays the stable name
/// in JSON. Rust code should match on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The command or its options are wrong.
    Usage,
    /// Something that the work needs could not be started or reached.
    RuntimeUnavailable,
    /// There is no such thing, or it is not the caller's.
    NotFound,
    /// There is no token, or it is unknown or revoked.
    Unauthenticated,
    /// The browser has not signed in to the dashboard.
    SignedOut,
    /// The caller may not do this.
    Forbidden,
    /// The owner's actions are locked, and the passphrase is missing or wrong.
    Locked,
    /// Recall is switched off for the caller.
    RecallDisabled,
    /// The store, its key or its disk cannot be used.
    Store,
    /// The store was restored while it was open. Opening it again mends that.
    StoreRestored,
    /// A commit may or may not have reached the store.
    CommitUnknown,
    /// A cache beside the store is damaged, and can be made anew.
    Cache,
    /// The server gave no answer.
    ServerUnavailable,
    /// The caller has asked too often.
    RateLimited,
    /// The request is larger than the server takes.
    BodyTooLarge,
    /// The HTTP method is not offered.
    MethodNotAllowed,
    /// There is no such tool, or it is not granted.
    UnknownTool,
    /// A call's arguments cannot be read, or do not fit its tool.
    InvalidArguments,
    /// A rule denies the call.
    Denied,
    /// The call waits for the owner's approval.
    NeedsApproval,
    /// The same call is still running.
    InFlight,
    /// The same call was made before, and has no answer to give again.
    AlreadyMade,
    /// Any other refusal. Its code says more.
    Other,
}

impl ErrorKind {
    /// The kind of a stable code.
    pub fn of(code: &str) -> Self {
        match code {
            "usage" => Self::Usage,
            "runtime_unavailable" => Self::RuntimeUnavailable,
            "not_found" => Self::NotFound,
            "token_required" | "token_unknown" => Self::Unauthenticated,
            "signed_out" => Self::SignedOut,
            "forbidden" | "owner_only" => Self::Forbidden,
            "owner_locked" | "passphrase_wrong" => Self::Locked,
            "recall_disabled" => Self::RecallDisabled,
            "store_restored" => Self::StoreRestored,
            "store_commit_unknown" => Self::CommitUnknown,
            "disk_full" => Self::Store,
            _ if code.starts_with("store_") || code.starts_with("key_") => Self::Store,
            "index_unavailable" => Self::Cache,
            "server_unavailable" => Self::ServerUnavailable,
            "rate_limited" => Self::RateLimited,
            "body_too_large" => Self::BodyTooLarge,
            "method_not_allowed" => Self::MethodNotAllowed,
            "unknown_tool" => Self::UnknownTool,
            "invalid_arguments" => Self::InvalidArguments,
            "denied" => Self::Denied,
            "needs_approval" => Self::NeedsApproval,
            "in_flight" => Self::InFlight,
            "outcome_unknown" | "settled_by_owner" | "already_run" => Self::AlreadyMade,
            _ => Self::Other,
        }
    }
}
