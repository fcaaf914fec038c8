//! A server's side of the protocol.

use std::collections::BTreeSet;
use std::sync::Arc;

use heeded_evidence::Name;

use super::AgentHandle;
use super::local::Local;
use super::wire::{Answer, Message};
use crate::access::Heeded;
use crate::guard::Upstreams;
use crate::{Result, Sha256};

/// Lets in agents from other machines. Nothing that it makes can act as the owner, and no path that
/// such an agent gives is ever opened.
pub struct Gateway(Heeded);

/// An agent whose token has just been checked. It is good for one request.
pub struct Visitor {
    local: Arc<Local>,
    agent: AgentHandle,
}

impl Gateway {
    /// A gateway to this service's store, for the agents of all its projects.
    pub fn new(service: &Heeded) -> Self {
        let mut nobody = service.duplicate().holding("").for_another_machine();
        // The owner's own run and retrievers are no visitor's.
        nobody.joins = Default::default();
        nobody.retrievers.clear();
        Self(nobody)
    }

    /// Whether the store, if there is one, can be opened and answers.
    pub fn check_store(&self) -> Result<()> {
        self.0.check_store()
    }

    /// Checks a token. The visitor's request does not check it again, though a write still fails if
    /// the token is revoked before it commits.
    pub fn let_in(&self, token: &str) -> Result<Visitor> {
        let _recent_reads = heeded_store::RecentReads::allow();
        Visitor::of(self.0.duplicate().holding(token))
    }
}

impl Visitor {
    /// The caller of a service that already acts for an agent.
    pub fn of(agent: Heeded) -> Result<Self> {
        let local = Arc::new(Local::new(agent.checked()?));
        local.service.access()?.agent()?;
        Ok(Self { agent: AgentHandle::new(local.clone()).shared(), local })
    }

    /// The name of the project that its token is of.
    pub fn project(&self) -> Result<String> {
        Ok(self.local.service.open(false)?.name.clone())
    }

    /// The digests of the names of the hosts' own tools that have rules in that project.
    pub fn covered(&self) -> Result<BTreeSet<Sha256>> {
        self.local.service.open(false)?.covered_digests()
    }

    /// Makes its request join this run.
    pub fn in_run(self, run: Name) -> Self {
        Self { agent: self.agent.in_run(run), ..self }
    }

    /// Lets its request call upstream servers' tools.
    pub fn with_upstreams(self, upstreams: Arc<dyn Upstreams>) -> Self {
        Self { agent: self.agent.with_upstreams(upstreams), ..self }
    }

    /// Its handle, for a door that speaks another protocol.
    pub fn agent(&self) -> &AgentHandle {
        &self.agent
    }

    /// Answers one message of the protocol with its JSON. An error is the transport's to report.
    pub fn answer(&self, message: &[u8]) -> Result<String> {
        let (id, message) = Message::read(message);
        let message = message?;
        let covered = message.request.is_from_a_hook().then(|| self.covered()).transpose()?;
        let reply = self.agent.ask_in(&message.context(self.agent.context()), message.request)?;
        let mut answer = Answer::new(id, Ok(reply));
        answer.covered = covered;
        answer.to_line()
    }
}
