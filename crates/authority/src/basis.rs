//! What a review or a qualification rests on. Once any of it has changed, it never counts again.

use std::fmt;

use heeded_receipts::Token;
use heeded_receipts::ledger::{Batch, LedgerError};
use serde::{Deserialize, Serialize};

/// One thing, exactly as it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dependency {
    /// The candidate itself.
    Candidate {
        /// Its id.
        id: Token,
        /// Counts its edits.
        edition: u64,
    },
    /// A lesson, which must have said the same and been in force ever since.
    Lesson {
        /// Its id.
        id: String,
        /// The revision that was cited.
        revision: u64,
    },
    /// A run, a call or a decision, which must not have been erased.
    Evidence(String),
    /// A verifier.
    Verifier {
        /// Its name.
        name: Token,
        /// Its generation in the registry.
        generation: u64,
    },
    /// The way to a tool.
    Tool {
        /// Its name.
        name: String,
        /// The revisions of its own record and its server's.
        revisions: [u64; 2],
    },
    /// The revision of the configuration that recalls go through.
    Configuration(u64),
    /// The evaluation itself, which erasing a trial or restoring the store makes void.
    Evaluation(Token),
}

/// The things that a candidate can rest on.
pub trait Sources {
    /// Whether this is still as it was. If so, the batch is made to depend on that.
    fn is_current(&self, dependency: &Dependency, batch: &mut Batch) -> Result<bool, LedgerError>;

    /// Says of each of these that is no longer as it was, that it has changed.
    fn changes(&self, basis: &[Dependency], batch: &mut Batch) -> Result<Vec<String>, LedgerError> {
        let mut changes = Vec::new();
        for dependency in basis {
            changes.extend((!self.is_current(dependency, batch)?).then(|| dependency.to_string()));
        }
        Ok(changes)
    }
}

/// How it has changed.
impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Candidate { id, .. } => {
                write!(f, "the candidate {id} was edited, rejected or revoked")
            }
            Self::Lesson { id, .. } => {
                write!(f, "the lesson {id} was changed, withdrawn or forgotten")
            }
            Self::Evidence(id) => write!(f, "the evidence {id} was erased"),
            Self::Verifier { name, .. } => write!(f, "the verifier {name} was changed or revoked"),
            Self::Tool { name, .. } => write!(f, "the tool {name}, or its server, was changed"),
            Self::Evaluation(id) => {
                write!(f, "a trial of {id} was erased, or the store was restored")
            }
            Self::Configuration(_) => f.write_str("the configuration of recall was changed"),
        }
    }
}
