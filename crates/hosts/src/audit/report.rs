//! What an audit found.

use std::sync::Arc;

use heeded::Token;
use heeded::sessions::Tally;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use crate::Host;

/// What some sessions did about some rules. It is what was observed, and shows no cause.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many sessions count. A subagent is a part of its session.
    pub sessions: usize,
    /// How many files were read.
    pub transcripts: usize,
    /// How many calls count.
    pub calls: u64,
    /// When the first of them was made.
    pub from: Option<Timestamp>,
    /// When the last of them was made.
    pub to: Option<Timestamp>,
    /// Every rule, the most often broken first.
    pub rules: Vec<RuleReport>,
    /// How many lines could not be read.
    pub unreadable_lines: u64,
    /// Those lines, up to 100 of each session.
    pub unreadable: Vec<Unreadable>,
    /// The files that were left out.
    pub skipped: Vec<Skipped>,
    /// The hosts' folders that were searched, if no path was given.
    pub searched: Vec<String>,
}

/// What came of one rule's occasions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleReport {
    /// The rule.
    pub id: Token,
    /// What it does.
    pub sentence: String,
    /// All its occasions. With none, it was not exercised.
    #[serde(flatten)]
    pub tally: Tally,
    /// Each time that it was broken, the earliest first.
    pub breaks: Vec<Break>,
    /// The weeks in which it had an occasion, in order.
    pub weeks: Vec<Week>,
    /// Its occasions on either side of a time, if one was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split: Option<Split>,
}

/// A step that ran against a rule.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Break {
    /// The host's own id of the session.
    pub session: Arc<str>,
    /// The host.
    pub host: Host,
    /// The file that has the step.
    pub transcript: Arc<str>,
    /// Its line there, counting from 1.
    pub line: u64,
    /// When it was made, if the transcript says.
    pub at: Option<Timestamp>,
    /// Its command line, files or arguments, in brief and with credentials masked.
    pub command: String,
    /// The rule's condition that it meets, as words that follow "it".
    pub condition: Arc<str>,
}

/// A rule's occasions in one week.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Week {
    /// Its Monday, in UTC.
    pub week: Date,
    /// What came of them.
    #[serde(flatten)]
    pub tally: Tally,
}

/// A rule's occasions on either side of a time. One whose time is not recorded is on neither.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Split {
    /// The time, such as when the rule came into force.
    pub at: Timestamp,
    /// Before it.
    pub before: Tally,
    /// From then on.
    pub after: Tally,
}

/// A line that could not be read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unreadable {
    /// Its file.
    pub transcript: Arc<str>,
    /// Its number, counting from 1.
    pub line: u64,
    /// Why not, as a clause.
    pub cause: String,
}

/// A file that is no transcript, or could not be read at all.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its path.
    pub file: String,
    /// Why it was left out, as a clause.
    pub cause: String,
}
