//! What must hold before a release, besides the tests.

use anyhow::Result;

use crate::{cargo, layers};

pub(crate) fn run() -> Result<()> {
    eprintln!("Checking the dependency rule");
    layers::check(&cargo::workspace()?)?;
    eprintln!("Checking formatting");
    cargo::run(&mut cargo::command("fmt --all --check"))?;
    eprintln!("Checking lints");
    cargo::run(&mut cargo::command("clippy --locked --workspace --all-targets -- -D warnings"))?;
    let bare = "clippy --locked -p heeded-adapter -p heeded-admission -p heeded-capture -p heeded-evidence -p heeded-guard -p heeded-qualify --no-default-features -- -D warnings";
    cargo::run(&mut cargo::command(bare))?;
    eprintln!("Checking documentation");
    let mut rustdoc = cargo::command("doc --locked --workspace --no-deps");
    cargo::run(rustdoc.env("RUSTDOCFLAGS", "-D warnings"))?;
    eprintln!("All release checks passed");
    Ok(())
}
