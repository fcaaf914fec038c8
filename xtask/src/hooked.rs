//! A scratch project with Claude Code's hooks, which are run as whole processes.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::bench::measure::{self, Run, process};

pub(crate) struct Hooked {
    binary: PathBuf,
    home: PathBuf,
    token_file: String,
    folder: TempDir,
}

impl Hooked {
    pub(crate) fn new(binary: &Path, home: &Path) -> Result<Self> {
        let mut hooked = Self {
            binary: binary.into(),
            home: home.into(),
            token_file: String::new(),
            folder: TempDir::new()?,
        };
        let installed: Value =
            serde_json::from_str(&hooked.owner(&["install", "claude-code"])?.stdout)?;
        hooked.token_file = installed["token_file"].as_str().context("no token file")?.into();
        Ok(hooked)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn owner(&self, words: &[&str]) -> Result<Run> {
        process(self.command().args(words))
    }

    pub(crate) fn enforce(&self, rules: &str) -> Result<()> {
        fs::write(self.path("rules.toml"), rules)?;
        self.owner(&["rule", "enforce", "rules.toml"]).map(drop)
    }

    pub(crate) fn send(&self, name: &str, mut event: Value) -> Result<Run> {
        event["hook_event_name"] = json!(name);
        let mut file = tempfile::tempfile()?;
        file.write_all(event.to_string().as_bytes())?;
        self.send_file(file)
    }

    pub(crate) fn send_file(&self, mut event: File) -> Result<Run> {
        event.rewind()?;
        process(
            self.command()
                .args(["hook", "claude-code", "--token-file", &self.token_file])
                .stdin(event),
        )
    }

    /// The hook before a command and the hook after it. It is an error if the command is stopped.
    pub(crate) fn around(&self, session: &str, call: usize, command: &str) -> Result<[Run; 2]> {
        let mut event = json!({"session_id": session, "tool_name": "Bash", "tool_use_id": call.to_string(), "tool_input": {"command": command}});
        let before = self.send("PreToolUse", event.clone())?;
        ensure!(
            !before.stdout.contains("permissionDecision"),
            "`{command}` was refused: {}",
            before.stdout
        );
        event["tool_response"] = json!({"stdout": "done"});
        Ok([before, self.send("PostToolUse", event)?])
    }

    fn command(&self) -> Command {
        let mut command = measure::heeded(&self.binary, &self.home);
        command.current_dir(&self.folder);
        command
    }
}
