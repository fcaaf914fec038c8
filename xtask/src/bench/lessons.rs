//! Recall, search and import at size.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use heeded::{Heeded, Home, Project};
use serde_json::Value;
use tempfile::TempDir;

use super::corpus::Corpus;
use super::measure::{self, Run, millis, percentile, report};

pub(super) fn run(binary: &Path) -> Result<()> {
    let (small, _) = import(binary, 10_000)?;
    recall(binary, small.path())?;
    super::hooks::run(binary, small.path())?;
    let (large, run) = import(binary, 100_000)?;
    report(
        "import of 100,000 lessons",
        format!("{:.1} s, {:.0} MB", run.wall.as_secs_f64(), run.peak_mb),
    );
    search("10,000", small.path())?;
    search("100,000", large.path())
}

fn import(binary: &Path, count: usize) -> Result<(TempDir, Run)> {
    let (home, scratch) = (TempDir::new()?, TempDir::new()?);
    let file = scratch.path().join("lessons.jsonl");
    Corpus::new(1).write_lessons(&file, count)?;
    let run = measure::process(measure::heeded(binary, home.path()).arg("import").arg(file))?;
    let added = serde_json::from_str::<Value>(&run.stdout)?["added"].clone();
    ensure!(added == count, "only {added} of {count} lessons were imported");
    Ok((home, run))
}

fn recall(binary: &Path, home: &Path) -> Result<()> {
    let (mut corpus, mut runs) = (Corpus::new(2), Vec::new());
    for _ in 0..200 {
        runs.push(measure::process(
            measure::heeded(binary, home).args(["recall", &corpus.question()]),
        )?);
    }
    let delivering = runs.iter().filter(|run| run.stdout.contains("context_delivered")).count();
    let wall = |percent| percentile(runs.iter().map(|run| millis(run.wall)), percent);
    let peak = percentile(runs.iter().map(|run| run.peak_mb), 50);
    report(
        "`heeded recall` process, 10,000 lessons",
        format!(
            "median {:.1} ms, p95 {:.1} ms, {peak:.0} MB ({delivering} of 200 delivered)",
            wall(50),
            wall(95)
        ),
    );
    Ok(())
}

fn search(size: &str, home: &Path) -> Result<()> {
    let heeded = Heeded::new(Home::new(home), Project::named("bench"));
    let (mut corpus, mut times) = (Corpus::new(3), Vec::new());
    for _ in 0..1100 {
        let (question, started) = (corpus.question(), Instant::now());
        heeded.search(&question, 10)?;
        times.push(millis(started.elapsed()));
    }
    let warm = |percent| percentile(times.iter().copied().skip(100), percent);
    report(
        &format!("warm search, {size} lessons"),
        format!("median {:.2} ms, p95 {:.2} ms", warm(50), warm(95)),
    );
    Ok(())
}
