//! Action rules in the real hosts, each driven by a scripted model on loopback, in
//! scratch homes. They are installed under the target folder. Needs npm and git.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, programs};

/// Each host's name in the check, and its package. The first two are quick enough for every change.
const HOSTS: [(&str, &str); 5] = [
    ("claude-code", "@anthropic-ai/claude-code@2.1.358"),
    ("codex", "@openai/codex@0.177.3"),
    ("gemini", "@google/gemini-cli@0.72.0"),
    ("copilot copilot-by-claude-codes-hooks", "@github/copilot@1.0.102"),
    ("opencode", "opencode-ai@1.19.5"),
];

pub(crate) fn run(all: bool) -> Result<()> {
    let (names, packages): (Vec<_>, Vec<_>) =
        HOSTS.into_iter().take(if all { HOSTS.len() } else { 2 }).unzip();
    let workspace = cargo::workspace()?;
    let tools = workspace.target_directory.join("hosts");
    let binary = cargo::Build::QUICK.binaries()?.join("heeded");
    programs::npm_install(tools.as_ref(), &packages.join(" "))?;
    cargo::run(
        Command::new("node")
            .arg(workspace.workspace_root.join("tests/hosts/check.mjs"))
            .arg(binary)
            .arg(tools.join("node_modules/.bin"))
            .args(names.join(" ").split(' ')),
    )
}
