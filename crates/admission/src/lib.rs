//! Decides whether a decision may recall, and when it is complete.
//!
//! Three pure functions over references, statuses, counts and digests. Admission never sees a
//! query, a lesson, a baseline or a rationale.
//!
//! - [`plan`] runs before any provider is called.
//! - [`project`] turns what happened into the public packet.
//! - [`checkpoints`] writes down a caller's read authority for one surface.
//!
//! The `heeded-admission` binary offers the same three on JSON.

#[cfg(feature = "cli")]
pub mod cli;
mod project;

use heeded_receipts::Token;
use heeded_receipts::decision::{
    Checkpoint, CheckpointRequest, Checkpoints, Mode, Packet, Plan, PlanRequest, Reason, Status,
};
pub use project::project;

/// Says whether the provider may be asked.
pub fn plan(request: &PlanRequest) -> Plan {
    let header = &request.header;
    let stop = |reason| Plan::Stop(Packet::incomplete(header, None, reason));
    let is_named = header.application_id.is_some() && header.surface_id.is_some();
    let has_strategy = header.application_kind.is_some() && request.has_applier;
    match header.mode.filter(|_| request.well_formed && is_named) {
        None => stop(Reason::InputOrRuntimeFailed),
        Some(_) if !request.query_ready => stop(Reason::QueryNotReady),
        Some(Mode::Preview) => Plan::Stop(Packet::new(header, None, Status::Preview, None)),
        Some(Mode::Execute) if !has_strategy => stop(Reason::StrategyRequired),
        Some(Mode::Execute) if header.artifact_ref.is_none() => stop(Reason::ArtifactRequired),
        Some(Mode::Execute | Mode::RecallOnly) => Plan::Recall,
    }
}

/// One checkpoint for each corpus of the surface. It verifies nothing: `verified` is the caller's
/// word, and false stays false.
pub fn checkpoints(request: &CheckpointRequest) -> Checkpoints {
    let mut checkpoints = Checkpoints::new();
    for corpus in &request.corpora {
        let checkpoint = Checkpoint {
            verified: request.verified,
            corpus_id: corpus.corpus_id.clone(),
            scope: corpus.scope.clone(),
            surface_id: request.surface_id.clone(),
            read_authority: Token::from(corpus.read_authority),
            source_ref: Some(request.source_ref.clone()),
        };
        checkpoints.insert(corpus.corpus_id.clone(), checkpoint);
    }
    checkpoints
}
