//! The service, and when it opens its store.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use heeded_authority::{AuthorityError, Credential, Directory};
use heeded_store::Store;

use crate::evidence::Joins;
use crate::session::{ReadRight, Session};
use crate::{Error, Home, Project, Question, Result, Token};

/// A model is waiting, and a refusal is more use to it than a long silence.
const AGENT_PATIENCE: Duration = Duration::from_secs(5);

/// How records name the owner.
pub(crate) const OWNER: &str = "owner";

/// One project, for its owner or for one agent. Threads may share it, and processes may share its
/// home.
pub struct Heeded {
    home: Home,
    pub(crate) project: Project,
    caller: Caller,
    pub(crate) joins: Joins,
    environment: Option<Token>,
    session: OnceLock<Arc<Session>>,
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
            environment: None,
            session: OnceLock::new(),
        }
    }

    /// Acts as the agent that holds this token, which is checked on every call. The token alone
    /// says which project that is; the one given to [`new`](Self::new) only places file globs.
    pub fn with_token(self, token: &str) -> Self {
        let (home, caller) =
            (self.home.with_patience(AGENT_PATIENCE), Caller::Agent { token: token.trim().into() });
        Self { home, caller, session: OnceLock::new(), ..self }
    }

    /// Gives up sooner when another process holds the store's write lock.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { home: self.home.with_patience(patience), session: OnceLock::new(), ..self }
    }

    /// The same home and folder, for the agent that holds this token.
    pub fn as_agent(&self, token: &str) -> Self {
        Self::new(self.home.clone(), self.project.clone()).with_token(token)
    }

    /// The project that it was opened for.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The folder that holds the store.
    pub fn home_folder(&self) -> &Path {
        self.home.folder()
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

    /// Checks the store's structure and this project's hash chain. Gives the number of records.
    pub fn verify(&self) -> Result<u64> {
        let session = self.owners_view()?;
        session.owner_ledger.verify()?;
        Ok(session.ledger.verify()?)
    }

    /// For a call that adds nothing. A home with no store reads as an empty one.
    pub(crate) fn existing(&self) -> Result<Arc<Session>> {
        self.authenticated(false).map(|(session, _)| session)
    }

    /// For a call that adds something.
    pub(crate) fn created(&self) -> Result<Arc<Session>> {
        self.authenticated(true).map(|(session, _)| session)
    }

    /// For what only the owner may see.
    pub(crate) fn owners_view(&self) -> Result<Arc<Session>> {
        self.require_owner().and_then(|()| self.existing())
    }

    /// For what only the owner may do, and only past the lock.
    pub(crate) fn owners_action(&self, creates: bool) -> Result<Arc<Session>> {
        let Caller::Owner(ask) = &self.caller else { return Err(AuthorityError::OwnerOnly.into()) };
        let (session, _) = self.authenticated(creates)?;
        match session.lock().check(None) {
            Err(AuthorityError::Locked) => session.lock().check(ask().as_deref()),
            unlocked => unlocked,
        }?;
        Ok(session)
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
        if self.is_agent() { Ok(self.hosts_action(false)?.0) } else { self.existing() }
    }

    /// For what only an agent does.
    pub(crate) fn agents_action(&self) -> Result<(Arc<Session>, Credential)> {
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
        let session = self.open(creates)?;
        let Caller::Agent { token } = &self.caller else { return Ok((session, None)) };
        let credential = session.agents().authenticate(token)?;
        Ok((session, Some(credential)))
    }

    fn open(&self, creates: bool) -> Result<Arc<Session>> {
        if let Some(session) = self.session.get() {
            return Ok(session.clone());
        }
        let (store, project) = match (&self.caller, Store::open(&self.home)?) {
            (Caller::Agent { token }, store) => {
                let store = store.ok_or(AuthorityError::TokenUnknown)?;
                let project = Directory(&store.owner_ledger()).project_of(token)?;
                (store, Project::named(&project))
            }
            (Caller::Owner(_), Some(store)) => (store, self.project.clone()),
            (Caller::Owner(_), None) if creates => {
                (Store::open_or_create(&self.home)?, self.project.clone())
            }
            (Caller::Owner(_), None) => {
                return Ok(Arc::new(Session::new(Store::in_memory()?, &self.project)));
            }
        };
        Ok(self.session.get_or_init(|| Arc::new(Session::new(store, &project))).clone())
    }
}
