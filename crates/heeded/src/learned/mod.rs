//! The learned route: a lesson becomes a rule or a ranking profile by review, shadow and a frozen
//! comparison. `docs/tutorial.md` walks all of it.

mod evaluate;
mod judging;
mod lifecycle;
mod propose;
mod remedies;
mod shadow;
mod trials;

pub use crate::policy::{CandidateView, MeasureView, Measures, Sample};
pub use evaluate::{Evaluation, Planning};
pub use heeded_authority::{
    Candidate, Dependency, Difference, Draft, Evaluated, Generation, Learned, Measure, MeasureKind,
    Review, Route, State,
};
pub use heeded_qualify::{
    Arm, Budget, Comparison, Gate, GateName, Limits, Observation, Order, Qualification, Reader,
    ShadowReport, Spent, TrialState, Usage, Verdict,
};
pub use lifecycle::MeasureAction;
pub use propose::Citing;
pub use remedies::Remedies;
pub use trials::{Harness, Stopped};
