//! Every library's public API, against the release's.

use anyhow::{Context, Result};

use crate::cargo;

/// The commit that users have.
const RELEASE: &str = "79cd77c";
const INSTALL: &str = "cargo install --locked cargo-semver-checks@^0.51";

pub(crate) fn run() -> Result<()> {
    cargo::output(&mut cargo::command("semver-checks --version"))
        .with_context(|| format!("cargo-semver-checks is missing: run `{INSTALL}`"))?;
    let workspace = cargo::workspace()?;
    let git = |arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        cargo::output(git.args(arguments).current_dir(&workspace.workspace_root))
    };
    let released = git(&["ls-tree", "-r", "--name-only", RELEASE])
        .with_context(|| format!("this clone lacks {RELEASE}: run `git fetch --unshallow`"))?;
    // Under "minor", a break fails whatever the crates' version numbers say.
    let mut check =
        cargo::command(&format!("semver-checks --baseline-rev {RELEASE} --release-type minor"));
    for package in cargo::published(&workspace) {
        let manifest = package.manifest_path.strip_prefix(&workspace.workspace_root)?;
        let was_released = released.lines().any(|path| manifest == path);
        if was_released && package.targets.iter().any(|target| target.is_lib()) {
            check.args(["--package", package.name.as_str()]);
        }
    }
    cargo::run(&mut check)
}
