//! Somebody who has installed Heeded, in a scratch home outside the checkout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Result;
use serde_json::Value;
use tempfile::TempDir;

use crate::{cargo, files, programs};

pub(super) struct User {
    pub(super) prefix: PathBuf,
    home: TempDir,
    path: OsString,
}

impl User {
    /// The working folder has the manual's examples, and the shop's files.
    pub(super) fn with(prefix: &Path) -> Result<Self> {
        // The interpreter itself: a version manager's shim needs its own home.
        let python = cargo::output(
            Command::new("python3")
                .args(["-c", "import os, sys; print(os.path.dirname(sys.executable))"]),
        )?;
        let path = programs::path_with([prefix.join("bin"), python.trim().into()])?;
        let this = Self { prefix: prefix.into(), home: tempfile::tempdir()?, path };
        let examples = cargo::workspace()?.workspace_root.join("docs/examples").into_std_path_buf();
        files::copy(&examples, &this.file("docs/examples"))?;
        // Only a virtual environment has the package from the wheel.
        if !prefix.join("pyvenv.cfg").exists() {
            crate::python::copy_package_to(&this.file(""))?;
        }
        files::copy(&examples.join("shop"), &this.file("")).map(|()| this)
    }

    pub(super) fn home(&self) -> &Path {
        self.home.path()
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.home().join("work").join(name)
    }

    pub(super) fn read(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(self.file(name))?)
    }

    pub(super) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let names_a_home = |name: &str| {
            ["HEEDED_", "XDG_", "HERMES_", "CODEX_", "CLAUDE_"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(names_a_home))
        {
            command.env_remove(name);
        }
        // npm keeps its mirror and its downloads.
        let own = env::home_dir().unwrap_or_default();
        for (name, file) in [("NPM_CONFIG_USERCONFIG", ".npmrc"), ("NPM_CONFIG_CACHE", ".npm")] {
            command.env(name, env::var_os(name).unwrap_or(own.join(file).into()));
        }
        command
            .env("HOME", self.home())
            .env("PATH", &self.path)
            .current_dir(self.file(""))
            .stdin(Stdio::null());
        command
    }

    /// What a script prints, unless a command in it fails.
    pub(super) fn shell(&self, script: &str) -> Result<String> {
        cargo::output(self.command("bash").args(["-eo", "pipefail", "-c", script]))
    }

    pub(super) fn json(&self, script: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.shell(script)?)?)
    }
}
