//! `heeded runs`

use std::path::PathBuf;

use heeded::Error;
use heeded::agent::Request;
use heeded::evidence::recorded::read_text;
use heeded::evidence::{Declaration, Name, Opinion, RunList, Standing};
use heeded_evidence::cli::{Check, Source, guessed_reads};
use serde_json::json;

use super::chain;
use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::show;

pub(super) const NO_RUNS: &str = "This project has no runs yet. A run is a task that you declare or import, with the calls that it needs.\n\
    To see what your coding agent did, run `heeded sessions`.";
pub(super) const NO_RUN_MATCHES: &str = "No run matches those options.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Check(Check),
    /// Keep recorded runs, all or none
    Import(Source),
    /// List the runs, newest first
    List {
        /// Only those that stand so, such as failed
        #[arg(long, value_parser = standing)]
        standing: Option<Standing>,
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Pass over this many
        #[arg(long, value_name = "N", default_value_t = 0)]
        skip: usize,
    },
    /// Show what a run required, was given and did, and what is verified
    Show {
        run: Name,
    },
    /// Declare a run. Its agent's recalls and guarded calls then join it
    Start {
        /// JSON with "run", "agent" and "required", or `-` for standard input
        file: PathBuf,
    },
    /// Record the host's account of a run. What it says replaces what was said on the same point
    Report {
        run: Name,
        /// JSON with any of "calls", "end_state_ok", "refused", "answer_correct" and "relevant"
        file: PathBuf,
    },
    /// End a run, and read its effects back
    End {
        run: Name,
    },
    /// Ask the verifiers about a run again
    Readback {
        run: Name,
    },
    /// Have the checkers find why a run missed
    Diagnose {
        run: Name,
    },
    /// Record a person's view of a run. It verifies nothing
    Attest {
        run: Name,
        #[arg(value_parser = ["success", "failure", "right-answer", "wrong-answer"])]
        view: String,
        #[command(flatten)]
        signed: Signed,
    },
}

#[derive(clap::Args)]
pub(crate) struct Signed {
    /// Who says so
    #[arg(long, value_name = "PERSON")]
    pub(super) by: Name,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub(super) reason: String,
}

fn standing(name: &str) -> Result<Standing, &'static str> {
    Standing::from_name(name).ok_or(
        "expected verified, attested, state_only, reported, failed, disputed, unknown or open",
    )
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let read = |file: PathBuf| read_text(&file).map_err(Error::from);
    let request = match command {
        Command::Check(check) => return screen.print(&check.run(global.json)?),
        Command::Import(source) => return import(&global.caller()?, &source, screen),
        Command::List { standing, limit, skip } => {
            let runs = global.owner()?.runs(standing, skip, limit)?;
            let none = if standing.is_some() || skip > 0 { NO_RUN_MATCHES } else { NO_RUNS };
            return screen.show(&runs, |runs| list(runs, none));
        }
        Command::Start { file } => return start(&global.caller()?, read(file)?, screen),
        Command::Show { run } => Request::ShowRun(run),
        Command::Report { run, file } => Request::ReportRun { run, report: read(file)? },
        Command::End { run } => Request::EndRun(run),
        Command::Readback { run } => Request::ReadBack(run),
        Command::Diagnose { run } => {
            let remedy = format!(
                "{} rule propose --from {}",
                global.command_prefix(),
                show::quoted(run.as_str())
            );
            return screen.show(&global.owner()?.diagnose(&run)?, |diagnosed| {
                let next = diagnosed.has_a_remedy().then(|| show::next_step(&remedy));
                chain::run(diagnosed).into_iter().chain(next).collect()
            });
        }
        Command::Attest { run, view, signed: Signed { by, reason } } => {
            let said = |yes, no| (view == yes || view == no).then(|| view == yes);
            let success = said("success", "failure");
            let answer_correct = said("right-answer", "wrong-answer");
            let opinion = Opinion { success, answer_correct, reason };
            return screen.show(&global.owner()?.attest(&run, &by, opinion)?, chain::run);
        }
    };
    show_after(&global.caller()?, request, screen)
}

/// Sends a request about a run, and shows the run as it then stands.
pub(crate) fn show_after(caller: &Caller, request: Request, screen: &mut Screen) -> Done {
    screen.show(&*ask!(caller, request => Run)?, chain::run)
}

pub(crate) fn start(caller: &Caller, declaration: String, screen: &mut Screen) -> Done {
    let Declaration { run, agent, .. } = &Declaration::parse(&declaration).map_err(Error::from)?;
    caller.ask(Request::StartRun { declaration })?;
    let heeded = &caller.heeded;
    screen.show(&json!({ "run": run }), |_| {
        vec![
            format!(
                "Started {}. What {} recalls and calls now joins it.",
                show::id(run),
                show::id(agent)
            ),
            show::next_step(format!("{heeded} runs end {}", show::quoted(run.as_str()))),
        ]
    })
}

fn import(caller: &Caller, source: &Source, screen: &mut Screen) -> Done {
    let recording = source.load()?;
    let runs =
        serde_json::to_string(&recording.runs).map_err(|cause| Stop::Output(cause.into()))?;
    screen.show(&ask!(caller, Request::ImportRuns { runs } => Imported)?, |it| {
        let totals = format!(
            "{} added, {} revised, {} unchanged",
            show::count(it.added, "run"),
            it.revised,
            it.unchanged
        );
        let guessed =
            guessed_reads(&recording.taken_for_reads).map(|it| show::safe(&it).into_owned());
        [totals]
            .into_iter()
            .chain(guessed)
            .chain([show::next_step(format!("{} report", caller.heeded))])
            .collect()
    })
}

pub(super) fn list(list: &RunList, none: &str) -> Vec<String> {
    if list.runs.is_empty() {
        return vec![none.into()];
    }
    let mut rows =
        vec![["RUN", "STANDING", "AGENT", "TASK", "MEMORY", "DECLARED"].map(String::from).to_vec()];
    rows.extend(list.runs.iter().map(|it| {
        vec![
            it.run.clone(),
            it.standing.to_string(),
            it.agent.clone(),
            it.task.clone(),
            it.memory.to_string(),
            show::time(it.at),
        ]
    }));
    let part = (list.total > list.runs.len() as u64)
        .then(|| format!("\n{} of {}.", list.runs.len(), list.total));
    show::table(&rows).into_iter().chain(part).collect()
}
