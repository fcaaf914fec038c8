//! The ways in to a session: each checks who is calling, and whether a restore is in the way.

use std::sync::Arc;

use heeded_authority::{AuthorityError, Credential, OwnerLock};
use heeded_store::Recovery;

use crate::config::Setup;
use crate::service::{Caller, OWNER, past_restore};
use crate::session::{ReadRight, Session};
use crate::{Error, Heeded, Party, Question, Result};

impl Heeded {
    /// For a call that adds nothing. A home with no store reads as an empty one.
    pub(crate) fn existing(&self) -> Result<Arc<Session>> {
        self.authenticated(false).map(|(session, _)| session)
    }

    /// The same, with who is calling.
    pub(crate) fn identified(&self) -> Result<(Arc<Session>, Party)> {
        let (session, credential) = self.authenticated(false)?;
        let agent = credential.map(|credential| Party::Agent(credential.agent().name.clone()));
        Ok((session, agent.unwrap_or(Party::Owner)))
    }

    /// For reading lessons outside a recall. An agent gets none that a recall would keep from it.
    pub(crate) fn lessons_view(&self) -> Result<(Arc<Session>, Party)> {
        let (session, party) = self.identified()?;
        if let Party::Agent(agent) = &party {
            let question = Question::default().for_agent(agent.clone());
            Setup::enabled(&session, &question)?
                .filter(|setup| !setup.config.withholds_embedded_from(agent))
                .ok_or_else(crate::recall::disabled)?;
        }
        Ok((session, party))
    }

    /// For a call that adds something.
    pub(crate) fn created(&self) -> Result<Arc<Session>> {
        self.authenticated(true).map(|(session, _)| session)
    }

    /// For what only the owner may see of the guard, evidence and qualification.
    pub(crate) fn owners_view(&self) -> Result<Arc<Session>> {
        self.reconciled(self.owners_memory()?)
    }

    /// For what only the owner may do there, and only past the lock.
    pub(crate) fn owners_action(&self, creates: bool) -> Result<Arc<Session>> {
        self.reconciled(self.owners_upkeep(creates)?)
    }

    /// For what only the owner may see, and no restore blocks.
    pub(crate) fn owners_memory(&self) -> Result<Arc<Session>> {
        self.require_owner().and_then(|()| self.existing())
    }

    /// For what only the owner may do, past the lock, and no restore blocks.
    pub(crate) fn owners_upkeep(&self, creates: bool) -> Result<Arc<Session>> {
        self.require_owner()?;
        let (session, _) = self.authenticated(creates)?;
        self.pass(session.lock()).map(|()| session)
    }

    pub(crate) fn pass(&self, lock: OwnerLock<'_>) -> Result<()> {
        let Caller::Owner(ask) = &self.caller else { return Err(AuthorityError::OwnerOnly.into()) };
        match lock.check(None) {
            Err(AuthorityError::Locked) => Ok(lock.check(ask().as_deref())?),
            unlocked => Ok(unlocked?),
        }
    }

    /// Refuses while a restore is pending, or waits to be reconciled.
    pub(crate) fn reconciled(&self, session: Arc<Session>) -> Result<Arc<Session>> {
        match session.recovery()? {
            Recovery::Clear => Ok(session),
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

    /// For what the owner does, or a host that the owner trusts with tasks. Gives the caller's name.
    pub(crate) fn hosts_action(&self, creates: bool) -> Result<(Arc<Session>, String)> {
        if !self.is_agent() {
            return Ok((self.owners_action(creates)?, OWNER.into()));
        }
        match self.agents_action()? {
            (session, host) if host.agent().grants.declares_tasks => {
                Ok((session, host.agent().name.to_string()))
            }
            _ => Err(AuthorityError::OwnerOnly.into()),
        }
    }

    /// For what the owner may see, or a host that the owner trusts with tasks.
    pub(crate) fn hosts_view(&self) -> Result<Arc<Session>> {
        if self.is_agent() { Ok(self.hosts_action(false)?.0) } else { self.owners_view() }
    }

    /// For what only an agent does.
    pub(crate) fn agents_action(&self) -> Result<(Arc<Session>, Credential)> {
        let (session, credential) = self.agents_memory()?;
        Ok((self.reconciled(session)?, credential))
    }

    /// The same, where no restore blocks it.
    pub(crate) fn agents_memory(&self) -> Result<(Arc<Session>, Credential)> {
        let (session, credential) = self.authenticated(false)?;
        let needed = || {
            Error::new(
                "token_required",
                "this acts as an agent, and has no token",
                "set HEEDED_TOKEN to a token that the owner has made for an agent",
            )
        };
        Ok((session, credential.ok_or_else(needed)?))
    }

    /// The question as its caller may ask it, and the caller's right to read. An agent is who its
    /// token says, and speaks for nobody else.
    pub(crate) fn asker(
        &self,
        session: &Session,
        question: Question,
    ) -> Result<(Question, ReadRight)> {
        let Caller::Agent { token } = &self.caller else {
            return Ok((question, session.owner_right()));
        };
        let credential = session.agents().authenticate(token)?;
        let agent = Some(credential.agent().name.clone());
        Ok((
            Question { agent, user: None, session: None, ..question },
            ReadRight::to_agent(&credential),
        ))
    }

    /// The session whoever the caller now is, for finishing what has already been admitted.
    pub(crate) fn opened(&self) -> Result<Arc<Session>> {
        self.open(false)
    }

    fn authenticated(&self, creates: bool) -> Result<(Arc<Session>, Option<Credential>)> {
        past_restore(|| self.authenticate(creates))
    }

    fn authenticate(&self, creates: bool) -> Result<(Arc<Session>, Option<Credential>)> {
        let session = self.open(creates)?;
        let Caller::Agent { token } = &self.caller else { return Ok((session, None)) };
        if !session.is_clear()? && session.ledger.has_lost_history()? {
            // Nobody knows which tokens were revoked since the backup.
            return Err(AuthorityError::TokenUnknown.into());
        }
        let credential = session.agents().authenticate(token)?;
        Ok((session, Some(credential)))
    }
}
