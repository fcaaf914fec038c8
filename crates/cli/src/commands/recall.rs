//! `heeded recall`

use std::path::PathBuf;

use heeded::{Heeded, Question, Recall};

use crate::args::Global;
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
    /// Bind the decision to this file, which must be unchanged when it is assessed
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
    /// A file being worked on: deliver the lessons tied to it (repeatable)
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Deliver at most this many, pinned ones included [default: 20, of which 5 by relevance]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=100))]
    limit: Option<u8>,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let text = input::text(&args.question, "question", "text_too_long")?;
    let mut question = args.files.iter().fold(Question::new(&text), Question::touching);
    if let Some(artifact) = &args.artifact {
        question = question.about(artifact);
    }
    if let Some(limit) = args.limit {
        question = question.limit(limit.into());
    }
    let recall = match args.from.as_slice() {
        [] => global.service()?.recall(question)?,
        files => Heeded::recall_from(files, &global.project()?, question)?,
    };
    screen.show(&recall, |recall| {
        let mut lines = [lessons(recall), receipt(recall)].concat();
        lines.extend(next_step(recall, &args.from, &global.command_prefix()));
        lines
    })
}

fn lessons(recall: &Recall) -> Vec<String> {
    let ranked =
        |(rank, it): (_, &heeded::Delivered)| show::ranked(rank, &it.lesson, recall.stored);
    let mut lines: Vec<_> = (1..).zip(&recall.lessons).map(ranked).collect();
    if recall.left_out > 0 {
        let said = format!("{} more did not fit the limit or the byte budget.", recall.left_out);
        lines.push(Paint(NOTICE, said).to_string());
    } else if lines.is_empty() {
        lines.push("No lesson bears on this.".into());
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

fn receipt(recall: &Recall) -> Vec<String> {
    let kept = if recall.stored { "" } else { " (not stored)" };
    let delivered = match &recall.read {
        Some(read) => format!("{} of {}", recall.lessons.len(), show::count(read.added, "lesson")),
        None => show::count(recall.lessons.len(), "lesson"),
    };
    let mut lines = vec![
        format!("\n{} {}{kept}", Paint(STRONG, "Receipt"), show::id(&recall.decision)),
        row("status", show::status(&recall.packet)),
        row("delivered", delivered),
    ];
    lines.extend((!recall.lessons.is_empty()).then(|| row("applied", "unknown until assessed")));
    lines.push(row("artifact", show::artifact(&recall.artifact, &recall.packet)));
    lines.extend(recall.read_authority.iter().map(|it| row("read by", show::read_authority(it))));
    lines.extend(show::why_rows(&recall.why));
    lines
}

fn next_step(recall: &Recall, from: &[PathBuf], heeded: &str) -> Option<String> {
    let first = &recall.lessons.first()?.lesson;
    Some(show::next_step(if recall.stored {
        let (decision, lesson) = (&recall.decision, quoted(first.id.as_str()));
        format!(
            "{heeded} assess {decision} applied|ignored|refuted --lesson {lesson} --reason \"...\""
        )
    } else {
        let files =
            Vec::from_iter(from.iter().map(|file| quoted(&file.to_string_lossy()))).join(" ");
        format!("`{heeded} import {files}` keeps these lessons, so that their use can be recorded")
    }))
}
