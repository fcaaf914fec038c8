//! Recall, search and import at size.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use heeded::{Heeded, Home, Project};
use serde_json::Value;
use tempfile::TempDir;

use super::corpus::Corpus;
use super::fts5::Fts5;
use super::measure::{self, Run, millis, percentile, report};

pub(super) fn run(binary: &Path) -> Result<()> {
    let (small, _) = import(binary, 10_000, &[])?;
    recall(binary, small.path())?;
    super::hooks::run(binary, small.path(), "")?;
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
    let plain = Fts5::of(lessons.iter().map(|it| it.lesson.text.as_str()))?;
    search("100,000 lessons, plain FTS5", |question| plain.search(question, 10).map(drop))
}

pub(super) fn with_model(binary: &Path, model: &Path) -> Result<()> {
    let (home, _) = import(binary, 10_000, &[])?;
    let run = measure::process(
        measure::heeded(binary, home.path()).args(["model", "install"]).arg(model),
    )?;
    report(
        "embedding 10,000 lessons",
        format!("{:.0} s, {:.0} MB", run.wall.as_secs_f64(), run.peak_mb),
    );
    super::hooks::run(binary, home.path(), ", with the model")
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
        format!("median {:.2} ms, p95 {:.2} ms", warm(50), warm(95)),
    );
    Ok(())
}
