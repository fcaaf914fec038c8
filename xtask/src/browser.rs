//! The dashboard in headless Chromium. Needs `chromium`, npm and python3.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{cargo, programs, shop};

const NPM_PACKAGES: &str = "playwright-core@1.64.1 axe-core@4.14.1";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Keep a screenshot of every page in this folder
    #[arg(long, value_name = "DIR")]
    screenshots: Option<PathBuf>,
    /// The browser [default: chromium on the PATH]
    #[arg(long, value_name = "FILE")]
    chromium: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let workspace = cargo::workspace()?;
    let tools = workspace.target_directory.join("browser");
    programs::npm_install(tools.as_ref(), NPM_PACKAGES)?;
    // Node looks for packages beside the script.
    for script in ["harness.mjs", "journey.mjs", "daily.mjs"] {
        fs::copy(workspace.workspace_root.join("tests/browser").join(script), tools.join(script))?;
    }
    let on_path = || which::which("chromium").ok();
    let chromium = args.chromium.clone().or_else(on_path).context("chromium is not on the PATH")?;
    let screenshots = args.screenshots.as_ref().map(std::path::absolute).transpose()?;
    for journey in ["daily.mjs", "journey.mjs"] {
        let scratch = tempfile::tempdir()?;
        let mut node = shop::command_in_copy("node", scratch.path())?;
        // The drafts page reads the hosts' transcripts, which are under the user's home.
        node.env("HOME", scratch.path()).env_remove("CLAUDE_CONFIG_DIR").env_remove("CODEX_HOME");
        cargo::run(node.arg(tools.join(journey)).arg(&chromium).args(&screenshots))?;
    }
    Ok(())
}
