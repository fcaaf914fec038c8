//! Finding the rule files of a large repository, and what following them costs a hook.

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use heeded::{Heeded, Home, Project};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::corpus::Corpus;
use super::measure::{heeded, millis, percentile, process, report};

const PACKAGES: usize = 100;
const RULE_FILES: usize = 15;

pub(super) fn run(binary: &Path) -> Result<()> {
    let scratch = TempDir::new()?;
    let (root, home) = (scratch.path().join("shop"), scratch.path().join("home"));
    let mut corpus = Corpus::new(4);
    make_repository(&root, &mut corpus)?;

    let owner = Heeded::new(Home::new(&home), Project::around(&root)?);
    let mut times = Vec::new();
    for _ in 0..11 {
        let started = Instant::now();
        ensure!(owner.rule_files().len() == RULE_FILES, "not every rule file was found");
        times.push(millis(started.elapsed()));
    }
    report(
        "finding 15 rule files among 100,000",
        format!("median {:.0} ms", percentile(times, 50)),
    );

    let install = process(
        heeded(binary, &home).args(["install", "claude-code", "--import"]).current_dir(&root),
    )?;
    let installed: Value = serde_json::from_str(&install.stdout)?;
    let token = installed["token_file"].as_str().context("no token file")?;
    let event_file = scratch.path().join("event.json");
    for (label, is_edited) in [("nothing changed", false), ("after an edit", true)] {
        let mut times = Vec::new();
        for number in 0..41 {
            if is_edited {
                let file = root.join("package0/AGENTS.md");
                fs::write(
                    &file,
                    format!("- {}\n{}", corpus.question(), fs::read_to_string(&file)?),
                )?;
            }
            let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": number.to_string(), "prompt": label});
            fs::write(&event_file, event.to_string())?;
            let mut hook = heeded(binary, &home);
            hook.args(["hook", "claude-code", "--token-file", token]).current_dir(&root);
            times.push(millis(process(hook.stdin(File::open(&event_file)?))?.wall));
        }
        report(
            &format!("a prompt's hook there, {label}"),
            format!("median {:.0} ms", percentile(times, 50)),
        );
    }
    Ok(())
}

/// Each package has 100 folders of 10 files, and some have a rule file of 100 lessons.
fn make_repository(root: &Path, corpus: &mut Corpus) -> Result<()> {
    fs::create_dir_all(root.join(".git"))?;
    fs::write(root.join(".gitignore"), "target/\ndist/\n*.log\n*.tmp\n.env*\n")?;
    for package in 0..PACKAGES {
        let folder = root.join(format!("package{package}"));
        for module in 0..100 {
            let module = folder.join(format!("src/module{module}"));
            fs::create_dir_all(&module)?;
            (0..10).try_for_each(|file| fs::write(module.join(format!("{file}.ts")), ""))?;
        }
        if package < RULE_FILES {
            let lessons: String = (0..100).map(|_| format!("- {}\n", corpus.question())).collect();
            fs::write(folder.join("AGENTS.md"), lessons)?;
        }
    }
    Ok(())
}
