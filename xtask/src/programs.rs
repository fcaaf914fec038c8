//! Finding and installing the programs that the checks run.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::cargo;

/// The PATH, with these folders first.
pub(crate) fn path_with(first: impl IntoIterator<Item = PathBuf>) -> Result<OsString> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(first.into_iter().chain(env::split_paths(&rest)))?)
}

/// The packages are separated by white space.
pub(crate) fn npm_install(folder: &Path, packages: &str) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut npm = Command::new("npm");
    cargo::run(
        npm.args(["install", "--silent", "--prefix"]).arg(folder).args(packages.split_whitespace()),
    )
}
