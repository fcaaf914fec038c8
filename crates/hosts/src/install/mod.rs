//! Installing Heeded in a host, and taking it out again.

mod entries;
pub(crate) mod files;
mod found;
mod git;
mod layout;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use heeded::guard::Server;
use heeded::{Error, ErrorKind, Grants, Heeded, Sha256, Token};
use heeded_receipts::Json;
use serde::Serialize;
use serde_json::Value;

use crate::Host;
use crate::adapters::Tools;
pub(crate) use entries::{HOOK_SECONDS, Sharing};
pub use files::Change;
pub(crate) use files::read;
pub use found::FoundHost;
use layout::Plan;

/// A host's command may run this long before its result is unknown.
const CALL_TIMEOUT_MS: u64 = 3_600_000;

/// The owner, at work in one project's folder.
#[derive(Clone)]
pub struct Installer<'a> {
    /// The service, as the owner.
    pub owner: &'a Heeded,
    /// The `heeded` binary that the host is to run.
    pub binary: PathBuf,
    /// The project's folder.
    pub folder: PathBuf,
    /// Hermes's own home.
    pub hermes_home: PathBuf,
    /// The server that the host is to use. The store is then never opened.
    pub remote: Option<Remote>,
}

/// A team's server, and the token that its owner has given this machine.
#[derive(Clone)]
pub struct Remote {
    /// The server.
    pub url: String,
    /// The token.
    pub token: String,
}

/// How to install.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Changes nothing.
    pub dry_run: bool,
    /// More Hermes tools to put behind the guard.
    pub tools: Vec<String>,
    /// Hermes tools that only read, and go around the guard.
    pub bypass: Vec<String>,
}

/// What installing or uninstalling did, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Installed {
    /// The host, which is also its agent's name.
    pub host: Token,
    /// Whether nothing was really changed.
    pub dry_run: bool,
    /// The private file with the agent's token.
    pub token_file: PathBuf,
    /// The host's files that differ.
    pub changes: Vec<Change>,
    /// The MCP entry, to add by hand where Heeded does not write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<Value>,
    /// What is left for the user to do.
    pub notes: Vec<String>,
}

impl Installer<'_> {
    /// Registers the host's agent and tools, and writes its files. Doing so again changes nothing. It
    /// changes no file that git tracks, and keeps those that it creates out of git.
    pub fn install(&self, name: &Token, options: &Options) -> heeded::Result<Installed> {
        self.install_as(name, options, Sharing::Machine)
    }

    /// The same, with entries that a team can commit. They hold no path and no token.
    pub fn install_shared(&self, name: &Token, options: &Options) -> heeded::Result<Installed> {
        if !Host::from_name(name.as_str()).is_some_and(Host::has_hook_boundary) {
            let message = format!(
                "Heeded writes no settings for {name} in a repository, so there is nothing to share"
            );
            return Err(Error::new("usage", message, "leave out --shared"));
        }
        self.install_as(name, options, Sharing::Team)
    }

    fn install_as(
        &self,
        name: &Token,
        options: &Options,
        asked: Sharing,
    ) -> heeded::Result<Installed> {
        self.require_right()?;
        let host = Host::from_name(name.as_str());
        if let Some(host) = host {
            host.adapter().check_options(self, options)?;
        }
        // First, so that a file that cannot be edited leaves everything as it was.
        let Plan { changes, notes } = host
            .map(|host| self.plan_install(host, options, asked))
            .transpose()?
            .unwrap_or_default();
        if !options.dry_run {
            match &self.remote {
                Some(remote) => self.keep_token(name, &remote.token)?,
                None => {
                    self.add_agent(name)?;
                    host.map(|host| self.register_tools(host, options)).transpose()?;
                }
            }
            self.keep_url(name)?;
            self.note_checkout(name)?;
            changes.iter().try_for_each(Change::apply)?;
            match (host, asked) {
                (Some(host), Sharing::Team) => self.show_to_git(host, asked)?,
                (Some(_), Sharing::Machine) => self.hide_from_git(&changes)?,
                (None, _) => {}
            }
        }
        // The first release gave this for every host but three.
        let has_entry = !matches!(host, Some(Host::ClaudeCode | Host::Codex | Host::Hermes));
        let entry = self.mcp_entry(name.as_str(), Sharing::Machine);
        Ok(Installed {
            host: name.clone(),
            dry_run: options.dry_run,
            token_file: self.token_file(name.as_str()),
            changes,
            mcp: has_entry.then(|| serde_json::json!({ "mcpServers": { "heeded": entry } })),
            notes,
        })
    }

    /// Takes Heeded out of the host's files, and revokes its agent. Lessons and rules stay, and so do
    /// the entries that a team shares.
    pub fn uninstall(&self, name: &Token, dry_run: bool) -> heeded::Result<Installed> {
        self.uninstall_as(name, dry_run, Sharing::Machine)
    }

    /// The same, with the entries that a team shares.
    pub fn uninstall_shared(&self, name: &Token, dry_run: bool) -> heeded::Result<Installed> {
        self.uninstall_as(name, dry_run, Sharing::Team)
    }

    /// The token file, and the server if there is one, that shared entries use on this machine. `None`
    /// if the host was not installed here.
    pub fn credentials_of(&self, host: Host) -> Option<(PathBuf, Option<String>)> {
        let file = self.token_file(host.as_str());
        let url = fs::read_to_string(file.with_extension("url")).ok();
        (file.exists() || file.with_extension("folders").exists()).then_some((file, url))
    }

    fn uninstall_as(
        &self,
        name: &Token,
        dry_run: bool,
        asked: Sharing,
    ) -> heeded::Result<Installed> {
        self.require_right()?;
        let (host, token_file) = (Host::from_name(name.as_str()), self.token_file(name.as_str()));
        let Plan { changes, notes } =
            host.map(|host| self.plan_uninstall(host, asked)).transpose()?.unwrap_or_default();
        if host.is_none() && !token_file.exists() {
            return Err(Error::new(
                "not_found",
                format!("{name} is not installed in this project"),
                "check the name",
            ));
        }
        // A repository's worktrees share one agent.
        let mut others = self.checkouts(name);
        others.retain(|folder| {
            host.is_some_and(|host| *folder != self.folder && host.has_hooks_in(folder))
        });
        if !dry_run {
            if !others.is_empty() {
                self.keep_checkouts(name, &others)?;
            } else if token_file.exists() {
                let _ = fs::remove_file(token_file.with_extension("folders"));
                let _ = fs::remove_file(token_file.with_extension("url"));
                if self.remote.is_none() {
                    self.owner.revoke_agent(name).map(drop).or_else(unless_absent)?;
                }
                Change::removal(&token_file).apply()?;
                host.filter(|_| self.remote.is_none())
                    .map(|host| self.register_tools(host, &Options::default()))
                    .transpose()?;
            }
            changes.iter().try_for_each(Change::apply)?;
            host.map(|host| self.show_to_git(host, Sharing::Machine)).transpose()?;
        }
        Ok(Installed { host: name.clone(), dry_run, token_file, changes, mcp: None, notes })
    }

    /// Registers a host's own tools for agents on other machines, and changes no host's files.
    pub fn register_for_team(&self, host: Host, more_tools: &[String]) -> heeded::Result<()> {
        self.owner.require_owner()?;
        host.adapter().check_tools(more_tools)?;
        files::write(&self.team_file(host), "", true)?;
        self.register_tools(host, &Options { tools: more_tools.to_vec(), ..Options::default() })
    }

    fn require_right(&self) -> heeded::Result<()> {
        if self.remote.is_some() { Ok(()) } else { self.owner.require_owner() }
    }

    /// It keeps a host's tools registered when this machine's own host is uninstalled.
    fn team_file(&self, host: Host) -> PathBuf {
        self.token_file(host.as_str()).with_extension("team")
    }

    /// Whether this host's tools have been registered for agents on other machines.
    pub(crate) fn is_for_team(&self, host: Host) -> bool {
        host.sharing_tools().any(|host| self.team_file(host).exists())
    }

    fn keep_token(&self, name: &Token, token: &str) -> heeded::Result<()> {
        files::write(&self.token_file(name.as_str()), &format!("{}\n", token.trim()), true)
    }

    /// Shared entries name no server, so each machine keeps its own beside the token.
    fn keep_url(&self, name: &Token) -> heeded::Result<()> {
        let file = self.token_file(name.as_str()).with_extension("url");
        match &self.remote {
            Some(remote) => files::write(&file, &remote.url, true),
            None if file.exists() => {
                fs::remove_file(&file).map_err(|cause| unwritable(&file, cause))
            }
            None => Ok(()),
        }
    }

    /// In Heeded's home, so that no token is ever in a file of the project's.
    pub(crate) fn token_file(&self, agent: &str) -> PathBuf {
        self.token_file_of(self.owner.project().name(), agent)
    }

    pub(crate) fn token_file_of(&self, project: &str, agent: &str) -> PathBuf {
        let project = Sha256::of(project);
        self.owner
            .home_folder()
            .join("hosts")
            .join(format!("{}-{project:.12}.token", agent.replace(['/', ':', '#'], "-")))
    }

    pub(crate) fn has_valid_token(&self, agent: &str) -> bool {
        let token = fs::read_to_string(self.token_file(agent));
        token.is_ok_and(|token| self.owner.agent(&token).capabilities().is_ok())
    }

    /// The folders in which a host is installed with this token.
    fn checkouts(&self, name: &Token) -> BTreeSet<PathBuf> {
        let noted = fs::read(self.token_file(name.as_str()).with_extension("folders"));
        noted.ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
    }

    fn note_checkout(&self, name: &Token) -> heeded::Result<()> {
        let mut folders = self.checkouts(name);
        folders.insert(self.folder.clone());
        self.keep_checkouts(name, &folders)
    }

    fn keep_checkouts(&self, name: &Token, folders: &BTreeSet<PathBuf>) -> heeded::Result<()> {
        files::write(
            &self.token_file(name.as_str()).with_extension("folders"),
            &serde_json::to_string(folders).unwrap_or_default(),
            true,
        )
    }

    fn add_agent(&self, name: &Token) -> heeded::Result<()> {
        if self.has_valid_token(name.as_str()) {
            return Ok(());
        }
        self.keep_token(name, &self.owner.add_agent(name, &Grants::default())?)
    }

    /// Registers the tools of those hosts, among this one and any that shares its server, that are
    /// installed.
    fn register_tools(&self, host: Host, options: &Options) -> heeded::Result<()> {
        let server = Server { timeout_ms: CALL_TIMEOUT_MS, ..host.adapter().server() };
        let is_for_team = self.is_for_team(host);
        let installed = host
            .sharing_tools()
            .filter(|host| is_for_team || self.token_file(host.as_str()).exists());
        let mut tools: Tools = installed
            .flat_map(Host::needed_tools)
            .map(|(name, reads)| (name.to_owned(), reads))
            .collect();
        if tools.is_empty() {
            return self.owner.remove_server(&server.name).or_else(unless_absent);
        }
        let known = Vec::from_iter(
            self.owner.tools()?.into_iter().filter(|it| it.server == server.name).map(|it| it.name),
        );
        for name in &options.tools {
            tools.entry(name.clone()).or_default();
        }
        host.adapter().adjust_tools(self, options, &known, &mut tools);
        // The schemas are open: the host checks its own, and changes them from release to release.
        let definition = |name: &String| {
            serde_json::json!({ "name": name, "inputSchema": { "type": "object" } })
                .to_string()
                .parse::<Json>()
        };
        self.owner
            .register(&server, &tools.keys().map(definition).collect::<Result<Vec<_>, _>>()?)?;
        tools.retain(|name, reads| *reads && !known.contains(name));
        self.owner.declare_read_only(&Vec::from_iter(tools.into_keys()), true)
    }
}

fn unless_absent(error: Error) -> heeded::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

pub(crate) fn unwritable(file: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(
        "settings_unusable",
        format!("cannot change {}: {cause}", file.display()),
        "mend that file, and try again",
    )
}
