//! The adapter's side of the admission boundary.

use heeded_receipts::decision::{
    CheckpointRequest, Checkpoints, Observation, Packet, Plan, PlanRequest,
};

/// Admission could not be reached, or gave no usable answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("admission is unavailable")]
pub struct AdmissionUnavailable;

/// Decides whether a decision may recall, and when it is complete. It may be another process.
pub trait Admission {
    /// Whether the provider may be asked.
    fn plan(&self, request: &PlanRequest) -> Result<Plan, AdmissionUnavailable>;

    /// The packet for what happened.
    fn project(&self, observation: &Observation) -> Result<Packet, AdmissionUnavailable>;

    /// The checkpoints of one surface.
    fn checkpoints(&self, request: &CheckpointRequest)
    -> Result<Checkpoints, AdmissionUnavailable>;
}
