//! Checking recorded runs against what they required.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::Recorded;
use crate::metrics::{Clustered, Quantiles, Tally};
use crate::{Action, Chain, Name, Rate};

/// Recorded runs, checked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Each run.
    pub runs: Vec<CheckedRun>,
    /// All of them.
    pub summary: Summary,
}

/// One recorded run, checked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckedRun {
    /// The run.
    pub run: Name,
    /// Whether each required write has its own successful call, and no other write succeeded.
    pub complete: Option<bool>,
    /// What the recording says of the end state.
    pub end_state_ok: Option<bool>,
    /// Each required action.
    pub actions: Vec<Action>,
    /// The writes that succeeded and were not required.
    pub other_writes: Vec<OtherWrite>,
}

/// A write that was not required.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OtherWrite {
    /// The call.
    pub call: String,
    /// Its tool.
    pub tool: String,
}

/// Two measures of success, neither of them verified.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Complete runs.
    pub complete: Trials,
    /// Runs whose end state was right.
    pub end_state: Trials,
    /// The runs on which the two disagree.
    pub disagreements: Vec<Name>,
}

/// A share of runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trials {
    /// What kind of evidence it is: `reported` or `state_only`.
    pub tier: &'static str,
    /// The share. A run of which it is unknown is left out.
    #[serde(flatten)]
    pub rate: Rate,
    /// The chance that 1, 2, ... trials of a task all succeed, as far as every task has trials.
    pub pass_k: Vec<f64>,
    /// A task that has only one trial, though others have more. There is then no pass^2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_with_one_trial: Option<String>,
}

/// Checks each run, and sums them up.
pub fn check(recorded: &[Recorded]) -> Checked {
    let check_one = |Recorded { declaration, report }: &Recorded| {
        let outcome = Chain::recorded(declaration, report).outcome();
        let tools = HashMap::<_, _>::from_iter(outcome.calls.iter().map(|it| (&it.id, &it.tool)));
        let other = |call: &String| {
            Some(OtherWrite { call: call.clone(), tool: tools.get(call)?.to_string() })
        };
        CheckedRun {
            run: declaration.run.clone(),
            complete: outcome.complete,
            end_state_ok: outcome.end_state_ok,
            other_writes: outcome.other_writes.iter().filter_map(other).collect(),
            actions: outcome.actions,
        }
    };
    let runs = Vec::from_iter(recorded.iter().map(check_one));
    let disagree = |it: &&CheckedRun| it.complete.zip(it.end_state_ok).is_some_and(|(a, b)| a != b);
    let summary = Summary {
        complete: trials("reported", recorded.iter().zip(runs.iter().map(|it| it.complete))),
        end_state: trials("state_only", recorded.iter().zip(runs.iter().map(|it| it.end_state_ok))),
        disagreements: runs.iter().filter(disagree).map(|it| it.run.clone()).collect(),
    };
    Checked { runs, summary }
}

fn trials<'a>(
    tier: &'static str,
    results: impl Iterator<Item = (&'a Recorded, Option<bool>)>,
) -> Trials {
    let (mut episodes, mut all) = (HashMap::new(), Clustered::default());
    let mut tasks = BTreeMap::<_, (usize, usize)>::new();
    for (Recorded { declaration: it, .. }, result) in results {
        let next = episodes.len() as u32;
        all.add(*episodes.entry(it.episode()).or_insert(next), Tally::of_known([result]), false);
        if let Some(passed) = result {
            let (successes, trials) = tasks.entry((&it.agent, &it.version, it.task())).or_default();
            (*successes, *trials) = (*successes + usize::from(passed), *trials + 1);
        }
    }
    // For each task, C(successes, k) / C(trials, k), built up one k at a time.
    let mut pass_k = vec![0.0; tasks.values().map(|(_, trials)| *trials).min().unwrap_or(0)];
    for (successes, trials) in tasks.values() {
        let mut chance = 1.0;
        for (drawn, sum) in pass_k.iter_mut().enumerate() {
            chance *= successes.saturating_sub(drawn) as f64 / (trials - drawn) as f64;
            *sum += chance;
        }
    }
    pass_k.iter_mut().for_each(|sum| *sum /= tasks.len() as f64);
    let has_repeats = tasks.values().any(|(_, trials)| *trials > 1);
    let has_stray_space = |name: &str| name != name.trim();
    let mut singles = Vec::from_iter(
        tasks
            .iter()
            .filter(|(_, (_, trials))| *trials == 1)
            .map(|((.., task), _)| task.to_string()),
    );
    singles.sort_by_key(|task| !has_stray_space(task));
    let task_with_one_trial =
        singles.into_iter().next().filter(|task| has_repeats || has_stray_space(task));
    Trials { tier, rate: all.rate(&mut Quantiles::default()), pass_k, task_with_one_trial }
}
