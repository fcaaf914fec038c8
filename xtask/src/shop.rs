//! A scratch copy of the manual's example shop.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{cargo, files, programs};

/// Copies the shop to a folder, and gives a command that runs there, as the owner of a home of its
/// own and with a fresh `heeded` on its PATH.
pub(crate) fn command_in_copy(program: &str, folder: &Path) -> Result<Command> {
    let workspace = cargo::workspace()?;
    files::copy(workspace.workspace_root.join("docs/examples/shop").as_ref(), folder)?;
    crate::python::copy_package_to(folder)?;
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .env("PATH", programs::path_with([cargo::Build::QUICK.binaries()?])?)
        .env("HEEDED_HOME", folder.join("home"));
    command.env_remove("HEEDED_TOKEN").env_remove("HEEDED_KEY");
    Ok(command)
}
