//! Preflight and the statistics, on files. No store is opened.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use heeded_receipts::{Failure, Json, terminal_safe, text, visible};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Comparison, Pair, Preflight, QualifyError, compare, preflight};

const MAX_FILE_BYTES: u64 = 64 << 20;

const PREFLIGHT_EXAMPLE: &str = "Example (`heeded eval` takes the same arguments):
  heeded-qualify preflight manifest.json

`heeded eval init` writes a manifest to start from.";

const STATS_EXAMPLE: &str = r#"Example (`heeded eval` takes the same arguments):
  echo '{"episode": "a", "baseline": false, "candidate": true}
    {"episode": "b", "baseline": true, "candidate": true}' | heeded-qualify stats -"#;

/// What needs no store.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a manifest, and name every fault. Nothing runs
    #[command(after_help = PREFLIGHT_EXAMPLE)]
    Preflight {
        /// The manifest, or `-` for standard input
        manifest: PathBuf,
    },
    /// Compare two arms: the difference, and its interval clustered by episode
    #[command(after_help = STATS_EXAMPLE)]
    Stats {
        /// Lines of {"episode", "baseline": bool, "candidate": bool}, or `-` for standard input
        file: PathBuf,
    },
}

impl Command {
    /// The result, as JSON or for people, and the status to exit with.
    pub fn run(&self, as_json: bool) -> Result<(String, u8), Failure> {
        match self {
            Self::Preflight { manifest } => {
                let checked = preflight(&read_text(manifest)?, Timestamp::now());
                let text = if as_json {
                    json(checked.faults.is_empty(), &checked)
                } else {
                    plain(&checked)
                };
                Ok((text, u8::from(!checked.faults.is_empty())))
            }
            Self::Stats { file } => {
                let comparison = compare(pairs(file)?);
                Ok((if as_json { json(true, &comparison) } else { plain_stats(&comparison) }, 0))
            }
        }
    }
}

/// The text of a file of at most 64 MiB, or of standard input for `-`.
pub fn read_text(file: &Path) -> Result<String, QualifyError> {
    let text = match file.to_str() {
        Some("-") => text::read(io::stdin(), MAX_FILE_BYTES),
        _ => File::open(file)
            .map_err(|it| it.to_string())
            .and_then(|it| text::read(it, MAX_FILE_BYTES)),
    };
    text.map_err(|cause| QualifyError::Unreadable(format!("{}: {cause}", file.display())))
}

/// What `read` makes of each JSON object of a file: one to a line, or all in an array.
pub fn read_lines<T>(
    file: &Path,
    wanted: &str,
    read: impl Fn(Json) -> Option<T>,
) -> Result<Vec<T>, QualifyError> {
    let text = read_text(file)?;
    let bad = |place: String| {
        QualifyError::Unreadable(format!("{}: {place} is not {wanted}", file.display()))
    };
    if text.trim_start().starts_with('[')
        && let Ok(Json::Array(all)) = text.parse()
    {
        return (1..)
            .zip(all)
            .map(|(at, it)| read(it).ok_or_else(|| bad(format!("element {at}"))))
            .collect();
    }
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines
        .map(|(at, line)| {
            line.parse().ok().and_then(&read).ok_or_else(|| bad(format!("line {at}")))
        })
        .collect()
}

fn pairs(file: &Path) -> Result<Vec<Pair<String>>, QualifyError> {
    read_lines(file, r#"{"episode": name, "baseline": bool, "candidate": bool}"#, |line| {
        let episode = match line.get("episode")? {
            Json::String(name) => name.clone(),
            Json::Number(number) => number.as_str().to_owned(),
            _ => return None,
        };
        Some(Pair {
            episode,
            baseline: line.get("baseline")?.as_bool()?,
            candidate: line.get("candidate")?.as_bool()?,
        })
    })
}

fn json(ok: bool, result: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<T> {
        #[serde(flatten)]
        failure: Option<Failure>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        ok: bool,
        #[serde(flatten)]
        result: T,
    }
    let failure = (!ok).then(|| QualifyError::Manifest("see its faults".into()).into());
    terminal_safe(serde_json::to_string(&Envelope { failure, ok, result }).unwrap_or_default())
}

fn plain(checked: &Preflight) -> String {
    let Some(manifest) = &checked.manifest else {
        let faults = checked
            .faults
            .iter()
            .map(|it| visible(&format!("{:<18}{} {}", it.code, it.at, it.message)).into_owned());
        return Vec::from_iter(faults).join("\n");
    };
    let synthetic = if manifest.synthetic { " It is synthetic, and cannot be frozen." } else { "" };
    format!(
        "{} has no fault: {} held-out tasks in {} episodes.{synthetic}\nVerdict: {}, since nothing has been tried.",
        manifest.id,
        manifest.held_out().count(),
        manifest.episodes(),
        checked.verdict
    )
}

fn plain_stats(it: &Comparison) -> String {
    let Some(difference) = it.difference else { return "There are no pairs.".into() };
    let meaning = match (it.is_gain(), it.is_loss()) {
        (true, _) => "The interval is wholly above zero.",
        (_, true) => "The interval is wholly below zero.",
        _ => "No effect is shown.",
    };
    let [low, high] = it.interval;
    format!(
        "difference  {difference:+.3}\ninterval    {low:+.3} to {high:+.3} (95%)\nepisodes    {}, with {} pairs\n\n{meaning}",
        it.episodes, it.pairs
    )
}
