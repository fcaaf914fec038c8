//! The dashboard in headless Chromium. Needs `chromium`, npm and python3.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::{cargo, shop};

const NPM_PACKAGES: [&str; 2] = ["playwright-core@1.64.1", "axe-core@4.14.1"];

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
    let (workspace, scratch) = (cargo::workspace()?, tempfile::tempdir()?);
    let tools = workspace.target_directory.join("browser");
    fs::create_dir_all(&tools)?;
    cargo::run(
        Command::new("npm")
            .args(["install", "--silent", "--prefix", tools.as_str()])
            .args(NPM_PACKAGES),
    )?;
    // Node looks for packages beside the script.
    fs::copy(
        workspace.workspace_root.join("tests/browser/journey.mjs"),
        tools.join("journey.mjs"),
    )?;
    let on_path = || {
        env::split_paths(&env::var_os("PATH")?)
            .map(|it| it.join("chromium"))
            .find(|it| it.is_file())
    };
    let chromium = args.chromium.clone().or_else(on_path).context("chromium is not on the PATH")?;
    let screenshots = args.screenshots.as_ref().map(std::path::absolute).transpose()?;
    cargo::run(
        shop::command_in_copy("node", scratch.path())?
            .arg(tools.join("journey.mjs"))
            .arg(chromium)
            .args(screenshots),
    )
}
