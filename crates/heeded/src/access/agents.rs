//! The owner's agents, and the owner's lock.

use heeded_authority::AuthorityError;

use super::Heeded;
use crate::store::commit_to;
use crate::{Agent, Grants, Result, Token};

impl Heeded {
    /// Adds an agent, and gives its token. Only a digest is stored, so it cannot be had again.
    pub fn add_agent(&self, name: &Token, grants: &Grants) -> Result<String> {
        let project = self.owners_action(true)?;
        let handle = project.enter_in_directory()?;
        project.commit(|batch| Ok(project.agents().add(handle, name, grants.clone(), batch)?))
    }

    /// The project's agents.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        Ok(self.owners_memory()?.agents().all()?)
    }

    /// Changes an agent's grants, from its next call on.
    pub fn grant(&self, name: &Token, change: impl Fn(&mut Grants)) -> Result<Agent> {
        let project = self.owners_action(false)?;
        project.commit(|batch| {
            Ok(project.agents().change(name, |agent| change(&mut agent.grants), batch)?)
        })
    }

    /// Revokes an agent's token, from its next call on.
    pub fn revoke_agent(&self, name: &Token) -> Result<Agent> {
        let project = self.owners_upkeep(false)?;
        project.commit(|batch| {
            Ok(project.agents().change(name, |agent| agent.revoked = true, batch)?)
        })
    }

    /// Whether the owner's actions need a passphrase.
    pub fn is_locked(&self) -> Result<bool> {
        match self.owners_memory()?.lock().check(None) {
            Err(AuthorityError::Locked) => Ok(true),
            unlocked => Ok(unlocked.map(|()| false)?),
        }
    }

    /// Refuses unless the owner's actions are not locked, or the passphrase is right.
    pub fn pass_lock(&self) -> Result<()> {
        self.owners_upkeep(false).map(drop)
    }

    /// Puts a passphrase on the owner's actions in every project or, with `None`, takes it off.
    pub fn set_owner_lock(&self, passphrase: Option<&str>) -> Result<()> {
        let project = self.owners_upkeep(true)?;
        commit_to(&project.owner_ledger, |batch| Ok(project.lock().set(passphrase, batch)?))
    }
}
