//! What a verifier is asked, and what it answers. A command gets and gives the same as JSON.

use heeded_receipts::{Json, Sha256, named_enum};
use serde::{Deserialize, Serialize};

use crate::{Name, Required};

/// Reads a backend's own records. It must not take the agent's or the tool's word for anything.
pub trait Verifier {
    /// What the backend has on record. An error is an outage, and leaves everything unknown.
    fn read_back(&self, inquiry: &Inquiry) -> Result<Answer, String>;
}

impl<F: Fn(&Inquiry) -> Result<Answer, String>> Verifier for F {
    fn read_back(&self, inquiry: &Inquiry) -> Result<Answer, String> {
        self(inquiry)
    }
}

/// A question about one run, within the verifier's scope.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inquiry {
    /// The run. `None` for a call outside any.
    pub run: Option<Name>,
    /// Its task.
    pub task: Option<Name>,
    /// Whether it is over.
    pub ended: bool,
    /// What it requires.
    pub required: Vec<Required>,
    /// Its writes.
    pub operations: Vec<Operation>,
}

/// A write, as it was sent.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Operation {
    /// What the backend was told to know it as.
    pub operation: String,
    /// The tool.
    pub tool: String,
    /// The arguments.
    pub arguments: Json,
    /// Their digest.
    pub arguments_sha256: Sha256,
}

/// What a backend has on record. What it leaves out is unknown.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Its records of the operations that were asked about, and of any other of this run.
    pub operations: Vec<OperationRecord>,
    /// Whether those are all of the run's.
    pub complete: bool,
    /// Whether the state is what the run requires.
    pub state_ok: Option<bool>,
    /// For a trial, the input that it really had.
    pub evaluation_input: Option<String>,
    /// For a trial, the conditions that it really ran under.
    pub evaluation: Option<Json>,
}

/// A backend's record of one operation.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct OperationRecord {
    /// The operation.
    pub operation: String,
    /// How it went.
    pub status: Status,
    /// The arguments that the backend got.
    pub arguments: Option<Json>,
    /// Their digest, from a backend that keeps only that.
    pub arguments_sha256: Option<Sha256>,
    /// The backend's unique name for the effect, such as a row's id.
    pub effect_ref: Option<String>,
    /// Whether the state is what this operation should have left.
    pub state_ok: Option<bool>,
}

named_enum! {
    /// How an operation went, by its backend's account.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Status {
        /// It took effect.
        Succeeded = "succeeded",
        /// It arrived, and took no effect.
        Failed = "failed",
        /// It never arrived, and can no longer take effect.
        Absent = "absent",
        /// It may yet take effect.
        Pending = "pending",
    }
}

impl OperationRecord {
    /// A record that says nothing else yet.
    pub fn new(operation: &str, status: Status) -> Self {
        let (arguments, arguments_sha256, effect_ref, state_ok) = Default::default();
        Self {
            operation: operation.to_owned(),
            status,
            arguments,
            arguments_sha256,
            effect_ref,
            state_ok,
        }
    }

    pub(super) fn digest(&self) -> Option<Sha256> {
        self.arguments.as_ref().map(Json::digest).or(self.arguments_sha256)
    }
}
