//! The rules and profiles in force, as the guard and a recall meet them.

mod checkouts;
mod coverage;
mod in_force;
mod measures;
mod shadow;
mod sources;

pub use coverage::Coverage;
pub use measures::{CandidateView, MeasureView, Measures};
pub(crate) use shadow::RECALL;
pub use shadow::Sample;
