//! `heeded runs`

use std::path::PathBuf;

use heeded::evidence::recorded::read_text;
use heeded::evidence::{Declaration, Name, Opinion, Report, RunList, Standing};
use heeded::{Error, Heeded};
use heeded_evidence::cli::{Check, Source, guessed_reads};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::chain;
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show;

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

/// What a host that is trusted with tasks may do too. Its files go as their text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    Start(String),
    Show(Name),
    Report(Name, String),
    End(Name),
    Readback(Name),
}

fn standing(name: &str) -> Result<Standing, &'static str> {
    Standing::from_name(name).ok_or(
        "expected verified, attested, state_only, reported, failed, disputed, unknown or open",
    )
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = || global.service();
    let mut perform = |errand| crate::errand::Errand::Run(errand).perform(global, screen);
    let run = match command {
        Command::Check(check) => return screen.print(&check.run(global.json)?),
        Command::Import(source) => return import(&source, global, screen),
        Command::List { standing, limit, skip } => {
            return screen.show(&service()?.runs(standing, skip, limit)?, |it| {
                list(it, "There are no such runs.")
            });
        }
        Command::Start { file } => {
            return perform(Errand::Start(read_text(&file).map_err(Error::from)?));
        }
        Command::Show { run } => return perform(Errand::Show(run)),
        Command::Report { run, file } => {
            return perform(Errand::Report(run, read_text(&file).map_err(Error::from)?));
        }
        Command::End { run } => return perform(Errand::End(run)),
        Command::Readback { run } => return perform(Errand::Readback(run)),
        Command::Diagnose { run } => service()?.diagnose(&run),
        Command::Attest { run, view, signed: Signed { by, reason } } => {
            let said = |yes, no| (view == yes || view == no).then(|| view == yes);
            let (success, answer_correct) =
                (said("success", "failure"), said("right-answer", "wrong-answer"));
            service()?.attest(&run, &by, Opinion { success, answer_correct, reason })
        }
    };
    screen.show(&run?, chain::run)
}

impl Errand {
    pub(crate) fn run(self, service: &Heeded, heeded: &str, screen: &mut Screen) -> Done {
        let run = match self {
            Self::Start(text) => {
                return start(
                    service,
                    &Declaration::parse(&text).map_err(Error::from)?,
                    heeded,
                    screen,
                );
            }
            Self::Show(run) => service.run(&run),
            Self::Report(run, text) => {
                service.report_run(&run, Report::parse(&text).map_err(Error::from)?)
            }
            Self::End(run) => service.end_run(&run).and_then(|_| service.read_back(&run)),
            Self::Readback(run) => service.read_back(&run),
        };
        screen.show(&run?, chain::run)
    }
}

fn start(service: &Heeded, declaration: &Declaration, heeded: &str, screen: &mut Screen) -> Done {
    service.start_run(declaration)?;
    let Declaration { run, agent, .. } = declaration;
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

fn import(source: &Source, global: &Global, screen: &mut Screen) -> Done {
    let recording = source.load()?;
    screen.show(&global.service()?.import_runs(&recording.runs)?, |it| {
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
            .chain([show::next_step(format!("{} report", global.command_prefix()))])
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
