//! Says whether a candidate has earned activation.
//!
//! - [`Shadows`] keeps what a candidate would have done, had it been in force.
//! - [`preflight`] checks a [`Manifest`], and needs nothing else.
//! - [`Evaluations`] freezes a manifest, and keeps its trials within their budgets.
//! - A [`Qualification`] is the verdict on them: accept, reject or inconclusive.
//!
//! This crate never knows how to activate anything.
//!
//! ```
//! use heeded_qualify::{Pair, compare};
//!
//! let win = |episode| Pair { episode, baseline: false, candidate: true };
//! assert!(!compare((0..3).map(win)).is_gain(), "three wins out of three prove nothing");
//! assert!(compare((0..10).map(win)).is_gain());
//! ```

mod budget;
#[cfg(feature = "cli")]
pub mod cli;
mod error;
mod evaluations;
mod failures;
mod frozen;
mod manifest;
mod preflight;
mod shadow;
mod stats;
mod trial;
mod verdict;

pub use budget::{Budget, Spent, Usage};
pub use error::QualifyError;
pub use evaluations::{CARRIED_FORWARD, Evaluations};
pub use failures::Failures;
pub use frozen::{Conditions, Frozen, Reader};
pub use manifest::{
    Arm, ArmIdentity, CandidateKind, Cited, Limits, Manifest, Partition, Plan, Snapshot, Subject,
    Task,
};
pub use preflight::{Fault, Preflight, preflight};
pub use shadow::{Observation, ShadowReport, Shadows};
pub use stats::{Comparison, Pair, compare, episodes_needed};
pub use trial::{Ending, Observed, Order, Receipt, Trial, TrialState};
pub use verdict::{Gate, GateName, Qualification, Verdict};
