//! `heeded export`

use std::path::PathBuf;

use heeded::evidence::Name;
use heeded::recovery::{Consent, Format, Preview};
use serde_json::json;

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, count, path, quoted, row, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the exact examples that a recipient would get, and their digest
    Preview(Choice),
    /// Consent to one preview, for one purpose
    Consent {
        #[command(flatten)]
        choice: Choice,
        /// The preview's digest, or its first 12 digits
        #[arg(long)]
        digest: String,
        /// What the examples are for
        #[arg(long)]
        purpose: String,
    },
    /// Write what was consented to, encrypted with age
    Write { consent: String, file: PathBuf },
    /// Take a consent back
    Withdraw { consent: String },
    /// List the consents
    Consents,
    /// Write the active lessons, in plain text, to a file that imports again
    Lessons {
        /// A new file. It is JSON Lines if its name ends in .jsonl, .ndjson or .json, and else Markdown
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// The recipient's age public key
    #[arg(long, value_name = "age1...")]
    to: String,
    /// Only this run (repeatable) [default: all]
    #[arg(long = "run", value_name = "NAME")]
    runs: Vec<Name>,
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let (service, heeded) = (global.owner()?, global.command_prefix());
    match command {
        Command::Preview(choice) => screen
            .show(&service.preview_export(&choice.to, &choice.runs)?, |it| {
                preview(it, &choice, &heeded)
            }),
        Command::Consent { choice, digest, purpose } => {
            screen.show(&service.consent(&choice.to, &choice.runs, &digest, &purpose)?, |it| {
                [
                    consents(std::slice::from_ref(it)),
                    vec![show::next_step(format!("{heeded} export write {} examples.age", it.id))],
                ]
                .concat()
            })
        }
        Command::Write { consent, file } => {
            screen.show(&service.export_examples(&consent, &file)?, |it| {
                vec![format!(
                    "Wrote {} to {}. Its recipient opens it with `age --decrypt -i KEY`.",
                    count(it.records, "example"),
                    path(&file)
                )]
            })
        }
        Command::Withdraw { consent } => screen
            .show(&service.withdraw_consent(&consent)?, |it| consents(std::slice::from_ref(it))),
        Command::Consents => {
            let all = service.consents()?;
            screen.show(&json!({ "consents": all }), |_| {
                if all.is_empty() {
                    vec!["Nothing has been consented to, so no example can be exported.".into()]
                } else {
                    consents(&all)
                }
            })
        }
        Command::Lessons { file } => {
            let is_json = ["jsonl", "ndjson", "json"]
                .iter()
                .any(|it| file.extension().is_some_and(|end| end.eq_ignore_ascii_case(it)));
            let format = if is_json { Format::JsonLines } else { Format::Markdown };
            screen.show(&service.export_lessons(format, &file)?, |it| {
                vec![format!(
                    "Wrote {} to {}, not encrypted.",
                    count(it.records, "lesson"),
                    path(&file)
                )]
            })
        }
    }
}

fn preview(preview: &Preview, choice: &Choice, heeded: &str) -> Vec<String> {
    let mut lines = Vec::from_iter(
        preview
            .examples
            .iter()
            .map(|it| safe(&serde_json::to_string(it).unwrap_or_default()).into_owned()),
    );
    lines.push(show::heading(&count(preview.examples.len(), "verified example")));
    lines.extend([row("recipient", &preview.recipient), row("digest", preview.sha256)]);
    if !preview.excluded.is_empty() {
        lines.push(show::heading("Left out"));
        lines.extend(preview.excluded.iter().map(|it| {
            row(it.reason.as_str(), safe(it.run.as_ref().map_or("a forgotten run", Name::as_str)))
        }));
    }
    let runs =
        String::from_iter(choice.runs.iter().map(|it| format!(" --run={}", quoted(it.as_str()))));
    let next = format!(
        "{heeded} export consent --to {}{runs} --digest {:.12} --purpose TEXT",
        preview.recipient,
        preview.sha256.to_string()
    );
    lines.extend((!preview.examples.is_empty()).then(|| show::next_step(next)));
    lines
}

fn consents(consents: &[Consent]) -> Vec<String> {
    let cells = |it: &Consent| {
        let digest = format!("{:.12}", it.terms.sha256.to_string());
        vec![
            it.id.clone(),
            it.state.to_string(),
            digest,
            format!("{:.16}...", it.terms.recipient),
            it.terms.purpose.clone(),
        ]
    };
    let header = ["ID", "STATE", "DIGEST", "RECIPIENT", "PURPOSE"].map(String::from).to_vec();
    show::table(&Vec::from_iter([header].into_iter().chain(consents.iter().map(cells))))
}
