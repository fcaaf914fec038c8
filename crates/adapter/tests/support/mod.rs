//! The real admission, with a switch that takes it away.

use std::cell::Cell;
use std::rc::Rc;

use heeded_adapter::{Admission, AdmissionUnavailable, Config, Freshness, Request, RequestBuilder};
use heeded_receipts::decision::{
    CheckpointRequest, Checkpoints, Observation, Packet, Plan, PlanRequest,
};
use jiff::Timestamp;

/// Holds how many more calls are answered.
#[derive(Clone)]
pub(crate) struct Flaky(pub(crate) Rc<Cell<u32>>);

impl Flaky {
    pub(crate) fn healthy() -> Self {
        Self(Rc::new(Cell::new(u32::MAX)))
    }

    fn answer<T>(&self, answer: T) -> Result<T, AdmissionUnavailable> {
        self.0.set(self.0.get().checked_sub(1).ok_or(AdmissionUnavailable)?);
        Ok(answer)
    }
}

impl Admission for Flaky {
    fn plan(&self, request: &PlanRequest) -> Result<Plan, AdmissionUnavailable> {
        self.answer(heeded_admission::plan(request))
    }

    fn project(&self, seen: &Observation) -> Result<Packet, AdmissionUnavailable> {
        self.answer(heeded_admission::project(seen))
    }

    fn checkpoints(
        &self,
        request: &CheckpointRequest,
    ) -> Result<Checkpoints, AdmissionUnavailable> {
        self.answer(heeded_admission::checkpoints(request))
    }
}

/// A request at `a.b` that lacks only checkpoints.
pub(crate) fn request(config: &Config) -> RequestBuilder {
    Request::builder("a.b", "ask:1", Timestamp::from_second(2_000_000_000).unwrap())
        .scope(config.scope())
        .query("what about \"tickets\"?")
        .artifact("plan:1")
        .baseline("baseline")
        .freshness(Freshness::current())
}
