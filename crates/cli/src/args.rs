//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::commands::{
    agent, approvals, assess, audit, config, dispute, docs, eval, export, forget, hosts, import,
    lessons, measure, model, recall, recovery, remember, report, review, rule, runs, search, serve,
    server, sessions, store, sync, turn, ui, verifier, why,
};
use crate::global::Global;

/// Turns the rules that you wrote for your AI agent into checks, and shows which it heeded.
#[derive(Parser)]
#[command(name = "heeded", version, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

/// A hook's command line by itself, since describing every other command would slow each hook.
#[derive(Parser)]
struct HookCli {
    #[command(subcommand)]
    command: HookCommand,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum HookCommand {
    Hook(hosts::Hook),
}

impl Cli {
    /// This process's arguments, if they are a hook's.
    pub(crate) fn of_a_hook() -> Option<Self> {
        let HookCli { command: HookCommand::Hook(hook), global } = HookCli::try_parse().ok()?;
        Some(Self { command: Command::Hook(hook), global })
    }
}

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
    /// Put the rules of .heeded/rules.toml in force, and read your AGENTS.md again
    Sync(sync::Args),
    /// List the lessons, and how often each was delivered, assessed, kept and broken
    Lessons(lessons::ListArgs),
    /// Rank every lesson that matches, recording nothing
    Search(search::Args),
    /// List what agents did in each conversation, or say how long that is kept
    Sessions(sessions::Args),
    /// Say which rules your agent kept and broke, from its transcripts. It stores nothing
    Audit(audit::Args),
    /// Tell the story of a session, rule, lesson, decision, call, approval or run
    Why(why::Args),
    /// Open the dashboard in a browser
    Ui(ui::Args),
    /// Deliver a lesson on every recall
    Pin(lessons::OneLesson),
    /// Deliver a lesson only when it is relevant
    Unpin(lessons::OneLesson),
    /// Erase a lesson, a session, a run, or all that is old, from the store and its copies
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
    /// Set Heeded up in a coding agent
    Install(hosts::Install),
    /// Take Heeded out of a host. Lessons and rules stay
    Uninstall(hosts::Target),
    /// Keep the lessons and rules of a repository that was moved here
    Relocate {
        /// The whole path that it had
        old_path: String,
    },
    /// Check that everything is set up, and say what to do if not
    Doctor,
    /// Answer a host's event on standard input
    Hook(hosts::Hook),
    /// Serve an agent over MCP, with the guarded tools. Needs HEEDED_TOKEN
    Mcp {
        /// List only the few of Heeded's own tools that a host with hooks needs
        #[arg(long)]
        few_tools: bool,
        /// Use the token that `heeded install HOST` made on this machine
        #[arg(long, value_name = "HOST")]
        shared: Option<String>,
    },
    /// Serve an agent in JSON Lines, on standard input and output. Needs HEEDED_TOKEN
    Api,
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
    /// Draft rules from your AGENTS.md, and check, list, enforce or withdraw them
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
    Store(store::Command),
    /// Write all projects to a new encrypted file
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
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
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    Man { folder: PathBuf },
}
