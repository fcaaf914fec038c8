//! The dependency rule of docs/architecture.md.

use anyhow::{Result, ensure};
use cargo_metadata::{DependencyKind, Metadata};

#[derive(Clone, Copy, PartialEq)]
enum Layer {
    Contract,
    Owner,
    Wiring,
    Door,
    Tooling,
}

/// A new crate is an owner, the strictest layer, until it is listed here.
fn layer(package: &str) -> Layer {
    match package {
        "heeded-receipts" => Layer::Contract,
        "heeded" => Layer::Wiring,
        "heeded-cli" | "heeded-mcp" | "heeded-hosts" | "heeded-dashboard" | "heeded-server"
        | "heeded-http" => Layer::Door,
        "xtask" => Layer::Tooling,
        _ => Layer::Owner,
    }
}

fn may_depend(package: &str, on: &str) -> bool {
    match (layer(package), layer(on)) {
        (Layer::Tooling, _) => true,
        (Layer::Contract, _) | (_, Layer::Tooling) => false,
        (Layer::Owner, other) => other == Layer::Contract,
        (Layer::Wiring, other) => other != Layer::Door,
        // A door mounts an owner's commands, but reaches the ledger only through the service.
        (Layer::Door, _) => on != "heeded-store",
    }
}

pub(crate) fn check(workspace: &Metadata) -> Result<()> {
    let mut broken = Vec::new();
    for package in &workspace.packages {
        for dependency in &package.dependencies {
            let is_ours = workspace.packages.iter().any(|it| it.name == dependency.name);
            let is_shipped = dependency.kind != DependencyKind::Development;
            if is_ours && is_shipped && !may_depend(&package.name, &dependency.name) {
                broken.push(format!("{} may not depend on {}", package.name, dependency.name));
            }
        }
    }
    ensure!(broken.is_empty(), "the dependency rule is broken:\n{}", broken.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::may_depend;

    #[test]
    fn owners_know_only_the_contract() {
        assert!(may_depend("heeded-adapter", "heeded-receipts"));
        assert!(may_depend("heeded", "heeded-store"));
        assert!(!may_depend("heeded-adapter", "heeded-admission"));
        assert!(!may_depend("heeded-something-new", "heeded"));
        assert!(!may_depend("heeded-receipts", "heeded-store"));
        assert!(!may_depend("heeded", "heeded-cli"));
        assert!(!may_depend("heeded-cli", "heeded-store"));
    }
}
