//! Runs one decision against a memory provider, and keeps its private result.
//!
//! A [`Decider`] joins a [`Config`], an [`Admission`] and a [`Provider`]. Given a [`Request`] and
//! an applier it checks scope, freshness and read authority, searches, calls the applier once, and
//! returns a [`Decision`]. Only the decision's packet is public. Whether the decision is complete
//! is admission's to say.
//!
//! Memory is advice, so nothing here returns an error to the caller's work: whatever fails, the
//! decision's output is the caller's baseline.

mod admission;
mod applier;
mod config;
mod decider;
mod decision;
pub mod journal;
mod provider;
mod recall;
mod request;
mod seal;
mod text;

pub use admission::{Admission, AdmissionUnavailable};
pub use applier::{Applier, ApplierError, Recalled, Verdict};
pub use config::{Config, ConfigError};
pub use decider::{CheckpointError, Decider};
pub use decision::{Decision, Fence};
pub use provider::{Hit, Provider, ProviderError, Search};
pub use recall::{Filter, Guard, Lesson, Why};
pub use request::{Freshness, Request, RequestBuilder, RequestError};
pub use seal::{RestoreError, SealKey};
pub use text::{MAX_TEXT_BYTES, TextError};
