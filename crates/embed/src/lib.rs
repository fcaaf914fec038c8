//! The optional local embedding model: small BERT encoders, run in this process on the CPU.
//!
//! [`install`] puts pinned encoders in a folder, and a [`Model`] turns texts into vectors with them.
//! Only installing uses the network. This crate never knows what it embeds for.

mod bert;
mod catalog;
mod error;
mod install;
mod model;
mod tokenizer;
mod weights;

pub use error::ModelError;
pub use install::{Origin, install, remove};
pub use model::Model;
