//! Moving an MCP server out of a host's settings and behind Heeded, and back.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use heeded::guard::Launch;
use heeded::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::install::files::{read, write};
use crate::install::unwritable;
use crate::{Installer, settings};

/// Where the hosts keep a project's servers.
const FILES: [&str; 5] = [
    ".mcp.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".github/mcp.json",
];

/// The variable in which a moved server's entries are kept. They may hold secrets, and variables are
/// kept encrypted.
const ORIGINS: &str = "HEEDED_MOVED_FROM";

/// A server's entry in one host's settings.
#[derive(Serialize, Deserialize)]
struct Origin {
    file: PathBuf,
    name: String,
    entry: Value,
}

impl Installer<'_> {
    /// The servers that the hosts here reach by themselves, beside Heeded's own.
    pub fn unguarded_servers(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.origins().into_iter().map(|origin| origin.name));
        names.sort();
        names.dedup();
        names
    }

    /// Has `register` put the server of this name behind Heeded, and then takes it out of the hosts'
    /// settings. Gives the files that it was in.
    pub fn move_server_in(
        &self,
        name: &str,
        register: impl FnOnce(Launch) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let origins =
            Vec::from_iter(self.origins().into_iter().filter(|origin| origin.name == name));
        let first = origins.first().ok_or_else(|| {
            let message =
                format!("no host that has Heeded's own server here also has one named {name}");
            Error::new("not_found", message, "run `heeded install HOST` first, and check the name")
        })?;
        let mut launch = launch_of(&first.entry, &self.folder)?;
        launch.env.insert(ORIGINS.into(), serde_json::to_string(&origins).unwrap_or_default());
        let edits = origins
            .iter()
            .map(|origin| origin.file_with(&Value::Null))
            .collect::<Result<Vec<_>>>()?;
        register(launch)?;
        apply(edits)
    }

    /// Puts a server that was moved back into the hosts' settings, and removes it from Heeded.
    pub fn move_server_out(&self, name: &str) -> Result<Vec<PathBuf>> {
        let server = self.owner.servers()?.into_iter().find(|server| server.name == name);
        let origins = server.and_then(|server| {
            serde_json::from_str::<Vec<Origin>>(server.launch?.env.get(ORIGINS)?).ok()
        });
        let origins = origins.ok_or_else(|| {
            Error::new(
                "not_found",
                format!("no server {name} was moved here from a host's settings"),
                "see `heeded server list`",
            )
        })?;
        let edits = origins
            .iter()
            .map(|origin| origin.file_with(&origin.entry))
            .collect::<Result<Vec<_>>>()?;
        // The owner's lock is passed before any file changes.
        self.owner.declare_read_only(&[], true)?;
        let files = apply(edits)?;
        self.owner.remove_server(name).map(|()| files)
    }

    /// Only a host that has Heeded's server would still reach a server that is moved.
    fn origins(&self) -> Vec<Origin> {
        let of_file = |file: PathBuf| {
            let mut servers = self.meaning_of(file.clone())[key_of(&file)].as_object().cloned()?;
            servers.remove("heeded")?;
            Some(servers.into_iter().map(move |(name, entry)| Origin {
                file: file.clone(),
                name,
                entry,
            }))
        };
        FILES.into_iter().filter_map(|file| of_file(self.folder.join(file))).flatten().collect()
    }
}

impl Origin {
    /// Its file, and that file's text once it has this entry.
    fn file_with(&self, entry: &Value) -> Result<(PathBuf, String)> {
        let text = read(&self.file)?.unwrap_or_default();
        let edited =
            settings::with_value(&self.file, &text, &[key_of(&self.file), &self.name], entry);
        Ok((
            self.file.clone(),
            edited.map_err(|cause| unwritable(&self.file, cause))?.unwrap_or_default(),
        ))
    }
}

fn apply(edits: Vec<(PathBuf, String)>) -> Result<Vec<PathBuf>> {
    edits.into_iter().map(|(file, text)| write(&file, &text, false).map(|()| file)).collect()
}

fn key_of(file: &Path) -> &'static str {
    if file.ends_with("config.toml") { "mcp_servers" } else { "mcpServers" }
}

fn launch_of(entry: &Value, folder: &Path) -> Result<Launch> {
    let members = |key: &str| entry[key].as_object().into_iter().flatten();
    let texts = |key: &str| -> Result<BTreeMap<String, String>> {
        members(key).map(|(name, value)| Ok((name.clone(), expanded(value)?))).collect()
    };
    let folder = folder.join(entry["cwd"].as_str().unwrap_or_default());
    if let Some(url) = ["httpUrl", "url"].into_iter().find_map(|key| entry.get(key)) {
        let mut headers = texts("headers")?;
        headers.extend(texts("http_headers")?);
        for (name, held_in) in members("env_http_headers") {
            headers.insert(name.clone(), variable(held_in.as_str().unwrap_or_default())?);
        }
        if let Some(held_in) = entry["bearer_token_env_var"].as_str() {
            headers.insert("Authorization".into(), format!("Bearer {}", variable(held_in)?));
        }
        return Ok(Launch { command: vec![expanded(url)?], folder, env: headers });
    }
    let words =
        entry.get("command").into_iter().chain(entry["args"].as_array().into_iter().flatten());
    Ok(Launch { command: words.map(expanded).collect::<Result<_>>()?, folder, env: texts("env")? })
}

/// A text with `${NAME}`, `${env:NAME}` and `${NAME:-default}` filled in, as the hosts would do.
fn expanded(value: &Value) -> Result<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let (mut filled, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let inside = inside.trim_start_matches("env:");
        filled += before;
        filled += &match inside.split_once(":-") {
            Some((name, default)) => variable(name).unwrap_or_else(|_| default.to_owned()),
            None => variable(inside)?,
        };
        rest = after;
    }
    Ok(filled + rest)
}

fn variable(name: &str) -> Result<String> {
    env::var(name).map_err(|_| {
        Error::new(
            "usage",
            format!("the server's entry needs {name}, which is not set"),
            "set it, and try again",
        )
    })
}
