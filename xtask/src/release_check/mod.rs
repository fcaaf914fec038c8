//! What must hold before a release, besides the tests.

mod canary;
mod installs;
mod lints;
mod manual;
mod packages;
mod references;
mod tools;
mod user;

use anyhow::Result;
use clap::ValueEnum;

use crate::cargo::{self, Build};
use crate::{folders, layers, schemas};
use user::User;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these [default: all]
    only: Vec<Check>,
    #[command(flatten)]
    build: Build,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    /// The dependency rules, formatting, lints and documentation
    Lints,
    /// The published JSON Schemas match the types
    Schemas,
    /// Every crate packages, and an outside crate builds against the packages
    Packages,
    /// The binary installs from a git URL, and does the main job
    Git,
    /// The same from the archive, with completions and man pages
    Archive,
    /// The same from the wheel, with the Python examples
    Wheel,
    /// Each crate's own binary runs
    Tools,
    /// The manual's commands run, and its links lead somewhere
    Manual,
    /// Private text is in no packet, error, log or file
    Canary,
}

pub(crate) fn run(Args { only, build }: &Args) -> Result<()> {
    let (scratch, mut unpacked) = (tempfile::tempdir()?, None);
    // A new user, whose commands are those of the archive.
    let mut user = || {
        let prefix =
            unpacked.take().map_or_else(|| installs::unpack_archive(*build, scratch.path()), Ok)?;
        User::with(unpacked.insert(prefix))
    };
    for check in Check::value_variants().iter().filter(|it| only.is_empty() || only.contains(it)) {
        eprintln!(
            "Checking: {}",
            check.to_possible_value().and_then(|it| it.get_help().cloned()).unwrap_or_default()
        );
        match check {
            Check::Lints => layers::check(&cargo::workspace()?)
                .and_then(|()| folders::check())
                .and_then(|()| lints::check()),
            Check::Schemas => schemas::check(),
            Check::Packages => packages::check(),
            Check::Git => installs::from_git(*build),
            Check::Archive => installs::from_archive(&user()?),
            Check::Wheel => installs::from_wheel(*build),
            Check::Tools => tools::check(&user()?),
            Check::Manual => references::check(&user()?).and_then(|()| manual::check(&mut user)),
            Check::Canary => canary::check(&user()?),
        }?;
    }
    eprintln!("All release checks passed");
    Ok(())
}
