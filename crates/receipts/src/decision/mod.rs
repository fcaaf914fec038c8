//! What crosses the admission boundary.
//!
//! The adapter holds a decision's private values; admission decides what they amount to. These
//! types are all that passes between them. Their fields are tokens, statuses, counts and digests,
//! so none can carry a query, a lesson, a baseline or a rationale.

mod facts;
mod packet;
mod status;

pub use facts::{
    Checkpoint, CheckpointRequest, Checkpoints, CorpusAccess, Header, Observation, Plan,
    PlanRequest, RecallFacts, Receipt,
};
pub use packet::{Packet, PacketSchema};
pub use status::{
    ApplicationKind, BoundaryDetail, BoundaryReason, Mode, Outcome, ReadAuthority, Reason,
    RecallStatus, Status,
};
