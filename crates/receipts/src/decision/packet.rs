//! The only public part of a decision.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    ApplicationKind, BoundaryDetail, BoundaryReason, Header, Mode, Outcome, Reason, RecallFacts,
    RecallStatus, Status,
};
use crate::{RefDigest, Token, named_enum};

named_enum! {
    /// The format of a [`Packet`].
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum PacketSchema {
        /// The format that LoopX hosts already read.
        V0 = "reward_memory_decision_consumption_v0",
    }
}

/// A decision's receipt. It is safe to log, and grants nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Packet {
    /// The format.
    pub schema_version: PacketSchema,
    /// Where the decision stands.
    pub status: Status,
    /// Why, when it is incomplete, empty or without a provider.
    pub reason_code: Option<Reason>,
    /// As requested.
    pub mode: Option<Mode>,
    /// As requested; semantic once the decision is assessed.
    pub application_kind: Option<ApplicationKind>,
    /// As requested.
    pub application_id: Option<Token>,
    /// As requested.
    pub artifact_ref: Option<Token>,
    /// As requested.
    pub surface_id: Option<Token>,
    /// The verdict, once there is one.
    pub semantic_disposition: Option<Outcome>,
    /// Whether there is a verdict with evidence.
    pub decision_consumption_complete: bool,
    /// Whether the lessons reached their reader.
    pub context_delivery_verified: bool,
    /// Whether the caller keeps its baseline.
    pub preserve_base_output: bool,
    /// Whether at least one lesson was read back from its provider.
    pub result_readback_verified: bool,
    /// Searches made, failed ones included.
    pub provider_call_count: u32,
    /// Items dropped.
    pub filtered_count: u32,
    /// How the last corpus that was tried answered.
    pub recall_status: Option<RecallStatus>,
    /// Which part of the request was malformed.
    pub boundary_reason_code: Option<BoundaryReason>,
    /// Which input that was.
    pub boundary_detail_code: Option<BoundaryDetail>,
    /// The lessons that the delivery or the verdict cites.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub memory_ref_digests: BTreeSet<RefDigest>,
    /// Always true: memory never stops the caller's work.
    pub research_may_continue: bool,
    /// Always false: any recall is already over.
    pub should_recall: bool,
    /// Always false: using a lesson does not show that it helped.
    pub utility_verified: bool,
    /// Always false.
    pub grants_new_action_authority: bool,
    /// Always false.
    pub external_writes_performed: bool,
    /// Always false.
    pub raw_content_captured: bool,
}

impl Packet {
    /// A packet that repeats the header and the recall's counts, and claims nothing more.
    pub fn new(
        header: &Header,
        recall: Option<&RecallFacts>,
        status: Status,
        reason_code: Option<Reason>,
    ) -> Self {
        let nothing = RecallFacts::default();
        let recall = recall.unwrap_or(&nothing);
        Self {
            schema_version: PacketSchema::V0,
            status,
            reason_code,
            mode: header.mode,
            application_kind: header.application_kind,
            application_id: header.application_id.clone(),
            artifact_ref: header.artifact_ref.clone(),
            surface_id: header.surface_id.clone(),
            semantic_disposition: None,
            decision_consumption_complete: false,
            context_delivery_verified: false,
            preserve_base_output: true,
            result_readback_verified: !recall.recalled.is_empty(),
            provider_call_count: recall.provider_call_count,
            filtered_count: recall.filtered_count,
            recall_status: recall.status,
            boundary_reason_code: recall.boundary_reason,
            boundary_detail_code: recall.boundary_detail,
            memory_ref_digests: BTreeSet::new(),
            research_may_continue: true,
            should_recall: false,
            utility_verified: false,
            grants_new_action_authority: false,
            external_writes_performed: false,
            raw_content_captured: false,
        }
    }

    /// The packet of a decision whose read authority could not be established.
    pub fn runtime_unavailable(header: &Header) -> Self {
        Self::new(header, None, Status::RuntimeUnavailable, Some(Reason::InputOrRuntimeFailed))
    }

    /// The packet of a decision that could not be completed.
    pub fn incomplete(header: &Header, recall: Option<&RecallFacts>, reason: Reason) -> Self {
        Self::new(header, recall, Status::Incomplete, Some(reason))
    }
}
