//! Recall, search and import at size.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use heeded::{Heeded, Home, Project};
use serde_json::Value;
use tempfile::TempDir;

use super::corpus::Corpus;
use super::measure::{self, Run, millis, percentile, report};

/// `peers` is the program in `xtask/peers`.
pub(super) fn run(binary: &Path, peers: Option<&Path>) -> Result<()> {
    let (small, _) = import(binary, 10_000, &[])?;
    recall(binary, small.path())?;
    let (large, run) = import(binary, 100_000, &[])?;
    report(
        "import of 100,000 lessons",
        format!("{:.1} s, {:.0} MB", run.wall.as_secs_f64(), run.peak_mb),
    );
    let (ordered, _) = import(binary, 100_000, &["--ordered"])?;
    for (what, home) in [
        ("10,000 lessons", &small),
        ("100,000 lessons", &large),
        ("100,000 lessons, --ordered", &ordered),
    ] {
        let heeded = open(home);
        search(what, |question| Ok(heeded.search(question, 10).map(drop)?))?;
    }
    let lessons = open(&large).lessons()?;
    let Some(peers) = peers else { return Ok(()) };
    let (mut corpus, mut file) = (Corpus::new(3), tempfile::NamedTempFile::new()?);
    let texts = Vec::from_iter(lessons.iter().map(|listed| &listed.lesson.text));
    let questions = Vec::from_iter((0..1100).map(|_| corpus.question()));
    serde_json::to_writer(std::io::BufWriter::new(&mut file), &(texts, questions))?;
    let run = measure::process(std::process::Command::new(peers).arg("search").arg(file.path()))?;
    report("warm search, 100,000 lessons, tantivy", run.stdout.trim());
    Ok(())
}

fn open(home: &TempDir) -> Heeded {
    Heeded::new(Home::new(home.path()), Project::named("bench"))
}

pub(super) fn import(binary: &Path, count: usize, flags: &[&str]) -> Result<(TempDir, Run)> {
    let (home, scratch) = (TempDir::new()?, TempDir::new()?);
    let file = scratch.path().join("lessons.jsonl");
    Corpus::new(1).write_lessons(&file, count)?;
    let run =
        measure::process(measure::heeded(binary, home.path()).arg("import").args(flags).arg(file))?;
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

fn search(what: &str, search: impl Fn(&str) -> Result<()>) -> Result<()> {
    let (mut corpus, mut times) = (Corpus::new(3), Vec::new());
    for _ in 0..1100 {
        let (question, started) = (corpus.question(), Instant::now());
        search(&question)?;
        times.push(millis(started.elapsed()));
    }
    let warm = |percent| percentile(times.iter().copied().skip(100), percent);
    report(
        &format!("warm search, {what}"),
        format!("mean {:.2} ms, p95 {:.2} ms", times[100..].iter().sum::<f64>() / 1000.0, warm(95)),
    );
    Ok(())
}
