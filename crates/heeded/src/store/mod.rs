//! A project's open store: its ledger with each owner plugged in, and the caches beside it.

mod cache;
mod embedder;
mod memo;
mod open;
mod pool;

pub(crate) use embedder::model_folder;
pub(crate) use memo::{Generation, Roster};
pub(crate) use open::{OpenProject, commit_to};
pub(crate) use pool::Pool;
