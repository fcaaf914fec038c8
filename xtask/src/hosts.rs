//! Action rules in the real Claude Code and Codex, each driven by a scripted model on loopback, in
//! scratch homes. They are installed under the target folder. Needs npm and git.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, programs};

const NPM_PACKAGES: &str = "@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3";

pub(crate) fn run() -> Result<()> {
    let workspace = cargo::workspace()?;
    let tools = workspace.target_directory.join("hosts");
    let binary = cargo::Build::QUICK.binaries()?.join("heeded");
    programs::npm_install(tools.as_ref(), NPM_PACKAGES)?;
    cargo::run(
        Command::new("node")
            .arg(workspace.workspace_root.join("tests/hosts/check.mjs"))
            .arg(binary)
            .arg(tools.join("node_modules/.bin")),
    )
}
