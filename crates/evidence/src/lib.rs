//! Shows what really happened.
//!
//! - A [`Declaration`] says what one run of a task requires. Everything after that is an immutable
//!   [`Event`] in the run's [`Chain`], and [`Chain::outcome`] is a pure function of the two.
//! - A [`Verifier`] reads effects back from a backend's own records. Nothing else makes one
//!   verified, and nothing but a registered [`Checker`] makes a [`Diagnosis`] verified.
//! - The [`Scoreboard`] is a cache of each run's counts, from which [`Metrics`] are made.
//! - [`recorded`] reads and checks runs that were recorded elsewhere, with no store.
//!
//! This crate never knows how a tool is called.
//!
//! ```
//! use heeded_evidence::recorded::{self, Reading};
//!
//! let runs = recorded::parse(
//!     r#"{"run":"r1","required":[{"tool":"pay","arguments":{"amount":100}}],
//!         "calls":[{"tool":"pay","arguments":{"amount":101},"ok":true}]}"#,
//!     &Reading::default(),
//! )?;
//! let checked = recorded::check(&runs.runs);
//! assert_eq!(checked.runs[0].complete, Some(false));
//! assert_eq!(checked.runs[0].actions[0].differences[0].pointer, "/amount");
//! # Ok::<(), heeded_evidence::EvidenceError>(())
//! ```

mod chain;
mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod declaration;
mod diagnosis;
mod erasure;
mod error;
mod event;
mod examples;
mod mention;
mod metrics;
mod name;
mod outcome;
mod readback;
pub mod recorded;
mod registry;
mod runs;
pub mod sessions;

pub use chain::Chain;
pub use check::{Check, Difference};
pub use declaration::{Declaration, Fact, Kind, Required};
pub use diagnosis::{
    Archive, Case, Cause, Checker, Claim, Diagnosis, FactChecker, Passage, PastLesson, Proof,
};
pub use error::EvidenceError;
pub use event::{Called, Delivery, Event, Link, Opinion, Refused, Report, ReportedCall, Tier};
pub use examples::{Example, ExampleCall, Excluded, Exclusion, Lineage};
pub use metrics::{Dimension, Funnel, Group, Metric, Metrics, Rate, Score, Scoreboard};
pub use name::Name;
pub use outcome::{Action, Denials, FactUse, Invocation, Memory, Outcome, Standing, State};
pub use readback::{
    Answer, Finding, Inquiry, Operation, OperationRecord, Readback, Reading, Status, Verifier,
};
pub use registry::{Registered, Registration, Registry, Role};
pub use runs::{Origin, RunKey, Runs};

/// The kinds of record that a restore must not roll back: what really happened, since a
/// dispute or a failed write that went missing would make a success.
pub const CARRIED_FORWARD: &[heeded_receipts::ledger::Kind] =
    &[readback::EFFECT, registry::VERIFIER, runs::RUN, runs::EVENT, runs::CURRENT];
