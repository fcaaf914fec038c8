//! How an action stands to a rule, and how its call ended.

use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::{Token, named_enum};

/// An action that a rule is about. It holds nothing of a file's content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Occasion {
    /// The rule.
    pub rule: Token,
    /// How the action stands to it.
    pub conduct: Conduct,
    /// The program and subcommands that matched, or the file. Empty if the action keeps the rule.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// The condition that it meets, as words that follow "it": "runs `git push`".
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub condition: String,
}

named_enum! {
    /// How an action stands to a rule, whether or not it then ran.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Conduct {
        /// It does what the rule asks.
        Keeps = "keeps",
        /// It does what the rule is against.
        Breaks = "breaks",
        /// It may do that, and only the shell could tell.
        Unsure = "unsure",
    }
}

/// What is known of a call once it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ending {
    /// How it ended.
    pub how: Ended,
    /// Whether its output plainly shows a failure, whatever its exit status was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shows_failure: bool,
}

named_enum! {
    /// How a call ended.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Ended {
        /// It ran, and succeeded.
        Succeeded = "succeeded",
        /// It ran, and failed.
        Failed = "failed",
        /// It ran, or was left running, and its result is not known.
        Ran = "ran",
        /// A rule or a hook refused it.
        Refused = "refused",
        /// The user, or the host on their behalf, declined it.
        Declined = "declined",
        /// It could not be carried out, as when an edit does not find its text.
        NoEffect = "no_effect",
    }
}

impl Occasion {
    /// An action that keeps a rule.
    pub fn keeping(rule: Token) -> Self {
        Self::new(rule, Conduct::Keeps, "", "")
    }

    /// An action that meets one of a rule's conditions.
    pub fn new(rule: Token, conduct: Conduct, subject: &str, condition: &str) -> Self {
        Self { rule, conduct, subject: subject.to_owned(), condition: condition.to_owned() }
    }
}

impl Ending {
    /// The ending of a call that its host has run. A command that fails has still run, but an edit or
    /// a read that fails has done nothing.
    pub fn of_run(action: &Action, succeeded: Option<bool>) -> Self {
        Self::from(match succeeded {
            Some(true) => Ended::Succeeded,
            Some(false) if action.line.is_none() && !action.is_empty() => Ended::NoEffect,
            Some(false) => Ended::Failed,
            None => Ended::Ran,
        })
    }

    /// The same, with what its output shows.
    pub fn showing_failure(self, shows_failure: bool) -> Self {
        Self { shows_failure, ..self }
    }

    /// Whether the call ran.
    pub fn has_run(self) -> bool {
        matches!(self.how, Ended::Succeeded | Ended::Failed | Ended::Ran)
    }
}

impl From<Ended> for Ending {
    fn from(how: Ended) -> Self {
        Self { how, shows_failure: false }
    }
}
