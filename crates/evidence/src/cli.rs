//! Checking recorded runs. No store is opened.

use std::collections::BTreeSet;
use std::path::PathBuf;

use heeded_receipts::{Failure, Json, visible};
use serde::Serialize;

use crate::recorded::{self, Checked, CheckedRun, Reading, Recording, Trials};
use crate::{Action, Difference, Kind, Name, Rate, State};

/// The rest are counted, and JSON has them all.
const DIFFERENCES_SHOWN: usize = 3;

/// Check recorded runs against what they required, with no set-up
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    source: Source,
}

/// A file of recorded runs, and how to read it.
#[derive(clap::Args)]
pub struct Source {
    /// Lines of {"run", "required", "calls"}, OpenAI-style chat transcripts or tau-bench results;
    /// or `-` for standard input
    file: PathBuf,
    /// The agent of runs that name none
    #[arg(long, value_name = "NAME")]
    agent: Option<Name>,
    /// Its version
    #[arg(long, value_name = "NAME")]
    agent_version: Option<Name>,
    /// Put this in front of each run's name
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,
    /// In a transcript, this tool changes nothing (repeatable) [default: get_*, list_* and the like]
    #[arg(long = "read", value_name = "TOOL")]
    reads: Vec<String>,
    /// In a transcript, this tool is a write, whatever its name (repeatable)
    #[arg(long = "write", value_name = "TOOL")]
    writes: Vec<String>,
}

impl Source {
    /// The file's runs.
    pub fn load(&self) -> Result<Recording, Failure> {
        let reads = self.reads.iter().map(|it| (it.clone(), Kind::Read));
        let kinds = reads.chain(self.writes.iter().map(|it| (it.clone(), Kind::Write))).collect();
        let (agent, version) = (self.agent.clone(), self.agent_version.clone());
        Ok(recorded::load(
            &self.file,
            &Reading { agent, version, prefix: self.prefix.clone(), kinds },
        )?)
    }
}

impl Check {
    /// The result, as JSON or for people.
    pub fn run(&self, as_json: bool) -> Result<String, Failure> {
        #[derive(Serialize)]
        struct Success<'a> {
            ok: bool,
            #[serde(flatten)]
            checked: &'a Checked,
            taken_for_reads: &'a BTreeSet<String>,
        }
        let Recording { runs, taken_for_reads } = &self.source.load()?;
        let checked = &recorded::check(runs);
        if as_json {
            let text = serde_json::to_string(&Success { ok: true, checked, taken_for_reads });
            return Ok(heeded_receipts::terminal_safe(text.unwrap_or_default()));
        }
        let mut lines = Vec::from_iter(checked.runs.iter().flat_map(misses));
        lines.extend((!lines.is_empty()).then(String::new));
        let summary = &checked.summary;
        lines.extend(
            [trials("complete", &summary.complete), trials("end state", &summary.end_state)]
                .concat(),
        );
        if !summary.disagreements.is_empty() {
            let names =
                Vec::from_iter(summary.disagreements.iter().take(10).map(Name::as_str)).join(", ");
            lines.push(format!(
                "They disagree on {} of the runs: {names}",
                summary.disagreements.len()
            ));
        }
        lines.push(String::new());
        lines.extend(guessed_reads(taken_for_reads));
        lines.push("Complete rests on what the tools reported, and the end state is state only. Neither is verified.".into());
        Ok(Vec::from_iter(lines.iter().map(|line| visible(line))).join("\n"))
    }
}

/// Says which tools were taken for reads, if any were.
pub fn guessed_reads(tools: &BTreeSet<String>) -> Option<String> {
    let names = Vec::from_iter(tools.iter().cloned()).join(", ");
    (!tools.is_empty())
        .then(|| format!("Taken for reads by their names (--write TOOL says otherwise): {names}"))
}

fn misses(run: &CheckedRun) -> Vec<String> {
    let standing = match run.complete {
        Some(true) => return Vec::new(),
        Some(false) => "incomplete",
        None => "unknown",
    };
    let mut lines = vec![format!("{}  {standing}", run.run)];
    for action in run.actions.iter().filter(|it| it.met != Some(true)) {
        lines.push(format!("  {}: {}", action.tool, miss(action)));
        lines.extend(differences(action).into_iter().map(|it| format!("    {it}")));
    }
    if run.complete.is_none() && lines.len() == 1 {
        return vec![format!(
            "{}  unknown: it has no `required`, or a write has no recorded result",
            run.run
        )];
    }
    let is_explained = |call: &String| run.actions.iter().any(|it| it.call.as_ref() == Some(call));
    let others = run.other_writes.iter().filter(|it| !is_explained(&it.call));
    lines.extend(others.map(|it| format!("  {}: succeeded, and was not required", it.tool)));
    lines
}

fn miss(action: &Action) -> &'static str {
    match action.state {
        State::WrongArguments => "called with other arguments",
        State::NoCall => "no call",
        State::Failed => "the right call failed",
        _ => "the right call has no recorded result",
    }
}

/// Where an action's nearest call differs, in words.
pub fn differences(action: &Action) -> Vec<String> {
    let mut lines =
        Vec::from_iter(action.differences.iter().take(DIFFERENCES_SHOWN).map(difference));
    let more = action.differences.len().saturating_sub(DIFFERENCES_SHOWN);
    lines.extend((more > 0).then(|| format!("and {more} more")));
    lines
}

fn difference(it: &Difference) -> String {
    let short = |value: Option<&Json>| match value.map(Json::to_string) {
        Some(text) if text.chars().count() > 80 => format!("{text:.77}..."),
        text => text.unwrap_or("nothing".into()),
    };
    let place = if it.pointer.is_empty() { "the arguments" } else { &it.pointer };
    let wanted = it.check.as_ref().map_or_else(|| short(it.expected.as_ref()), ToString::to_string);
    match &it.actual {
        None if it.pointer.is_empty() => format!("{place}: expected {wanted}"),
        actual => format!("{place}: expected {wanted}, got {}", short(actual.as_ref())),
    }
}

fn trials(label: &str, trials: &Trials) -> Vec<String> {
    let Rate { numerator, denominator, unknown, .. } = trials.rate;
    let unknown = if unknown > 0 { format!(", {unknown} unknown") } else { String::new() };
    let mut lines = vec![format!(
        "{label:<10} {numerator} of {denominator}{unknown}  {}  ({})",
        trials.rate, trials.tier
    )];
    let passes = (1..=8).zip(&trials.pass_k).map(|(k, chance)| format!("pass^{k} {chance:.3}"));
    lines.extend(
        (trials.pass_k.len() > 1)
            .then(|| format!("{:10} {}", "", Vec::from_iter(passes).join("  "))),
    );
    lines.extend(trials.task_with_one_trial.iter().map(|task| {
        format!("{:10} There is no pass^k, since the task {task:?} has only one trial.", "")
    }));
    lines
}
