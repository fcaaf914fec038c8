//! A scratch copy of the manual's example shop.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{cargo, files};

/// Copies the shop to a folder, and gives a command that runs there, as the owner of a home of its
/// own and with a fresh `heeded` on its PATH.
pub(crate) fn command_in_copy(program: &str, folder: &Path) -> Result<Command> {
    let workspace = cargo::workspace()?;
    files::copy(workspace.workspace_root.join("docs/examples/shop").as_ref(), folder)?;
    let rest = env::var_os("PATH").unwrap_or_default();
    let path = [cargo::Build::QUICK.binaries()?].into_iter().chain(env::split_paths(&rest));
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .env("PATH", env::join_paths(path)?)
        .env("HEEDED_HOME", folder.join("home"));
    command.env_remove("HEEDED_TOKEN").env_remove("HEEDED_KEY");
    Ok(command)
}
