//! The one way in for agents.
//!
//! Whatever an agent asks is one [`Request`], and gets one [`Reply`]. A [`Service`] answers it, in
//! this process or [on a server](Remote), and checks the agent's token once. An [`AgentHandle`]
//! sends it, and is the one place that decides what a failure means: advice fails open, and
//! authority fails closed. The command line, MCP, hooks and HTTP only translate.
//!
//! ```
//! use heeded::agent::{Reply, Request};
//! use heeded::{Grants, Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! let owner = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! owner.remember("Never deploy to production without a change ticket.")?;
//! let agent = owner.agent(&owner.add_agent(&"coder".parse()?, &Grants::default())?);
//!
//! let prompt = Request::Prompt { turn: "1".into(), prompt: "deploy to production".into(), loaded: Vec::new(), unheard: false };
//! let Reply::Advice(advice) = agent.ask(prompt)? else { panic!("a prompt always gets advice") };
//! assert!(advice.context.is_some_and(|text| text.contains("change ticket")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `specs/agents.md` has the same protocol as JSON, for a client in another language.

mod failure;
mod gateway;
mod handle;
mod hooks;
mod local;
mod remote;
mod reply;
mod request;
mod service;
mod wire;

pub use crate::conversation::Printed;
pub use crate::policy::Coverage;
pub use gateway::{Gateway, Visitor};
pub use handle::{AgentHandle, Shared};
pub use remote::{Remote, Transport};
pub use reply::{Advice, Reply};
pub use request::Request;
pub use service::{Context, Service, Unusable};
pub use wire::VERSION;
#[cfg(feature = "schemas")]
pub use wire::{answer_schema, message_schema};
