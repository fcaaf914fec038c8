//! An audit of 300 MB of transcripts, and of ten times as much, beside hashing them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::measure::{self, Run, millis, percentile, report};

const RULES: &str = r#"rule = [
    { id = "lint", runs = "git commit", needs = "mise run lint", since = "*.go", remind = true },
    { id = "test", finishes = true, needs = ["go test", "mise run test*"], remind = true },
    { id = "push", runs = "git push", remind = true },
    { id = "reset", runs = "git reset --hard", deny = true },
    { id = "stash", runs = "git stash", unless = "git stash list", deny = true },
    { id = "pnpm", runs = "npm", instead = "pnpm", deny = true },
    { id = "lock", writes = "go.sum", deny = true },
    { id = "env", reads = ".env", deny = true },
    { id = "print", writes = "*.go", adds = 'fmt\.Println', remind = true },
    { id = "wip", message = { forbid = '(?i)\bwip\b' }, remind = true },
]"#;

pub(super) fn run(binary: &Path, sessions: &Path) -> Result<()> {
    let scratch = TempDir::new()?;
    let (rules, folder) = (scratch.path().join("rules.toml"), scratch.path().join("past"));
    fs::write(&rules, RULES)?;
    fs::create_dir(&folder)?;
    let mut copies = Copies::of(sessions)?;
    for (megabytes, rounds) in [(300, 7), (3000, 3)] {
        copies.fill(&folder, megabytes * 1_000_000)?;
        let mut audit = measure::heeded(binary, &scratch.path().join("home"));
        audit.arg("audit").arg(&folder).arg("--rules").arg(&rules);
        let mut openssl = Command::new("openssl");
        openssl.args(["dgst", "-sha256"]).args(&copies.names).current_dir(&folder);

        // In turns, so that both meet the same load.
        let (mut ours, mut hashes, mut calls) = (Vec::new(), Vec::new(), Value::Null);
        for _ in 0..rounds {
            let mut run = measure::process(&mut audit)?;
            let found: Totals = serde_json::from_str(&std::mem::take(&mut run.stdout))?;
            ensure!(found.sessions == copies.names.len(), "{} sessions", found.sessions);
            calls = found.calls;
            ours.push(run);
            hashes.push(measure::process(&mut openssl)?);
        }
        let median = |runs: &[Run]| percentile(runs.iter().map(|run| millis(run.wall)), 50);
        let (wall, hash) = (median(&ours), median(&hashes));
        let peak = percentile(ours.iter().map(|run| run.peak_mb), 100);
        report(
            &format!("audit of {megabytes} MB, {calls} calls"),
            format!("{wall:.0} ms, {peak:.0} MB; {:.2} x openssl ({hash:.0} ms)", wall / hash),
        );
    }
    Ok(())
}

#[derive(serde::Deserialize)]
struct Totals {
    sessions: usize,
    calls: Value,
}

/// Copies of some transcripts, each with ids of its own, so that none is taken for a repeat.
struct Copies {
    originals: Vec<String>,
    names: Vec<PathBuf>,
    bytes: usize,
}

impl Copies {
    fn of(folder: &Path) -> Result<Self> {
        // Each id's first eight characters give way to a mark, which a copy fills with its number.
        let uuid = Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}-[0-9a-f]{4}-)")?;
        let call = Regex::new("(call_)[A-Za-z0-9]{8}")?;
        let mut originals = Vec::new();
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "jsonl") {
                let text = fs::read_to_string(path)?;
                originals.push(call.replace_all(&uuid.replace_all(&text, "\0$1"), "$1\0").into());
            }
        }
        ensure!(!originals.is_empty(), "{} has no .jsonl file", folder.display());
        Ok(Self { originals, names: Vec::new(), bytes: 0 })
    }

    fn fill(&mut self, folder: &Path, bytes: usize) -> Result<()> {
        while self.bytes < bytes {
            let number = self.names.len();
            let original = &self.originals[number % self.originals.len()];
            let copy = original.replace('\0', &format!("{number:08x}"));
            let name = PathBuf::from(format!("{number}.jsonl"));
            fs::write(folder.join(&name), &copy)?;
            self.bytes += copy.len();
            self.names.push(name);
        }
        Ok(())
    }
}
