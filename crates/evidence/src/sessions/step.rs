//! One thing that happened in a session.

use heeded_receipts::log::Entry;
use heeded_receipts::occasion::{Ended, Ending, Occasion};
use heeded_receipts::{Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Observed, Trace};

named_enum! {
    /// What sort of thing happened.
    #[non_exhaustive]
    pub enum StepKind {
        /// A model's context began.
        Start = "start",
        /// A model's context was compacted.
        Compaction = "compaction",
        /// The user wrote a prompt.
        Prompt = "prompt",
        /// The agent asked for lessons, or was given those for a file.
        Recall = "recall",
        /// The agent said what it did with some lessons.
        Assessment = "assessment",
        /// The agent called a tool.
        Call = "call",
        /// A hook said that a call of Heeded's MCP server would follow, which so joins the session.
        Announcement = "announcement",
        /// The agent ended its turn, or tried to.
        Finish = "finish",
        /// Some steps before this one may be missing.
        Gap = "gap",
    }
}

/// One thing that happened in a session. What does not apply to its kind is empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// When.
    pub at: Timestamp,
    /// What sort of thing.
    pub kind: StepKind,
    /// The subagent that it happened in, unless that was the main context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
    /// The tool that was called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The call in brief, or the start of a prompt that has no decision to hold it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// What the gates need to know of the call.
    #[serde(default, skip_serializing_if = "Trace::is_empty")]
    pub trace: Trace,
    /// The decision that delivered lessons, or that was assessed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    /// The ids of the lessons that were delivered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<String>,
    /// Those that bore on it, and that its context had already.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub already_there: Vec<String>,
    /// How it stands to each rule that is about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub occasions: Vec<Occasion>,
    /// What Heeded answered, unless it had nothing to say: a refusal's code, `ask`, or a recall's status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// The rules behind that answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Token>,
    /// The id of the call's receipt or of its approval, if the ledger has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<String>,
    /// The public key to which the call's answer is sealed, if it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed_to: Option<String>,
    /// The declared run that it was part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// How the call ended, once that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

impl Step {
    /// A step of which nothing more is known yet.
    pub fn new(kind: StepKind, at: Timestamp) -> Self {
        Self {
            at,
            kind,
            subagent: None,
            tool: None,
            text: String::new(),
            trace: Trace::default(),
            decision: None,
            lessons: Vec::new(),
            already_there: Vec::new(),
            occasions: Vec::new(),
            answer: None,
            rules: Vec::new(),
            receipt: None,
            sealed_to: None,
            run: None,
            ending: None,
        }
    }

    /// Each of its occasions that counts, with what came of it.
    pub fn observed(&self) -> impl Iterator<Item = (&Occasion, Observed)> {
        let outcome = |occasion: &Occasion| Observed::of(occasion.conduct, self.ending);
        self.occasions.iter().filter_map(move |occasion| Some((occasion, outcome(occasion)?)))
    }

    /// How its call ended, unless that simply succeeded.
    pub fn ending_in_words(&self) -> Option<&'static str> {
        let Some(ending) = self.ending else { return Some("no result was reported") };
        match ending.how {
            Ended::Failed | Ended::NoEffect => Some("failed"),
            Ended::Refused | Ended::Declined => Some("not run"),
            _ if ending.shows_failure => Some("its output shows a failure"),
            Ended::Succeeded => None,
            _ => Some("ran, with an unknown result"),
        }
    }

    /// An entry that cannot be read may have been anything, and so is a gap.
    pub(super) fn of(entry: &Entry) -> Self {
        let mut step = serde_json::from_slice(&entry.body)
            .unwrap_or_else(|_| Self::new(StepKind::Gap, entry.at));
        let reported = entry.sequel.as_ref().and_then(|sequel| serde_json::from_slice(sequel).ok());
        step.ending = reported.or(step.ending).map(|ending: Ending| match ending.how {
            // Whoever reports a failure by id no longer knows that the call was an edit.
            Ended::Failed if step.trace.is_an_edit() => Ended::NoEffect.into(),
            _ => ending,
        });
        step
    }
}

/// The start of a text, of at most so many bytes and a mark that there was more.
pub fn excerpt(text: &str, most_bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(most_bytes)];
    if start.len() < text.len() { format!("{start}...") } else { start.to_owned() }
}
