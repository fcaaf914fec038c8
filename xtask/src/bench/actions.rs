//! Action rules on real commands: whether they are judged rightly, and how fast.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use heeded_actions::shell;
use heeded_guard::{ActionVerdict, RuleSet, parse_any_rules};
use serde::Deserialize;

use super::measure::{percentile, report};

/// The commands that the labels are about.
const LABELLED: [&str; 11] = [
    "git push",
    "git commit",
    "git stash",
    "git reset --hard",
    "git checkout",
    "go test",
    "gh pr create",
    "gofmt",
    "rm",
    "npm",
    "head",
];

#[derive(Deserialize)]
struct Row {
    command: String,
    runs: Vec<String>,
}

pub(super) fn run(file: &Path) -> Result<()> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let rows = text.lines().map(serde_json::from_str).collect::<Result<Vec<Row>, _>>()?;
    accuracy(&rows)?;
    speed(&rows)
}

fn accuracy(rows: &[Row]) -> Result<()> {
    let rules = rule_set(LABELLED.map(|pattern| format!("runs = '{pattern}'")))?;
    let mut misses = 0;
    let mut false_stops = 0;
    let mut undecided = 0;
    for (line, row) in (1..).zip(rows) {
        let action = shell(&row.command);
        undecided += usize::from(action.unknown.is_some());
        let objections = rules.judge(&action).objections;
        for (number, pattern) in LABELLED.iter().enumerate() {
            let is_stopped =
                objections.iter().any(|found| found.rule.as_str() == format!("r{number}"));
            let (count, fault) = match (row.runs.iter().any(|label| label == pattern), is_stopped) {
                (true, false) => (&mut misses, "missed"),
                (false, true) => (&mut false_stops, "falsely stopped"),
                _ => continue,
            };
            *count += 1;
            println!("  line {line}: {fault} `{pattern}`");
        }
    }
    let labels: usize = rows.iter().map(|row| row.runs.len()).sum();
    report(
        "Real commands, 11 rules",
        format!(
            "{} commands, {labels} labels: {misses} missed, {false_stops} false stops, {undecided} lines not wholly known",
            rows.len()
        ),
    );
    Ok(())
}

/// Every rule is evaluated for every command, since they all have the same effect.
pub(super) fn hundred_rules() -> String {
    let programs = ["git", "go", "pnpm", "cargo", "gh", "docker", "make"];
    let on_commands =
        (0..59).map(|n| format!("runs = '{} task{n} --flag'", programs[n % programs.len()]));
    let on_paths = (0..15).map(|n| format!("writes = ['gen{n}/**', '*.lock{n}']"));
    let on_reads = (0..5).map(|n| format!("reads = '.env{n}'"));
    let on_text = (0..8).map(|n| format!(r"adds = '\bdebug{n}\('"));
    let on_messages =
        ["message = { forbid = '^WIP' }", "message = { require = '^.{1,72}$' }"].map(String::from);
    let labelled = LABELLED.map(|pattern| format!("runs = '{pattern}'"));
    rule_file(
        on_commands
            .chain(on_paths)
            .chain(on_reads)
            .chain(on_text)
            .chain(on_messages)
            .chain(labelled),
    )
}

fn speed(rows: &[Row]) -> Result<()> {
    let rules = RuleSet::of_any(parse_any_rules(&hundred_rules())?);
    let time = |row: &Row| {
        let started = Instant::now();
        black_box(rules.judge(&shell(black_box(&row.command))).verdict == ActionVerdict::Allow);
        started.elapsed().as_secs_f64() * 1e6
    };
    let times: Vec<_> = (0..5).flat_map(|_| rows.iter().map(time)).collect();
    let at = |percent| percentile(times.iter().copied(), percent);
    report(
        "Parsing and 100 action rules",
        format!("median {:.0} µs, p95 {:.0} µs", at(50), at(95)),
    );
    Ok(())
}

fn rule_set(keys: impl IntoIterator<Item = String>) -> Result<RuleSet> {
    Ok(RuleSet::of_any(parse_any_rules(&rule_file(keys))?))
}

fn rule_file(keys: impl IntoIterator<Item = String>) -> String {
    let rule = |(number, keys)| format!("[[rule]]\nid = 'r{number}'\ndeny = true\n{keys}\n");
    keys.into_iter().enumerate().map(rule).collect()
}
