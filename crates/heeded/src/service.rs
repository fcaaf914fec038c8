//! The service, and when it opens its store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heeded_authority::AuthorityError;
use heeded_receipts::ledger::Ledger;
use heeded_store::Store;

use crate::documents::Retriever;
use crate::evidence::Joins;
use crate::session::Session;
use crate::sessions::Sessions;
use crate::{Error, Home, Project, Result, Token};

/// A model is waiting, and a refusal is more use to it than a long silence.
const AGENT_PATIENCE: Duration = Duration::from_secs(5);

/// How records name the owner.
pub(crate) const OWNER: &str = "owner";

/// One project, for its owner or for one agent. Threads may share it, and processes may share its
/// home.
pub struct Heeded {
    pub(crate) home: Home,
    pub(crate) project: Project,
    pub(crate) caller: Caller,
    pub(crate) joins: Joins,
    pub(crate) retrievers: HashMap<Token, Arc<dyn Retriever>>,
    environment: Option<Token>,
    /// Why it cannot work, if it was set up wrongly.
    fault: Option<Error>,
    session: Mutex<Option<Arc<Session>>>,
    /// Shared with every service that [`as_agent`](Self::as_agent) makes of this one.
    agents: Arc<Sessions>,
}

pub(crate) enum Caller {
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
            fault: None,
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

    /// A service whose settings cannot be used. Every call fails with this error, and it still knows
    /// [which tools had rules](Self::was_covered), so that a hook can fail closed on just those.
    pub fn failing_with(self, fault: Error) -> Self {
        Self { fault: Some(fault), ..self }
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

    pub(crate) fn open(&self, creates: bool) -> Result<Arc<Session>> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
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
pub(crate) fn past_restore<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    read().or_else(|error| if error.code() == "store_restored" { read() } else { Err(error) })
}
