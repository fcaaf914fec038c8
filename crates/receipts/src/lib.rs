//! The contracts that Heeded's crates share.
//!
//! Every other crate speaks in these types, and an owner crate depends on nothing else in the
//! workspace. There is no I/O and no policy here.
//!
//! - [`Token`], [`Scope`] and the digests name things without revealing them.
//! - [`decision`] holds what crosses the admission boundary, and the public packet.
//! - [`action`] says what a call of a host's own tool would do.
//! - [`Json`] is JSON that keeps every digit, and a [`JsonPointer`] names a place in it.
//! - [`ledger`] is the port through which all state is read and committed.
//! - [`Failure`] is the envelope in which every error reaches a user.

pub mod action;
pub mod decision;
mod digest;
mod error_kind;
mod failure;
mod json;
pub mod ledger;
pub mod log;
mod names;
pub mod occasion;
#[cfg(feature = "schemas")]
mod schemas;
mod terminal;
pub mod text;
pub mod time;
mod token;

pub use digest::{BadDigest, RefDigest, Sha256};
pub use error_kind::ErrorKind;
pub use failure::{Explain, Failure, read_code};
pub use json::{Json, JsonError, JsonPointer, Number};
pub use terminal::{
    exit_if_arguments_are_unsafe, spelled_out, spreadsheet_safe, terminal_safe, visible,
    visible_lines,
};
pub use token::{BadToken, Identity, Scope, Token};
