//! What an agent did, held back until later records have had the chance to say how it ended.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use heeded::actions::Replaced;
use heeded::sessions::{Ended, Ending};
use jiff::Timestamp;
use serde_json::Value;

use crate::adapters::{Renamed, in_common_terms};

/// Past either of these, the older half of the steps is let go, so no transcript is too long.
const MOST_HELD: usize = 4096;
const MOST_HELD_BYTES: usize = 8 << 20;
/// However large they are, this many steps are held, since calls are made several at a time.
const FEWEST_HELD: usize = 16;

/// How Heeded starts every refusal, which a host may pass on with no mark of its own.
pub(super) const OUR_REFUSAL: &str = "Not run: ";

/// A call, or the end of a turn.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) key: Key,
    /// The host's id of its session. A subagent's steps have their root session's.
    pub(crate) session: Arc<str>,
    pub(crate) line: u64,
    pub(crate) at: Option<Timestamp>,
    /// `None` for the end of a turn.
    pub(crate) call: Option<Call>,
    /// `None` if nothing is known of it after it was made.
    pub(crate) ending: Option<Ending>,
    /// Its time for sorting, which follows the transcript's order even if the clock was set back.
    pub(super) order: Timestamp,
    /// Whether a script only has it in its text, and nothing shows that the script came to it.
    pub(super) is_unreached: bool,
}

/// A call as a hook sees it.
#[derive(Debug, Default)]
pub(crate) struct Call {
    /// The hook's `tool_use_id`, if the transcript has it.
    pub(crate) id: String,
    pub(crate) tool: String,
    /// The hook's `tool_input`, as JSON.
    pub(crate) arguments: String,
    /// The folder that its relative paths start from.
    pub(crate) folder: String,
    /// What a write of a whole file found in its place.
    pub(crate) replaced: Replaced,
}

/// Names a step, and is the same wherever a resumed or forked session repeats it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(u64);

/// A step's number in its transcript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StepId(usize);

/// The latest steps of one transcript.
#[derive(Default)]
pub(super) struct Steps {
    held: VecDeque<Step>,
    released: usize,
    latest: Timestamp,
    /// For a host that marks no turn's end: the model's latest message, if a turn can end with it.
    last_words: Option<Step>,
}

impl Call {
    /// A call of one of a host's renamed tools, or of any other.
    pub(super) fn renamed(
        tools: &[Renamed],
        id: &str,
        tool: &str,
        input: &str,
        folder: &str,
    ) -> Self {
        let (tool, arguments) =
            in_common_terms(tools, tool, input).unwrap_or_else(|| (tool, input.to_owned()));
        let shell: Value = (tool == "Bash")
            .then(|| serde_json::from_str(&arguments).ok())
            .flatten()
            .unwrap_or_default();
        let folder = shell["workdir"].as_str().map_or(folder.into(), |own| {
            Path::new(folder).join(own).to_string_lossy().into_owned()
        });
        Self { id: id.into(), tool: tool.into(), arguments, folder, ..Self::default() }
    }
}

impl Key {
    pub(super) fn of(parts: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        parts.hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Step {
    pub(super) fn new(key: Key, session: &Arc<str>, line: u64, at: Option<Timestamp>) -> Self {
        Self {
            key,
            session: session.clone(),
            line,
            at,
            call: None,
            ending: None,
            order: Timestamp::default(),
            is_unreached: false,
        }
    }

    /// Gives it the time at which it really began, which a later record may say.
    pub(super) fn begin_at(&mut self, at: Timestamp) {
        self.at = Some(at);
        self.order = at;
    }

    /// About how much memory its texts take.
    pub(crate) fn bytes(&self) -> usize {
        self.call.as_ref().map_or(0, |call| match &call.replaced {
            Replaced::Text(text) => call.arguments.len() + text.len(),
            _ => call.arguments.len(),
        })
    }
}

impl Steps {
    pub(super) fn push(&mut self, mut step: Step) -> StepId {
        self.latest = self.latest.max(step.at.unwrap_or_default());
        step.order = self.latest;
        self.held.push_back(step);
        StepId(self.released + self.held.len() - 1)
    }

    /// Takes in a message of the model's. If it has words and no call, it ends the turn, unless another
    /// message follows it.
    pub(super) fn note_message(&mut self, message: Step, is_only_words: bool) {
        self.last_words = is_only_words.then_some(message);
    }

    /// Takes in a message of the user's, which shows that the last words ended a turn. A gate that
    /// makes the agent go on speaks as the user too.
    pub(super) fn end_turn(&mut self, was_stopped: bool) {
        if let Some(mut step) = self.last_words.take() {
            step.ending = Some(if was_stopped { Ended::Refused } else { Ended::Succeeded }.into());
            self.push(step);
        }
    }

    /// `None` once it has been let go.
    pub(super) fn get(&mut self, StepId(number): StepId) -> Option<&mut Step> {
        self.held.get_mut(number.checked_sub(self.released)?)
    }

    /// The steps that have waited long enough, in the order in which they were made.
    pub(super) fn release_old(&mut self) -> Vec<Step> {
        let is_full = self.held.len() > MOST_HELD
            || self.held.iter().map(Step::bytes).sum::<usize>() > MOST_HELD_BYTES;
        self.release(if is_full { self.held.len().saturating_sub(FEWEST_HELD) / 2 } else { 0 })
    }

    /// All the steps that are left at the end of the transcript, which ends its last turn too.
    pub(super) fn release_all(&mut self) -> Vec<Step> {
        self.end_turn(false);
        self.release(self.held.len())
    }

    fn release(&mut self, count: usize) -> Vec<Step> {
        self.released += count;
        let mut steps: Vec<_> =
            self.held.drain(..count).filter(|step| !step.is_unreached).collect();
        steps.sort_by_key(|step| step.order);
        steps
    }
}
