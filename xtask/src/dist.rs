//! The archive of a release, laid out as a prefix such as `~/.local`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use heeded::Sha256;

use crate::cargo::{self, Build};
use crate::files;

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/heeded"),
    ("zsh", "zsh/site-functions/_heeded"),
    ("fish", "fish/vendor_completions.d/heeded.fish"),
];

pub(crate) fn run(build: Build) -> Result<()> {
    let archive = archive(build)?;
    let wheel = crate::python::wheel(build, archive.parent().unwrap_or(".".as_ref()))?;
    println!("{}\n{}", archive.display(), wheel.display());
    Ok(())
}

/// Gives the archive's path.
pub(crate) fn archive(build: Build) -> Result<PathBuf> {
    let (workspace, built) = (cargo::workspace()?, build.binaries()?);
    let host = cargo::output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let name = format!("heeded-{}-{}", env!("CARGO_PKG_VERSION"), host.trim());
    let folder = workspace.target_directory.join("dist").into_std_path_buf();
    let prefix = files::emptied(&folder.join(&name))?;

    let targets = cargo::published(&workspace).flat_map(|it| &it.targets);
    for binary in targets
        .filter(|it| it.is_bin())
        .map(|it| format!("{}{}", it.name, std::env::consts::EXE_SUFFIX))
    {
        files::copy(&built.join(&binary), &prefix.join("bin").join(&binary))?;
    }
    describe(&prefix, workspace.workspace_root.as_ref())?;

    let archive = format!("{name}.tar.gz");
    // Unoptimised binaries are large, and nobody keeps them.
    let compression = if build.quick { "gzip -1" } else { "gzip -9" };
    cargo::run(
        Command::new("tar")
            .args(["--use-compress-program", compression, "-cf", &archive, &name])
            .current_dir(&folder),
    )?;
    let digest = Sha256::of(fs::read(folder.join(&archive))?);
    fs::write(folder.join(format!("{archive}.sha256")), format!("{digest}  {archive}\n"))?;
    fs::remove_dir_all(prefix)?;
    Ok(folder.join(archive))
}

/// Adds the completions, the man pages and the manual.
fn describe(prefix: &Path, root: &Path) -> Result<()> {
    let (heeded, share) = (|| Command::new(prefix.join("bin/heeded")), prefix.join("share"));
    for (shell, file) in COMPLETIONS {
        files::write(&share.join(file), &cargo::output(heeded().args(["completions", shell]))?)?;
    }
    cargo::output(heeded().arg("man").arg(share.join("man/man1")))?;
    [
        "README.md",
        "CONTRIBUTING.md",
        "crates/heeded/README.md",
        "LICENSE-MIT",
        "LICENSE-APACHE",
        "docs",
        "specs",
    ]
    .into_iter()
    .try_for_each(|name| files::copy(&root.join(name), &share.join("doc/heeded").join(name)))
}
