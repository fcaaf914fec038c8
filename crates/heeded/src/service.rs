//! The service, and when it opens its store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heeded_authority::{AuthorityError, Credential, OwnerLock};
use heeded_receipts::ledger::Ledger;
use heeded_store::{Recovery, Store};

use crate::documents::Retriever;
use crate::evidence::Joins;
use crate::session::{ReadRight, Session};
use crate::sessions::Sessions;
use crate::{Error, Home, Project, Question, Result, Token};

/// A model is waiting, and a refusal is more use to it than a long silence.
const AGENT_PATIENCE: Duration = Duration::from_secs(5);

/// How records name the owner.
pub(crate) const OWNER: &str = "owner";

/// One project, for its owner or for one agent. Threads may share it, and processes may share its
/// home.
pub struct Heeded {
    pub(crate) home: Home,
    pub(crate) project: Project,
    caller: Caller,
    pub(crate) joins: Joins,
    pub(crate) retrievers: HashMap<Token, Arc<dyn Retriever>>,
    environment: Option<Token>,
    session: Mutex<Option<Arc<Session>>>,
    /// Shared with every service that [`as_agent`](Self::as_agent) makes of this one.
    agents: Arc<Sessions>,
}

enum Caller {
    /// With the means to get the passphrase, should the owner's actions be locked.
    Owner(Box<dyn Fn() -> Option<String> + Send + Sync>),
    Agent {
        token: String,
    },
}

/// The platform's data folder for Heeded.
pub fn default_home() -> Result<PathBuf> {
    let missing = "this account has no data folder";
    let folder = dirs::data_local_dir()
        .ok_or_else(|| Error::new("home_unknown", missing, "set HEEDED_HOME or pass --home"))?;
    Ok(folder.join("heeded"))
}

impl Heeded {
    /// Acts as the owner. Touches nothing yet: the store is opened by the first call, and made by
    /// the first write.
    pub fn new(home: Home, project: Project) -> Self {
        let caller = Caller::Owner(Box::new(|| None));
        Self {
            home,
            project,
            caller,
            joins: Joins::default(),
            retrievers: HashMap::new(),
            environment: None,
            session: Mutex::default(),
            agents: Arc::default(),
        }
    }

    /// Acts as the agent that holds this token, which is checked on every call. The token alone
    /// says which project that is; the one given to [`new`](Self::new) only places file globs.
    pub fn with_token(self, token: &str) -> Self {
        let (home, caller) =
            (self.home.with_patience(AGENT_PATIENCE), Caller::Agent { token: token.trim().into() });
        Self { home, caller, session: Mutex::default(), ..self }
    }

    /// Gives up sooner when another process holds the store's write lock.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self {
            home: self.home.with_patience(patience),
            session: Mutex::default(),
            agents: Arc::default(),
            ..self
        }
    }

    /// The same home, folder and environment, for the agent that holds this token. All that are made
    /// from one service share its connections and indexes, so one for each request is cheap.
    pub fn as_agent(&self, token: &str) -> Self {
        let (environment, agents) = (self.environment.clone(), self.agents.clone());
        Self { environment, agents, ..Self::new(self.home.clone(), self.project.clone()) }
            .with_token(token)
    }

    /// For a caller on another machine: no path that it gives is ever opened here.
    pub fn elsewhere(self) -> Self {
        Self { project: Project::elsewhere(), ..self }
    }

    /// The project that this agent's token is of, once the token has been checked.
    pub fn own_project(&self) -> Result<String> {
        Ok(self.agents_memory()?.0.project.clone())
    }

    /// Makes the store, unless there is one.
    pub fn create_store(&self) -> Result<()> {
        self.require_owner().and_then(|()| self.created()).map(drop)
    }

    /// Whether the store, if there is one, can be opened and answers. It needs no token.
    pub fn check_store(&self) -> Result<()> {
        past_restore(|| {
            self.agents
                .store(&self.home)?
                .map_or(Ok(()), |it| Ok(it.owner_ledger().head().map(drop)?))
        })
    }

    /// Whether the ledger is in PostgreSQL.
    pub fn is_shared(&self) -> bool {
        self.home.is_shared()
    }

    /// The project that it was opened for.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The folder that holds the store.
    pub fn home_folder(&self) -> &Path {
        self.home.folder()
    }

    /// Whether the key was given, and so is in no file of the home.
    pub fn has_given_key(&self) -> bool {
        self.home.has_given_key()
    }

    pub(crate) fn token(&self) -> Option<&str> {
        if let Caller::Agent { token } = &self.caller { Some(token) } else { None }
    }

    /// Says how to get the passphrase, which is asked for only if the owner's actions are locked.
    pub fn with_passphrase(
        mut self,
        ask: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        if let Caller::Owner(way) = &mut self.caller {
            *way = Box::new(ask);
        }
        self
    }

    /// Names where this is running. A qualification activates only where it was measured. The
    /// default is `local`.
    pub fn in_environment(self, environment: Token) -> Self {
        Self { environment: Some(environment), ..self }
    }

    pub(crate) fn environment(&self) -> Result<Token> {
        Ok(self.environment.clone().map_or_else(|| Token::new("local"), Ok)?)
    }

    /// Whether it acts for an agent.
    pub fn is_agent(&self) -> bool {
        matches!(self.caller, Caller::Agent { .. })
    }

    /// Refuses an agent.
    pub fn require_owner(&self) -> Result<()> {
        if self.is_agent() { Err(AuthorityError::OwnerOnly.into()) } else { Ok(()) }
    }

    /// For a call that adds nothing. A home with no store reads as an empty one.
    pub(crate) fn existing(&self) -> Result<Arc<Session>> {
        self.authenticated(false).map(|(session, _)| session)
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
                "set HEEDED_TOKEN",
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

    fn open(&self, creates: bool) -> Result<Arc<Session>> {
        let mut kept = self.kept();
        kept.take_if(|session| session.store.is_stale());
        if let Some(session) = &*kept {
            return Ok(session.clone());
        }
        if let Caller::Agent { token } = &self.caller {
            return Ok(kept.insert(self.agents.of_token(&self.home, token)?).clone());
        }
        let store = match Store::open(&self.home)? {
            Some(store) => store,
            None if creates => Store::open_or_create(&self.home)?,
            None => return Ok(Arc::new(Session::new(Store::in_memory()?, &self.project))),
        };
        Ok(kept.insert(Arc::new(Session::new(store, &self.project))).clone())
    }

    /// Whether the last call found a store.
    pub(crate) fn is_open(&self) -> bool {
        self.kept().is_some()
    }

    pub(crate) fn close(&self) {
        self.kept().take();
        self.agents.close();
    }

    fn kept(&self) -> MutexGuard<'_, Option<Arc<Session>>> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A database tells of a restore only by failing a read. The next one opens it again.
fn past_restore<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    read().or_else(|error| if error.code() == "store_restored" { read() } else { Err(error) })
}
