//! `heeded eval`

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use heeded::learned::{Evaluation, Planning, Stopped, Verdict};
use heeded::{Error, Token};
use heeded_qualify::cli::{read_lines, read_text};
use heeded_qualify::episodes_needed;
use serde::Serialize;
use serde_json::json;

use super::harness::CommandHarness;
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, GOOD, NOTICE, Paint, STRONG, heading, row, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Write a manifest to start from, and say how many episodes an effect needs
    Init {
        /// The candidate. Without one, only the episodes are worked out
        candidate: Option<Token>,
        /// The gain in verified success to be able to show: 0.2 is twenty points
        #[arg(long, default_value_t = 0.2, value_parser = effect)]
        effect: f64,
        /// Lines of {"id", "episode", "partition", "input", "required"}
        #[arg(long, value_name = "FILE")]
        tasks: Option<PathBuf>,
        /// The agent's code, as a whole commit id or digest
        #[arg(long, value_name = "HEX", default_value = "", hide_default_value = true)]
        revision: String,
        /// The verifier that reads the trials back [default: the only one]
        #[arg(long, value_name = "NAME")]
        reader: Option<Token>,
        /// Where to write it. An existing file is left alone
        #[arg(long, value_name = "FILE", default_value = "manifest.json")]
        out: PathBuf,
    },
    #[command(flatten)]
    Offline(heeded_qualify::cli::Command),
    /// Fix a manifest, and the registration of its verifier, for good
    Freeze { manifest: PathBuf },
    /// Run your command for each task and arm, and give the verdict. Run it again to resume
    Run {
        /// The manifest's id
        id: Token,
        /// Let it spend the manifest's money limit
        #[arg(long)]
        allow_paid: bool,
        /// How long one trial may take
        #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..=86_400))]
        timeout: u64,
        /// The command. It gets the trial as JSON on standard input
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Show an evaluation's verdict and gates
    Show { id: Token },
    /// List the evaluations
    List,
}

fn effect(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&it| episodes_needed(it).is_some())
        .ok_or("expected a number from 0.01 to 1")
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = || global.owner();
    let evaluation = match command {
        Command::Init { candidate, effect, tasks, revision, reader, out } => {
            let tasks = tasks.map(|file| {
                read_lines(&file, "a JSON object", |it| it.as_object().is_some().then_some(it))
            });
            let planning = Planning {
                effect,
                revision,
                reader,
                tasks: tasks.transpose().map_err(Error::from)?.unwrap_or_default(),
            };
            return init(candidate.as_ref(), &planning, &out, global, screen);
        }
        Command::Offline(command) => {
            let (text, status) = command.run(global.json)?;
            screen.print(&text)?;
            return if status == 0 {
                Ok(())
            } else {
                screen.flush().and(Err(Stop::Reported(status)))
            };
        }
        Command::Freeze { manifest } => {
            service()?.freeze(&read_text(&manifest).map_err(Error::from)?)
        }
        Command::Run { id, allow_paid, timeout, command } => service()?
            .run_evaluation(&id, &mut CommandHarness::new(command, allow_paid, timeout, global)?),
        Command::Show { id } => service()?.evaluation(&id),
        Command::List => return list(global, screen),
    };
    let evaluation = evaluation?;
    let lines = |evaluation: &Evaluation| plain(evaluation, global);
    match &evaluation.stopped {
        Some(stopped) => screen.show_and_fail(&evaluation, lines, stopped_error(stopped)),
        None => screen.show(&evaluation, lines),
    }
}

fn stopped_error(stopped: &Stopped) -> Error {
    let (cause, hint) = match stopped {
        Stopped::Exhausted(budget) => (
            format!("the {budget} budget is used up"),
            "freeze a new manifest with higher limits; spending money also needs --allow-paid",
        ),
        Stopped::HarnessFailed(cause) => {
            (format!("the command failed: {cause}"), "running it again goes on with the next trial")
        }
        _ => ("it could not go on".into(), "run it again"),
    };
    Error::new("evaluation_stopped", format!("the evaluation stopped, since {cause}"), hint)
}

fn init(
    candidate: Option<&Token>,
    planning: &Planning,
    out: &Path,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let episodes = episodes_needed(planning.effect).unwrap_or_default();
    let mut lines = vec![format!(
        "Showing a gain of {:.0} points takes {episodes} held-out episodes.",
        100.0 * planning.effect
    )];
    if let Some(candidate) = candidate {
        let manifest = global.owner()?.draft_manifest(candidate, planning)?;
        File::create_new(out).and_then(|mut file| file.write_all(manifest.as_bytes())).map_err(
            |cause| {
                Error::new(
                    "output_failed",
                    format!("cannot write {}: {cause}", out.display()),
                    "name another file with --out",
                )
            },
        )?;
        let out = show::quoted(&out.to_string_lossy());
        lines.push(format!("Wrote {out}, with {}.", show::count(planning.tasks.len(), "task")));
        lines.push(show::next_step(format!("{} eval preflight {out}", global.command_prefix())));
    }
    screen.show(
        &json!({ "episodes": episodes, "manifest": candidate.map(|_| out.to_string_lossy()) }),
        |_| lines,
    )
}

fn list(global: &Global, screen: &mut Screen) -> Done {
    #[derive(Serialize)]
    struct All {
        evaluations: Vec<Evaluation>,
    }
    screen.show(&All { evaluations: global.owner()?.evaluations()? }, |All { evaluations }| {
        let mut rows = vec![["ID", "CANDIDATE", "VERDICT", "TRIALS"].map(String::from).to_vec()];
        rows.extend(evaluations.iter().map(|it| {
            let verdict = format!(
                "{}{}",
                it.qualification.verdict,
                if it.void.is_empty() { "" } else { ", void" }
            );
            vec![it.id.to_string(), it.candidate.to_string(), verdict, it.spent.tasks.to_string()]
        }));
        if evaluations.is_empty() {
            vec!["This project has no evaluations. `heeded eval init` starts one for a proposed rule.".into()]
        } else {
            show::table(&rows)
        }
    })
}

fn plain(it: &Evaluation, global: &Global) -> Vec<String> {
    let (found, heeded) = (&it.qualification, global.command_prefix());
    let style = match found.verdict {
        Verdict::Accept => GOOD,
        Verdict::Reject => BAD,
        Verdict::Inconclusive => NOTICE,
    };
    let mut lines = vec![
        format!(
            "{} {}  {}",
            Paint(STRONG, "Evaluation"),
            show::id(&it.id),
            Paint(style, found.verdict)
        ),
        row(
            "candidate",
            format!("{} {}, attempt {}", it.kind, show::id(&it.candidate), it.attempt),
        ),
        row("reader", format!("{}, generation {}", it.reader.name, it.reader.generation)),
        row("where", &it.environment),
    ];
    lines.extend(it.void.iter().map(|cause| row("void", Paint(NOTICE, safe(cause)))));
    if it.spent.tasks > 0 {
        lines.push(row(
            "trials",
            Vec::from_iter(found.trials.iter().map(|(state, count)| format!("{count} {state}")))
                .join(", "),
        ));
        lines.push(row(
            "verified",
            Vec::from_iter(found.successes.iter().map(|(arm, count)| format!("{count} {arm}")))
                .join(", "),
        ));
        lines.push(row(
            "spent",
            format!(
                "{} tokens and {:.2} USD, by the command's word",
                it.spent.tokens, it.spent.money_usd
            ),
        ));
        lines.push(heading("Gates"));
        for gate in &found.gates {
            let (style, said) = gate.passed.map_or((NOTICE, "undecided"), |yes| {
                if yes { (GOOD, "passed") } else { (BAD, "failed") }
            });
            lines.push(format!(
                "  {:<16}  {}  {}",
                gate.gate,
                Paint(style, format!("{said:<9}")),
                gate.measured
            ));
        }
    }
    lines.extend(match found.activates_until.filter(|_| it.void.is_empty()) {
        Some(until) => Some(show::next_step(format!(
            "`{heeded} {} activate {}`, before {}",
            it.kind,
            it.candidate,
            show::time(until)
        ))),
        None => (it.spent.tasks == 0 && it.void.is_empty() && it.stopped.is_none())
            .then(|| show::next_step(format!("{heeded} eval run {} -- COMMAND...", it.id))),
    });
    lines
}
