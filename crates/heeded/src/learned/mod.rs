//! The learned route: a lesson becomes a rule or a ranking profile by review, shadow and a frozen
//! comparison. `docs/tutorial.md` walks all of it.

mod evaluate;
mod in_force;
mod judging;
mod lifecycle;
mod propose;
mod shadow;
mod sources;
mod trials;

pub use evaluate::{Evaluation, Planning};
pub use heeded_authority::{
    Candidate, Dependency, Draft, Evaluated, Learned, Measure, MeasureKind, Review, Route, State,
};
pub use heeded_qualify::{
    Arm, Budget, Comparison, Gate, GateName, Limits, Observation, Order, Qualification, Reader,
    ShadowReport, Spent, TrialState, Usage, Verdict,
};
pub(crate) use in_force::ParsedRules;
pub use lifecycle::{CandidateView, MeasureAction, MeasureView, Measures};
pub use propose::Citing;
pub use shadow::Sample;
pub use trials::{Harness, Stopped};
