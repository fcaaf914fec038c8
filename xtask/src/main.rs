//! Checks and benchmarks for this workspace: `cargo xtask --help`.

mod bench;
mod browser;
mod cargo;
#[cfg(unix)]
mod cluster;
mod crowd;
mod decision_cases;
mod dist;
mod files;
mod folders;
mod hooked;
mod hosts;
mod interop;
mod layers;
#[cfg(unix)]
mod postgres;
mod programs;
mod python;
mod release_check;
mod schemas;
mod semver;
mod served;
mod shop;
#[cfg(unix)]
mod team;
#[cfg(unix)]
mod torture;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check all that a release needs, besides the tests
    ReleaseCheck(release_check::Args),
    /// Check every library's public API against the release, with cargo-semver-checks
    Semver,
    /// Build the Python wheel, and the archive of binaries, completions, man pages and manual
    Dist(cargo::Build),
    /// Lint the Python code, and test the package in the real frameworks
    Python,
    /// Write specs/schemas from the types
    Schemas,
    /// Measure the figures of docs/benchmarks.md
    Bench(Box<bench::Args>),
    /// Print what the real admission and adapter do in each decision case
    DecisionCases(decision_cases::Args),
    /// Drive the official MCP clients and reference servers, and Hermes, through the guard
    Interop {
        /// Then run `hosts --all`
        #[arg(long)]
        hosts: bool,
    },
    /// Check lessons and rules in the real Claude Code and Codex, with a scripted model
    Hosts {
        /// Gemini CLI, Copilot CLI and OpenCode too
        #[arg(long)]
        all: bool,
    },
    /// Drive the dashboard in headless Chromium, with an accessibility check
    Browser(browser::Args),
    /// Run many agents' hooks during an import, a backup and erasures, and check that none is let down
    Crowd(crowd::Args),
    /// Kill, starve and damage a store at random, and check that nothing is lost or revived
    #[cfg(unix)]
    Torture(torture::Args),
    /// Run the store's contract and the journeys on a scratch PostgreSQL
    #[cfg(unix)]
    Postgres(postgres::Args),
    /// Contest approvals, revoke and crash, with two servers on PostgreSQL and 32 clients
    #[cfg(unix)]
    Team(team::Args),
    #[command(hide = true)]
    #[cfg(unix)]
    Bank,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::ReleaseCheck(args) => release_check::run(&args),
        Task::Dist(build) => dist::run(build),
        Task::Python => python::check(),
        Task::Semver => semver::run(),
        Task::Schemas => schemas::write(),
        Task::Bench(args) => bench::run(&args),
        Task::DecisionCases(args) => decision_cases::run(&args),
        Task::Interop { hosts } => interop::run(hosts),
        Task::Crowd(args) => crowd::run(&args),
        Task::Hosts { all } => hosts::run(all),
        Task::Browser(args) => browser::run(&args),
        #[cfg(unix)]
        Task::Torture(args) => torture::run(&args),
        #[cfg(unix)]
        Task::Postgres(args) => postgres::run(&args),
        #[cfg(unix)]
        Task::Team(args) => team::run(&args),
        #[cfg(unix)]
        Task::Bank => team::bank::serve(),
    }
}
