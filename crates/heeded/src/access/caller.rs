//! The caller of one request, who is authenticated once.

use std::mem;
use std::sync::{Arc, Mutex};

use heeded_authority::{AuthorityError, Credential};
use heeded_guard::RuleSet;
use heeded_memory::import::SourceFile;
use heeded_receipts::ledger::Batch;

use super::service::past_restore;
use super::{Heeded, Identity, Joined, Joins, OWNER};
use crate::store::OpenProject;
use crate::{Error, Party, Result, Sha256, Token};

/// An open project, and proof of who is calling. All that an agent may ask is a method of this.
#[derive(Clone)]
pub(crate) struct Access<'a> {
    pub(crate) service: &'a Heeded,
    pub(crate) project: Arc<OpenProject>,
    /// `None` for the owner.
    credential: Option<Arc<Credential>>,
    pub(crate) joins: Joins,
    /// The project's rules, and the same with the checkout's, so that patterns are compiled once.
    pub(crate) merged_rules: Arc<Mutex<Option<[Arc<RuleSet>; 2]>>>,
}

/// Proof that the caller may read lessons.
pub(crate) struct ReadRight {
    /// What the right rests on, as a receipt names it.
    pub(crate) source: String,
    pub(crate) party: Party,
}

impl Heeded {
    /// Authenticates a request that adds nothing. A home with no store reads as an empty one.
    pub(crate) fn access(&self) -> Result<Access<'_>> {
        past_restore(|| self.authenticate(false))
    }

    /// Authenticates a request that adds something, for which the owner's store is made.
    pub(crate) fn access_to_write(&self) -> Result<Access<'_>> {
        past_restore(|| self.authenticate(true))
    }

    /// Checks the token now, for a service that will answer just one request.
    pub(crate) fn checked(mut self) -> Result<Self> {
        let credential = self.access()?.credential;
        if let Identity::Agent { checked, .. } = &mut self.identity {
            *checked = credential;
        }
        Ok(self)
    }

    fn authenticate(&self, creates: bool) -> Result<Access<'_>> {
        let project = self.open(creates)?;
        let credential = match &self.identity {
            Identity::Owner(_) => None,
            Identity::Agent { checked: Some(credential), .. } => Some(credential.clone()),
            Identity::Agent { token, checked: None } => Some(check_token(&project, token)?),
        };
        Ok(Access {
            service: self,
            project,
            credential,
            joins: self.joins.clone(),
            merged_rules: Arc::default(),
        })
    }
}

fn check_token(project: &OpenProject, token: &str) -> Result<Arc<Credential>> {
    tracing::debug!("checking a token");
    if !project.is_clear()? && project.ledger.has_lost_history()? {
        // Nobody knows which tokens were revoked since the backup.
        return Err(AuthorityError::TokenUnknown.into());
    }
    Ok(project.agents().authenticate(token)?.into())
}

impl Access<'_> {
    /// The agent's credential, or `None` for the owner.
    pub(crate) fn credential(&self) -> Option<&Credential> {
        self.credential.as_deref()
    }

    /// The agent's name, or `None` for the owner.
    pub(crate) fn agent_name(&self) -> Option<&Token> {
        self.credential().map(|credential| &credential.agent().name)
    }

    pub(crate) fn party(&self) -> Party {
        self.agent_name().cloned().map_or(Party::Owner, Party::Agent)
    }

    /// For what only an agent does.
    pub(crate) fn agent(&self) -> Result<&Credential> {
        self.credential().ok_or_else(|| {
            Error::new(
                "token_required",
                "this acts as an agent, and has no token",
                "set HEEDED_TOKEN to a token that the owner has made for an agent",
            )
        })
    }

    /// For what only an agent does, and a restore blocks.
    pub(crate) fn acting_agent(&self) -> Result<&Credential> {
        let credential = self.agent()?;
        self.service.require_reconciled(&self.project).map(|()| credential)
    }

    /// For what the owner may see, or a host that the owner trusts with tasks. Gives their name.
    pub(crate) fn task_viewer(&self) -> Result<&str> {
        self.service.require_reconciled(&self.project)?;
        match self.credential().map(Credential::agent) {
            None => Ok(OWNER),
            Some(host) if host.grants.declares_tasks => Ok(host.name.as_str()),
            Some(_) => Err(AuthorityError::OwnerOnly.into()),
        }
    }

    /// For what those two may do. The owner must pass the lock.
    pub(crate) fn task_host(&self) -> Result<&str> {
        self.pass_lock()?;
        self.task_viewer()
    }

    /// Has the owner pass the lock. An agent has none.
    pub(crate) fn pass_lock(&self) -> Result<()> {
        if self.credential.is_some() { Ok(()) } else { self.service.pass(self.project.lock()) }
    }

    pub(crate) fn read_right(&self) -> ReadRight {
        let source = match self.agent_name() {
            Some(agent) => format!("agent-token:{agent}"),
            None => format!("owner-key:{}", self.project.store.key().fingerprint()),
        };
        ReadRight { source, party: self.party() }
    }

    /// The run or session that the caller's recalls and calls join.
    pub(crate) fn joined(&self) -> Result<Option<Joined>> {
        self.joins.run_of(&self.project, self.agent_name())
    }

    /// The same caller, whose token is checked again. A conflict may mean that it has been revoked.
    pub(crate) fn renewed(&self) -> Result<Self> {
        let credential = self.service.token().map(|token| check_token(&self.project, token));
        Ok(Self { credential: credential.transpose()?, ..self.clone() })
    }

    /// Commits a batch that may depend on the credential. After a conflict, it is planned again with
    /// a renewed one.
    pub(crate) fn commit<T>(
        &self,
        mut plan: impl FnMut(&Self, &mut Batch) -> Result<T>,
    ) -> Result<T> {
        let mut is_first = true;
        self.project.commit(|batch| match mem::take(&mut is_first) {
            true => plan(self, batch),
            false => plan(&self.renewed()?, batch),
        })
    }
}

impl ReadRight {
    /// The system let the caller read these very bytes.
    pub(crate) fn to_files(files: &[SourceFile]) -> Self {
        let digest = match files {
            [only] => only.digest(),
            _ => Sha256::of(files.iter().map(|file| file.digest().to_string()).collect::<String>()),
        };
        Self { source: format!("opened-file:{digest}"), party: Party::Owner }
    }
}
