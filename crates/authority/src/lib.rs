//! Who may do what.
//!
//! - [`Agents`] issues and checks the tokens of one project, and [`Directory`] finds a token's
//!   project.
//! - [`OwnerLock`] puts a passphrase on the owner's actions.
//! - [`Policy`] is the lifecycle of the rules in force, and [`Proposals`] the queue for review.
//!
//! A changing method adds its conditions and writes to a batch, which the caller commits. This
//! crate never knows what a rule or a proposal does.

mod agents;
mod error;
mod lock;
mod policy;
mod proposals;

pub use agents::{Agent, Agents, Credential, Directory, Grants};
pub use error::AuthorityError;
pub use lock::OwnerLock;
pub use policy::{Measure, Policy, Route, State};
pub use proposals::{Proposal, Proposals};
