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
pub mod binding;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "command")]
mod command;
mod config;
mod decider;
mod decision;
mod hook;
pub mod journal;
mod outside;
mod provider;
mod recall;
mod request;
mod seal;
mod text;
pub mod turn;

pub use admission::{Admission, AdmissionUnavailable};
pub use applier::{Applier, ApplierError, Recalled, Verdict};
#[cfg(feature = "command")]
pub use command::{CommandAdmission, Program};
#[cfg(feature = "schemas")]
pub use config::config_schema;
pub use config::{Config, ConfigError, CorpusSummary, EMBEDDED, SurfaceSummary};
pub use decider::{CheckpointError, Decider};
pub use decision::{Decision, Fence};
pub use outside::Outside;
pub use provider::{Hit, Provider, ProviderError, Search};
pub use recall::{Filter, Guard, Lesson, Why};
pub use request::{Freshness, FromTheFuture, Request, RequestBuilder, RequestError, age_seconds};
pub use seal::{RestoreError, SealKey};
pub use text::{MAX_TEXT_BYTES, TextError};

/// The kinds of record that a restore must not roll back: who may recall.
pub const CARRIED_FORWARD: &[heeded_receipts::ledger::Kind] = &[binding::BINDING];
