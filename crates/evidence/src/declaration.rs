//! What one run of a task requires.

use heeded_receipts::{Json, JsonPointer, named_enum};
use serde::{Deserialize, Serialize};

use crate::check::differences;
use crate::{Check, Difference, EvidenceError, Name};

const MAX_REQUIRED: usize = 256;

named_enum! {
    /// Whether a call changes anything. What is not said to be a read is a write.
    #[derive(Default)]
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Kind {
        /// It changes nothing.
        Read = "read",
        /// It may.
        #[default]
        Write = "write",
    }
}

/// One scheduled attempt at a task. It never changes once it is recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// The attempt, unique in its project.
    pub run: Name,
    /// The agent that makes it.
    pub agent: Name,
    /// The task, which its trials share. The default is the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Name>,
    /// Runs of one episode are not independent of each other. The default is the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub episode: Option<Name>,
    /// The agent's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Name>,
    /// The kind of task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Name>,
    /// False when the right thing is to refuse.
    #[serde(default = "yes")]
    pub answerable: bool,
    /// Whether it is kept for testing, and so is never exported as an example.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_out: bool,
    /// The calls that it needs. `None` when nobody knows, as of a bare transcript.
    pub required: Option<Vec<Required>>,
}

/// An action that one single call must perform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Required {
    /// The tool.
    pub tool: String,
    /// Whether it is a write.
    #[serde(default)]
    pub kind: Kind,
    /// The whole arguments, if they must be just so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Json>,
    /// Tests on parts of the arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// What the agent has to know, and put in the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
}

/// Words that memory should give the agent, and that its call must carry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Fact {
    /// The words, such as `OPS-417`.
    pub text: String,
    /// Where in the arguments they belong. The default is anywhere.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub at: String,
}

pub(crate) fn yes() -> bool {
    true
}

impl Declaration {
    /// An answerable run that is its own task.
    pub fn new(run: Name, agent: Name, required: Vec<Required>) -> Self {
        let (task, episode, version, class) = Default::default();
        Self {
            run,
            agent,
            task,
            episode,
            version,
            class,
            answerable: true,
            held_out: false,
            required: Some(required),
        }
    }

    /// Reads one from JSON.
    pub fn parse(text: &str) -> Result<Self, EvidenceError> {
        let declaration: Self = crate::recorded::document(text)?;
        match declaration.required {
            Some(_) => declaration.validate().map(|()| declaration),
            None => {
                Err(EvidenceError::Malformed("it has no `required`; write [] if no call is".into()))
            }
        }
    }

    /// The same run, with these required actions.
    pub fn requiring(self, required: &Json) -> Result<Self, EvidenceError> {
        let read = serde_json::from_str(&required.to_string());
        let required = read.map_err(|it| EvidenceError::Malformed(EvidenceError::cause_of(&it)))?;
        let declaration = Self { required, ..self };
        declaration.validate().map(|()| declaration)
    }

    /// The task's name.
    pub fn task(&self) -> &Name {
        self.task.as_ref().unwrap_or(&self.run)
    }

    /// The episode's name.
    pub fn episode(&self) -> &Name {
        self.episode.as_ref().unwrap_or(self.task())
    }

    /// The required actions that are known.
    pub fn actions(&self) -> &[Required] {
        self.required.as_deref().unwrap_or_default()
    }

    /// Refuses one that is over a limit, or has a check that tests nothing.
    pub fn validate(&self) -> Result<(), EvidenceError> {
        if self.actions().len() > MAX_REQUIRED {
            return Err(EvidenceError::Malformed(format!(
                "a run may require at most {MAX_REQUIRED} actions"
            )));
        }
        for (at, action) in self.actions().iter().enumerate() {
            let checked = action.all_checks().try_for_each(|check| check.validate());
            checked
                .map_err(|cause| EvidenceError::Malformed(format!("required[{at}]: {cause}")))?;
        }
        Ok(())
    }
}

impl Required {
    /// Whether these arguments, by themselves, pass everything.
    pub(crate) fn accepts(&self, arguments: &Json) -> bool {
        self.accepts_but_for_facts(arguments)
            && self.facts.iter().all(|fact| fact.check().holds(arguments))
    }

    pub(crate) fn accepts_but_for_facts(&self, arguments: &Json) -> bool {
        self.arguments.as_ref().is_none_or(|wanted| wanted.equals(arguments))
            && self.checks.iter().all(|check| check.holds(arguments))
    }

    pub(crate) fn differences(&self, arguments: &Json) -> Vec<Difference> {
        let mut found = Vec::new();
        if self.arguments.is_some() {
            differences(
                &JsonPointer::default(),
                self.arguments.as_ref(),
                Some(arguments),
                &mut found,
            );
        }
        found.extend(self.all_checks().filter_map(|check| check.difference(arguments)));
        found
    }

    fn all_checks(&self) -> impl Iterator<Item = Check> {
        self.checks.iter().cloned().chain(self.facts.iter().map(Fact::check))
    }
}

impl Fact {
    pub(crate) fn check(&self) -> Check {
        Check { at: self.at.clone(), mentions: Some(self.text.clone()), ..Check::default() }
    }
}
