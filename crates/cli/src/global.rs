//! The global options and the environment, and the service that they lead to.

use std::env;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use heeded::agent::{Coverage, Remote, Unusable};
use heeded::{AgentHandle, Heeded, Home, Project};
use heeded_authority::AuthorityError;
use heeded_server::Client;

use crate::caller::Caller;
use crate::commands::agent;
use crate::show::quoted;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Where the store is [default: HEEDED_HOME, else the platform's data folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) home: Option<PathBuf>,
    /// Which project [default: the git repository, else this folder]
    #[arg(long, global = true, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    project: Option<String>,
    /// Act as the agent whose token is in this file [default: HEEDED_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Ask this server, as an agent, and open no store [default: HEEDED_URL]
    #[arg(long, global = true, value_name = "URL")]
    url: Option<String>,
    /// Print JSON, errors included
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Global {
    pub(crate) fn project(&self) -> heeded::Result<Project> {
        self.project_in(".".as_ref())
    }

    fn project_in(&self, folder: &Path) -> heeded::Result<Project> {
        let here = Project::around(folder);
        match &self.project {
            Some(name) => Ok(here.map_or_else(|_| Project::named(name), |it| it.renamed(name))),
            None => here,
        }
    }

    pub(crate) fn home_folder(&self) -> heeded::Result<PathBuf> {
        let given = self.home.clone().or_else(|| setting("HEEDED_HOME").map(PathBuf::from));
        given.map_or_else(heeded::default_home, |it| Ok(std::path::absolute(&it).unwrap_or(it)))
    }

    /// Whether a person is at the terminal, to answer a question.
    pub(crate) fn can_ask(&self) -> bool {
        !self.json && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub(crate) fn url(&self) -> Option<String> {
        self.url.clone().or_else(|| Some(setting("HEEDED_URL")?.to_string_lossy().into_owned()))
    }

    /// The server, if one is named.
    pub(crate) fn client(&self) -> heeded::Result<Option<Client>> {
        let run = setting("HEEDED_RUN").map(|it| it.to_string_lossy().into_owned());
        self.url().map(|url| Client::new(&url, &self.token().unwrap_or_default(), run)).transpose()
    }

    /// The service for the owner's commands. With a server named, this machine's store is never meant.
    pub(crate) fn owner(&self) -> heeded::Result<Heeded> {
        if self.url().is_some() {
            return Err(heeded::Error::new(
                "owner_only",
                "a server offers only an agent's commands, and this is not one",
                "the owner runs it where the store is, with HEEDED_URL unset",
            ));
        }
        self.refuse_agent()?;
        // One command may take several of the owner's actions, and asks once.
        let typed = OnceLock::new();
        let ask = move || typed.get_or_init(|| agent::passphrase("Owner's passphrase: ")).clone();
        Ok(self.open(self.project()?)?.with_passphrase(ask))
    }

    pub(crate) fn refuse_agent(&self) -> heeded::Result<()> {
        if self.token().is_some() { Err(AuthorityError::OwnerOnly.into()) } else { Ok(()) }
    }

    /// The service for setting up hosts. With a server named, it only says where the home and the
    /// project are, so an agent may have it too.
    pub(crate) fn this_machine(&self) -> heeded::Result<Heeded> {
        if self.url().is_some() { self.open(self.project()?) } else { self.owner() }
    }

    /// A service that says only where the home and the project are, whatever else is set wrongly.
    pub(crate) fn without_store(&self) -> heeded::Result<Heeded> {
        Ok(Heeded::new(Home::new(self.home_folder()?), self.project()?))
    }

    pub(crate) fn with_project_of(&self, folder: &Path) -> heeded::Result<Self> {
        Ok(Self { project: Some(self.project_in(folder)?.name().to_owned()), ..self.clone() })
    }

    pub(crate) fn with_credentials(&self, token_file: PathBuf, url: Option<String>) -> Self {
        Self { token_file: Some(token_file), url: self.url.clone().or(url), ..self.clone() }
    }

    /// Whether a token or a server is named, either of which makes the caller an agent.
    pub(crate) fn is_agent(&self) -> bool {
        self.token().is_some() || self.url().is_some()
    }

    /// Whoever gives a command that both the owner and an agent may give.
    pub(crate) fn caller(&self) -> heeded::Result<Caller> {
        if let Some(client) = self.client()? {
            // A command's answer leaves no note of coverage, so it needs no home.
            let home = self.home_folder().unwrap_or_default();
            return Ok(Caller::remote(self.remote(client, &home, self.project()?)));
        }
        Ok(match self.is_agent() {
            true => Caller::agent(self.agent()?, self.command_prefix()),
            false => Caller::owner(self.owner()?, self.command_prefix()),
        })
    }

    /// The handle of the agent whose token is given, here or on the server.
    pub(crate) fn agent(&self) -> heeded::Result<AgentHandle> {
        if let Some(client) = self.client()? {
            return Ok(self.remote(client, &self.home_folder()?, self.project()?));
        }
        let token = self.token().ok_or_else(|| {
            heeded::Error::new(
                "token_required",
                "this acts as an agent, and has no token",
                "set HEEDED_TOKEN to a token that the owner has made for an agent",
            )
        })?;
        Ok(self.open(self.project()?)?.agent(&token))
    }

    fn remote(&self, client: Client, home: &Path, project: Project) -> AgentHandle {
        let coverage = Coverage::new(home, &project, &self.token().unwrap_or_default());
        AgentHandle::new(Remote::new(client, project, coverage)).shared()
    }

    /// The handle of a hook's agent, which works in this folder. With no token, it is nobody. A
    /// setting that cannot be used makes each request fail, and not the hook.
    pub(crate) fn agent_in(&self, folder: &Path, patience: Duration) -> AgentHandle {
        let project = self
            .project_in(folder)
            .or_else(|_| self.project())
            .unwrap_or_else(|_| Project::named(""));
        let token = self.token().unwrap_or_default();
        let coverage = self.home_folder().map(|home| Coverage::new(&home, &project, &token));
        let agent = self.client().and_then(|client| match client {
            Some(client) => Ok(self.remote(client, &self.home_folder()?, project)),
            None => Ok(self.open(project)?.with_patience(patience).agent(&token)),
        });
        agent.unwrap_or_else(|cause| AgentHandle::new(Unusable::new(cause, coverage.ok())).shared())
    }

    /// Even an empty token makes an agent: one that was lost on the way must not make an owner.
    pub(crate) fn token(&self) -> Option<String> {
        let in_file =
            self.token_file.as_ref().map(|file| std::fs::read_to_string(file).unwrap_or_default());
        in_file.or_else(|| Some(env::var_os("HEEDED_TOKEN")?.to_string_lossy().into_owned()))
    }

    fn open(&self, project: Project) -> heeded::Result<Heeded> {
        let mut home = Home::new(self.home_folder()?);
        if let Some(key) = setting("HEEDED_KEY") {
            home = home.with_key(&key.to_string_lossy());
        }
        if let Some(url) = setting("HEEDED_STORE").filter(|_| self.url().is_none()) {
            home =
                home.with_postgres(&url.to_string_lossy()).map_err(of_setting("HEEDED_STORE"))?;
        }
        let mut service = Heeded::new(home, project);
        if let Some(run) = setting("HEEDED_RUN") {
            service =
                service.with_run(run.to_string_lossy().parse().map_err(of_setting("HEEDED_RUN"))?);
        }
        if let Some(environment) = setting("HEEDED_ENVIRONMENT") {
            let name = environment.to_string_lossy().parse();
            service = service.in_environment(name.map_err(of_setting("HEEDED_ENVIRONMENT"))?);
        }
        Ok(service)
    }

    /// The start of a command that reaches the same home and project.
    pub(crate) fn command_prefix(&self) -> String {
        let project = self.project.iter().map(|name| format!(" --project {}", quoted(name)));
        self.home_prefix() + &String::from_iter(project)
    }

    /// The start of a command that reaches the same home.
    pub(crate) fn home_prefix(&self) -> String {
        let home = self.home.iter().map(|it| format!(" --home {}", quoted(&it.to_string_lossy())));
        format!("heeded{}", String::from_iter(home))
    }
}

/// An environment variable. An empty one is unset.
pub(crate) fn setting(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Makes an error name the environment variable that caused it.
fn of_setting<E: Into<heeded::Error>>(name: &'static str) -> impl Fn(E) -> heeded::Error {
    move |error| {
        let error = error.into();
        heeded::Error::new(error.code(), format!("{name} cannot be used: {error}"), error.hint())
    }
}

pub(crate) fn working_folder() -> heeded::Result<PathBuf> {
    env::current_dir()
        .map_err(|it| heeded::Error::new("project_unknown", it.to_string(), "change folder"))
}
