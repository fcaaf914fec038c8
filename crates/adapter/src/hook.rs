//! The automatic recall hook: one call, for a host that has no use for replay or assessment.

use heeded_receipts::decision::{Mode, Packet, Reason, Status};

use crate::decision::Session;
use crate::{Applier, Decider, Decision, Fence, Request};

impl Decider<'_> {
    /// Builds the surface's checkpoints, as [`checkpoints`](Self::checkpoints) does, and runs the
    /// request with them.
    ///
    /// Without an applier, lessons that are found are `available_not_applied`. If the checkpoints
    /// cannot be built, the status is `runtime_unavailable`, no provider is called, and the output
    /// is the baseline.
    pub fn hook(
        &mut self,
        request: &Request,
        verified: bool,
        source: &str,
        applier: Option<&mut Applier<'_>>,
    ) -> Option<Decision> {
        if !self.config.is_enabled() {
            return None;
        }
        let mut request = request.clone();
        let surface = request.header.surface_id.as_ref().map_or("", |surface| surface.as_str());
        let Ok(checkpoints) = self.checkpoints(surface, verified, source) else {
            let fence = Fence::new(&self.config, &request);
            let session =
                Session::new(fence, &request, applier.is_some(), Reason::InputOrRuntimeFailed);
            return Some(Decision(Session {
                packet: Packet::runtime_unavailable(&request.header),
                ..session
            }));
        };
        if let Some(inputs) = &mut request.inputs {
            inputs.offer(checkpoints);
        }
        let only_offers = applier.is_none() && request.header.mode == Some(Mode::Execute);
        if only_offers {
            request.header.mode = Some(Mode::RecallOnly);
        }
        let mut decision = self.decide(&request, applier, None)?;
        if only_offers && decision.packet().status == Status::Recalled {
            decision.0.packet.status = Status::AvailableNotApplied;
        }
        Some(decision)
    }
}
