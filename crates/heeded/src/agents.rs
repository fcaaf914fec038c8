//! Agents, the owner's lock, and the review of what agents propose.

use heeded_authority::{AuthorityError, Directory, Proposals};
use heeded_memory::Library;
use heeded_receipts::ledger::retrying;
use jiff::Timestamp;
use serde::Serialize;

use crate::session::commit_to;
use crate::{Agent, Error, Grants, Heeded, Lesson, NewLesson, Proposal, Result, Token};

/// What became of an agent's lesson.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proposed {
    /// The proposal's id or, if it was saved, the lesson's.
    pub id: String,
    /// False while it waits for the owner's review.
    pub saved: bool,
}

impl Heeded {
    /// Adds an agent, and gives its token. Only a digest is stored, so it cannot be had again.
    pub fn add_agent(&self, name: &Token, grants: &Grants) -> Result<String> {
        let session = self.owners_action(true)?;
        let owners = &session.owner_ledger;
        let project =
            commit_to(owners, |batch| Ok(Directory(owners).enter(self.project.name(), batch)?))?;
        session.commit(|batch| Ok(session.agents().add(project, name, grants.clone(), batch)?))
    }

    /// The project's agents.
    pub fn agents(&self) -> Result<Vec<Agent>> {
        Ok(self.owners_memory()?.agents().all()?)
    }

    /// Changes an agent's grants, from its next call on.
    pub fn grant(&self, name: &Token, change: impl Fn(&mut Grants)) -> Result<Agent> {
        let session = self.owners_action(false)?;
        session.commit(|batch| {
            Ok(session.agents().change(name, |agent| change(&mut agent.grants), batch)?)
        })
    }

    /// Revokes an agent's token, from its next call on.
    pub fn revoke_agent(&self, name: &Token) -> Result<Agent> {
        let session = self.owners_upkeep(false)?;
        session.commit(|batch| {
            Ok(session.agents().change(name, |agent| agent.revoked = true, batch)?)
        })
    }

    /// The agent that this acts for.
    pub fn whoami(&self) -> Result<Agent> {
        Ok(self.agents_memory()?.1.agent().clone())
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
        let session = self.owners_upkeep(true)?;
        commit_to(&session.owner_ledger, |batch| Ok(session.lock().set(passphrase, batch)?))
    }

    /// As an agent, queues a lesson for review, or saves it if the owner allows that.
    pub fn propose(&self, text: &str) -> Result<Proposed> {
        let lesson = NewLesson::new(text);
        lesson.check(Timestamp::now())?;
        let (session, _) = self.agents_memory()?;
        retrying(&session.ledger, || {
            let ((_, credential), now) = (self.agents_memory()?, Timestamp::now());
            let has_read = Library(&session.ledger).has_been_read_by(&credential.agent().name)?;
            if credential.may_save_lesson(has_read) && session.is_clear()? {
                let (saved, mut batch) = session.shelf().remember(&lesson, now)?;
                credential.require_current(&mut batch);
                return Ok((Proposed { id: saved.lesson.id().to_string(), saved: true }, batch));
            }
            let mut batch = heeded_receipts::ledger::Batch::new(now);
            let proposal =
                Proposals(&session.ledger).propose(&credential, lesson.text(), &mut batch)?;
            Ok::<_, Error>((Proposed { id: proposal.id, saved: false }, batch))
        })
    }

    /// The lessons that wait for review.
    pub fn proposals(&self) -> Result<Vec<Proposal>> {
        Ok(Proposals(&self.owners_memory()?.ledger).waiting()?)
    }

    /// Saves a proposed lesson, or discards it.
    pub fn review(&self, id: &str, accept: bool) -> Result<Option<Lesson>> {
        let session = self.owners_upkeep(false)?;
        session.commit(|batch| {
            let proposal = Proposals(&session.ledger).take(id, batch)?;
            if !accept {
                return Ok(None);
            }
            let (saved, writes) =
                session.shelf().remember(&NewLesson::new(&proposal.text), batch.at())?;
            batch.join(writes);
            Ok(Some(Lesson::of(&saved.lesson, batch.at())))
        })
    }
}
