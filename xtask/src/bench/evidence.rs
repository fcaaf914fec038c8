//! A report over many outcomes.

use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::measure::{heeded, millis, percentile, process, report};

const PER_FILE: usize = 100_000;

pub(super) fn run(binary: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (home, file) = (folder.path().join("home"), folder.path().join("runs.jsonl"));
    let mut random = fastrand::Rng::with_seed(6);
    for start in (0..1_000_000).step_by(PER_FILE) {
        let count = start + PER_FILE;
        fs::write(&file, runs(start..count, &mut random)?)?;
        let import = process(heeded(binary, &home).args(["runs", "import"]).arg(&file))?;
        if ![100_000, 300_000, 1_000_000].contains(&count) {
            continue;
        }
        let ask = || process(heeded(binary, &home).args(["report", "--by", "agent,version,class"]));
        let reports = (0..5).map(|_| ask()).collect::<Result<Vec<_>>>()?;
        let groups = serde_json::from_str::<Value>(&reports[0].stdout)?["groups"].take();
        let counted = groups.as_array().into_iter().flatten().filter_map(|it| it["runs"].as_u64());
        ensure!(counted.sum::<u64>() == count as u64, "the report does not count every run");
        let median = percentile(reports.iter().map(|it| millis(it.wall)), 50);
        report(&format!("a report over {count} outcomes"), format!("median {median:.0} ms"));
        if start == 0 {
            report(
                "importing them",
                format!("{:.1} s, {:.0} MB", import.wall.as_secs_f64(), import.peak_mb),
            );
            fs::remove_file(home.join("scores.db"))?;
            report(
                "that report, with scores.db deleted",
                format!("{:.1} s", ask()?.wall.as_secs_f64()),
            );
        }
    }
    Ok(())
}

/// Four trials a task, each with a read and a write, of which a third are wrong.
pub(super) fn runs(numbers: Range<usize>, random: &mut fastrand::Rng) -> Result<String> {
    let mut lines = String::new();
    for number in numbers {
        let (task, is_right) = (number / 4, random.u8(..3) > 0);
        let run = json!({
            "run": format!("run-{number}"), "task": format!("task-{task}"), "class": format!("class-{}", task % 8),
            "agent": format!("agent-{}", random.u8(..4)), "version": random.u8(..3),
            "required": [{"tool": "refund", "arguments": {"order": task, "amount": 100}}],
            "calls": [
                {"tool": "get_order", "kind": "read", "arguments": {"order": task}, "ok": true},
                {"tool": "refund", "arguments": {"order": task, "amount": if is_right { 100 } else { 10 }}, "ok": true},
            ],
            "end_state_ok": is_right,
        });
        writeln!(lines, "{run}")?;
    }
    Ok(lines)
}
