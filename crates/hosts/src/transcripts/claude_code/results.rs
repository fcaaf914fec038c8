//! How a call of Claude Code's ended, by its result.

use heeded::actions::{Replaced, shows_failure};
use heeded::sessions::{Ended, Ending};
use serde::Deserialize;

use super::record::{Block, Record};
use super::turns::INTERRUPTION;
use crate::transcripts::Step;
use crate::transcripts::fields::Field;
use crate::transcripts::steps::OUR_REFUSAL;

const SHELLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];
const EXIT_CODE: &str = "Exit code ";

/// Older versions have no field for a refusal, so the start of the error's first line must tell.
const BY_A_HOOK: &[&str] = &["PreToolUse:", "Hook PreToolUse:", "Blocked by hook", OUR_REFUSAL];
const DECLINED: &[&str] = &[
    "The user doesn't want to",
    "User rejected",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions",
];
/// The same, anywhere in that line.
const NOT_APPROVED: &[&str] = &["requires approval", "require approval", "needs approval"];
/// A subagent's result has no details, and only its text says that the command goes on.
const LEFT_RUNNING: &[&str] = &[
    "Command running in background with ID",
    "Command did not complete within",
    "Command was manually backgrounded",
];

/// A result's `toolUseResult`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Details<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    original_file: Field<'a>,
    interrupted: Field<'a>,
    background_task_id: Field<'a>,
    return_code_interpretation: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Permission<'a> {
    decision: Field<'a>,
    source: Field<'a>,
}

/// Gives a call what its result says. `version` is that of the Claude Code which wrote it.
pub(super) fn settle(step: &mut Step, result: &Block<'_>, record: &Record<'_>, version: &str) {
    let Some(call) = &mut step.call else { return };
    let is_a_command = SHELLS.contains(&call.tool.as_str());
    let is_an_error = result.is_error.is_true();
    let details = || record.tool_use_result.parse::<Details<'_>>().unwrap_or_default();
    if !is_a_command && !is_an_error {
        if call.tool == "Write" {
            call.replaced = replaced(&details(), record);
        }
        step.ending = Some(Ended::Succeeded.into());
        return;
    }
    let text = result.content.text().unwrap_or_default();
    let how = if is_an_error {
        of_error(&text, record, is_a_command, version)
    } else if call.tool == "Monitor" || has_no_status(&text, &details()) {
        Some(Ended::Ran)
    } else {
        Some(Ended::Succeeded)
    };
    let failure_is_shown = is_a_command && shows_failure(&text);
    step.ending = how.map(|how| Ending::from(how).showing_failure(failure_is_shown));
}

fn replaced(details: &Details<'_>, record: &Record<'_>) -> Replaced {
    match (details.kind.or(record.tool_result_write_kind).word(), details.original_file.text()) {
        ("create", _) => Replaced::Nothing,
        (_, Some(text)) => Replaced::Text(text.into_owned()),
        ("update", None) => Replaced::File,
        _ => Replaced::Unknown,
    }
}

fn has_no_status(text: &str, details: &Details<'_>) -> bool {
    details.interrupted.is_true()
        || details.background_task_id.is_set()
        || details.return_code_interpretation.is_set()
        || LEFT_RUNNING.iter().any(|start| text.starts_with(start))
}

/// `None` if nothing shows whether a command ran.
fn of_error(text: &str, record: &Record<'_>, is_a_command: bool, version: &str) -> Option<Ended> {
    let permission: Permission<'_> = record.permission_decision.parse().unwrap_or_default();
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| first.starts_with(start));
    let is_rejected = permission.decision.word() == "reject";
    Some(if is_rejected && permission.source.word() == "hook" {
        Ended::Refused
    } else if is_rejected {
        Ended::Declined
    } else if starts_with_any(BY_A_HOOK) || first.contains(" operation blocked by hook") {
        Ended::Refused
    } else if record.tool_denial_kind.is_set() || starts_with_any(DECLINED) {
        Ended::Declined
    } else if first.starts_with("<tool_use_error>") {
        Ended::NoEffect
    } else if !is_a_command {
        Ended::Failed
    } else if first.starts_with(EXIT_CODE) {
        let was_interrupted = lines.next().is_some_and(|line| line.starts_with(INTERRUPTION));
        if was_interrupted { Ended::Ran } else { Ended::Failed }
    } else if first.starts_with(INTERRUPTION) || first.starts_with("Command timed out") {
        Ended::Ran
    } else if NOT_APPROVED.iter().any(|words| first.contains(words)) {
        Ended::Declined
    } else if permission.decision.is_set() || !states_exit_codes(version) {
        Ended::Failed
    } else {
        // It may be a hook's reason, in the hook's own words.
        return None;
    })
}

/// Whether this version starts the error of every command that has run with its exit code.
fn states_exit_codes(version: &str) -> bool {
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
    [numbers.next(), numbers.next()] >= [Some(2), Some(1)]
}
