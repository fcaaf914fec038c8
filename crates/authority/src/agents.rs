//! Agents and their tokens.
//!
//! A token is `heeded_<project>_<secret>`. Only a keyed digest of it is stored, as a link from its
//! agent's record, so revoking or replacing it is one write.

use std::collections::BTreeSet;

use heeded_receipts::Token;
use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, Scan, Version, read, read_all};
use serde::{Deserialize, Serialize};

use crate::AuthorityError;

pub(crate) const AGENT: Kind = Kind("agent");
const TOKEN_LINK: Kind = Kind("agent.token");
/// In the owner's ledger. Its body is a project's name.
pub(crate) const PROJECT: Kind = Kind("project");
/// In the owner's ledger, keyed by a project's new name. Its body is the name that it was made under.
pub(crate) const MOVED: Kind = Kind("project.moved");

/// What an agent may do, besides recalling and assessing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    /// The only tools that it may use. `None` is all of the project's.
    pub tools: Option<BTreeSet<String>>,
    /// Whether its lessons are saved without review.
    pub saves_lessons: bool,
    /// Whether it is a host that may declare, report and end the runs of any agent.
    pub declares_tasks: bool,
}

impl Grants {
    /// Whether they let an agent use a tool.
    pub fn include(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }
}

/// An agent of one project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agent {
    /// Its name.
    pub name: Token,
    /// Counts its tokens. What was approved for an earlier one is not approved for this one.
    pub generation: u64,
    /// What it may do.
    pub grants: Grants,
    /// Whether its token has been revoked.
    pub revoked: bool,
}

/// Proof that a token was an agent's when it was checked. Only [`Agents::authenticate`] makes one.
#[derive(Debug)]
pub struct Credential {
    agent: Agent,
    seen: Version,
}

impl Credential {
    /// The agent.
    pub fn agent(&self) -> &Agent {
        &self.agent
    }

    /// Whether the agent may use a tool.
    pub fn may_use(&self, tool: &str) -> bool {
        self.agent.grants.include(tool)
    }

    /// Whether its lesson is saved without review. Once it has read documents, what it proposes may be
    /// their words, which only a review makes a lesson.
    pub fn may_save_lesson(&self, has_read_documents: bool) -> bool {
        self.agent.grants.saves_lessons && !has_read_documents
    }

    /// Whether it may cite evidence that is shown to be of this agent's making, or of nobody's. It
    /// may cite only its own, or a proposal would tell it what others have done.
    pub fn may_cite(&self, maker: Option<&Token>) -> bool {
        maker == Some(&self.agent.name)
    }

    /// Whether the agent is within a scope of these agents. `None` is all of the project's.
    pub fn is_among(&self, agents: Option<&BTreeSet<Token>>) -> bool {
        agents.is_none_or(|agents| agents.contains(&self.agent.name))
    }

    /// Makes a batch fail if the agent has been revoked or narrowed since.
    pub fn require_current(&self, batch: &mut Batch) {
        batch.require(self.seen);
    }
}

/// The owner's ledger, which knows the project of every token.
#[derive(Clone, Copy)]
pub struct Directory<'a>(pub &'a dyn Ledger);

impl Directory<'_> {
    /// Enters a project, and gives the handle by which its tokens name it.
    pub fn enter(self, project: &str, batch: &mut Batch) -> Result<Key, AuthorityError> {
        let handle = self.handle_of(project);
        if let (None::<String>, absent) = read(self.0, PROJECT, handle)? {
            batch.put(absent, Vec::new(), &project)?;
        }
        Ok(handle)
    }

    /// Has a new name lead to a project's ledger, as its first one goes on doing.
    pub fn add_name(
        self,
        project: &str,
        new_name: &str,
        batch: &mut Batch,
    ) -> Result<(), AuthorityError> {
        let (_, seen) = read::<String>(self.0, MOVED, self.0.key_for(MOVED, new_name.as_bytes()))?;
        Ok(batch.put(seen, Vec::new(), &self.first_name_of(project)?)?)
    }

    /// The name under which a project's ledger was made.
    pub fn first_name_of(self, project: &str) -> Result<String, AuthorityError> {
        let (first, _) = read(self.0, MOVED, self.0.key_for(MOVED, project.as_bytes()))?;
        Ok(first.unwrap_or_else(|| project.to_owned()))
    }

    /// The projects that have had an agent, or have imported a checkout's files.
    pub fn projects(self) -> Result<Vec<String>, AuthorityError> {
        Ok(read_all(self.0, Scan::Latest(PROJECT))?)
    }

    /// The handle by which a project's tokens name it.
    pub fn handle_of(self, project: &str) -> Key {
        self.0.key_for(PROJECT, project.as_bytes())
    }

    /// The handle that a token has in it.
    pub fn handle_in(token: &str) -> Option<Key> {
        hex::FromHex::from_hex(token.split('_').nth(1)?).ok().map(Key)
    }

    /// The name of the project that a token claims to be of.
    pub fn project_of(self, token: &str) -> Result<String, AuthorityError> {
        let handle = Self::handle_in(token).ok_or(AuthorityError::TokenUnknown)?;
        read(self.0, PROJECT, handle)?.0.ok_or(AuthorityError::TokenUnknown)
    }
}

/// The agents of one project.
#[derive(Clone, Copy)]
pub struct Agents<'a>(pub &'a dyn Ledger);

impl Agents<'_> {
    /// Checks a token against the ledger as it is now.
    pub fn authenticate(self, token: &str) -> Result<Credential, AuthorityError> {
        let record = self.0.scan(Scan::Linked(AGENT, self.link(token)), 0, 1)?.pop();
        let record = record.ok_or(AuthorityError::TokenUnknown)?;
        let agent = record.decode()?.filter(|agent: &Agent| !agent.revoked);
        Ok(Credential { agent: agent.ok_or(AuthorityError::TokenUnknown)?, seen: record.version })
    }

    /// Every agent, revoked ones included.
    pub fn all(self) -> Result<Vec<Agent>, AuthorityError> {
        Ok(read_all(self.0, Scan::Latest(AGENT))?)
    }

    /// Adds an agent, or a revoked one again, and gives its token. It cannot be had a second time.
    pub fn add(
        self,
        project: Key,
        name: &Token,
        grants: Grants,
        batch: &mut Batch,
    ) -> Result<String, AuthorityError> {
        let (earlier, seen) = read::<Agent>(self.0, AGENT, self.key(name))?;
        if earlier.as_ref().is_some_and(|agent| !agent.revoked) {
            return Err(AuthorityError::AgentExists(name.to_string()));
        }
        let token = format!("heeded_{project}_{}{}", self.0.random_key()?, self.0.random_key()?);
        let generation = earlier.map_or(1, |agent| agent.generation + 1);
        batch.put(
            seen,
            vec![self.link(&token)],
            &Agent { name: name.clone(), generation, grants, revoked: false },
        )?;
        Ok(token)
    }

    /// Changes an agent's grants, or revokes its token.
    pub fn change(
        self,
        name: &Token,
        change: impl FnOnce(&mut Agent),
        batch: &mut Batch,
    ) -> Result<Agent, AuthorityError> {
        let unknown = || AuthorityError::NotFound(format!("agent {name}"));
        let record = self.0.get(AGENT, self.key(name))?.ok_or_else(unknown)?;
        let mut agent: Agent = record.decode()?.ok_or_else(unknown)?;
        change(&mut agent);
        batch.put(record.version, if agent.revoked { Vec::new() } else { record.links }, &agent)?;
        Ok(agent)
    }

    /// Takes every grant from every agent and, if told to, its token. Gives their names.
    pub fn disable_all(
        self,
        revoking: bool,
        batch: &mut Batch,
    ) -> Result<Vec<Token>, AuthorityError> {
        let disable = |agent: &mut Agent| {
            agent.grants = Grants { tools: Some(BTreeSet::new()), ..Grants::default() };
            agent.revoked = revoking;
        };
        let agents = self.all()?.into_iter().filter(|it| !it.revoked);
        agents.map(|it| Ok(self.change(&it.name, disable, batch)?.name)).collect()
    }

    fn key(self, name: &Token) -> Key {
        self.0.key_for(AGENT, name.as_str().as_bytes())
    }

    fn link(self, token: &str) -> Key {
        self.0.key_for(TOKEN_LINK, token.as_bytes())
    }
}
