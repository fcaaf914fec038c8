//! What the owner registers.

use std::collections::BTreeSet;
use std::path::PathBuf;

use heeded_receipts::{Token, named_enum};
use serde::{Deserialize, Serialize};

use super::Facts;

named_enum! {
    /// Whether asking a source sends the query off this machine.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Location {
        /// It does not.
        Local = "local",
        /// It may.
        Remote = "remote",
    }
}

/// How a source is asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// Its passages are in the ledger.
    Embedded,
    /// A program, which is given a [`Request`](super::Request) and prints an [`Answer`](super::Answer).
    Command {
        /// The program and its arguments.
        words: Vec<String>,
        /// The folder that it runs in.
        folder: PathBuf,
    },
    /// A [`Retriever`](super::Retriever) that the host program supplies.
    Hosted,
}

/// A source of documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// Its name.
    pub name: Token,
    /// Which state of its documents the owner has registered.
    pub revision: Token,
    /// Whether the query leaves this machine.
    pub location: Location,
    /// Its scope within the project: only these agents, and the owner. `None` is every agent.
    pub agents: Option<BTreeSet<Token>>,
    /// How it is asked.
    pub access: Access,
    /// How long an answer may take.
    pub timeout_ms: u64,
    /// What its files were taken to mean where they were silent.
    #[serde(default)]
    pub defaults: Facts,
}

impl Source {
    /// A source for all of the project's agents, with five seconds to answer.
    pub fn new(name: Token, revision: Token, location: Location, access: Access) -> Self {
        Self {
            name,
            revision,
            location,
            agents: None,
            access,
            timeout_ms: 5000,
            defaults: Facts::default(),
        }
    }
}
