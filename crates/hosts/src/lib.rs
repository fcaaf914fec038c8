//! Heeded inside the agents that people use.
//!
//! - [`Installer`] writes a host's settings, and takes them out again.
//! - [`hook`] answers the events of Claude Code and Codex. It advises: a later hook can still
//!   rewrite a call.
//! - [`bridge`] answers the two Hermes plugins. The guard plugin owns the tools' handlers, so it
//!   enforces.
//! - [`Installer::examine`] says how each host stands.
//!
//! Text meant for a model names no command of the owner's.

mod bridge;
mod doctor;
mod hook;
mod host;
mod install;
mod settings;
mod step;

pub use bridge::bridge;
pub use doctor::{Finding, Health};
pub use hook::hook;
pub use host::Host;
pub use install::{Change, Installed, Installer, Options, Remote};
pub use step::{Relay, answer_relayed, check_relay};
