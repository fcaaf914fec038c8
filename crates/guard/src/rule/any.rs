//! A rule of either kind.

use heeded_receipts::{Json, Token};

use super::Rule;
use crate::{ActionRule, GuardError, HostTool};

/// A rule as a rule file holds it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyRule {
    /// A rule on a tool's arguments.
    Tool(Rule),
    /// A rule on what a call would do.
    Action(Box<ActionRule>),
}

impl AnyRule {
    /// Reads a rule from the JSON form of its table, and checks all of it.
    pub fn from_json(written: &Json) -> Result<Self, GuardError> {
        match is_an_action_rule(written) {
            true => ActionRule::from_json(written).map(|rule| Self::Action(rule.into())),
            false => Rule::from_json(written).map(Self::Tool),
        }
    }

    /// Reads a rule that was checked when it was stored, which is much quicker.
    pub fn from_stored(written: &Json) -> Result<Self, GuardError> {
        match is_an_action_rule(written) {
            true => ActionRule::from_stored(written).map(|rule| Self::Action(rule.into())),
            false => Rule::from_json(written).map(Self::Tool),
        }
    }

    /// Its id.
    pub fn id(&self) -> &Token {
        match self {
            Self::Tool(rule) => rule.id(),
            Self::Action(rule) => rule.id(),
        }
    }

    /// What it does, in a sentence.
    pub fn sentence(&self) -> String {
        match self {
            Self::Tool(rule) => rule.sentence(),
            Self::Action(rule) => rule.sentence(),
        }
    }

    /// Whether it needs no tool to be registered but these.
    pub fn needs_only(&self, host_tools: &[HostTool]) -> bool {
        let Self::Tool(rule) = self else { return true };
        rule.tools().iter().all(|name| host_tools.iter().any(|known| known.name == *name))
    }

    /// The form in which it is stored.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Tool(rule) => rule.to_json(),
            Self::Action(rule) => rule.to_json(),
        }
    }
}

/// One with conditions and no tool has lost its tool, and is told so.
fn is_an_action_rule(written: &Json) -> bool {
    ["tool", "when", "require"].iter().all(|key| written.get(key).is_none())
}
