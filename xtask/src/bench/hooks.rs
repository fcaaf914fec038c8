//! Whole hook processes, in a project that already has its lessons.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::corpus::Corpus;
use super::measure::{heeded, millis, percentile, process, report};

pub(super) fn run(binary: &Path, home: &Path, label: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let owner = |words: &[&str]| process(heeded(binary, home).args(words).current_dir(&folder));
    let installed: Value = serde_json::from_str(&owner(&["install", "claude-code"])?.stdout)?;
    let token = installed["token_file"].as_str().context("no token file")?;
    let mut rules = String::new();
    for number in 0..50 {
        writeln!(
            rules,
            "[[rule]]\nid = 'r{number}'\ntool = 'Bash'\nwhen = [{{ at = '/command', contains = 'secret-{number}' }}]\ndeny = true"
        )?;
    }
    fs::write(folder.path().join("rules.toml"), rules)?;
    owner(&["rule", "enforce", "rules.toml"])?;
    owner(&["remember", "--pin", "Never push to main."])?;
    owner(&["remember", "--glob", "*.sql", "Give each migration a way back."])?;

    let (mut corpus, event_file) = (Corpus::new(4), folder.path().join("event.json"));
    for (name, tool) in [
        ("SessionStart", ""),
        ("UserPromptSubmit", ""),
        ("PreToolUse", "Bash"),
        ("PreToolUse", "Edit"),
        ("PostToolUse", "Bash"),
    ] {
        let input =
            if tool == "Edit" { json!({"file_path": "a.sql"}) } else { json!({"command": "ls"}) };
        let mut times = Vec::new();
        for number in 0..200 {
            let event = json!({
                "hook_event_name": name, "session_id": number.to_string(), "prompt": corpus.question(), "tool_name": tool,
                "tool_use_id": tool, "tool_input": input, "tool_response": {"stdout": ""},
            });
            fs::write(&event_file, event.to_string())?;
            let mut hook = heeded(binary, home);
            let run = process(
                hook.args(["hook", "claude-code", "--token-file", token])
                    .current_dir(&folder)
                    .stdin(File::open(&event_file)?),
            )?;
            ensure!(
                !run.stdout.contains("deny")
                    && (tool != "Edit" || run.stdout.contains("migration")),
                "{}",
                run.stdout
            );
            times.push(millis(run.wall));
        }
        let at = |percent| percentile(times.iter().copied(), percent);
        report(
            &format!("hook process, {name} {tool}{label}"),
            format!("median {:.1} ms, p95 {:.1} ms", at(50), at(95)),
        );
    }
    Ok(())
}
