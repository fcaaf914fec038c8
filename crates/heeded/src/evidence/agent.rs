//! An agent's side of its own run. It never learns what the run requires, which would give it the
//! answers.

use serde::Serialize;

use super::{Cause, Diagnosis, Event, Invocation, Joined, Memory, Opinion, State, Tier};
use crate::session::Session;
use crate::{Error, Heeded, Result, Token};

/// What is on record of an agent's current run or session.
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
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

impl Heeded {
    /// What is on record of this agent's current run.
    pub fn own_run(&self) -> Result<OwnRun> {
        let (session, credential) = self.agents_action()?;
        let joined = self.joined(&session, &credential.agent().name)?;
        let outcome = session.runs().chain(joined.key)?.outcome();
        let earlier = outcome.calls.len().saturating_sub(CALLS_SHOWN);
        let own = |Invocation { id, tool, state, tier, .. }| OwnCall { id, tool, state, tier };
        let calls = outcome.calls.into_iter().skip(earlier).map(own).collect();
        Ok(OwnRun { run: joined.name(), memory: outcome.memory, calls })
    }

    /// Records this agent's view of its current run, as a model's judgement.
    pub fn judge_own_run(&self, opinion: Opinion) -> Result<()> {
        self.add_to_own_run(|_| Event::Judged(opinion))
    }

    /// Records why this agent thinks that its current run went wrong. It stays a proposal.
    pub fn propose_diagnosis(&self, cause: Cause, reason: &str) -> Result<()> {
        self.add_to_own_run(|agent| {
            Event::Diagnosed(Diagnosis::proposed(None, cause, agent, reason))
        })
    }

    fn add_to_own_run(&self, event: impl FnOnce(&str) -> Event) -> Result<()> {
        let (session, credential) = self.agents_action()?;
        let agent = &credential.agent().name;
        let (joined, event) = (self.joined(&session, agent)?, event(agent.as_str()));
        session.commit(|batch| {
            Ok(session.runs().add(joined.key, agent.as_str(), &event, batch).map(drop)?)
        })
    }

    fn joined(&self, session: &Session, agent: &Token) -> Result<Joined> {
        let none = || Error::new("not_found", "this agent is in no run", "its host must start one");
        self.joins.run_of(session, Some(agent))?.ok_or_else(none)
    }
}
