//! The files of the two plugins, and their binding to one project.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use heeded::Result;
use serde_json::{Value, json};

use super::HOST;
use crate::install::{read, unwritable};
use crate::{Change, Installer, Options, settings};

pub(super) const GUARD: &str = "heeded-guard";
pub(super) const MEMORY: &str = "heeded";
const BINDING: &str = "binding.json";
const STATUS: &str = "status.json";
const CHILD: &str = include_str!("../../../python/heeded/_child.py");
const CLIENT: &str = include_str!("../../../hermes/guard/client.py");

/// Each plugin's name, kind and code.
const PLUGINS: [(&str, &str, &str); 2] = [
    (GUARD, "standalone", include_str!("../../../hermes/guard/__init__.py")),
    (MEMORY, "exclusive", include_str!("../../../hermes/memory/__init__.py")),
];

/// How the plugins' files differ from those of an installation with these options, or of none.
pub(super) fn changes(installer: &Installer<'_>, options: Option<&Options>) -> Result<Vec<Change>> {
    let binding = options.map(|options| wanted_binding(installer, options)).transpose()?;
    let binding = binding.unwrap_or_default();
    let mut changes = Vec::new();
    for (plugin, kind, code) in PLUGINS {
        let folder = folder(installer, plugin);
        if options.is_none() {
            let compiled = fs::read_dir(folder.join("__pycache__")).into_iter().flatten().flatten();
            let leftovers = compiled.map(|entry| entry.path()).chain([folder.join(STATUS)]);
            changes
                .extend(leftovers.filter(|file| file.is_file()).map(|file| Change::removal(&file)));
        }
        let version = env!("CARGO_PKG_VERSION");
        let manifest = format!("name: {plugin}\nkind: {kind}\nversion: \"{version}\"\n");
        for (name, text) in [
            ("plugin.yaml", manifest.as_str()),
            ("child.py", CHILD),
            ("client.py", CLIENT),
            ("__init__.py", code),
            (BINDING, &binding),
        ] {
            let file = folder.join(name);
            let wanted = options.map(|_| text.to_owned());
            let is_shown = plugin == GUARD && name == BINDING;
            changes.extend(Change::of(&file, read(&file)?.as_deref(), wanted, is_shown));
        }
    }
    Ok(changes)
}

/// What the owner has added to the binding stays.
fn wanted_binding(installer: &Installer<'_>, options: &Options) -> Result<String> {
    let file = folder(installer, GUARD).join(BINDING);
    let written = read(&file)?.unwrap_or_default();
    let before = settings::meaning(&file, &written).map_err(|cause| unwritable(&file, cause))?;
    let mut command = installer.command_without_token(&["hook", HOST.as_str()]);
    command.extend(installer.url_option());
    let mut binding = before.clone();
    binding["bypass"] = json!(bypassed(installer, options));
    binding["command"] = json!(command);
    binding["token_file"] = json!(installer.token_file(HOST.as_str()).to_string_lossy());
    Ok(if binding == before { written } else { format!("{binding:#}\n") })
}

/// The tools that go around the guard, once these options are applied.
pub(super) fn bypassed(installer: &Installer<'_>, options: &Options) -> BTreeSet<String> {
    let binding = binding(installer);
    let earlier = binding["bypass"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut tools: BTreeSet<_> = earlier.map(String::from).collect();
    tools.retain(|tool| !options.tools.contains(tool));
    tools.extend(options.bypass.iter().cloned());
    tools
}

/// Whether the plugins are bound to another project.
pub(super) fn is_bound_elsewhere(installer: &Installer<'_>) -> bool {
    let ours = installer.token_file(HOST.as_str());
    binding(installer)["token_file"].as_str().is_some_and(|bound| *bound != *ours)
}

/// Hermes only logs a plugin that fails, so the guard plugin writes down how it loaded. `None` if it
/// never has.
pub(super) fn found_supported_hermes(installer: &Installer<'_>) -> Option<bool> {
    installer.meaning_of(folder(installer, GUARD).join(STATUS))["supported"].as_bool()
}

fn binding(installer: &Installer<'_>) -> Value {
    installer.meaning_of(folder(installer, GUARD).join(BINDING))
}

fn folder(installer: &Installer<'_>, plugin: &str) -> PathBuf {
    installer.hermes_home.join("plugins").join(plugin)
}
