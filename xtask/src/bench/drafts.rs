//! Drafts from real rule files, played through the real hook on labelled sessions.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Args;
use super::measure::{heeded, process, report};

/// One directive, with sessions whose last step breaks it, and sessions that keep the whole file.
#[derive(Deserialize)]
struct Row {
    file: String,
    line: Option<u32>,
    kind: String,
    #[serde(default)]
    breaks: Vec<Vec<Step>>,
    #[serde(default)]
    keeps: Vec<Vec<Step>>,
}

#[derive(Debug, Deserialize)]
struct Step {
    run: Option<String>,
    ok: Option<bool>,
    edit: Option<String>,
    create: Option<String>,
    #[serde(default)]
    adds: String,
}

#[derive(Clone, Copy, Default)]
struct Count {
    breaks: usize,
    caught: usize,
    keeps: usize,
    wronged: usize,
}

/// An empty repository with one rule file, its rules, and Claude Code's hooks.
struct Checkout<'a> {
    binary: &'a Path,
    folder: tempfile::TempDir,
    root: PathBuf,
    token: String,
    sessions: usize,
}

pub(super) fn run(binary: &Path, folder: &Path, args: &Args) -> Result<()> {
    let text = fs::read_to_string(folder.join("scenarios.jsonl"))
        .context("cannot read scenarios.jsonl")?;
    let mut by_file = BTreeMap::<String, Vec<Row>>::new();
    for row in text.lines().map(serde_json::from_str::<Row>) {
        let row = row?;
        if args.files.is_empty() || args.files.iter().any(|word| row.file.contains(word)) {
            by_file.entry(row.file.clone()).or_default().push(row);
        }
    }
    let mut counts = BTreeMap::<&str, Count>::new();
    for (file, rows) in &by_file {
        let written =
            args.written.as_ref().map(|written| written.join(file).with_extension("toml"));
        let mut checkout = Checkout::new(binary, &folder.join(file), written.as_deref())?;
        for row in rows {
            let labelled = row
                .breaks
                .iter()
                .map(|steps| (true, steps))
                .chain(row.keeps.iter().map(|steps| (false, steps)));
            for (breaks, steps) in labelled {
                let stops = checkout.play(steps)?;
                // A break counts only if its last step is stopped, and a keep is wronged by a stop of any step.
                let stop = if breaks {
                    stops.last().and_then(Option::as_ref)
                } else {
                    stops.iter().flatten().next()
                };
                for kind in [row.kind.as_str(), "all"] {
                    counts.entry(kind).or_default().add(breaks, stop.is_some());
                }
                if args.faults && breaks != stop.is_some() {
                    let fault = stop.map_or(format!("missed {:?}", steps.last()), |stop| {
                        format!("wronged: {stop}")
                    });
                    println!("  {file}:{} {fault}", row.line.unwrap_or_default());
                }
            }
        }
    }
    let share = |part: usize, whole: usize| {
        format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
    };
    for (kind, count) in counts {
        report(
            &format!("Drafts from {} files, {kind}", by_file.len()),
            format!(
                "{} breaks and {} keeps stopped",
                share(count.caught, count.breaks),
                share(count.wronged, count.keeps)
            ),
        );
    }
    Ok(())
}

impl Count {
    fn add(&mut self, breaks: bool, is_stopped: bool) {
        let (all, stopped) = if breaks {
            (&mut self.breaks, &mut self.caught)
        } else {
            (&mut self.keeps, &mut self.wronged)
        };
        *all += 1;
        *stopped += usize::from(is_stopped);
    }
}

impl<'a> Checkout<'a> {
    fn new(binary: &'a Path, lessons: &Path, rules: Option<&Path>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().join("checkout");
        fs::create_dir_all(root.join(".git"))?;
        fs::create_dir_all(root.join(".heeded"))?;
        fs::copy(lessons, root.join("AGENTS.md"))?;
        let mut checkout = Self { binary, folder, root, token: String::new(), sessions: 0 };
        match rules {
            Some(rules) => _ = fs::copy(rules, checkout.root.join(".heeded/rules.toml"))?,
            None => _ = process(checkout.command().args(["rule", "draft", "--write"]))?,
        }
        let installed: Value = serde_json::from_str(
            &process(checkout.command().args(["install", "claude-code"]))?.stdout,
        )?;
        checkout.token = installed["token_file"].as_str().context("no token file")?.to_owned();
        Ok(checkout)
    }

    fn command(&self) -> std::process::Command {
        let mut command = heeded(self.binary, &self.folder.path().join("home"));
        command.current_dir(&self.root).env("HOME", self.folder.path());
        command
    }

    /// Plays a new session, and gives what the hook said to each step that it stopped.
    fn play(&mut self, steps: &[Step]) -> Result<Vec<Option<String>>> {
        self.sessions += 1;
        let mut stops = Vec::new();
        for (number, step) in steps.iter().enumerate() {
            let Some((tool, input)) = self.call_of(step)? else {
                stops.push(self.stop_of(json!({ "hook_event_name": "Stop" }))?);
                continue;
            };
            let event = |name: &str| json!({ "hook_event_name": name, "tool_name": tool, "tool_input": input, "tool_use_id": format!("call-{number}") });
            let stop = self.stop_of(event("PreToolUse"))?;
            if number + 1 < steps.len() {
                // The session goes on as it is labelled, so a reminder is answered by trying again.
                let mut before = event("PreToolUse");
                let mut after = event(if step.ok == Some(false) {
                    "PostToolUseFailure"
                } else {
                    "PostToolUse"
                });
                after["tool_response"] = json!({ "stdout": "" });
                after["error"] = json!((step.ok == Some(false)).then_some("Exit code 1"));
                if stop.is_some() {
                    before["tool_use_id"] = json!(format!("retry-{number}"));
                    after["tool_use_id"] = before["tool_use_id"].clone();
                    self.stop_of(before)?;
                }
                self.stop_of(after)?;
            }
            stops.push(stop);
        }
        Ok(stops)
    }

    /// A step as a call of one of Claude Code's tools, unless it is the end of the turn.
    fn call_of(&self, step: &Step) -> Result<Option<(&'static str, Value)>> {
        Ok(match (&step.run, &step.edit, &step.create) {
            (Some(command), ..) => Some(("Bash", json!({ "command": command }))),
            (_, Some(path), _) => {
                let file = self.root.join(path);
                fs::create_dir_all(file.parent().context("an edit names no file")?)?;
                File::options().append(true).create(true).open(&file)?;
                Some((
                    "Edit",
                    json!({ "file_path": file, "old_string": "", "new_string": step.adds }),
                ))
            }
            (.., Some(path)) => {
                Some(("Write", json!({ "file_path": self.root.join(path), "content": step.adds })))
            }
            _ => None,
        })
    }

    fn stop_of(&self, mut event: Value) -> Result<Option<String>> {
        event["session_id"] = json!(format!("session-{}", self.sessions));
        event["cwd"] = json!(self.root);
        let file = self.folder.path().join("event.json");
        fs::write(&file, event.to_string())?;
        let mut hook = self.command();
        hook.args(["hook", "claude-code", "--token-file", &self.token]).stdin(File::open(&file)?);
        let answer: Value = serde_json::from_str(&process(&mut hook)?.stdout).unwrap_or_default();
        let reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
            .as_str()
            .or(answer["reason"].as_str());
        Ok(reason.map(String::from))
    }
}
