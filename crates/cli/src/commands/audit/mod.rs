//! `heeded audit`

mod plain;

use std::path::PathBuf;

use heeded::checkout::RuleFile;
use heeded::drafts::Drafting;
use heeded::guard::{AnyRule, load_any_rules};
use heeded::{Error, Project, Token};
use heeded_hosts::audit::{Audit, Report};
use heeded_receipts::time;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::global::Global;
use crate::progress::Bar;
use crate::screen::{Done, Screen};
pub(super) use plain::what_would_have_happened;

const EXAMPLES: &str = "Examples:
  heeded audit                       this repository's sessions, against its rules
  heeded audit --since 14d --by-week
  heeded audit ~/Downloads/session.jsonl --rules rules.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Transcripts of Claude Code, Codex, Gemini CLI or Copilot CLI, or folders of them [default: this repository's]
    #[arg(value_name = "TRANSCRIPT")]
    paths: Vec<PathBuf>,
    /// A rule file [default: the rules in force, and those of .heeded/rules.toml; with none, drafts from AGENTS.md]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// Count only what was done since a date, a time or an age, such as 2026-01-31 or 14d
    #[arg(long, value_name = "WHEN", value_parser = time_or_age)]
    since: Option<Timestamp>,
    /// Give the counts for each week
    #[arg(long)]
    by_week: bool,
    /// List every break, and not only each rule's latest three
    #[arg(long)]
    breaks: bool,
    /// Print CSV: a row for each rule, or with --by-week or --breaks, for each of those
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

/// The rules that an audit is about.
#[derive(Default)]
struct Chosen {
    rules: Vec<AnyRule>,
    /// When those that are in force came into force.
    in_force_since: Vec<(Token, Timestamp)>,
    /// The files that they were drafted from, if the project has no rules of its own.
    drafted_from: Vec<String>,
}

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    report: Report,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    drafted_from: Vec<String>,
}

fn time_or_age(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || time::ago(Timestamp::now(), text.parse().ok()?);
    let found = time::instant(text).or_else(in_utc).or_else(ago);
    found.ok_or(
        "give a date such as 2026-01-31, a time such as 2026-01-31T09:00Z, or an age such as 14d",
    )
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    if args.csv && args.by_week && args.breaks {
        let message = "one CSV table cannot hold both weeks and breaks";
        return Err(Error::new("usage", message, "leave out --by-week or --breaks").into());
    }
    let project = global.project()?;
    let chosen = match &args.rules {
        Some(file) => {
            Chosen { rules: load_any_rules(file).map_err(Error::from)?, ..Chosen::default() }
        }
        None => projects_rules(&project, global)?,
    };
    let audit = Audit::new(&project, chosen.rules).of_paths(args.paths.clone());
    let report = with_progress(&audit.since(args.since).split_at(chosen.in_force_since))?;
    if !args.csv {
        let output = Output { report, drafted_from: chosen.drafted_from };
        return screen
            .show(&output, |output| plain::findings(&output.report, &output.drafted_from, &args));
    }
    screen.print(&match (args.by_week, args.breaks) {
        (true, _) => report.weeks_as_csv(),
        (_, true) => report.breaks_as_csv(),
        _ => report.rules_as_csv(),
    })?;
    // A table has no place for these, and they must not go unsaid.
    plain::omissions(&report).iter().for_each(|line| anstream::eprintln!("{line}"));
    Ok(())
}

/// An agent, or a machine that uses a server, cannot list the rules in force, and has the file's alone.
fn projects_rules(project: &Project, global: &Global) -> heeded::Result<Chosen> {
    let mut chosen = Chosen::default();
    if !global.is_agent() {
        for (rule, since) in global.owner()?.rules_in_force()? {
            chosen.in_force_since.push((rule.id().clone(), since));
            chosen.rules.push(rule);
        }
    }
    if let Some(file) = RuleFile::of(project, &global.home_folder().unwrap_or_default()) {
        chosen.rules.extend(file.rules()?);
    }
    if chosen.rules.is_empty() {
        let drafting = Drafting::of(project, &[])?;
        chosen.rules = drafting.rules();
        chosen.drafted_from = drafting.files;
    }
    Ok(chosen)
}

pub(super) fn with_progress(audit: &Audit) -> heeded::Result<Report> {
    let mut bar = Bar::new();
    bar.show("Finding", None);
    audit.run(|done, total| bar.show("Reading", Some((done, total))))
}
