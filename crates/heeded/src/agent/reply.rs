//! All that an agent may be told.

use heeded_guard::{Refusal, Ruling, Tool};
use heeded_memory::documents::Retrieval;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::drafts::Tried;
use crate::evidence::{Imported, OwnRun, Run};
use crate::guard::{Capabilities, Dispatched, Permit};
use crate::lessons::{Lesson, Listed, Proposed};
use crate::recall::{Assessed, Recall, Turn};
use crate::why::Story;

/// The answer to a [`Request`](super::Request).
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// It was recorded.
    Done,
    /// Lessons, and their receipt.
    Recall(Box<Recall>),
    /// What memory has for a turn.
    Turn(Box<Turn>),
    /// A decision after its assessment.
    Assessed(Box<Assessed>),
    /// What became of a proposal.
    Proposed(Proposed),
    /// What some rules would do.
    Tried(Tried),
    /// For each query, its lessons, best first, or why it cannot be asked.
    Rankings(Vec<Result<Vec<Lesson>, Error>>),
    /// The lessons, oldest first.
    Lessons(Vec<Listed>),
    /// What is known about an id.
    Story(Story),
    /// A search of documents.
    Retrieval(Box<Retrieval>),
    /// Who the agent is, and what it may use.
    Capabilities(Capabilities),
    /// The tools that it may use.
    Tools(Vec<Tool>),
    /// What the rules would say.
    Ruling(Ruling),
    /// The caller may now run the call, once, and must then settle it.
    Admitted(Permit),
    /// The tool ran, and answered.
    Ran {
        /// The call's id, unless it was a read that left no record.
        call: Option<String>,
        /// The answer.
        result: String,
    },
    /// The call had already run, and does not run again.
    Replayed {
        /// The earlier call.
        call: String,
        /// Its answer.
        result: String,
    },
    /// The call must not run.
    Refused(Refusal),
    /// The host must ask its user whether the call may run, and show them this.
    Ask(String),
    /// How an approval stands: `pending`, `approved`, `rejected`, `used` or `expired`.
    Approval(String),
    /// The id of a new capture.
    Captured(String),
    /// A page of a capture, as JSON text.
    Page(String),
    /// What is on record of the agent's own run.
    OwnRun(OwnRun),
    /// A run, for a host that is trusted with tasks.
    Run(Box<Run>),
    /// What an import of runs came to.
    Imported(Imported),
    /// The conversation may go on.
    Advice(Advice),
}

/// What to add to a model's context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// Text for the model, if there is any.
    pub context: Option<String>,
    /// Why there is none, if something failed. It is for a log, and not for the model.
    pub trouble: Option<Error>,
    /// Text for the person, which the model is not to see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

impl Reply {
    /// The error for a reply that does not fit its request, as only another release would give.
    pub fn unexpected(self) -> Error {
        super::wire::not_understood()
    }

    pub(super) fn advice(context: Option<String>) -> Self {
        Self::Advice(Advice { context, ..Advice::default() })
    }

    pub(super) fn advice_with_notice(context: Option<String>, notice: Option<String>) -> Self {
        Self::Advice(Advice { context, notice, trouble: None })
    }
}

impl From<Dispatched> for Reply {
    fn from(dispatched: Dispatched) -> Self {
        match dispatched {
            Dispatched::Ran { call, result } => Self::Ran { call, result },
            Dispatched::Replayed { call, result } => Self::Replayed { call, result },
            Dispatched::Refused(refusal) => Self::Refused(refusal),
        }
    }
}
