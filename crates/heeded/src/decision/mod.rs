//! The decision API, for a host that calls memory at a decision point.
//!
//! ```
//! use heeded::decision::{self, Config, Freshness, Hit, Request, Timestamp, Verdict};
//!
//! let config = Config::parse("corpus.notes = {}\nsurface.'release.deploy'.corpora = ['notes']")?;
//! let mut decider = decision::decider(&config, |_search| Ok(vec![Hit::text("n1", "Get a ticket.")]));
//! let request = Request::builder("release.deploy", "ask:41", Timestamp::now())
//!     .scope(config.scope())
//!     .query("what went wrong in past deploys?")
//!     .artifact("plan:9c1e")
//!     .baseline("build, ship")
//!     .freshness(Freshness::current())
//!     .checkpoints(decider.checkpoints("release.deploy", true, "acl:release-team")?)
//!     .build()?;
//! let delivered = decider.run(&request, |it| {
//!     Ok(Verdict::applied("Shown to the planner.").citing(it.lessons).artifact_verified(true))
//! });
//! let assessed = decider.assess(&delivered.ok_or("recall is off")?, |it| {
//!     let verdict = Verdict::applied("The plan had no ticket.").with_output("build, ticket, ship");
//!     Ok(verdict.citing(it.lessons).artifact_verified(true))
//! });
//! assert!(assessed.packet().decision_consumption_complete);
//! assert_eq!(assessed.output().as_str(), Some("build, ticket, ship"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use heeded_adapter::{
    Admission, AdmissionUnavailable, Applier, ApplierError, CheckpointError, CommandAdmission,
    Config, ConfigError, CorpusSummary, Decider, Decision, Fence, Filter, Freshness, FromTheFuture,
    Guard, Hit, Lesson, Outside, Program, Provider, ProviderError, Recalled, Request,
    RequestBuilder, RequestError, RestoreError, SealKey, Search, SurfaceSummary, Verdict, Why,
    age_seconds,
};
pub use heeded_receipts::decision::*;
pub use heeded_receipts::{Json, Scope, Token};
pub use jiff::Timestamp;

/// A decider whose admission is in this process and whose provider is this closure. For any other
/// combination there is [`Decider::new`].
pub fn decider<'a>(
    config: &Config,
    provider: impl FnMut(&Search<'_>) -> Result<Vec<Hit>, ProviderError> + 'a,
) -> Decider<'a> {
    Decider::new(config, LocalAdmission, provider)
}

/// Admission in this process.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalAdmission;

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
