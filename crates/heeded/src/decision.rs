//! Plugs admission into the adapter.

use heeded_adapter::{Admission, AdmissionUnavailable};
use heeded_receipts::decision::{
    CheckpointRequest, Checkpoints, Observation, Packet, Plan, PlanRequest,
};

/// Admission in this process.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LocalAdmission;

impl Admission for LocalAdmission {
    fn plan(&self, request: &PlanRequest) -> Result<Plan, AdmissionUnavailable> {
        Ok(heeded_admission::plan(request))
    }

    fn project(&self, observation: &Observation) -> Result<Packet, AdmissionUnavailable> {
        Ok(heeded_admission::project(observation))
    }

    fn checkpoints(
        &self,
        request: &CheckpointRequest,
    ) -> Result<Checkpoints, AdmissionUnavailable> {
        Ok(heeded_admission::checkpoints(request))
    }
}
