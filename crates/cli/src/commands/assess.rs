//! `heeded assess`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use heeded::agent::Request;
use heeded::{Assessment, LessonId, Outcome};

use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, row};

#[derive(clap::Args)]
#[command(override_usage = "heeded assess <DECISION> <VERDICT> --lesson <ID>... --reason <TEXT>")]
pub(crate) struct Args {
    /// The decision's id, from `recall`
    decision: String,
    /// What was done with the lessons
    #[arg(value_parser = outcome())]
    verdict: Outcome,
    /// The delivered lessons that the verdict is about
    #[arg(long = "lesson", value_name = "ID", required = true, num_args = 1..)]
    lessons: Vec<LessonId>,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// Where the decision's artifact is, if it has moved
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
}

fn outcome() -> impl TypedValueParser<Value = Outcome> {
    let names = [Outcome::Applied, Outcome::Ignored, Outcome::Refuted].map(Outcome::as_str);
    PossibleValuesParser::new(names)
        .try_map(|name| Outcome::from_name(&name).ok_or("no such verdict"))
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let verdict = Assessment::new(args.verdict, &args.reason);
    let mut assessment = args.lessons.iter().fold(verdict, Assessment::about);
    if let Some(artifact) = args.artifact {
        assessment = assessment.with_artifact_at(artifact);
    }
    record(&global.caller()?, args.decision, assessment, &args.lessons, screen)
}

pub(crate) fn record(
    caller: &Caller,
    decision: String,
    assessment: Assessment,
    lessons: &[LessonId],
    screen: &mut Screen,
) -> Done {
    let assessed = ask!(caller, Request::Assess { decision, assessment } => Assessed)?;
    match &assessed.incomplete {
        Some(error) => screen.fail_with_packet(error.clone(), &assessed.packet),
        None => screen.show(&assessed, |assessed| {
            let verb = if assessed.repeated { "Already recorded for" } else { "Recorded for" };
            vec![
                format!("{verb} {}", show::id(&assessed.decision)),
                row("status", show::status(&assessed.packet)),
                row("lessons", Vec::from_iter(lessons.iter().map(show::id)).join(" ")),
                row("helped", "unknown"),
            ]
        }),
    }
}
