//! The figures of docs/benchmarks.md.

mod actions;
mod audit;
mod capture;
pub(crate) mod corpus;
mod cues;
mod dashboard;
mod decision;
mod drafts;
mod evidence;
mod following;
mod forgetting;
mod fts5;
mod guard;
mod hooks;
mod lessons;
mod locomo;
pub(crate) mod measure;
mod no_effect;
mod prompts;
mod python;
mod scenarios;
#[cfg(unix)]
mod team;

use std::path::PathBuf;

use anyhow::Result;

use crate::cargo;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these [default: all]
    only: Vec<Suite>,
    /// A folder of LoCoMo conversations, each a folder with records.jsonl and queries.jsonl
    #[arg(long, value_name = "DIR")]
    locomo: Option<PathBuf>,
    /// A folder of rule files, with their scenarios.jsonl and prompts.jsonl
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
    /// Only the rule files whose names have one of these words
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    files: Vec<String>,
    /// For drafts: a folder with NAME.toml for each NAME.md, whose rules are played in place of the drafts
    #[arg(long, value_name = "DIR")]
    written: Option<PathBuf>,
    /// For drafts: list each scenario that goes wrong
    #[arg(long)]
    faults: bool,
    /// A folder with the model's encoders, to measure with the model too
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// The `heeded` binary of the last release, to compare with
    #[arg(long, value_name = "FILE")]
    released: Option<PathBuf>,
    /// The program that xtask/peers builds, to compare with tantivy
    #[arg(long, value_name = "FILE")]
    peers: Option<PathBuf>,
    /// Lines of {"command", "runs"}: real shell commands, and which of eleven commands each runs
    #[arg(long, value_name = "FILE")]
    commands: Option<PathBuf>,
    /// A folder of real transcripts, which are copied until they make 300 MB
    #[arg(long, value_name = "DIR")]
    sessions: Option<PathBuf>,
    /// Recorded runs with four trials of each task, for the comparison that must show no effect
    #[arg(long, value_name = "FILE")]
    runs: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Suite {
    Lessons,
    Locomo,
    Prompts,
    Hooks,
    Forgetting,
    Decision,
    Capture,
    Guard,
    Python,
    Actions,
    Audit,
    Drafts,
    Following,
    Evidence,
    Dashboard,
    Team,
    NoEffect,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let release = cargo::workspace()?.target_directory.join("release").into_std_path_buf();
    if cfg!(debug_assertions) {
        // Some figures are taken in this process, so it must be optimised too.
        cargo::run(&mut cargo::command("build --release --workspace --bins"))?;
        let mut optimised = std::process::Command::new(release.join("xtask"));
        return cargo::run(optimised.args(std::env::args_os().skip(1)));
    }
    let wants = |suite| args.only.is_empty() || args.only.contains(&suite);
    let heeded = release.join("heeded");
    // First, while this process is too small to hide the memory of its children.
    if wants(Suite::Capture) {
        capture::run(&heeded)?;
    }
    match &args.sessions {
        Some(folder) if wants(Suite::Audit) => audit::run(&heeded, folder)?,
        None if wants(Suite::Audit) => println!("The audit was not run: pass --sessions DIR"),
        _ => {}
    }
    match &args.rules {
        Some(folder) if wants(Suite::Drafts) => drafts::run(&heeded, folder, args)?,
        None if wants(Suite::Drafts) => println!("Drafts were not run: pass --rules DIR"),
        _ => {}
    }
    if wants(Suite::Hooks) {
        hooks::run(&heeded, args.released.as_deref(), args.model.as_deref())?;
    }
    if wants(Suite::Forgetting) {
        forgetting::run(args.released.as_deref().unwrap_or(&heeded), &heeded)?;
    }
    if wants(Suite::Lessons) {
        lessons::run(&heeded, args.peers.as_deref())?;
    }
    if wants(Suite::Following) {
        following::run(&heeded)?;
    }
    if wants(Suite::Decision) {
        decision::run()?;
    }
    if wants(Suite::Guard) {
        guard::run()?;
    }
    if wants(Suite::Python) {
        python::run(&heeded)?;
    }
    match &args.commands {
        Some(file) if wants(Suite::Actions) => actions::run(file)?,
        None if wants(Suite::Actions) => {
            println!("Action rules were not run: pass --commands FILE")
        }
        _ => {}
    }
    if wants(Suite::Dashboard) {
        dashboard::run(&heeded)?;
    }
    #[cfg(unix)]
    if wants(Suite::Team) {
        team::run(&heeded, args.released.as_deref())?;
    }
    if wants(Suite::Evidence) {
        evidence::run(&heeded)?;
    }
    if let Some(runs) = args.runs.as_ref().filter(|_| wants(Suite::NoEffect)) {
        no_effect::run(&heeded, runs)?;
    }
    if let Some(rules) = args.rules.as_ref().filter(|_| wants(Suite::Prompts)) {
        prompts::run(rules, &args.files, args.model.as_deref())?;
        if rules.join("scenarios.jsonl").exists() {
            cues::run(&heeded, rules, &args.files)?;
        }
    }
    match &args.locomo {
        Some(folder) if wants(Suite::Locomo) => {
            locomo::run(&heeded, folder, args.model.as_deref())?
        }
        None if wants(Suite::Locomo) => println!("LoCoMo was not run: pass --locomo DIR"),
        _ => {}
    }
    Ok(())
}
