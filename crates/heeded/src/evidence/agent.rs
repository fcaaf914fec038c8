//! An agent's side of its own run. It never learns what the run requires, which would give it the
//! answers.

use serde::{Deserialize, Serialize};

use super::{Cause, Diagnosis, Event, Invocation, Memory, Opinion, State, Tier};
use crate::access::{Access, Joined};
use crate::{Error, Result};

/// What is on record of an agent's current run or session.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OwnRun {
    /// The run. `None` when none is declared.
    pub run: Option<String>,
    /// Whether any lesson was delivered.
    pub memory: Memory,
    /// Its latest calls, oldest first.
    pub calls: Vec<OwnCall>,
}

/// One of an agent's own calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OwnCall {
    /// Its id.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// What is known of its effect.
    pub state: State,
    /// Whose word that is.
    pub tier: Tier,
}

/// Few enough for a model to read.
const CALLS_SHOWN: usize = 50;

impl Access<'_> {
    /// What is on record of this agent's current run.
    pub(crate) fn own_run(&self) -> Result<OwnRun> {
        let joined = self.current_run()?;
        let outcome = self.project.runs().chain(joined.key)?.outcome();
        let earlier = outcome.calls.len().saturating_sub(CALLS_SHOWN);
        let own = |Invocation { id, tool, state, tier, .. }| OwnCall { id, tool, state, tier };
        let calls = outcome.calls.into_iter().skip(earlier).map(own).collect();
        Ok(OwnRun { run: joined.name(), memory: outcome.memory, calls })
    }

    /// Records this agent's view of its current run, as a model's judgement.
    pub(crate) fn judge_own_run(&self, opinion: Opinion) -> Result<()> {
        self.add_to_own_run(&Event::Judged(opinion))
    }

    /// Records why this agent thinks that its current run went wrong. It stays a proposal.
    pub(crate) fn propose_diagnosis(&self, cause: Cause, reason: &str) -> Result<()> {
        let agent = self.agent()?.agent().name.as_str();
        self.add_to_own_run(&Event::Diagnosed(Diagnosis::proposed(None, cause, agent, reason)))
    }

    fn add_to_own_run(&self, event: &Event) -> Result<()> {
        let run = self.current_run()?.key;
        let agent = self.agent()?.agent().name.as_str();
        self.project
            .commit(|batch| Ok(self.project.runs().add(run, agent, event, batch).map(drop)?))
    }

    fn current_run(&self) -> Result<Joined> {
        self.acting_agent()?;
        let none = || Error::new("not_found", "this agent is in no run", "its host must start one");
        self.joined()?.ok_or_else(none)
    }
}
