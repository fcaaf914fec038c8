//! Heeded inside the agents that people use.
//!
//! - [`Installer`] writes a host's settings, and takes them out again.
//! - [`Host::answer`] answers one run of `heeded hook`, in one of the next two ways.
//! - [`answer_event`] answers the events of every host that has hooks. It advises: a later hook can still
//!   rewrite a call.
//! - [`answer_plugin`] answers the two Hermes plugins. The guard plugin owns the tools' handlers, so it
//!   enforces.
//! - [`Installer::examine`] says how each host stands.
//! - [`audit`] replays the hosts' transcripts against rules.
//!
//! All that is particular to a host is in its adapter, in `adapters`, and its transcripts' reader.
//!
//! Text meant for a model names no command of the owner's.

mod adapters;
pub mod audit;
mod checkout;
mod doctor;
mod hook;
mod host;
mod input;
mod install;
mod moving;
mod released;
mod settings;
mod transcripts;

pub use adapters::Host;
pub use adapters::hermes::bridge::answer_plugin;
pub use doctor::{Finding, Health};
pub use hook::{HOOK_PATIENCE, HookAnswer, answer_event};
pub use install::{Change, FoundHost, Installed, Installer, Options, Remote};
#[allow(deprecated)]
pub use released::{Relay, answer_relayed, answer_released_hook, bridge, check_relay, hook};
