//! Sessions expire a little at a time, as new ones are recorded.

use heeded_authority::Directory;
use heeded_evidence::sessions::{Session, StepKind};
use heeded_receipts::ledger::Ledger;
use jiff::{Span, Timestamp};

use crate::store::OpenProject;
use crate::{Error, Heeded, Project, Result};

/// One prompt waits for the removal of at most this many sessions, and of no further one after so many steps.
const SESSIONS_AT_ONCE: usize = 8;
const STEPS_AT_ONCE: u64 = 2000;

impl Heeded {
    /// Says how long this project's sessions are kept after their last step. The default is 30 days.
    pub fn keep_sessions_for(&self, retention: Span) -> Result<()> {
        if !retention.is_positive() {
            let message = "sessions must be kept for some time, since gates rest on them";
            return Err(Error::new("usage", message, "give a time such as 90d or 12h"));
        }
        let project = self.owners_upkeep(true)?;
        project.commit(|batch| Ok(project.sessions().set_retention(retention, batch)?))
    }
}

impl OpenProject {
    /// Removes some of the sessions that have expired. What fails is tried again at the next prompt.
    pub(super) fn expire_some(&self) {
        if let Err(error) = self.try_to_expire_some() {
            tracing::warn!(code = error.code(), "old sessions were not removed");
        }
    }

    /// The same here and in one project that is drawn by lot, so that an abandoned one's sessions go too.
    pub(super) fn expire_some_of_any_project(&self) {
        self.expire_some();
        let names = Directory(&self.owner_ledger).projects().unwrap_or_default();
        let lot = self.ledger.random_key().map_or(0, |key| u128::from_le_bytes(key.0) as usize);
        let drawn = lot.checked_rem(names.len()).and_then(|at| names.get(at));
        if let Some(name) = drawn.filter(|name| **name != self.name) {
            Self::new(self.store.clone(), &Project::named(name)).expire_some();
        }
    }

    fn try_to_expire_some(&self) -> Result<()> {
        let sessions = self.sessions();
        let mut steps = 0;
        for session in
            sessions.idle_since(sessions.expiry_line(Timestamp::now())?, SESSIONS_AT_ONCE)?
        {
            self.erase_prompts_of(&session)?;
            sessions.remove(&session)?;
            steps += session.step_count;
            if steps >= STEPS_AT_ONCE {
                break;
            }
        }
        Ok(())
    }

    /// A prompt that delivered lessons is in its decision. The decision's counts stay, and a declared
    /// run keeps all of it.
    fn erase_prompts_of(&self, session: &Session) -> Result<()> {
        let steps = self.sessions().steps(session)?;
        let prompts =
            steps.iter().filter(|step| step.kind == StepKind::Prompt && step.run.is_none());
        let decisions: Vec<_> = prompts.filter_map(|step| step.decision.as_ref()).collect();
        self.commit(|batch| {
            decisions.iter().try_for_each(|id| self.journal().erase(id, batch).map(drop))?;
            Ok(())
        })
    }
}
