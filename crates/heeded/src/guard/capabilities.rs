//! Which tools a caller may use.

use heeded_guard::{Catalog, Tool};
use serde::{Deserialize, Serialize};

use crate::access::{Access, Heeded};
use crate::{Result, Token};

const NOTE: &str = "Registered is not qualified: that means that a learned rule with a valid qualification is in force.";

/// Under this name, serde does not try to borrow it from the input.
type Note = &'static str;

fn note() -> Note {
    NOTE
}

/// Who an agent is, and what it may use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Capabilities {
    /// The agent.
    pub agent: Token,
    /// Whether its lessons are saved at once.
    pub saves_lessons_without_review: bool,
    /// Its tools.
    pub tools: Vec<Capability>,
    /// What that does and does not mean.
    #[serde(skip_deserializing, default = "note")]
    pub note: Note,
}

/// One tool that an agent may use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Capability {
    /// The tool.
    pub name: String,
    /// Whether the owner has declared it read-only.
    pub read_only: bool,
    /// Always true.
    pub registered: bool,
    /// Whether Heeded can stop its calls, and not only advise.
    pub enforced: bool,
    /// Whether a learned rule with a valid qualification is in force on it.
    pub qualified: bool,
}

impl Heeded {
    /// The project's tools.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        self.access()?.tools()
    }
}

impl Access<'_> {
    pub(crate) fn tools(&self) -> Result<Vec<Tool>> {
        let mut tools = Catalog(&self.project.ledger).tools()?;
        if let Some(credential) = self.credential() {
            tools.retain(|tool| credential.may_use(&tool.name));
        }
        Ok(tools)
    }

    pub(crate) fn capabilities(&self) -> Result<Capabilities> {
        let agent = self.agent()?.agent();
        let qualified = self.project.qualified_tools()?;
        let capability = |tool: Tool| {
            Ok(Capability {
                read_only: tool.read_only,
                registered: true,
                enforced: Catalog(&self.project.ledger).server(&tool.server)?.boundary.enforces(),
                qualified: qualified.contains(&tool.name),
                name: tool.name,
            })
        };
        Ok(Capabilities {
            agent: agent.name.clone(),
            saves_lessons_without_review: agent.grants.saves_lessons,
            tools: self.tools()?.into_iter().map(capability).collect::<Result<_>>()?,
            note: NOTE,
        })
    }
}
