//! The command line.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand};
use heeded::{Heeded, Home, Project};
use heeded_server::Client;

use crate::commands::{
    agent, approvals, assess, config, dispute, docs, eval, export, forget, hosts, import, lessons,
    measure, model, recall, recovery, remember, report, review, rule, runs, search, serve, server,
    turn, ui, verifier, why,
};
use crate::show::quoted;

/// Memory for AI agents that can be held to account.
#[derive(Parser)]
#[command(name = "heeded", version, max_term_width = 100, after_help = FIRST_STEP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

const FIRST_STEP: &str = "Try it, storing nothing:\n  heeded recall --from AGENTS.md \"can I deploy to production now?\"";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Get the lessons that bear on a question, with a receipt
    Recall(recall::Args),
    /// Record what was done with the lessons of a recall
    Assess(assess::Args),
    /// Save a lesson
    Remember(remember::Args),
    /// Read lessons from rule files and memory exports
    Import(import::Args),
    /// List the lessons, and how often each was delivered and assessed
    Lessons(lessons::ListArgs),
    /// Rank every lesson that matches, recording nothing
    Search(search::Args),
    /// Show the chain behind a decision, lesson, call, approval, rule or run
    Why(why::Args),
    /// Open the dashboard in a browser
    Ui(ui::Args),
    /// Deliver a lesson on every recall
    Pin(lessons::OneLesson),
    /// Deliver a lesson only when it is relevant
    Unpin(lessons::OneLesson),
    /// Erase a lesson, a run, or all that is old, from the store and its copies
    Forget(forget::Args),
    /// Register document sources, and find cited passages in them
    #[command(subcommand)]
    Docs(docs::Command),
    /// Install the local model, which finds lessons by meaning too
    Model {
        #[command(subcommand)]
        command: Option<model::Command>,
    },
    #[command(subcommand)]
    Capture(heeded_capture::cli::Command),
    /// Set Heeded up in Claude Code, Codex, Hermes or another host
    Install(hosts::Install),
    /// Undo that. Lessons and rules stay
    Uninstall(hosts::Target),
    /// Check the store, the hosts and the upstream servers
    Doctor,
    /// Answer a host's event on standard input
    Hook(hosts::Hook),
    /// Serve an agent over MCP, with the guarded tools. Needs HEEDED_TOKEN
    Mcp,
    /// Serve agents over HTTP, with the dashboard
    Serve(serve::Args),
    /// List the calls that wait for approval
    Approvals,
    /// Let one exact call run once
    Approve(approvals::Approve),
    /// Refuse one exact call
    Reject(approvals::Reject),
    /// List or settle the writes whose results are unknown
    Holds {
        #[command(subcommand)]
        command: Option<approvals::Holds>,
    },
    /// List, accept or reject proposed lessons, rules and profiles
    Review {
        #[command(subcommand)]
        command: Option<review::Command>,
    },
    /// Check, import, declare and inspect runs of tasks
    #[command(subcommand)]
    Runs(runs::Command),
    /// Show verified success, coverage and the other metrics, with their denominators
    Report(report::Args),
    /// List, raise and resolve disputes over runs
    Dispute {
        #[command(subcommand)]
        command: Option<dispute::Command>,
    },
    /// Register the programs that read effects back
    #[command(subcommand)]
    Verifier(verifier::Command),
    /// Enforce, learn, check and withdraw rules on tool calls
    #[command(subcommand)]
    Rule(rule::Command),
    /// Learn and withdraw ranking profiles for recall
    #[command(subcommand)]
    Profile(measure::Command),
    /// Compare a candidate with the baseline, under a frozen manifest
    #[command(subcommand)]
    Eval(eval::Command),
    /// Put MCP servers behind the guard
    #[command(subcommand)]
    Server(server::Command),
    /// Add, narrow and revoke agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Lock the owner's actions with a passphrase
    #[command(subcommand)]
    Owner(agent::Owner),
    /// Recall for an agent's turn, at most once
    Turn(turn::Args),
    /// Choose corpora, surfaces, providers and agents
    #[command(subcommand)]
    Config(config::Command),
    #[command(subcommand)]
    Adapter(heeded_adapter::cli::Command),
    #[command(subcommand)]
    Admission(heeded_admission::cli::Command),
    /// Move the store to PostgreSQL, or back
    #[command(subcommand)]
    Store(serve::Store),
    /// Write all projects to a new encrypted file
    Backup { file: PathBuf },
    /// Put a backup in the store's place. What was revoked or forgotten stays so
    Restore(recovery::Restore),
    /// Unblock this project after a restore, with its old authority out of force
    Reconcile,
    /// Export or rotate the store's key
    #[command(subcommand)]
    Key(recovery::Key),
    /// Check every page and hash chain of the store
    Verify {
        /// Also check that nothing was rolled back since `heeded anchor` wrote this
        #[arg(long, value_name = "FILE")]
        anchor: Option<PathBuf>,
    },
    /// Print where the chains stand, to keep somewhere else
    Anchor,
    /// Export lessons, or verified examples by preview and consent
    #[command(subcommand)]
    Export(export::Command),
}

#[derive(Args)]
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

    pub(crate) fn url(&self) -> Option<String> {
        self.url.clone().or_else(|| Some(setting("HEEDED_URL")?.to_string_lossy().into_owned()))
    }

    /// The server, if one is named.
    pub(crate) fn client(&self) -> heeded::Result<Option<Client>> {
        let run = setting("HEEDED_RUN").map(|it| it.to_string_lossy().into_owned());
        self.url().map(|url| Client::new(&url, &self.token().unwrap_or_default(), run)).transpose()
    }

    /// The service for whoever the caller is. With a server named, this machine's store is never meant.
    pub(crate) fn service(&self) -> heeded::Result<Heeded> {
        match self.url() {
            Some(_) => Err(heeded::Error::new(
                "owner_only",
                "a server offers only an agent's commands, and this is not one",
                "the owner runs it where the store is, with HEEDED_URL unset",
            )),
            None => self.local_service(),
        }
    }

    pub(crate) fn local_service(&self) -> heeded::Result<Heeded> {
        let service = self.open(self.project()?)?;
        // One command may take several of the owner's actions, and asks once.
        let typed = OnceLock::new();
        let ask = move || typed.get_or_init(|| agent::passphrase("Owner's passphrase: ")).clone();
        Ok(match self.token() {
            Some(token) => service.with_token(&token),
            None => service.with_passphrase(ask),
        })
    }

    /// The service for an agent that works in this folder. With no token, it is nobody.
    pub(crate) fn agent_in(&self, folder: &Path) -> heeded::Result<Heeded> {
        let project = self
            .project_in(folder)
            .or_else(|_| self.project())
            .unwrap_or_else(|_| Project::named(""));
        Ok(self.open(project)?.with_token(&self.token().unwrap_or_default()))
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
            home = home.with_postgres(&url.to_string_lossy())?;
        }
        let mut service = Heeded::new(home, project);
        if let Some(run) = setting("HEEDED_RUN") {
            service = service.with_run(run.to_string_lossy().parse()?);
        }
        if let Some(environment) = setting("HEEDED_ENVIRONMENT") {
            service = service.in_environment(environment.to_string_lossy().parse()?);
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

pub(crate) fn working_folder() -> heeded::Result<PathBuf> {
    env::current_dir()
        .map_err(|it| heeded::Error::new("project_unknown", it.to_string(), "change folder"))
}
