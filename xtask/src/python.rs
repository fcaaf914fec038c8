//! The Python package: its wheel, its lints, and its tests in the real frameworks. The tools are
//! installed under the target folder. Needs python3 with venv.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo::{self, Build};
use crate::{files, programs};

pub(crate) const SOURCE: &str = "crates/hosts/python";
const MATURIN: &str = "maturin==1.17.1";
const CHECKERS: &str =
    "ruff==0.17.8 mypy==2.5.0 langchain==1.7.1 openai-agents==0.30.0 pydantic-ai-slim==2.84.0";
const CHECKS: [&str; 6] = [
    "ruff check",
    "ruff format --check",
    "mypy --strict --cache-dir target/mypy-cache crates/hosts/python/heeded",
    "mypy --strict --cache-dir target/mypy-cache docs/examples xtask/src/bench",
    "mypy --strict --cache-dir target/mypy-cache --ignore-missing-imports --explicit-package-bases crates/hosts/hermes",
    "unittest discover --start-directory tests/python",
];

pub(crate) fn check() -> Result<()> {
    let root = cargo::workspace()?.workspace_root;
    let path = programs::path_with([Build::QUICK.binaries()?])?;
    let python = environment_with("python", CHECKERS)?;
    CHECKS.into_iter().try_for_each(|check| {
        let mut command = Command::new(&python);
        command.arg("-m").args(check.split(' ')).current_dir(&root).env("PATH", &path);
        cargo::run(command.envs(["PYTHONPATH", "MYPYPATH"].map(|name| (name, root.join(SOURCE)))))
    })
}

/// Builds the wheel in `folder`, and gives its path. A quick one uses the system's OpenSSL.
pub(crate) fn wheel(build: Build, folder: &Path) -> Result<PathBuf> {
    let built = tempfile::tempdir()?;
    let mut maturin = Command::new(environment_with("maturin", MATURIN)?.with_file_name("maturin"));
    maturin.args(["build", "--quiet", "--profile", build.profile(), "--out"]).arg(built.path());
    if build.quick {
        maturin.args([
            "--features=system-openssl",
            "--auditwheel=skip",
            "--compression-method=stored",
        ]);
    }
    cargo::run(cargo::in_workspace(&mut maturin))?;
    let wheel = fs::read_dir(built.path())?.next().context("maturin made no wheel")??;
    let kept = folder.join(wheel.file_name());
    files::copy(&wheel.path(), &kept).map(|()| kept)
}

/// For scripts in `folder` that run with no wheel installed.
pub(crate) fn copy_package_to(folder: &Path) -> Result<()> {
    files::copy(cargo::workspace()?.workspace_root.join(SOURCE).as_ref(), folder)
}

/// Makes a virtual environment that has these packages, and gives its interpreter.
pub(crate) fn install(folder: &Path, packages: &[&str]) -> Result<PathBuf> {
    let python = folder.join("bin/python");
    if !python.exists() {
        cargo::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
    }
    let options = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    cargo::run(Command::new(&python).args(options).args(packages)).map(|()| python)
}

fn environment_with(name: &str, packages: &str) -> Result<PathBuf> {
    let folder = cargo::workspace()?.target_directory.join(name);
    install(folder.as_ref(), &Vec::from_iter(packages.split(' ')))
}
