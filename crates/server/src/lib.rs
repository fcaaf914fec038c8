//! Heeded over HTTP, so that agents hold only a token.
//!
//! [`Server`] offers MCP, the [agents' protocol](heeded::agent) and the owner's dashboard. [`Client`] is
//! the other end, which the `heeded` command uses under `HEEDED_URL`. A server keeps nothing between
//! requests that another could not do without.

mod client;
mod connections;
mod limits;
mod listen;
mod relay;
mod released;
mod routes;
mod streams;

pub use client::Client;
pub use listen::{Server, Settings};
#[allow(deprecated)]
pub use released::Commands;

/// Names the run that a request's recalls and calls join, as `HEEDED_RUN` does.
const RUN_HEADER: &str = "heeded-run";
const SESSION_HEADER: &str = "mcp-session-id";
const MCP_PATH: &str = "/mcp";
const AGENT_PATH: &str = "/v1/agent";
/// Only clients of the first release use these two.
const COMMAND_PATH: &str = "/v1/command";
const HOOK_PATH: &str = "/v1/hook";
