//! `heeded rule draft`

mod plain;

use std::path::PathBuf;

use heeded::checkout::RuleFile;
use heeded::drafts::{Advice, Draft, Drafting, Fate, Stale, brief};
use heeded::{Error, Project};
use heeded_hosts::audit::{Audit, Break};
use heeded_receipts::Json;
use serde::Serialize;
use serde_json::json;

use super::audit::with_progress;
use crate::global::Global;
use crate::screen::{Done, Screen};
pub(super) use plain::in_brief;

const EXAMPLES: &str = "Examples:
  heeded rule draft                  this repository's drafts, as TOML
  heeded rule draft --write          add them to .heeded/rules.toml
  heeded rule draft --prompt         a brief from which your agent drafts the rest";

/// A draft is noisy if it would have stopped this many steps, and one of every so many calls.
const NOISY_STOPS: u64 = 10;
const NOISY_ONE_IN: u64 = 20;
const STOPS_SHOWN: usize = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Rule files such as AGENTS.md [default: all that this repository has]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Add the new drafts to .heeded/rules.toml
    #[arg(long)]
    write: bool,
    /// List the directives that stay advice, each with the reason
    #[arg(long)]
    advice: bool,
    /// Print a brief from which a model drafts rules for those
    #[arg(long, conflicts_with_all = ["write", "advice"])]
    prompt: bool,
    /// Keep the drafts that would have stopped much of your past work
    #[arg(long)]
    noisy: bool,
    /// Try the drafts on these transcripts [default: this repository's]
    #[arg(long, value_name = "TRANSCRIPT", num_args = 1..)]
    history: Vec<PathBuf>,
}

/// A draft, with what it would have done.
#[derive(Serialize)]
pub(super) struct Tried {
    #[serde(skip)]
    pub(super) draft: Draft,
    #[serde(skip)]
    sentence: String,
    /// Its keys, as in a rule file.
    #[serde(skip)]
    keys: Json,
    id: String,
    /// How many past steps it would have stopped, and the latest of them.
    would_stop: u64,
    examples: Vec<Break>,
    pub(super) noisy: bool,
    /// What `--write` does with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    fate: Option<Fate>,
}

/// All the drafts of some files.
pub(super) struct Findings {
    pub(super) drafting: Drafting,
    pub(super) tried: Vec<Tried>,
    sessions: usize,
    calls: u64,
}

#[derive(Serialize)]
struct Output<'a> {
    files: &'a [String],
    rules: Vec<&'a Json>,
    advice: &'a [Advice],
    /// One for each draft, those that are left out included.
    drafts: &'a [Tried],
    stale: &'a [Stale],
    sessions: usize,
    calls: u64,
    written: bool,
}

pub(crate) fn run(args: &Args, global: &Global, screen: &mut Screen) -> Done {
    let project = global.project()?;
    let drafting = Drafting::of(&project, &args.files)?;
    if args.prompt {
        let brief = brief(&drafting.drafts);
        return screen.show(&json!({ "prompt": brief }), |_| plain::safe_lines(&brief));
    }
    let mut findings = Findings::of(drafting, &project, args.history.clone())?;
    let file = RuleFile::of(&project, &global.home_folder().unwrap_or_default());
    let is_wanted = |tried: &Tried| args.noisy || !tried.noisy;
    let wanted = Vec::from_iter(
        findings.tried.iter().filter(|tried| is_wanted(tried)).map(|tried| tried.draft.clone()),
    );
    let fates = match (&file, args.write) {
        (Some(file), true) => findings.drafting.write(&wanted, file)?,
        (Some(file), false) => findings.drafting.fates(&wanted, file).unwrap_or_default(),
        (None, true) => {
            return Err(Error::new(
                "project_unknown",
                "this project has no folder to write to",
                "run it in a checkout",
            )
            .into());
        }
        (None, false) => Vec::new(),
    };
    findings
        .tried
        .iter_mut()
        .filter(|tried| is_wanted(tried))
        .zip(fates)
        .for_each(|(tried, fate)| tried.fate = Some(fate));
    let stale = file.and_then(|file| file.stale_rules().ok()).unwrap_or_default();
    let shown = Vec::from_iter(findings.tried.iter().filter(|tried| is_wanted(tried)));
    let output = Output {
        files: &findings.drafting.files,
        rules: shown.iter().map(|tried| &tried.keys).collect(),
        advice: &findings.drafting.drafts.advice,
        drafts: &findings.tried,
        stale: &stale,
        sessions: findings.sessions,
        calls: findings.calls,
        written: args.write,
    };
    let notes = plain::notes(&findings, &stale, args, &global.command_prefix());
    if args.write || global.json {
        return screen.show(&output, |_| [plain::written(&findings), notes].concat());
    }
    // Standard output is the TOML alone, so that it can be saved as a rule file.
    screen.show(&output, |_| plain::toml(&shown, &findings, args.advice))?;
    screen.flush()?;
    notes.iter().for_each(|note| anstream::eprintln!("{note}"));
    Ok(())
}

impl Findings {
    /// Tries the drafts on these transcripts or, with none, on the project's.
    pub(super) fn of(
        drafting: Drafting,
        project: &Project,
        transcripts: Vec<PathBuf>,
    ) -> heeded::Result<Self> {
        let rules = drafting.rules();
        let audit =
            (!rules.is_empty()).then(|| Audit::new(project, rules.clone()).of_paths(transcripts));
        let report = audit.as_ref().map(with_progress).transpose()?;
        let (sessions, calls) =
            report.as_ref().map_or((0, 0), |report| (report.sessions, report.calls));
        let mut tried = Vec::new();
        for (draft, rule) in drafting.drafts.rules.iter().zip(rules) {
            let past =
                report.iter().flat_map(|report| &report.rules).find(|past| past.id == *rule.id());
            let would_stop = past.map_or(0, |past| past.tally.broken + past.tally.stopped);
            let breaks = past.map_or(&[][..], |past| &past.breaks);
            tried.push(Tried {
                draft: draft.clone(),
                sentence: rule.sentence(),
                keys: rule.to_json(),
                id: draft.id.clone(),
                would_stop,
                examples: breaks[breaks.len().saturating_sub(STOPS_SHOWN)..].to_vec(),
                noisy: would_stop >= NOISY_STOPS && would_stop * NOISY_ONE_IN >= calls,
                fate: None,
            });
        }
        Ok(Self { drafting, tried, sessions, calls })
    }
}
