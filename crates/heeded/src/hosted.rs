//! What a host's hooks and plugins need of the service, besides recall and dispatch.

use heeded_evidence::{Called, Event, Kind as CallKind};
use heeded_guard::{Call, Calls, Catalog};
use heeded_receipts::ledger::{Batch, Kind, Ledger, Version, read};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Heeded, Result, Token};

const NOTES: Kind = Kind("host.notes");

/// Who an agent is, and what it may use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Capabilities {
    /// The agent.
    pub agent: Token,
    /// Whether its lessons are saved at once.
    pub saves_lessons_without_review: bool,
    /// Its tools.
    pub tools: Vec<Capability>,
    /// What that does and does not mean.
    pub note: &'static str,
}

/// One tool that an agent may use.
#[derive(Clone, Debug, Serialize)]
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
    /// Who this agent is, and what it may use. Its token is checked afresh.
    pub fn capabilities(&self) -> Result<Capabilities> {
        let ((session, credential), qualified) = (self.agents_memory()?, self.qualified_tools()?);
        let capability = |tool: heeded_guard::Tool| {
            let enforced = Catalog(&session.ledger).server(&tool.server)?.boundary.enforces();
            Ok(Capability {
                read_only: tool.read_only,
                registered: true,
                enforced,
                qualified: qualified.contains(&tool.name),
                name: tool.name,
            })
        };
        Ok(Capabilities {
            agent: credential.agent().name.clone(),
            saves_lessons_without_review: credential.agent().grants.saves_lessons,
            tools: self.tools()?.into_iter().map(capability).collect::<Result<_>>()?,
            note: "Registered is not qualified: that means that a learned rule with a valid qualification is in force.",
        })
    }

    /// Whether a call of this tool has anything to pass: a rule, or a grant that leaves it out.
    pub fn is_covered(&self, tool: &str) -> Result<bool> {
        let (session, credential) = self.agents_memory()?;
        let joined = self.joins.run_of(&session, Some(&credential.agent().name))?;
        let rules = session.rules_on(tool, joined.as_ref(), &mut Batch::new(Timestamp::now()))?;
        let is_registered = Catalog(&session.ledger).read_tool(tool)?.0.is_some();
        if rules.covers(tool) && self.was_covered(Some(tool)) != Some(true) {
            self.note_coverage(&session);
        }
        Ok(rules.covers(tool) || (is_registered && !credential.may_use(tool)))
    }

    /// Records what a host says of a call that it has run itself, whether or not it was admitted.
    pub fn report_call(&self, call: &Call, ok: Option<bool>) -> Result<()> {
        let (session, credential) = self.agents_action()?;
        let (agent, calls) = (&credential.agent().name, Calls(&session.ledger));
        let Some(tool) = Catalog(&session.ledger).read_tool(call.tool())?.0 else { return Ok(()) };
        let joined = self.joins.run_of(&session, Some(agent))?;
        let was_admitted = session.commit(|batch| {
            let (id, was_admitted) = calls.settle_reported(agent, call, ok, batch)?;
            let Some(run) = joined
                .as_ref()
                .filter(|it| was_admitted || !tool.read_only || it.declaration.is_some())
            else {
                return Ok(was_admitted);
            };
            let kind = if tool.read_only { CallKind::Read } else { CallKind::Write };
            let arguments = call.parsed_arguments().unwrap_or_default();
            let called = Called {
                id: id.clone(),
                tool: tool.name.clone(),
                kind,
                arguments,
                covered: false,
                refused: None,
            };
            session.runs().add(run.key, "hook", &Event::Called(called), batch)?;
            session.runs().add(run.key, "hook", &Event::Settled { call: id, ok }, batch)?;
            Ok(was_admitted)
        })?;
        if !was_admitted {
            session.shadow_call(call, None, joined.as_ref());
        }
        Ok(())
    }

    /// What a hook has noted of one of this agent's conversations.
    pub fn notes<T: Default + DeserializeOwned>(&self, conversation: &str) -> Result<T> {
        Ok(self.read_notes(conversation)?.0)
    }

    /// Changes those notes, in step with any other process. They must hold no content.
    pub fn change_notes<T, R>(&self, conversation: &str, change: impl Fn(&mut T) -> R) -> Result<R>
    where
        T: Clone + Default + PartialEq + Serialize + DeserializeOwned,
    {
        self.existing()?.commit(|batch| {
            let (before, seen) = self.read_notes::<T>(conversation)?;
            let mut after = before.clone();
            let result = change(&mut after);
            if after != before {
                batch.put(seen, Vec::new(), &after)?;
            }
            Ok(result)
        })
    }

    fn read_notes<T: Default + DeserializeOwned>(
        &self,
        conversation: &str,
    ) -> Result<(T, Version)> {
        let (session, credential) = self.agents_memory()?;
        let key = session
            .ledger
            .key_for(NOTES, format!("{} {conversation}", credential.agent().name).as_bytes());
        let (notes, seen) = read(&session.ledger, NOTES, key)?;
        Ok((notes.unwrap_or_default(), seen))
    }
}
