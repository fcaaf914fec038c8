//! Corpora, surfaces and providers.

mod loopx;
mod names;
mod providers;
mod toml_file;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use heeded_receipts::decision::ReadAuthority;
use heeded_receipts::{Explain, Scope, Sha256, Token, named_enum};
use serde::{Deserialize, Serialize};

pub(crate) use providers::{ProviderSpec, Server, Transport};
#[cfg(feature = "schemas")]
pub use toml_file::config_schema;

/// The provider of a corpus that names none: the one that the host passes in. In the `heeded`
/// service, that is the project's own lessons.
pub const EMBEDDED: &str = "embedded";

/// Which corpora each surface may search, and on what terms. Clones are cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    pub(crate) meaning: Arc<Meaning>,
    digest: Sha256,
}

/// Why a configuration does not load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the configuration is invalid: {0}")]
pub struct ConfigError(String);

impl Explain for ConfigError {
    fn code(&self) -> &'static str {
        "config_invalid"
    }

    fn hint(&self) -> &'static str {
        "mend that setting; nothing was changed"
    }
}

/// A surface, as a person would want it described.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SurfaceSummary {
    /// Its name.
    pub surface_id: Token,
    /// Its corpora, in search order.
    pub corpora: Vec<CorpusSummary>,
    /// How many lessons it takes.
    pub limit: usize,
    /// How many bytes of them.
    pub max_bytes: Option<usize>,
    /// The longest that its searches may take in all, in milliseconds.
    pub patience_ms: u64,
}

/// A corpus, and who searches it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CorpusSummary {
    /// Its id.
    pub corpus_id: Token,
    /// Its provider.
    pub provider: Token,
}

impl Config {
    /// Reads Heeded's TOML, or a LoopX `reward_memory_experiment_config_v1` JSON file as it is.
    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let is_json = text.trim_start().starts_with('{');
        Self::new(if is_json { loopx::parse(text) } else { toml_file::parse(text) }?)
    }

    /// The surfaces, by name.
    pub fn surfaces(&self) -> Vec<SurfaceSummary> {
        let summary = |id: &Token| {
            let (surface, corpora) = self.surface(id)?;
            let corpora = Vec::from_iter(corpora);
            let timeouts: u64 = corpora.iter().map(|(_, corpus)| corpus.timeout_ms).sum();
            Some(SurfaceSummary {
                surface_id: id.clone(),
                corpora: corpora
                    .iter()
                    .map(|&(id, it)| CorpusSummary {
                        corpus_id: id.clone(),
                        provider: it.provider.clone(),
                    })
                    .collect(),
                limit: surface.limit,
                max_bytes: surface.max_bytes,
                patience_ms: timeouts * surface.max_queries as u64,
            })
        };
        self.meaning.surfaces.keys().filter_map(summary).collect()
    }

    /// What each outside provider would run or contact.
    pub fn providers(&self) -> BTreeMap<Token, String> {
        let describe = |id: &Token| {
            let unknown = || "not described, so only a host program can supply it".to_owned();
            (id.clone(), self.meaning.providers.get(id).map_or_else(unknown, ToString::to_string))
        };
        let used = self.meaning.corpora.values().map(|corpus| &corpus.provider);
        used.filter(|id| id.as_str() != EMBEDDED).map(describe).collect()
    }

    /// The same configuration with these providers added or replaced.
    #[cfg(feature = "cli")]
    pub(crate) fn with_providers(
        self,
        more: BTreeMap<Token, ProviderSpec>,
    ) -> Result<Self, ConfigError> {
        let mut meaning = Arc::unwrap_or_clone(self.meaning);
        meaning.providers.extend(more);
        Self::new(meaning)
    }

    fn new(meaning: Meaning) -> Result<Self, ConfigError> {
        let canonical = serde_json::to_vec(&meaning).map_err(|e| ConfigError(e.to_string()))?;
        Ok(Self { meaning: Arc::new(meaning), digest: Sha256::of(canonical) })
    }

    /// Identifies what the configuration means. Layout, comments, key order and spelling out a
    /// default do not change it.
    pub fn digest(&self) -> Sha256 {
        self.digest
    }

    /// Whether recall is switched on.
    pub fn is_enabled(&self) -> bool {
        self.meaning.enabled
    }

    /// Whether the embedded lessons are kept from this agent: there are corpora of them, and each is
    /// retired or narrowed to another agent, to a user or to a session.
    pub fn withholds_embedded_from(&self, agent: &Token) -> bool {
        let is_open = |corpus: &&Corpus| {
            let Scope { user_ref, peer_ref, session_ref, .. } = &corpus.scope;
            corpus.active
                && user_ref.is_none()
                && session_ref.is_none()
                && peer_ref.as_ref().is_none_or(|peer| peer == agent)
        };
        let corpora = self.meaning.corpora.values();
        let embedded: Vec<_> = corpora.filter(|it| it.provider.as_str() == EMBEDDED).collect();
        !embedded.is_empty() && !embedded.iter().any(is_open)
    }

    /// The workspace and project that the corpora belong to.
    pub fn scope(&self) -> &Scope {
        &self.meaning.scope
    }

    /// A surface with its corpora, in search order.
    pub(crate) fn surface(
        &self,
        id: &Token,
    ) -> Option<(&Surface, impl Iterator<Item = (&Token, &Corpus)>)> {
        let surface = self.meaning.surfaces.get(id)?;
        let corpora =
            surface.corpora.iter().filter_map(|id| self.meaning.corpora.get_key_value(id));
        Some((surface, corpora))
    }
}

/// A configuration with its defaults filled in. Stored decisions are bound to the digest of its
/// JSON, so a new field must be left out of that JSON while it has its default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Meaning {
    pub(crate) enabled: bool,
    pub(crate) scope: Scope,
    pub(crate) corpora: BTreeMap<Token, Corpus>,
    pub(crate) surfaces: BTreeMap<Token, Surface>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) providers: BTreeMap<Token, ProviderSpec>,
    /// Binds the settings of a LoopX file that do not affect recall.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) other_settings: Option<Sha256>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Corpus {
    pub(crate) provider: Token,
    pub(crate) location: Option<String>,
    pub(crate) timeout_ms: u64,
    pub(crate) class: Class,
    pub(crate) read_authority: ReadAuthority,
    pub(crate) scope: Scope,
    /// The surfaces that a record of this corpus may name.
    pub(crate) surfaces: BTreeSet<Token>,
    pub(crate) freshness: FreshnessRule,
    pub(crate) active: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Surface {
    pub(crate) corpora: Vec<Token>,
    pub(crate) max_queries: usize,
    pub(crate) limit: usize,
    pub(crate) max_bytes: Option<usize>,
}

named_enum! {
    /// What sort of lessons a corpus holds.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub(crate) enum Class {
        HardPolicy = "hard_policy",
        SoftPreference = "soft_preference",
        ProceduralExperience = "procedural_experience",
    }
}

/// When a corpus is current enough to be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "mode")]
pub(crate) enum FreshnessRule {
    #[default]
    #[serde(rename = "source_truth_bound")]
    SourceTruth,
    #[serde(rename = "execution_bound")]
    Execution,
    #[serde(rename = "time_bound")]
    Time { max_age_seconds: std::num::NonZeroU64 },
    #[serde(rename = "revision_bound")]
    Revision { source_revision: Token },
    #[serde(rename = "session_archive_bound")]
    SessionArchive { source_revision: Token },
}

/// Refuses the configuration with this complaint unless the condition holds.
fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), ConfigError> {
    if holds { Ok(()) } else { Err(ConfigError(complaint())) }
}

/// Checks that a number, or the length of a list, is within bounds.
fn within(what: &str, value: usize, least: usize, most: usize) -> Result<usize, ConfigError> {
    ensure((least..=most).contains(&value), || format!("{what} must be {least} to {most}"))?;
    Ok(value)
}

/// Checks a list of ids for length and repeats.
fn distinct(what: &str, ids: &[Token], least: usize, most: usize) -> Result<(), ConfigError> {
    within(&format!("the length of {what}"), ids.len(), least, most)?;
    let unique: BTreeSet<_> = ids.iter().collect();
    ensure(unique.len() == ids.len(), || format!("{what} names something twice"))
}
