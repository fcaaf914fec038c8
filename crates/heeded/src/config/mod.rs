//! Showing, previewing, applying and disabling the project's configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use heeded_adapter::binding::Binding;
use heeded_adapter::{Config, Outside, SurfaceSummary};
use heeded_receipts::named_enum;
use serde::Serialize;

use crate::store::OpenProject;
use crate::{Error, Heeded, Result, Sha256, Token};

const BUILT_IN: &str = include_str!("default.toml");
const DEFAULT_SURFACE: &str = "agent.recall";

named_enum! {
    /// Whether a project can recall.
    #[non_exhaustive]
    pub enum ConfigState {
        /// It can.
        Active = "active",
        /// Recall is switched off, by command or in the file.
        Disabled = "disabled",
        /// The file no longer means what was applied.
        Unavailable = "unavailable",
    }
}

/// The configuration in force, as read back from the ledger and its file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConfigReport {
    /// Whether the project can recall.
    pub state: ConfigState,
    /// Why it is unavailable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The file. `None` is the built-in configuration.
    pub file: Option<PathBuf>,
    /// The only agents that may recall. `None` is all of them.
    pub agents: Option<Vec<Token>>,
    /// Agents that may not.
    pub disabled_agents: Vec<Token>,
    /// What it says, unless it is unavailable.
    #[serde(flatten)]
    pub summary: Option<ConfigSummary>,
}

/// What a configuration says.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConfigSummary {
    /// Identifies its meaning.
    pub digest: Sha256,
    /// Its surfaces.
    pub surfaces: Vec<SurfaceSummary>,
    /// What each outside provider runs or contacts.
    pub providers: BTreeMap<Token, String>,
}

/// What applying a configuration would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConfigPreview {
    /// Whether it differs from what is in force.
    pub changes: bool,
    /// What would be in force.
    #[serde(flatten)]
    pub proposed: ConfigReport,
    /// What is in force now.
    pub current: ConfigReport,
}

impl Heeded {
    /// The environment variables that the configuration's providers read. A host must pass them on.
    pub fn provider_variables(&self) -> Result<Vec<String>> {
        let project = self.open(false)?;
        Ok(Setup::of(&project)?.outside().variables())
    }

    /// The configuration in force.
    pub fn config(&self) -> Result<ConfigReport> {
        Ok(ConfigReport::of(&Binding::read(&self.owners_memory()?.ledger)?.0))
    }

    /// Checks a file, or the built-in configuration, for these agents or for all. Changes nothing,
    /// and starts no provider.
    pub fn preview_config(&self, file: Option<&Path>, agents: &[Token]) -> Result<ConfigPreview> {
        let (proposed, (current, _)) =
            (bind(file, agents)?, Binding::read(&self.owners_memory()?.ledger)?);
        let changes = proposed != current;
        Ok(ConfigPreview {
            changes,
            proposed: ConfigReport::of(&proposed),
            current: ConfigReport::of(&current),
        })
    }

    /// Binds the project to what a file means now, and reads that back. With `previewed`, a file
    /// that has another digest is refused.
    pub fn apply_config(
        &self,
        file: Option<&Path>,
        agents: &[Token],
        previewed: Option<Sha256>,
    ) -> Result<ConfigReport> {
        let binding = bind(file, agents)?;
        let digest = Setup::new(binding.clone())?.config.digest();
        if previewed.is_some_and(|previewed| previewed != digest) {
            let message = "the configuration is not the one that was previewed";
            return Err(Error::new(
                "config_changed",
                message,
                "preview it again; nothing was applied",
            ));
        }
        self.change_binding(|_| binding.clone())
    }

    /// Switches recall off for these agents, or for everyone if none is named. Applying a
    /// configuration switches it on again.
    pub fn disable_recall(&self, agents: &[Token]) -> Result<ConfigReport> {
        self.change_binding(|binding| binding.disabling(agents))
    }

    /// Switches recall on again, for just the agents that had it before it was switched off for everyone.
    pub fn enable_recall(&self) -> Result<ConfigReport> {
        self.change_binding(|mut binding| {
            binding.disabled = false;
            binding
        })
    }

    fn change_binding(&self, change: impl Fn(Binding) -> Binding) -> Result<ConfigReport> {
        let project = self.owners_upkeep(true)?;
        project.commit(|batch| Ok(Binding::change(&project.ledger, &change, batch)?))?;
        self.config()
    }
}

fn bind(file: Option<&Path>, agents: &[Token]) -> Result<Binding> {
    Ok(Binding::new(file.map(Binding::pin).transpose()?, agents))
}

impl ConfigReport {
    fn of(binding: &Binding) -> Self {
        let config = Setup::new(binding.clone()).map(|setup| setup.config);
        let summary = |config: &Config| ConfigSummary {
            digest: config.digest(),
            surfaces: config.surfaces(),
            providers: config.providers(),
        };
        Self {
            state: match &config {
                _ if binding.disabled => ConfigState::Disabled,
                Ok(config) if config.is_enabled() => ConfigState::Active,
                Ok(_) => ConfigState::Disabled,
                Err(_) => ConfigState::Unavailable,
            },
            file: binding.file.as_ref().map(|(file, _)| file.clone()),
            agents: binding.only_agents.as_ref().map(|agents| agents.iter().cloned().collect()),
            disabled_agents: binding.disabled_agents.iter().cloned().collect(),
            summary: config.as_ref().ok().map(summary),
            cause: config.err().map(|error| error.to_string()),
        }
    }
}

/// The configuration in force, checked against its binding.
pub(crate) struct Setup {
    pub(crate) config: Config,
    binding: Binding,
}

impl Setup {
    fn new(binding: Binding) -> Result<Self> {
        Ok(Self {
            config: binding.resolve()?.map_or_else(|| Config::parse(BUILT_IN), Ok)?,
            binding,
        })
    }

    pub(crate) fn of(project: &OpenProject) -> Result<Self> {
        Self::new(Binding::read(&project.ledger)?.0)
    }

    /// `None` when recall is switched off for whoever asks.
    pub(crate) fn enabled(project: &OpenProject, agent: Option<&Token>) -> Result<Option<Self>> {
        let (binding, _) = Binding::read(&project.ledger)?;
        let setup = binding.is_enabled_for(agent).then(|| Self::new(binding));
        Ok(setup.transpose()?.filter(|setup| setup.config.is_enabled()))
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.binding.file.is_none()
    }

    pub(crate) fn outside(&self) -> Outside {
        let folder = self.binding.file.as_ref().and_then(|(file, _)| file.parent());
        folder.into_iter().fold(Outside::new(&self.config), Outside::in_folder)
    }

    pub(crate) fn surface(&self, named: Option<&Token>) -> Result<SurfaceSummary> {
        let surfaces = self.config.surfaces();
        let is_meant = |surface: &&SurfaceSummary| match named {
            Some(named) => surface.surface_id == *named,
            None => surfaces.len() == 1 || surface.surface_id.as_str() == DEFAULT_SURFACE,
        };
        surfaces.iter().find(is_meant).cloned().ok_or_else(|| {
            let wanted = named.map_or(DEFAULT_SURFACE, Token::as_str);
            let names = Vec::from_iter(surfaces.iter().map(|surface| surface.surface_id.as_str()))
                .join(", ");
            let message = format!("the configuration has no surface {wanted}");
            Error::new("surface_unknown", message, format!("name one of: {names}"))
        })
    }
}

pub(crate) fn recall_disabled() -> Error {
    Error::new("recall_disabled", "recall is switched off", "the owner can switch it on again")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stored decision is bound to this digest. If it changes, none of them can be assessed.
    #[test]
    fn the_built_in_configuration_keeps_its_digest() {
        let digest = Config::parse(BUILT_IN).unwrap().digest().to_string();
        assert_eq!(digest, "6fc5eb99adda08e5bdc8b07d47b853c60f107b027cdae913fbdbf803d00d595b");
    }
}
