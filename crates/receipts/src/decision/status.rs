//! The closed vocabularies of a decision.

use crate::named_enum;

named_enum! {
    /// How far a decision goes.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Mode {
        /// Recall, then call the applier.
        Execute = "execute",
        /// Check the request's header and stop. Nothing is recalled.
        Preview = "preview",
        /// Recall, and do not call the applier.
        RecallOnly = "recall_only",
    }
}

named_enum! {
    /// What the applier does with the lessons.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum ApplicationKind {
        /// Hands them to a reader, who is assessed later.
        ContextDelivery = "context_delivery",
        /// Judges them against the artifact.
        SemanticApplication = "semantic_application",
    }
}

named_enum! {
    /// What was done with a lesson. None of these says that it helped.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Outcome {
        /// It was followed.
        Applied = "applied",
        /// It was read and set aside.
        Ignored = "ignored",
        /// It was found to be wrong.
        Refuted = "refuted",
    }
}

named_enum! {
    /// Where a decision stands.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Status {
        /// Something is missing; the reason code says what.
        Incomplete = "incomplete",
        /// The request would be admitted.
        Preview = "preview",
        /// Lessons were found, and nobody was given them.
        Recalled = "recalled",
        /// The automatic hook found lessons, and had no applier.
        AvailableNotApplied = "available_not_applied",
        /// Read authority could not be established, so nothing was recalled.
        RuntimeUnavailable = "runtime_unavailable",
        /// No usable lesson was found.
        Empty = "empty",
        /// The provider failed.
        ProviderUnavailable = "provider_unavailable",
        /// Lessons reached their reader.
        ContextDelivered = "context_delivered",
        /// Assessed as followed.
        Applied = "applied",
        /// Assessed as set aside.
        Ignored = "ignored",
        /// Assessed as wrong.
        Refuted = "refuted",
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Applied => Self::Applied,
            Outcome::Ignored => Self::Ignored,
            Outcome::Refuted => Self::Refuted,
        }
    }
}

named_enum! {
    /// Why a decision is incomplete, empty or without a provider.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Reason {
        /// The request is malformed, or admission could not be reached.
        InputOrRuntimeFailed = "consumer_input_or_runtime_failed",
        /// The result offered for replay belongs to another request.
        ReplayMismatch = "replay_request_mismatch",
        /// The caller has no question yet.
        QueryNotReady = "query_not_ready",
        /// There is no application kind or no applier.
        StrategyRequired = "application_strategy_required",
        /// No artifact is named.
        ArtifactRequired = "current_artifact_binding_required",
        /// The surface, scope, freshness or read authority does not allow the recall.
        BoundaryRejected = "recall_boundary_rejected",
        /// The provider failed or answered late.
        ProviderUnavailable = "provider_unavailable",
        /// The provider found nothing.
        NoItems = "provider_returned_no_items",
        /// Everything that the provider found was filtered out.
        AllFiltered = "all_provider_items_filtered",
        /// The verdict does not cite recalled lessons against a verified artifact.
        EvidenceIncomplete = "application_evidence_incomplete",
        /// The applier did not report a delivery.
        DeliveryNotVerified = "context_delivery_not_verified",
        /// Only a verified delivery can be assessed.
        DeliveryRequired = "verified_context_delivery_required",
    }
}

named_enum! {
    /// Which part of a request was malformed.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum BoundaryReason {
        /// The surface is unknown, or the number of queries does not fit its profile.
        SurfaceOrQuery = "surface_profile_or_query_invalid",
        /// What is needed to read a corpus is malformed.
        CorpusRequest = "exact_corpus_request_invalid",
    }
}

named_enum! {
    /// Which input of a corpus request was malformed.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum BoundaryDetail {
        /// The source's currency or revision.
        FreshnessContextInvalid = "freshness_context_invalid",
        /// The age is not a whole number of seconds, zero or above.
        FreshnessAgeInvalid = "freshness_age_invalid",
        /// There is no checkpoint for the corpus.
        CheckpointMissing = "read_authority_checkpoint_missing",
        /// The checkpoint lacks a field or has an ill-formed one.
        CheckpointInvalid = "read_authority_checkpoint_invalid",
    }
}

named_enum! {
    /// How the last corpus that was tried answered.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum RecallStatus {
        /// It gave at least one usable lesson.
        Completed = "completed",
        /// It gave none.
        Empty = "empty",
        /// Its provider failed.
        ProviderUnavailable = "provider_unavailable",
        /// A guard stopped the search.
        GuardBlocked = "guard_blocked",
    }
}

named_enum! {
    /// The kind of right that reading a corpus needs.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum ReadAuthority {
        /// Held for one run of a goal.
        GoalRun = "goal_run_scoped",
        /// Held by an authority.
        Authority = "authority_scoped",
        /// Held by a module.
        Module = "module_scoped",
        /// Held by a person or an agent.
        Actor = "actor_scoped",
        /// Held for one session.
        Session = "session_scoped",
    }
}
