//! The owner's dashboard: pages that are rendered on the server, over the same service as the
//! command line.
//!
//! `server` admits a request, `routes` picks a page or an action, and `html` has what pages share.
//! Text reaches a page only through maud, which escapes it.

mod actions;
mod fields;
mod html;
mod origins;
mod pages;
mod routes;
mod server;
mod session;

pub use origins::{Origins, status_of};
pub use server::{Dashboard, Pages};
