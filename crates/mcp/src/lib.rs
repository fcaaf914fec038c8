//! Heeded as an MCP server on standard input and output or over HTTP, and as the guard in front of others.
//!
//! It only translates: each tool call is one [`heeded::agent::Request`].
//!
//! Messages stay as text on both sides. An SDK would parse arguments and results into values that
//! round large numbers and drop repeated keys, and the guard must forward exactly what it checked.
//!
//! No tool offered here can approve, review, register or export, and no text names a command of
//! the owner's.

pub mod http;
mod offered;
mod own_tools;
mod protocol;
mod proxy;
mod released;
mod results;
mod running;
mod stdio;
mod upstream;
mod wire;

pub use offered::offered_name;
pub use proxy::upstreams;
#[allow(deprecated)]
pub use released::serve;
pub use stdio::serve_agent;
pub use upstream::list_tools;
