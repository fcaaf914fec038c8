//! What admission is told, and what it answers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    ApplicationKind, BoundaryDetail, BoundaryReason, Mode, Outcome, Packet, ReadAuthority,
    RecallStatus,
};
use crate::{RefDigest, Scope, Token};

/// What names a decision. A value that was absent or invalid is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// How far the decision goes.
    pub mode: Option<Mode>,
    /// What its applier does.
    pub application_kind: Option<ApplicationKind>,
    /// The question. A retry keeps it.
    pub application_id: Option<Token>,
    /// The thing being decided about.
    pub artifact_ref: Option<Token>,
    /// The decision point.
    pub surface_id: Option<Token>,
}

/// Asks whether a decision may recall.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// The decision.
    pub header: Header,
    /// False when a header value was invalid or an argument unknown.
    pub well_formed: bool,
    /// Whether the caller has its question.
    pub query_ready: bool,
    /// Whether the caller gave an applier.
    pub has_applier: bool,
}

/// Whether a decision may recall.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plan {
    /// It may.
    Recall,
    /// It ends here.
    Stop(Packet),
}

/// How a recall went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RecallFacts {
    /// How the last corpus that got past the input checks answered.
    pub status: Option<RecallStatus>,
    /// Set when malformed input ended the recall.
    pub boundary_reason: Option<BoundaryReason>,
    /// Which input that was.
    pub boundary_detail: Option<BoundaryDetail>,
    /// Searches made, failed ones included.
    pub provider_call_count: u32,
    /// Items dropped.
    pub filtered_count: u32,
    /// The lessons accepted.
    pub recalled: BTreeSet<RefDigest>,
}

/// The public part of an applier's verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    /// The decision that it was given for, and in which role.
    pub header: Header,
    /// `None` when the applier failed or its verdict was ill-formed.
    pub outcome: Option<Outcome>,
    /// The lessons that it cites.
    pub cited: BTreeSet<RefDigest>,
    /// Whether the applier checked that the artifact is the one named.
    pub artifact_verified: bool,
}

/// Everything public that happened in a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Observation {
    /// The decision, as it was requested.
    pub header: Header,
    /// `None` when it ended before any recall.
    pub recall: Option<RecallFacts>,
    /// The receipt of a context delivery.
    pub delivery: Option<Receipt>,
    /// The receipt of the latest semantic verdict.
    pub judgement: Option<Receipt>,
    /// Whether the caller has asked to assess the decision.
    #[serde(default)]
    pub assessing: bool,
}

/// A caller's statement that it may read one corpus at one surface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Whether the caller checked its right. False blocks the recall.
    pub verified: bool,
    /// The corpus.
    pub corpus_id: Token,
    /// Whose corpus it is.
    #[serde(flatten)]
    pub scope: Scope,
    /// The surface.
    pub surface_id: Token,
    /// The kind of right.
    pub read_authority: Token,
    /// What the caller checked its right against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_ref: Option<Token>,
}

/// Checkpoints by corpus id.
pub type Checkpoints = BTreeMap<Token, Checkpoint>;

/// Asks for the checkpoints of one surface.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CheckpointRequest {
    /// The surface.
    pub surface_id: Token,
    /// Whether the caller checked its right to read.
    pub verified: bool,
    /// What it checked against.
    pub source_ref: Token,
    /// The surface's corpora.
    pub corpora: Vec<CorpusAccess>,
}

/// What reading a corpus needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CorpusAccess {
    /// The corpus.
    pub corpus_id: Token,
    /// Whose it is.
    pub scope: Scope,
    /// The kind of right.
    pub read_authority: ReadAuthority,
}
