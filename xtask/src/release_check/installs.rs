//! Installing from a git URL, the archive and the wheel, and doing the main job with each.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::User;
use crate::cargo::{self, Build};
use crate::{dist, files, schemas};

/// From a new repository of the files as they are now, so that nothing ignored is relied on.
pub(super) fn from_git(build: Build) -> Result<()> {
    let (workspace, prefix) = (cargo::workspace()?, tempfile::tempdir()?);
    let repository =
        files::emptied(workspace.target_directory.join("release-check/heeded.git").as_ref())?;
    cargo::output(Command::new("git").args(["init", "--bare"]).arg(&repository))?;
    for step in [
        "add --all",
        "-c user.name=check -c user.email=check@example.com -c commit.gpgsign=false commit --no-verify -m release",
    ] {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", ".")
            .current_dir(&workspace.workspace_root);
        cargo::output(git.args(step.split(' ')))?;
    }
    let mut install = cargo::command(&format!(
        "install --quiet --locked heeded-cli --profile {} --git",
        build.profile()
    ));
    install.arg(format!("file://{}", repository.display())).arg("--root").arg(prefix.path());
    cargo::run(install.arg("--target-dir").arg(&workspace.target_directory))?;
    main_job(&User::with(prefix.path())?)
}

/// In a new virtual environment, with the manual's pages that need the package.
pub(super) fn from_wheel(build: Build) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (wheel, prefix) =
        (crate::python::wheel(build, scratch.path())?, scratch.path().join("venv"));
    crate::python::install(&prefix, &["--no-index", &wheel.to_string_lossy()])?;
    let binary = std::fs::read(prefix.join("bin/heeded"))?;
    ensure!(!binary.starts_with(b"#!"), "a hook would have to start Python");
    main_job(&User::with(&prefix)?)?;
    super::manual::check_pages(
        &["docs/python.md", "docs/tutorial.md"].map(PathBuf::from),
        &mut || User::with(&prefix),
    )
}

/// Gives the prefix.
pub(super) fn unpack_archive(build: Build, prefix: &Path) -> Result<PathBuf> {
    cargo::run(
        Command::new("tar")
            .arg("-xzf")
            .arg(dist::archive(build)?)
            .args(["--strip-components=1", "-C"])
            .arg(prefix),
    )?;
    Ok(prefix.to_owned())
}

pub(super) fn from_archive(user: &User) -> Result<()> {
    main_job(user)?;
    let share = user.prefix.join("share").display().to_string();
    let completed = user.shell(&format!(
        "source '{share}/bash-completion/completions/heeded'; COMP_WORDS=(heeded rule enf); COMP_CWORD=2; _heeded heeded enf rule; echo $COMPREPLY"
    ))?;
    ensure!(completed.trim() == "enforce", "`heeded rule enf` completes to {completed}");
    for (file, text) in [
        ("man/man1/heeded.1", "heeded\\-recall(1)"),
        ("man/man1/heeded-rule-enforce.1", ".SH SYNOPSIS"),
        ("zsh/site-functions/_heeded", "#compdef heeded"),
        ("fish/vendor_completions.d/heeded.fish", "complete -c heeded"),
    ] {
        ensure!(user.read(&format!("{share}/{file}"))?.contains(text), "{file} lacks {text}");
    }
    Ok(())
}

fn main_job(user: &User) -> Result<()> {
    ensure!(
        Path::new(user.shell("command -v heeded")?.trim()).starts_with(&user.prefix),
        "another heeded is first on the PATH"
    );
    let recall = user.json(
        "heeded --json recall --from docs/examples/lessons.md 'can I deploy to production now?'",
    )?;
    ensure!(
        recall["lessons"][0]["text"].as_str().is_some_and(|it| it.contains("change ticket")),
        "the main job gave {recall}"
    );
    schemas::validate("packet", &recall["packet"])
}
