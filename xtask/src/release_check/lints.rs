//! Formatting, lints and documentation, with warnings denied.

use anyhow::Result;

use crate::cargo;

pub(super) fn check() -> Result<()> {
    cargo::run(&mut cargo::command("fmt --all --check"))?;
    cargo::run(&mut cargo::command("clippy --locked --workspace --all-targets -- -D warnings"))?;
    let bare = "clippy --locked -p heeded-adapter -p heeded-admission -p heeded-capture -p heeded-evidence -p heeded-guard -p heeded-qualify --no-default-features -- -D warnings";
    cargo::run(&mut cargo::command(bare))?;
    cargo::run(
        cargo::command("doc --locked --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings"),
    )
}
