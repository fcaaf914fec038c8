//! The service, and when it opens its store.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use heeded_authority::{AuthorityError, Credential};
use heeded_memory::documents::Retriever;
use heeded_receipts::ledger::Ledger;
use heeded_store::Store;

use super::Joins;
use crate::store::{OpenProject, Pool};
use crate::{Error, ErrorKind, Home, Project, Result, Token};

/// A model is waiting, and a refusal is more use to it than a long silence.
const AGENT_PATIENCE: Duration = Duration::from_secs(5);

/// How records name the owner.
pub(crate) const OWNER: &str = "owner";

/// One project, for its owner. Threads may share it, and processes may share its home. An agent
/// gets a [handle](Self::agent) of its own.
pub struct Heeded {
    pub(crate) home: Home,
    pub(crate) project: Project,
    pub(crate) identity: Identity,
    pub(crate) joins: Joins,
    pub(crate) retrievers: HashMap<Token, Arc<dyn Retriever>>,
    environment: Option<Token>,
    agents_patience: Duration,
    open: Mutex<Option<Arc<OpenProject>>>,
    /// Shared with every agent's handle that is made from this service.
    pool: Arc<Pool>,
}

/// Who a service claims to act for.
#[derive(Clone)]
pub(crate) enum Identity {
    /// With the means to get the passphrase, should the owner's actions be locked.
    Owner(Arc<dyn Fn() -> Option<String> + Send + Sync>),
    Agent {
        token: String,
        /// Set in a service that lives for one request, whose token a server has just checked.
        checked: Option<Arc<Credential>>,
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
        Self {
            home,
            project,
            identity: Identity::Owner(Arc::new(|| None)),
            joins: Joins::default(),
            retrievers: HashMap::new(),
            environment: None,
            agents_patience: AGENT_PATIENCE,
            open: Mutex::default(),
            pool: Arc::default(),
        }
    }

    /// Another service for the same caller, which shares this one's connections and indexes.
    pub(crate) fn duplicate(&self) -> Self {
        Self {
            home: self.home.clone(),
            project: self.project.clone(),
            identity: self.identity.clone(),
            joins: self.joins.clone(),
            retrievers: self.retrievers.clone(),
            environment: self.environment.clone(),
            agents_patience: self.agents_patience,
            open: Mutex::new(self.kept().clone()),
            pool: self.pool.clone(),
        }
    }

    /// The token alone says which project the agent is of. The one given to [`new`](Self::new) only
    /// places file globs.
    pub(crate) fn holding(self, token: &str) -> Self {
        Self {
            home: self.home.with_patience(self.agents_patience),
            identity: Identity::Agent { token: token.trim().into(), checked: None },
            open: Mutex::default(),
            ..self
        }
    }

    /// For a caller on another machine: no path that it gives is ever opened here.
    pub(crate) fn for_another_machine(self) -> Self {
        Self { project: Project::elsewhere(), ..self }
    }

    /// Gives up sooner when another process holds the store's write lock.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self {
            home: self.home.with_patience(patience),
            agents_patience: patience.min(AGENT_PATIENCE),
            open: Mutex::default(),
            pool: Arc::default(),
            ..self
        }
    }

    /// Makes the store, unless there is one.
    pub fn create_store(&self) -> Result<()> {
        self.require_owner().and_then(|()| self.access_to_write()).map(drop)
    }

    /// Whether the store, if there is one, can be opened and answers. It needs no token.
    pub fn check_store(&self) -> Result<()> {
        past_restore(|| {
            self.pool
                .store(&self.home)?
                .map_or(Ok(()), |store| Ok(store.owner_ledger().head().map(drop)?))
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
        if let Identity::Agent { token, .. } = &self.identity { Some(token) } else { None }
    }

    /// Says how to get the passphrase, which is asked for only if the owner's actions are locked.
    pub fn with_passphrase(
        mut self,
        ask: impl Fn() -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        if let Identity::Owner(way) = &mut self.identity {
            *way = Arc::new(ask);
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
        self.token().is_some()
    }

    /// Refuses an agent.
    pub fn require_owner(&self) -> Result<()> {
        if self.is_agent() { Err(AuthorityError::OwnerOnly.into()) } else { Ok(()) }
    }

    pub(crate) fn open(&self, creates: bool) -> Result<Arc<OpenProject>> {
        let mut kept = self.kept();
        kept.take_if(|project| project.store.is_stale());
        if let Some(project) = &*kept {
            return Ok(project.clone());
        }
        if let Some(token) = self.token() {
            return Ok(kept.insert(self.pool.of_token(&self.home, token)?).clone());
        }
        let store = match Store::open(&self.home)? {
            Some(store) => store,
            None if creates => Store::open_or_create(&self.home)?,
            None => return Ok(Arc::new(OpenProject::new(Store::in_memory()?, &self.project))),
        };
        Ok(kept.insert(Arc::new(OpenProject::by_any_name(store, &self.project)?)).clone())
    }

    /// Whether the last call found a store.
    pub(crate) fn is_open(&self) -> bool {
        self.kept().is_some()
    }

    pub(crate) fn close(&self) {
        self.kept().take();
        self.pool.close();
    }

    fn kept(&self) -> MutexGuard<'_, Option<Arc<OpenProject>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A database tells of a restore only by failing a read. The next one opens it again.
pub(super) fn past_restore<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    read()
        .or_else(|error| if error.kind() == ErrorKind::StoreRestored { read() } else { Err(error) })
}
