//! Who may do what.
//!
//! - [`Agents`] issues and checks the tokens of one project, and [`Directory`] finds a token's
//!   project.
//! - [`OwnerLock`] puts a passphrase on the owner's actions.
//! - [`Policy`] holds the rules and profiles in force, and [`Candidates`] those on their way there.
//! - [`Proposals`] is the queue of lessons for review, and [`Consents`] what may be exported.
//!
//! A changing method adds its conditions and writes to a batch, which the caller commits. This
//! crate never knows what a rule or a proposal does.

mod agents;
mod basis;
mod candidates;
mod consents;
mod error;
mod lock;
mod policy;
mod proposals;

pub use agents::{Agent, Agents, Credential, Directory, Grants};
pub use basis::{Dependency, Sources};
pub use candidates::{Candidate, Candidates, Draft, Evaluated, Review};
pub use consents::{Consent, ConsentState, Consents, Terms};
pub use error::AuthorityError;
pub use lock::OwnerLock;
pub use policy::{Difference, Generation, Learned, Measure, MeasureKind, Policy, Route, State};
pub use proposals::{Proposal, Proposals};

/// The kinds of record that a restore must not roll back: all that can be revoked.
pub const CARRIED_FORWARD: &[heeded_receipts::ledger::Kind] = &[
    agents::AGENT,
    agents::MOVED,
    agents::PROJECT,
    candidates::CANDIDATE,
    consents::CONSENT,
    lock::LOCK,
    policy::POLICY,
];

/// Whether this is enough of a digest that it cannot have been guessed, or have survived an edit.
fn is_shown(digest: heeded_receipts::Sha256, shown: &str) -> bool {
    shown.len() >= 12 && digest.to_string().starts_with(&shown.to_lowercase())
}
