//! The owner's ways in. Each refuses an agent, and says whether the lock or a restore stops it.

use std::sync::Arc;

use heeded_authority::{AuthorityError, OwnerLock};
use heeded_store::Recovery;

use super::{Heeded, Identity};
use crate::store::OpenProject;
use crate::{Error, Result};

impl Heeded {
    /// For looking at the guard, evidence and qualification, which a restore blocks.
    pub(crate) fn owners_view(&self) -> Result<Arc<OpenProject>> {
        let project = self.owners_memory()?;
        self.require_reconciled(&project).map(|()| project)
    }

    /// For changing those, which the lock blocks too.
    pub(crate) fn owners_action(&self, creates: bool) -> Result<Arc<OpenProject>> {
        let project = self.owners_upkeep(creates)?;
        self.require_reconciled(&project).map(|()| project)
    }

    /// For looking at lessons and settings, which nothing blocks.
    pub(crate) fn owners_memory(&self) -> Result<Arc<OpenProject>> {
        self.require_owner()?;
        Ok(self.access()?.project)
    }

    /// For changing those, which only the lock blocks.
    pub(crate) fn owners_upkeep(&self, creates: bool) -> Result<Arc<OpenProject>> {
        self.require_owner()?;
        let project = if creates { self.access_to_write() } else { self.access() }?.project;
        self.pass(project.lock()).map(|()| project)
    }

    /// Passes the owner's lock, asking for the passphrase only if there is one.
    pub(crate) fn pass(&self, lock: OwnerLock<'_>) -> Result<()> {
        let Identity::Owner(ask) = &self.identity else {
            return Err(AuthorityError::OwnerOnly.into());
        };
        match lock.check(None) {
            Err(AuthorityError::Locked) => Ok(lock.check(ask().as_deref())?),
            unlocked => Ok(unlocked?),
        }
    }

    /// Refuses while a restore is pending, or waits to be reconciled.
    pub(crate) fn require_reconciled(&self, project: &OpenProject) -> Result<()> {
        match project.recovery()? {
            Recovery::Clear => Ok(()),
            recovery => Err(self.blocked(recovery)),
        }
    }

    pub(crate) fn blocked(&self, recovery: Recovery) -> Error {
        let (code, message, hint) = match recovery {
            Recovery::Pending => (
                "restore_pending",
                "a restore of the store began and did not finish",
                "run `heeded restore FILE` again",
            ),
            _ => (
                "reconcile_required",
                "the store was restored, and its owner has not yet reconciled this project",
                "run `heeded reconcile`",
            ),
        };
        Error::new(code, message, if self.is_agent() { "ask the owner" } else { hint })
    }
}
