//! `heeded recall`

use std::path::PathBuf;

use heeded::agent::Request;
use heeded::{ErrorKind, Heeded, Question, Recall, Status, Token};
use jiff::Timestamp;
use serde_json::json;

use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::input;
use crate::screen::{Done, Screen};
use crate::show::{self, NOTICE, Paint, STRONG, quoted, row};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A question, prompt or task, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true)]
    question: String,
    /// Recall straight from this rule file or folder, and store nothing (repeatable)
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    asking: Asking,
}

/// What a recall takes besides its question.
#[derive(clap::Args)]
pub(crate) struct Asking {
    /// Bind the decision to this file, which must be unchanged when it is assessed
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
    /// A file being worked on: deliver the lessons tied to it (repeatable)
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Deliver at most this many, pinned ones included [default: 20, of which 5 by relevance]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: Option<u8>,
    /// The surface to ask at [default: agent.recall, or the only one]
    #[arg(long, value_name = "NAME", help_heading = CONFIGURED)]
    surface: Option<Token>,
    /// The agent that this is for
    #[arg(long, value_name = "NAME", help_heading = CONFIGURED)]
    agent: Option<Token>,
    /// The user that this is for
    #[arg(long, value_name = "NAME", help_heading = CONFIGURED)]
    user: Option<Token>,
    /// The session that this is in
    #[arg(long, value_name = "NAME", help_heading = CONFIGURED)]
    session: Option<Token>,
    /// The revision that the work and its source are at
    #[arg(long, value_name = "REV", help_heading = CONFIGURED)]
    revision: Option<Token>,
    /// When the source was last seen, as in 2030-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", help_heading = CONFIGURED)]
    source_observed_at: Option<Timestamp>,
}

const CONFIGURED: &str = "For an applied configuration";

impl Asking {
    pub(super) fn refine(self, mut question: Question) -> Question {
        question = self.files.into_iter().fold(question, Question::touching);
        question = self.artifact.into_iter().fold(question, Question::about);
        question = self.limit.map(usize::from).into_iter().fold(question, Question::limit);
        question = self.surface.into_iter().fold(question, Question::at_surface);
        question = self.agent.into_iter().fold(question, Question::for_agent);
        question = self.user.into_iter().fold(question, Question::for_user);
        question = self.session.into_iter().fold(question, Question::in_session);
        question = self.revision.into_iter().fold(question, Question::at_revision);
        self.source_observed_at.into_iter().fold(question, Question::source_observed_at)
    }
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let question = args.asking.refine(read_question(&args.question)?);
    if args.from.is_empty() {
        return from_store(&global.caller()?, question, screen);
    }
    let recall = Heeded::recall_from(&args.from, &global.project()?, question)?;
    screen.show(&recall, |recall| plain(recall, &args.from, &global.command_prefix()))
}

pub(crate) fn from_store(caller: &Caller, question: Question, screen: &mut Screen) -> Done {
    let recall = match ask!(caller, Request::Recall(question) => Recall) {
        Err(error) if error.kind() == ErrorKind::RecallDisabled => return switched_off(screen),
        recall => recall?,
    };
    let heeded = &caller.heeded;
    let mut lines = plain(&recall, &[], heeded);
    if recall.packet.status == Status::Empty
        && let Some(owner) = &caller.owner
        && !owner.has_had_lessons()?
    {
        let advice = format!("this project has no lessons yet: `{heeded} import AGENTS.md`");
        lines.push(show::next_step(advice));
    }
    screen.show(&recall, |_| lines)
}

pub(super) fn read_question(argument: &str) -> heeded::Result<Question> {
    Ok(Question::new(&input::text(argument, "question", "text_too_long")?))
}

/// No result is not a failure: the caller goes on as it would without memory.
pub(super) fn switched_off(screen: &mut Screen) -> Done {
    let nothing = json!({ "status": "disabled", "decision": null, "lessons": [], "packet": null });
    screen.show(&nothing, |_| vec!["Recall is switched off.".into()])
}

pub(super) fn plain(recall: &Recall, from: &[PathBuf], heeded: &str) -> Vec<String> {
    let mut lines = [lessons(recall), receipt(recall)].concat();
    lines.extend(next_step(recall, from, heeded));
    lines
}

fn lessons(recall: &Recall) -> Vec<String> {
    let ranked =
        |(rank, it): (_, &heeded::Delivered)| show::ranked(rank, &it.lesson, recall.stored);
    let mut lines: Vec<_> = (1..).zip(&recall.lessons).map(ranked).collect();
    if recall.left_out > 0 {
        let said = format!("{} more did not fit the limit or the byte budget.", recall.left_out);
        lines.push(Paint(NOTICE, said).to_string());
    } else if lines.is_empty() {
        lines.push(match (recall.packet.filtered_count as usize, recall.packet.status) {
            (0, Status::Empty) => "No lesson bears on this.".into(),
            (found @ 1.., _) => format!(
                "The provider found {}, and none could be used. Check the corpus's location and scope.",
                show::count(found, "item")
            ),
            _ => "No lesson was delivered.".into(),
        });
    }
    for file in recall.read.iter().flat_map(|read| &read.files) {
        let losses = super::import::skips(file, true);
        if !losses.is_empty() {
            lines.push(format!("\nIn {}:", show::safe(&file.file)));
            lines.extend(losses);
        }
    }
    lines
}

/// The receipt's id, and whatever went wrong. `why` and `--json` have the rest.
fn receipt(recall: &Recall) -> Vec<String> {
    let mut lines = vec![match &recall.read {
        Some(read) => format!(
            "\nFound {} of {}. Nothing was stored.",
            recall.lessons.len(),
            show::count(read.added, "lesson")
        ),
        None if recall.stored => {
            format!("\n{} {}", Paint(STRONG, "Receipt"), show::id(&recall.decision))
        }
        None => "\nNo receipt was stored.".into(),
    }];
    if !matches!(recall.packet.status, Status::ContextDelivered | Status::Empty) {
        lines.push(row("status", show::status(&recall.packet)));
    }
    if matches!(recall.artifact, heeded::Artifact::File { .. }) {
        lines.push(row("about", show::artifact(&recall.artifact, &recall.packet)));
    }
    lines.extend(show::why_rows(&recall.why));
    lines
}

fn next_step(recall: &Recall, from: &[PathBuf], heeded: &str) -> Option<String> {
    let first = &recall.lessons.first()?.lesson;
    Some(show::next_step(if recall.stored {
        let (decision, lesson) = (&recall.decision, quoted(first.id.as_str()));
        // A server cannot find the file by itself.
        let artifact = match &recall.artifact {
            heeded::Artifact::File { path } => format!(" --artifact {}", quoted(path)),
            _ => String::new(),
        };
        format!(
            "{heeded} assess {decision} applied --lesson {lesson}{artifact} --reason \"...\"   # or ignored, or refuted"
        )
    } else {
        let files =
            Vec::from_iter(from.iter().map(|file| quoted(&file.to_string_lossy()))).join(" ");
        format!("`{heeded} import {files}` keeps these lessons, so that their use can be recorded")
    }))
}
