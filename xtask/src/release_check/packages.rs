//! The crates as a registry would get them, and a crate of somebody else's that uses them.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{cargo, files};

const OUTSIDE: &str = r#"
fn main() -> Result<(), heeded::Error> {
    let service = heeded::Heeded::new(heeded::Home::new("home"), heeded::Project::named("outside"));
    service.remember("Never deploy without a ticket.")?;
    println!("{}", service.recall("may I deploy?")?.packet.status);
    Ok(())
}"#;

pub(super) fn check() -> Result<()> {
    let (workspace, version) = (cargo::workspace()?, env!("CARGO_PKG_VERSION"));
    let (root, target) =
        (workspace.workspace_root.as_std_path(), workspace.target_directory.as_std_path());
    // They are built below, once and all together.
    cargo::output(&mut cargo::command(
        "package --workspace --exclude xtask --allow-dirty --no-verify --exclude-lockfile",
    ))?;

    let (folder, mut patches) =
        (files::emptied(&target.join("release-check/packages"))?, String::new());
    for package in cargo::published(&workspace) {
        let (name, unpacked) = (&package.name, format!("{}-{version}", package.name));
        let has_metadata = package.description.is_some()
            && package.license.is_some()
            && package.rust_version.is_some();
        ensure!(
            has_metadata && !package.keywords.is_empty() && !package.categories.is_empty(),
            "{name} lacks metadata"
        );
        // With today's dates, so that cargo sees what has changed.
        cargo::run(
            Command::new("tar")
                .arg("-xmf")
                .arg(target.join(format!("package/{unpacked}.crate")))
                .current_dir(&folder),
        )?;
        for (file, start) in [
            ("README.md", &*format!("# {name}\n")),
            ("LICENSE-MIT", "MIT"),
            ("LICENSE-APACHE", "Apache"),
        ] {
            let text = fs::read_to_string(folder.join(&unpacked).join(file)).unwrap_or_default();
            ensure!(text.trim_start().starts_with(start), "the package of {name} lacks its {file}");
        }
        writeln!(patches, "{name} = {{ path = '{unpacked}' }}")?;
    }

    // The same profiles and versions, so that what is already compiled serves.
    let ours = fs::read_to_string(root.join("Cargo.toml"))?;
    let profiles = ours.find("[profile.").map_or("", |at| &ours[at..]);
    files::copy(&root.join("Cargo.lock"), &folder.join("Cargo.lock"))?;
    files::write(&folder.join("src/main.rs"), OUTSIDE)?;
    files::write(
        &folder.join("Cargo.toml"),
        &format!(
            "[package]\nname = 'outside'\nedition = '2024'\n[dependencies]\nheeded = '{version}'\n\
         [workspace]\nmembers = ['heeded-*']\n[patch.crates-io]\n{patches}{profiles}"
        ),
    )?;
    // The command needs every other crate.
    cargo::run(
        cargo::command("build --quiet -p outside -p heeded-cli --target-dir")
            .arg(target)
            .current_dir(&folder),
    )?;
    let printed = cargo::output(Command::new(target.join("debug/outside")).current_dir(&folder))?;
    ensure!(printed.trim() == "context_delivered", "the outside crate printed {printed}");
    Ok(())
}
