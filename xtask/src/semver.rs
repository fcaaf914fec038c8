//! Every library's public API, against the release's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, files};

/// The commit that users have.
const RELEASE: &str = "79cd77c";
const INSTALL: &str = "cargo install --locked cargo-semver-checks@^0.51";
const AS_JSON: &str = "-Z unstable-options --output-format=json --document-private-items \
    --document-hidden-items --cap-lints=allow";

pub(crate) fn run() -> Result<()> {
    cargo::output(&mut cargo::command("semver-checks --version"))
        .with_context(|| format!("cargo-semver-checks is missing: run `{INSTALL}`"))?;
    let workspace = cargo::workspace()?;
    let root = workspace.workspace_root.as_std_path();
    let scratch = workspace.target_directory.as_std_path().join("semver");

    let source = check_out_release(root, &scratch)?;
    let released = describe(&source, &scratch, "released")?;
    let current = describe(root, &scratch, "current")?;
    let mut broken = Vec::new();
    for entry in fs::read_dir(&released)? {
        let name = entry?.file_name();
        println!("{}", name.display());
        // Under "minor", a break fails whatever the crates' version numbers say.
        let mut check = cargo::command("semver-checks --release-type minor");
        check.arg("--baseline-rustdoc").arg(released.join(&name));
        check.arg("--current-rustdoc").arg(current.join(&name));
        if cargo::run(&mut check).is_err() {
            broken.push(name);
        }
    }
    ensure!(broken.is_empty(), "these break what was released: {broken:?}");
    Ok(())
}

fn check_out_release(root: &Path, scratch: &Path) -> Result<PathBuf> {
    let source = files::emptied(&scratch.join("source"))?;
    let archive = scratch.join("source.tar");
    let mut git = Command::new("git");
    cargo::output(git.args(["archive", RELEASE, "--output"]).arg(&archive).current_dir(root))
        .with_context(|| format!("this clone lacks {RELEASE}: run `git fetch --unshallow`"))?;
    cargo::output(Command::new("tar").arg("-xf").arg(&archive).current_dir(&source))?;
    Ok(source)
}

/// Writes rustdoc's JSON of each library of a workspace to a folder of this name. Left to itself,
/// cargo-semver-checks would build the dependencies anew for each crate, C libraries included.
fn describe(workspace: &Path, scratch: &Path, name: &str) -> Result<PathBuf> {
    let build = scratch.join("build");
    let written = files::emptied(&build.join("doc"))?;
    // Both workspaces share this build folder, and cargo tells their crates apart only by time.
    let packages = cargo::workspace()?;
    let mut clean = cargo::command("clean --quiet");
    for package in cargo::published(&packages) {
        clean.args(["--package", package.name.as_str()]);
    }
    cargo::run(clean.env("CARGO_TARGET_DIR", &build))?;

    let mut doc = cargo::command("doc --quiet --locked --workspace --lib --no-deps");
    doc.current_dir(workspace).env("CARGO_TARGET_DIR", &build);
    cargo::run(doc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", AS_JSON))?;
    let kept = files::emptied(&scratch.join(name))?;
    for entry in fs::read_dir(written)? {
        let file = entry?.path();
        if let Some(name) = file.file_name().filter(|_| file.extension() == Some("json".as_ref())) {
            files::copy(&file, &kept.join(name))?;
        }
    }
    ensure!(fs::read_dir(&kept)?.count() > 1, "rustdoc wrote no JSON for the {name} crates");
    Ok(kept)
}
