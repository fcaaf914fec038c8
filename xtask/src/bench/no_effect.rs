//! Two trials of each task against its other two. The agent is the same, so no effect may show.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::measure::{heeded, process, report};

pub(super) fn run(binary: &Path, runs: &Path) -> Result<()> {
    let mut tasks = BTreeMap::<String, Vec<Value>>::new();
    for line in fs::read_to_string(runs)?.lines() {
        let mut run: Value = serde_json::from_str(line)?;
        tasks.entry(run["task"].to_string()).or_default().push(run["end_state_ok"].take());
    }
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("pairs.jsonl");
    for [a, b, c, d] in [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]] {
        let mut lines = String::new();
        for (task, trials) in &tasks {
            let trials: &[Value; 4] =
                trials.as_slice().try_into().context("a task does not have four trials")?;
            for (baseline, candidate) in [(a, c), (b, d)] {
                lines += &format!(
                    "{}\n",
                    json!({"episode": task, "baseline": trials[baseline], "candidate": trials[candidate]})
                );
            }
        }
        fs::write(&file, lines)?;
        let stats: Value = serde_json::from_str(
            &process(heeded(binary, folder.path()).args(["eval", "stats"]).arg(&file))?.stdout,
        )?;
        let [difference, low, high] =
            [&stats["difference"], &stats["interval"][0], &stats["interval"][1]]
                .map(|it| it.as_f64().unwrap_or(f64::NAN));
        report(
            &format!("trials {c} and {d} against {a} and {b}"),
            format!("{difference:+.3} ({low:+.3} to {high:+.3})"),
        );
    }
    Ok(())
}
