//! Running cargo in this workspace.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Package};

const MANIFEST_FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Which profile to build in.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Build {
    /// Do not optimise
    #[arg(long)]
    pub(crate) quick: bool,
}

impl Build {
    pub(crate) const QUICK: Self = Self { quick: true };

    pub(crate) fn profile(self) -> &'static str {
        if self.quick { "dev" } else { "release" }
    }

    /// Builds every binary, and gives their folder.
    pub(crate) fn binaries(self) -> Result<PathBuf> {
        // With the tests, the features are those of `cargo test`, and nothing is compiled twice.
        let (options, folder) = if self.quick {
            ("--tests", "debug")
        } else {
            ("--release --exclude xtask", "release")
        };
        run(&mut command(&format!("build --quiet --locked --workspace --bins {options}")))?;
        Ok(workspace()?.target_directory.join(folder).into())
    }
}

/// `cargo` with these space-separated arguments, in the workspace's root.
pub(crate) fn command(arguments: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    in_workspace(cargo.args(arguments.split(' ')));
    cargo
}

/// Makes a command that builds run in the workspace's root.
pub(crate) fn in_workspace(cargo: &mut Command) -> &mut Command {
    cargo.current_dir(MANIFEST_FOLDER);
    // What `cargo run` set for this program would make build scripts run again.
    for (name, _) in env::vars_os() {
        let is_ours =
            |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        if name.to_str().is_some_and(is_ours) {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{:?} failed", Vec::from_iter(command.get_args()));
    Ok(())
}

pub(crate) fn workspace() -> Result<Metadata> {
    Ok(MetadataCommand::new().current_dir(MANIFEST_FOLDER).no_deps().exec()?)
}

/// What a command prints, unless it fails.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let [printed, complaint] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    ensure!(
        output.status.success(),
        "{:.200} failed:\n{printed}{complaint}",
        format!("{:?}", Vec::from_iter(command.get_args()))
    );
    Ok(printed)
}

pub(crate) fn published(workspace: &Metadata) -> impl Iterator<Item = &Package> {
    workspace.packages.iter().filter(|it| it.publish.is_none())
}
