//! An audit's findings, for a person.

use heeded::sessions::Tally;
use heeded_hosts::audit::{Break, Report, RuleReport};
use jiff::Timestamp;

use super::Args;
use crate::commands::sessions::tally_in_words;
use crate::show::{self, FAINT, NOTICE, Paint, STRONG, count, heading, indented, safe};

/// Of each rule's breaks. `--breaks` and `--json` have them all.
const BREAKS_SHOWN: usize = 3;
const OMISSIONS_SHOWN: usize = 10;
const COUNTS: [&str; 4] = ["KEPT", "BROKEN", "STOPPED", "UNKNOWN"];

pub(super) fn findings(report: &Report, drafted_from: &[String], args: &Args) -> Vec<String> {
    let mut lines = vec![Paint(STRONG, extent(report)).to_string()];
    if report.sessions == 0 {
        lines.extend(where_it_looked(report));
    } else if report.rules.is_empty() {
        lines.push("There are no rules to hold them against, and none could be drafted.".into());
        lines.push(show::next_step(match drafted_from {
            [] => "write your rules in AGENTS.md, or give --rules FILE",
            _ => "heeded rule draft --prompt   # has your agent draft them",
        }));
    } else {
        let (exercised, unexercised): (Vec<_>, Vec<_>) =
            report.rules.iter().partition(|rule| rule.tally.total() > 0);
        lines.extend(totals(&exercised));
        let most_breaks = if args.breaks { usize::MAX } else { BREAKS_SHOWN };
        lines.extend(exercised.iter().flat_map(|rule| details(rule, args.by_week, most_breaks)));
        if !unexercised.is_empty() {
            let ids = Vec::from_iter(unexercised.iter().map(|rule| rule.id.as_str())).join(", ");
            lines
                .push(format!("\nNot exercised, since nothing that they are about came up: {ids}"));
        }
        if let [first, more @ ..] = drafted_from {
            let more = if more.is_empty() {
                String::new()
            } else {
                format!(" and {}", count(more.len(), "more file"))
            };
            lines.push(format!(
                "\nThese rules were drafted just now from {}{more}, and are not in force.",
                safe(first)
            ));
            lines.push(show::next_step("heeded rule draft --write"));
        }
    }
    lines.extend(omissions(report));
    lines
}

/// What some rules would have stopped, had they been in force.
pub(in crate::commands) fn what_would_have_happened(report: &Report) -> Vec<String> {
    let mut lines = vec![heading(&format!("In the past: {}", extent(report)))];
    if report.sessions == 0 {
        lines.extend(where_it_looked(report));
    }
    for rule in report.rules.iter().filter(|_| report.sessions > 0) {
        let stops = (rule.tally.broken + rule.tally.stopped) as usize;
        let mut line = match stops {
            0 => format!("{}  would have stopped nothing", show::id(&rule.id)),
            _ => format!("{}  would have stopped {}", show::id(&rule.id), count(stops, "step")),
        };
        if rule.tally.unknown > 0 {
            line += &format!(", and perhaps {} more", rule.tally.unknown);
        }
        lines.push(line);
        lines.extend(rule.breaks.iter().rev().take(BREAKS_SHOWN).rev().flat_map(one_break));
    }
    lines.extend(omissions(report));
    lines
}

fn extent(report: &Report) -> String {
    if report.sessions == 0 {
        return "No session was found.".into();
    }
    let days = match report.from.map(day).zip(report.to.map(day)) {
        Some((from, to)) if from == to => format!(", on {from}"),
        Some((from, to)) => format!(", from {from} to {to}"),
        None => String::new(),
    };
    format!(
        "{}, with {}{days}",
        count(report.sessions, "session"),
        count(report.calls as usize, "call")
    )
}

fn where_it_looked(report: &Report) -> Vec<String> {
    if report.transcripts > 0 {
        return vec!["There are transcripts, but nothing in them is as recent as --since.".into()];
    }
    let mut lines = vec!["None of these folders has a transcript from this repository:".to_owned()];
    lines.extend(report.searched.iter().map(|folder| format!("  {}", safe(folder))));
    lines.push("Transcripts that are kept elsewhere can be given by their paths.".into());
    lines
}

fn totals(rules: &[&RuleReport]) -> Vec<String> {
    let rows = rules.iter().map(|rule| (rule.id.to_string(), rule.tally));
    let table = if rules.is_empty() { Vec::new() } else { table_of("RULE", rows) };
    [String::new()].into_iter().filter(|_| !rules.is_empty()).chain(table).collect()
}

fn table_of(first_column: &str, rows: impl Iterator<Item = (String, Tally)>) -> Vec<String> {
    let header = [first_column].into_iter().chain(COUNTS).map(String::from).collect();
    let row = |(name, tally): (String, Tally)| {
        let counts = [tally.kept, tally.broken, tally.stopped, tally.unknown];
        [name].into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    show::table(&Vec::from_iter([header].into_iter().chain(rows.map(row))))
}

fn details(rule: &RuleReport, by_week: bool, most_breaks: usize) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(split) = rule.split.as_ref().filter(|split| split.before.total() > 0) {
        let since = match split.after.total() {
            0 => "nothing that it is about has come up".into(),
            _ => tally_in_words(split.after),
        };
        lines.push(format!(
            "  Before it came into force, on {}: {}",
            day(split.at),
            tally_in_words(split.before)
        ));
        lines.push(format!("  Since then: {since}"));
    }
    if by_week {
        let weeks = rule.weeks.iter().map(|week| (week.week.to_string(), week.tally));
        lines.extend(table_of("WEEK OF", weeks).into_iter().map(|line| format!("  {line}")));
    }
    let hidden = rule.breaks.len().saturating_sub(most_breaks);
    lines.extend(rule.breaks.iter().skip(hidden).flat_map(one_break));
    lines.extend((hidden > 0).then(|| format!("  and {hidden} earlier, which --breaks lists")));
    if !lines.is_empty() {
        lines.insert(0, format!("\n{}  {}", show::id(&rule.id), safe(&rule.sentence)));
    }
    lines
}

fn one_break(broken: &Break) -> [String; 2] {
    let when = broken.at.map(|at| format!("{}  ", at.strftime("%Y-%m-%d %H:%M")));
    let when = when.unwrap_or_default();
    let place = format!("{}:{}", safe(&broken.transcript), broken.line);
    let margin = 2 + when.len();
    [
        format!("  {}{}", Paint(FAINT, when), indented(&broken.command, margin)),
        format!("{:margin$}{}", "", Paint(FAINT, place)),
    ]
}

/// The lines and files that could not be read.
pub(super) fn omissions(report: &Report) -> Vec<String> {
    let section = |title: String, total: usize, named: Vec<String>| {
        let shown =
            named.into_iter().take(OMISSIONS_SHOWN).map(|line| format!("  {}", safe(&line)));
        let more = total.checked_sub(OMISSIONS_SHOWN).filter(|more| *more > 0);
        let more = more.map(|more| format!("  and {more} more"));
        let title = format!("\n{}", Paint(NOTICE, title));
        [title].into_iter().chain(shown).chain(more).filter(move |_| total > 0)
    };
    let unreadable = report.unreadable.iter();
    let unreadable =
        unreadable.map(|line| format!("{}:{}: {}", line.transcript, line.line, line.cause));
    let skipped = report.skipped.iter().map(|file| format!("{}: {}", file.file, file.cause));
    let line_count = report.unreadable_lines as usize;
    let file_count = report.skipped.len();
    let lines = section(
        format!("Could not read {}:", count(line_count, "line")),
        line_count,
        unreadable.collect(),
    );
    let files =
        section(format!("Left out {}:", count(file_count, "file")), file_count, skipped.collect());
    lines.chain(files).collect()
}

fn day(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d").to_string()
}
