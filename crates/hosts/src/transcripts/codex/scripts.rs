//! Code mode: pairing the calls in a script's text with the items that tell of them.

use heeded::sessions::Ended;
use jiff::Timestamp;

use super::calls::PATCH;
use super::javascript::Scanned;
use super::results::{self, BLOCKED, PATCH_DOES_NOT_FIT};
use crate::transcripts::steps::StepId;
use crate::transcripts::{Call, Key, Step, Steps};

/// A command may outlive its script, so this many scripts with an unpaired call are remembered.
const MOST_SCRIPTS: usize = 64;
/// A script may spell out more calls, which then count by their items alone.
const MOST_CALLS: usize = 256;

#[derive(Default)]
pub(super) struct Scripts {
    /// The latest is last.
    scripts: Vec<Script>,
}

struct Script {
    at: Option<Timestamp>,
    /// The calls in its text that no item has told of, in order.
    unpaired: Vec<StepId>,
    has_branches: bool,
    /// Whether an item has told of a call that is not in its text.
    has_other_calls: bool,
    /// Whether an item has told of a call that did not run, which then is why the script failed.
    has_failed_call: bool,
}

impl Scripts {
    /// Adds a step for each of a script's calls. `whole` says when and where the script is.
    pub(super) fn start(&mut self, whole: &Step, scanned: Scanned, steps: &mut Steps) {
        self.scripts.retain(|script| !script.unpaired.is_empty());
        self.scripts.drain(..self.scripts.len().saturating_sub(MOST_SCRIPTS));
        let add = |(number, call): (usize, Call)| {
            let step =
                Step::new(Key::of((whole.key, number)), &whole.session, whole.line, whole.at);
            steps.push(Step { call: Some(call), ..step })
        };
        self.scripts.push(Script {
            at: whole.at,
            unpaired: scanned.calls.into_iter().take(MOST_CALLS).enumerate().map(add).collect(),
            has_branches: scanned.has_branches,
            has_other_calls: false,
            has_failed_call: false,
        });
    }

    /// The step of the call that an item tells of, if a script has spelled it out.
    pub(super) fn pair(&mut self, told: &Step, steps: &mut Steps) -> Option<StepId> {
        let call = told.call.as_ref()?;
        let had_started = |script: &&mut Script| told.at.is_none() || script.at <= told.at;
        let script = self.scripts.iter_mut().rfind(had_started)?;
        script.has_failed_call |= told.ending.is_some_and(|ending| !ending.has_run());
        let paired = script.take(call, steps);
        script.has_other_calls |= paired.is_none() && !call.tool.starts_with("mcp__");
        // An item that does not say when its command began may be of any earlier script.
        let is_a_command = call.tool != PATCH;
        let mut earlier = self.scripts.iter_mut().rev().filter(|_| is_a_command);
        paired.or_else(|| earlier.find_map(|script| script.take(call, steps)))
    }

    /// Takes in the latest script's output, which settles the calls that no item has told of.
    pub(super) fn answer(&mut self, output: &str, at: Option<Timestamp>, steps: &mut Steps) {
        let Some(script) = self.scripts.last_mut() else { return };
        let has_failed = output.starts_with("Script failed");
        let error = output.rsplit_once("Script error:\n").filter(|_| has_failed);
        let how = match error.and_then(|(_, error)| results::of_error(error)) {
            Some(Ended::Refused) => Some(Ended::Refused),
            Some(_) if script.has_failed_call => None,
            Some(how) => Some(how),
            // A script may catch an error, and print it.
            None if script.has_branches && output.contains(BLOCKED) => Some(Ended::Refused),
            None if script.has_branches && output.contains(PATCH_DOES_NOT_FIT) => {
                Some(Ended::NoEffect)
            }
            None => None,
        };
        if let Some(how) = how.filter(|_| !script.unpaired.is_empty())
            && let Some(step) = steps.get(script.unpaired.remove(0))
        {
            step.ending = Some(how.into());
            step.order = at.unwrap_or(step.order);
        }
        let is_complete = output.starts_with("Script completed");
        for &id in &script.unpaired {
            let Some(step) = steps.get(id) else { continue };
            if has_failed || (is_complete && (script.has_branches || script.has_other_calls)) {
                step.is_unreached = true;
            } else if is_complete {
                step.ending = Some(Ended::Ran.into());
            }
        }
    }
}

impl Script {
    fn take(&mut self, told: &Call, steps: &mut Steps) -> Option<StepId> {
        let is_it = |&id: &StepId| {
            steps
                .get(id)
                .and_then(|step| step.call.as_ref())
                .is_some_and(|call| is_same(call, told))
        };
        let place = self.unpaired.iter().position(is_it)?;
        Some(self.unpaired.remove(place))
    }
}

/// An item gives a patch's changes and not its text, so the name of its first file must do. The patch
/// may be inside a command.
fn is_same(written: &Call, told: &Call) -> bool {
    if told.tool != PATCH {
        return written.tool == told.tool && written.arguments == told.arguments;
    }
    let first_file = told.arguments.split_once(" File: ").map_or("", |(_, rest)| rest);
    // The arguments are JSON, in which a Windows path has each backslash twice.
    let first_file = first_file.replace(r"\\", "/");
    let name = first_file.split(r"\n").next().and_then(|path| path.rsplit('/').next());
    written.arguments.contains("*** Begin Patch") && written.arguments.contains(name.unwrap_or(""))
}
