//! Timing and reporting.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

/// One run of a whole process.
pub(crate) struct Run {
    pub(crate) wall: Duration,
    /// Linux counts the parent's peak too, so measure this while the parent is still small.
    pub(crate) peak_mb: f64,
    pub(crate) stdout: String,
}

/// The `heeded` binary on a scratch home, with JSON output.
pub(crate) fn heeded(binary: &Path, home: &Path) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().args(["--json", "--project", "bench", "--home"]).arg(home);
    command
}

pub(crate) fn process(command: &mut Command) -> Result<Run> {
    let started = Instant::now();
    let mut child =
        command.stdout(Stdio::piped()).spawn().with_context(|| format!("{command:?}"))?;
    let mut stdout = String::new();
    child.stdout.take().context("no pipe")?.read_to_string(&mut stdout)?;
    let ended = child.wait4()?;
    let wall = started.elapsed();
    ensure!(ended.status.success(), "{command:?} failed: {stdout}");
    Ok(Run { wall, peak_mb: ended.rusage.maxrss as f64 / 1e6, stdout })
}

pub(crate) fn lines_of<T: serde::de::DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// The nearest-rank percentile.
pub(crate) fn percentile(samples: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut sorted = Vec::from_iter(samples);
    sorted.sort_by(f64::total_cmp);
    let rank = (sorted.len() * percent).div_ceil(100).saturating_sub(1);
    sorted.get(rank).copied().unwrap_or(f64::NAN)
}

pub(crate) fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

pub(crate) fn report(what: &str, figure: impl std::fmt::Display) {
    println!("{what:<52} {figure}");
}

pub(crate) fn share(part: usize, whole: usize) -> String {
    format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
}
