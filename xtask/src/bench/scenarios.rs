//! Labelled sessions, played through the real hook.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::measure::{heeded, lines_of, process};

/// One directive, with sessions whose last step breaks it, and sessions that keep the whole file.
#[derive(Deserialize)]
pub(super) struct Row {
    file: String,
    pub(super) line: Option<u32>,
    pub(super) kind: String,
    #[serde(default)]
    pub(super) breaks: Vec<Vec<Step>>,
    #[serde(default)]
    pub(super) keeps: Vec<Vec<Step>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Step {
    run: Option<String>,
    ok: Option<bool>,
    edit: Option<String>,
    create: Option<String>,
    #[serde(default)]
    adds: String,
}

/// What a checkout's hooks go by.
#[derive(Clone, Copy)]
pub(super) enum Guidance<'a> {
    Drafts,
    RulesIn(&'a Path),
    LessonsAlone,
}

/// What the hook said to one step.
#[derive(Default)]
pub(super) struct Said {
    pub(super) stop: Option<String>,
    pub(super) context: Option<String>,
}

/// An empty repository with one rule file, its rules, and Claude Code's hooks.
pub(super) struct Checkout<'a> {
    binary: &'a Path,
    folder: tempfile::TempDir,
    root: PathBuf,
    token: String,
    sessions: usize,
}

/// The rows of a folder's scenarios.jsonl, of those files whose names have one of some words, or of all.
pub(super) fn by_file(folder: &Path, words: &[String]) -> Result<BTreeMap<String, Vec<Row>>> {
    let text = fs::read_to_string(folder.join("scenarios.jsonl"))
        .context("cannot read scenarios.jsonl")?;
    let mut by_file = BTreeMap::<String, Vec<Row>>::new();
    for row in lines_of::<Row>(&text)? {
        if words.is_empty() || words.iter().any(|word| row.file.contains(word)) {
            by_file.entry(row.file.clone()).or_default().push(row);
        }
    }
    Ok(by_file)
}

impl<'a> Checkout<'a> {
    pub(super) fn new(binary: &'a Path, lessons: &Path, guidance: Guidance<'_>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let root = folder.path().join("checkout");
        fs::create_dir_all(root.join(".git"))?;
        fs::create_dir_all(root.join(".heeded"))?;
        fs::copy(lessons, root.join("AGENTS.md"))?;
        let mut checkout = Self { binary, folder, root, token: String::new(), sessions: 0 };
        match guidance {
            Guidance::RulesIn(rules) => {
                _ = fs::copy(rules, checkout.root.join(".heeded/rules.toml"))?
            }
            Guidance::LessonsAlone => _ = process(checkout.command().arg("import"))?,
            Guidance::Drafts => _ = process(checkout.command().args(["rule", "draft", "--write"]))?,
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

    /// Plays a new session, and gives what the hook said to each step.
    pub(super) fn play(&mut self, steps: &[Step]) -> Result<Vec<Said>> {
        self.sessions += 1;
        let mut answers = Vec::new();
        for (number, step) in steps.iter().enumerate() {
            let Some((tool, input)) = self.call_of(step)? else {
                answers.push(self.answer_to(json!({ "hook_event_name": "Stop" }))?);
                continue;
            };
            let event = |name: &str| json!({ "hook_event_name": name, "tool_name": tool, "tool_input": input, "tool_use_id": format!("call-{number}") });
            let said = self.answer_to(event("PreToolUse"))?;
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
                if said.stop.is_some() {
                    before["tool_use_id"] = json!(format!("retry-{number}"));
                    after["tool_use_id"] = before["tool_use_id"].clone();
                    self.answer_to(before)?;
                }
                self.answer_to(after)?;
            }
            answers.push(said);
        }
        Ok(answers)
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

    fn answer_to(&self, mut event: Value) -> Result<Said> {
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
        let context = answer["hookSpecificOutput"]["additionalContext"].as_str();
        Ok(Said { stop: reason.map(String::from), context: context.map(String::from) })
    }
}
