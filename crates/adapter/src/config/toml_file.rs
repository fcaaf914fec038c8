//! Heeded's own configuration file.

use std::collections::BTreeMap;

use heeded_receipts::decision::ReadAuthority;
use heeded_receipts::{Scope, Token};
use serde::Deserialize;

use crate::text::without_value;

use super::{
    Class, ConfigError, Corpus, EMBEDDED, FreshnessRule, Meaning, ProviderSpec, Surface, distinct,
    ensure, names, within,
};

/// The JSON Schema of a configuration file.
#[cfg(feature = "schemas")]
pub fn config_schema() -> schemars::Schema {
    schemars::schema_for!(File)
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct File {
    enabled: Option<bool>,
    workspace: Option<Token>,
    project: Option<Token>,
    #[serde(default)]
    provider: BTreeMap<Token, ProviderSpec>,
    #[serde(default)]
    corpus: BTreeMap<Token, CorpusTable>,
    #[serde(default)]
    surface: BTreeMap<Token, SurfaceTable>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct CorpusTable {
    provider: Option<Token>,
    location: Option<String>,
    timeout_ms: Option<usize>,
    class: Option<Class>,
    read_authority: Option<ReadAuthority>,
    user: Option<Token>,
    peer: Option<Token>,
    session: Option<Token>,
    #[cfg_attr(
        feature = "schemas",
        schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")
    )]
    freshness: Option<toml::Table>,
    active: Option<bool>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SurfaceTable {
    corpora: Vec<Token>,
    max_queries: Option<usize>,
    limit: Option<usize>,
    max_bytes: Option<usize>,
}

pub(super) fn parse(text: &str) -> Result<Meaning, ConfigError> {
    let file: File = toml::from_str(text).map_err(|error| {
        // The library's own rendering quotes the line, which may hold a secret.
        let start = error.span().map_or(0, |span| span.start);
        ConfigError(heeded_receipts::text::fault_at(text, start, &without_value(error.message())))
    })?;
    within("the number of [surface] tables", file.surface.len(), 1, 100)?;
    let scope = Scope::new(or(file.workspace, "local")?, or(file.project, "default")?);

    let mut surfaces = BTreeMap::new();
    for (name, table) in file.surface {
        names::surface(&name)?;
        if let Some(unknown) = table.corpora.iter().find(|id| !file.corpus.contains_key(id)) {
            return Err(ConfigError(format!("`{name}` names `{unknown}`, which is no [corpus]")));
        }
        let surface = table.checked(&name)?;
        surfaces.insert(name, surface);
    }
    let mut corpora = BTreeMap::new();
    for (id, table) in file.corpus {
        let corpus = table.checked(&id, &scope, &surfaces)?;
        match file.provider.get(&corpus.provider) {
            Some(provider) => provider.check_corpus(&id, &corpus)?,
            None => ensure(corpus.provider.as_str() == EMBEDDED, || {
                format!("`{id}` names `{}`, which is no [provider]", corpus.provider)
            })?,
        }
        corpora.insert(id, corpus);
    }
    for id in file.provider.keys() {
        ensure(id.as_str() != EMBEDDED, || format!("`{id}` names the built-in provider"))?;
        // Or a corpus that forgot to name it would quietly search the project's own lessons.
        let is_used = corpora.values().any(|corpus| corpus.provider == *id);
        ensure(is_used, || format!("no corpus uses the provider `{id}`"))?;
    }
    let (enabled, providers) = (file.enabled.unwrap_or(true), file.provider);
    Ok(Meaning { enabled, scope, corpora, surfaces, providers, other_settings: None })
}

impl SurfaceTable {
    fn checked(self, name: &Token) -> Result<Surface, ConfigError> {
        let bounded = |key, value, most| within(&format!("`{key}` of `{name}`"), value, 1, most);
        distinct(&format!("`corpora` of `{name}`"), &self.corpora, 1, 50)?;
        Ok(Surface {
            corpora: self.corpora,
            max_queries: bounded("max_queries", self.max_queries.unwrap_or(1), 3)?,
            limit: bounded("limit", self.limit.unwrap_or(5), 100)?,
            max_bytes: Some(bounded("max_bytes", self.max_bytes.unwrap_or(32 << 10), 1 << 20)?),
        })
    }
}

impl CorpusTable {
    fn checked(
        self,
        id: &Token,
        project: &Scope,
        surfaces: &BTreeMap<Token, Surface>,
    ) -> Result<Corpus, ConfigError> {
        names::corpus_id(id)?;
        let users = surfaces.iter().filter(|(_, surface)| surface.corpora.contains(id));
        let timeout_ms = self.timeout_ms.unwrap_or(30_000);
        let corpus = Corpus {
            provider: or(self.provider, EMBEDDED)?,
            location: self.location,
            timeout_ms: within(&format!("`timeout_ms` of `{id}`"), timeout_ms, 1, 120_000)? as u64,
            class: self.class.unwrap_or(Class::SoftPreference),
            read_authority: self.read_authority.unwrap_or(ReadAuthority::Actor),
            scope: Scope {
                user_ref: self.user,
                peer_ref: self.peer,
                session_ref: self.session,
                ..project.clone()
            },
            surfaces: users.map(|(name, _)| name.clone()).collect(),
            freshness: self.freshness.map(|it| freshness(id, it)).transpose()?.unwrap_or_default(),
            active: self.active.unwrap_or(true),
        };
        ensure(!corpus.surfaces.is_empty(), || format!("no surface uses the corpus `{id}`"))?;
        Ok(corpus)
    }
}

/// A LoopX file may have other keys here. In ours, one would be a limit that is never applied.
fn freshness(id: &Token, table: toml::Table) -> Result<FreshnessRule, ConfigError> {
    let invalid = |cause: &str| ConfigError(format!("`freshness` of `{id}`: {cause}"));
    let keys = table.len();
    let rule = table.try_into().map_err(|error| invalid(&without_value(error.message())))?;
    let takes =
        if matches!(rule, FreshnessRule::SourceTruth | FreshnessRule::Execution) { 1 } else { 2 };
    if keys == takes { Ok(rule) } else { Err(invalid("it has a key that its mode does not take")) }
}

fn or(given: Option<Token>, default: &str) -> Result<Token, ConfigError> {
    given.map_or_else(|| Token::new(default).map_err(|error| ConfigError(error.to_string())), Ok)
}
