//! How a call of Codex's ended. Only what Codex itself wrote decides that, and never what a command
//! printed.

use heeded::actions::shows_failure;
use heeded::sessions::{Ended, Ending};
use serde::Deserialize;

use super::calls::{PATCH, SHELL};
use super::record::Payload;
use crate::transcripts::fields::Field;
use crate::transcripts::steps::OUR_REFUSAL;

pub(super) const BLOCKED: &str = "blocked by PreToolUse hook";
pub(super) const PATCH_DOES_NOT_FIT: &str = "apply_patch verification failed";

/// The exit status is within this many lines of a header's start.
const STATUS_LINES: usize = 3;
const DECLINED: &[&str] = &[
    "rejected by user",
    "user rejected",
    "user cancelled",
    "Rejected(",
    "This action was rejected",
    "patch rejected",
    "approval policy is",
];
const NOT_STARTED: &[&str] = &[
    PATCH_DOES_NOT_FIT,
    "failed to parse function arguments",
    "unsupported call",
    "exec_command failed",
    "execution error",
];

/// What an output says of its call.
pub(super) enum Answer {
    Over(Ending),
    /// It goes on as the process with this id.
    Running {
        process: String,
        shows_failure: bool,
    },
}

/// The oldest form of an output.
#[derive(Deserialize)]
struct Structured<'a> {
    #[serde(borrow, default)]
    output: Field<'a>,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    exit_code: i64,
}

#[derive(Deserialize)]
struct McpResult<'a> {
    #[serde(borrow, default)]
    content: Field<'a>,
}

/// What the output that the model was given says.
pub(super) fn of_output(tool: &str, output: &str) -> Answer {
    if let Some(how) = of_error(output) {
        return Answer::Over(how.into());
    }
    if tool != SHELL && tool != PATCH {
        let answer = output.split_once("Output:\n").map_or(output, |(_, answer)| answer);
        let how = if is_our_refusal(answer) { Ended::Refused } else { Ended::Succeeded };
        return Answer::Over(how.into());
    }
    if let Ok(Structured { output, metadata }) = serde_json::from_str(output) {
        return Answer::Over(exited(metadata.exit_code, &output.text().unwrap_or_default()));
    }
    let header = output.lines().take(STATUS_LINES).take_while(|line| !line.starts_with("Output:"));
    for line in header {
        let code = ["Process exited with code ", "Exit code: "]
            .iter()
            .find_map(|start| line.strip_prefix(start)?.parse().ok());
        if let Some(code) = code {
            return Answer::Over(exited(code, output));
        }
        if let Some(process) = line.strip_prefix("Process running with session ID ") {
            let process = process.to_owned();
            return Answer::Running { process, shows_failure: shows_failure(output) };
        }
    }
    // A patch that was applied always says so.
    let has_failed = tool == PATCH && !output.starts_with("Success");
    let how = if has_failed { Ended::NoEffect } else { Ended::Ran };
    Answer::Over(Ending::from(how).showing_failure(shows_failure(output)))
}

/// How a call ended if Codex answered with an error of its own. That is on the first line, where no
/// command's output ever is.
pub(super) fn of_error(output: &str) -> Option<Ended> {
    let first = output.lines().next().filter(|line| !line.starts_with(['{', '[']))?;
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| first.contains(phrase));
    if first.contains(BLOCKED) {
        Some(Ended::Refused)
    } else if first.contains("SandboxDenied") {
        Some(Ended::Failed)
    } else if has_any(DECLINED) {
        Some(Ended::Declined)
    } else {
        has_any(NOT_STARTED).then_some(Ended::NoEffect)
    }
}

/// What an item, or one of the older events at a call's end, says.
pub(super) fn of_item(item: &Payload<'_>) -> Ending {
    let output = item.aggregated_output.text().unwrap_or_default();
    let status = item.status.word();
    if status == "declined" {
        return Ended::Declined.into();
    }
    if let Some(code) = item.exit_code.number() {
        return exited(code, &output);
    }
    let has_succeeded = status == "completed" || item.success.is_true();
    let answer = || item.result.parse::<McpResult<'_>>()?.content.text();
    let how = match (item.changes.is_set() || item.success.is_set(), item.server.is_set()) {
        (true, _) | (_, true) if has_succeeded => Ended::Succeeded,
        (true, _) => Ended::NoEffect,
        (_, true) if answer().is_some_and(|text| is_our_refusal(&text)) => Ended::Refused,
        _ if status == "failed" => Ended::Failed,
        _ => Ended::Ran,
    };
    Ending::from(how).showing_failure(shows_failure(&output))
}

fn is_our_refusal(answer: &str) -> bool {
    answer.starts_with(OUR_REFUSAL)
}

fn exited(code: i64, output: &str) -> Ending {
    let how = if code == 0 { Ended::Succeeded } else { Ended::Failed };
    Ending::from(how).showing_failure(shows_failure(output))
}
