//! Who is calling, and what they may open. Every other folder starts from here.

mod agents;
mod caller;
mod joins;
mod moved;
mod owner;
mod service;

pub(crate) use caller::{Access, ReadRight};
pub(crate) use joins::{Joined, Joins};
pub use service::{Heeded, default_home};
pub(crate) use service::{Identity, OWNER};
