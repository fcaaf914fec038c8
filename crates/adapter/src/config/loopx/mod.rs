//! Loading a LoopX configuration: every rule that LoopX checks, though few of them affect recall.

mod file;

use std::collections::BTreeMap;
use std::mem::discriminant;

use heeded_receipts::{Json, RefDigest, Scope, Token};

use super::{ConfigError, Corpus, Meaning, ProviderSpec, Surface, distinct, ensure, names, within};
use file::{CorpusEntry, File, SearchMode, State};

const SCHEMA: &str = "reward_memory_experiment_config_v1";

pub(super) fn parse(text: &str) -> Result<Meaning, ConfigError> {
    // The exact parser refuses a duplicate key anywhere.
    let written: Json = text.parse().map_err(invalid)?;
    let file: File = serde_json::from_str(text).map_err(invalid)?;
    let binding = &file.project_provider_binding;
    ensure(file.schema_version == SCHEMA, || format!("`schema_version` must be {SCHEMA}"))?;
    ensure(file.automation.fail_open, || "`fail_open` can only be true".into())?;
    let corpus_ids = Vec::from_iter(file.corpora.iter().map(|it| it.corpus.corpus_id.clone()));
    distinct("`corpora`", &corpus_ids, 1, 50)?;
    distinct(
        "`surfaces`",
        &Vec::from_iter(file.surfaces.iter().map(|it| it.surface_id.clone())),
        1,
        20,
    )?;
    ensure(binding.corpus_scopes.len() == corpus_ids.len(), || {
        "`corpus_scopes` needs exactly one entry for each corpus".into()
    })?;

    let first = &file.corpora[0].corpus.scope;
    let scope = Scope::new(first.workspace_ref.clone(), first.project_ref.clone());
    let mut corpora = BTreeMap::new();
    for entry in &file.corpora {
        check_policy(entry)?;
        corpora.insert(entry.corpus.corpus_id.clone(), corpus(&file, &entry.corpus, &scope)?);
    }
    let mut surfaces = BTreeMap::new();
    for written in &file.surfaces {
        surfaces.insert(written.surface_id.clone(), surface(&file, written)?);
    }

    let provider = &binding.provider_id;
    let providers = ProviderSpec::known_by(provider).map(|spec| (provider.clone(), spec));
    let with_defaults: Json =
        serde_json::to_string(&file).map_err(invalid)?.parse().map_err(invalid)?;
    check_shapes("the file", &written, &with_defaults)?;
    Ok(Meaning {
        enabled: file.automation.automatic_recall,
        scope,
        corpora,
        surfaces,
        providers: providers.into_iter().collect(),
        other_settings: Some(with_defaults.digest()),
    })
}

fn corpus(file: &File, written: &file::Corpus, project: &Scope) -> Result<Corpus, ConfigError> {
    let (id, scope, binding) = (&written.corpus_id, &written.scope, &file.project_provider_binding);
    let must = |holds, what| ensure(holds, || format!("the corpus `{id}` must {what}"));
    names::corpus_id(id)?;
    distinct(&format!("`surface_ids` of `{id}`"), &scope.surface_ids, 1, 20)?;
    scope.surface_ids.iter().try_for_each(names::surface)?;
    distinct(&format!("`supersedes` of `{id}`"), &written.lifecycle.supersedes, 0, 50)?;
    written.lifecycle.supersedes.iter().try_for_each(names::corpus_id)?;
    if let State::Superseded { superseded_by } = &written.lifecycle.state {
        names::corpus_id(superseded_by)?;
    }
    distinct(
        &format!("`writeback_triggers` of `{id}`"),
        &written.maintenance.writeback_triggers,
        0,
        10,
    )?;
    must(is_in(scope, project), "have the workspace and project of the other corpora")?;
    must(written.provider_id == binding.provider_id, "have the binding's `provider_id`")?;
    must(!written.privacy.raw_content_in_registry, "keep raw content out of the registry")?;
    must(file.surfaces.iter().any(|it| it.corpus_ids.contains(id)), "be used by a surface")?;

    let location =
        binding.corpus_scopes.iter().find(|it| it.corpus_id == *id).map(|it| &it.scope_ref);
    must(location.is_some(), "have an entry in `corpus_scopes`")?;
    let digest = location.map(|location| RefDigest::of(location.as_str()).to_string());
    let digest_agrees =
        written.provider_scope_ref_digest.as_ref().is_none_or(|it| Some(it.to_string()) == digest);
    must(digest_agrees, "have the digest of its `scope_ref` in `provider_scope_ref_digest`")?;
    Ok(Corpus {
        provider: binding.provider_id.clone(),
        location: location.map(Token::to_string),
        timeout_ms: 1000 * within("`timeout_seconds`", binding.timeout_seconds, 1, 120)? as u64,
        class: written.class_id,
        read_authority: written.read_authority,
        scope: Scope {
            user_ref: scope.user_ref.clone(),
            peer_ref: scope.peer_ref.clone(),
            session_ref: scope.session_ref.clone(),
            ..project.clone()
        },
        surfaces: scope.surface_ids.iter().cloned().collect(),
        freshness: written.freshness.clone(),
        active: written.lifecycle.state == State::Active,
    })
}

/// A standing policy governs writes, which Heeded does not make.
fn check_policy(
    CorpusEntry { corpus, standing_policy: policy }: &CorpusEntry,
) -> Result<(), ConfigError> {
    let id = &corpus.corpus_id;
    let must = |holds, what| ensure(holds, || format!("the policy of `{id}` must {what}"));
    let list =
        |key, ids, least| distinct(&format!("`{key}` in the policy of `{id}`"), ids, least, 12);
    let project = Scope::new(corpus.scope.workspace_ref.clone(), corpus.scope.project_ref.clone());
    let surfaces = &policy.scope.surface_ids;
    must(
        policy.schema_version == "reward_memory_standing_policy_v0",
        "be a reward_memory_standing_policy_v0",
    )?;
    must(policy.owner_ref == corpus.owner_ref, "have the corpus's `owner_ref`")?;
    must(!policy.raw_content_captured, "capture no raw content")?;
    must(policy.scope.rest.is_empty(), "have no unknown field in its scope")?;
    must(is_in(&policy.scope, &project), "have the corpus's workspace and project")?;
    must(
        surfaces.iter().all(|it| corpus.scope.surface_ids.contains(it)),
        "name only the corpus's surfaces",
    )?;
    must(policy.allowed_target_classes == [corpus.class_id], "allow exactly the corpus's class")?;
    list("surface_ids", surfaces, 1)?;
    list("allowed_source_kinds", &policy.allowed_source_kinds, 1)?;
    list("allowed_actor_roles", &policy.allowed_actor_roles, 1)?;
    list("allowed_action_scopes", &policy.allowed_action_scopes, 0)
}

fn surface(file: &File, written: &file::Surface) -> Result<Surface, ConfigError> {
    let (name, profile) = (&written.surface_id, &written.recall_profile);
    let must = |holds, what| ensure(holds, || format!("the surface `{name}` must {what}"));
    names::surface(name)?;
    distinct(&format!("`corpus_ids` of `{name}`"), &written.corpus_ids, 1, 50)?;
    let entries = Vec::from_iter(
        file.corpora.iter().filter(|it| written.corpus_ids.contains(&it.corpus.corpus_id)),
    );
    must(entries.len() == written.corpus_ids.len(), "name only configured corpora")?;
    must(written.corpus_ids.contains(&written.ingest_corpus_id), "ingest into one of its corpora")?;
    let lists_it = |it: &&CorpusEntry| it.standing_policy.scope.surface_ids.contains(name);
    must(
        entries.iter().all(lists_it),
        "be in the scope of each of its corpora and their policies",
    )?;
    must(
        entries.windows(2).all(|pair| agree(pair[0], pair[1])),
        "have corpora that agree in class, owner, authority, privacy, freshness and lifecycle",
    )?;
    must(!profile.profile_id.trim().is_empty(), "have a `profile_id`")?;
    let may_send = name.as_str() == "outbound_message.before_send";
    must(may_send || written.destinations.is_none(), "have no `destinations`")?;

    let max_queries = within(&format!("`max_queries` of `{name}`"), profile.max_queries, 1, 3)?;
    Ok(Surface {
        corpora: written.corpus_ids.clone(),
        max_queries: if profile.mode == SearchMode::FunctionBoundary { 1 } else { max_queries },
        limit: within(&format!("`limit` of `{name}`"), profile.limit, 1, 8)?,
        max_bytes: None,
    })
}

/// Serde would take a list for an object, or a number for a name.
fn check_shapes(key: &str, written: &Json, read: &Json) -> Result<(), ConfigError> {
    match (written, read) {
        (Json::Object(written), Json::Object(_)) => written
            .iter()
            .try_for_each(|(key, value)| check_shapes(key, value, read.get(key).unwrap_or(value))),
        (Json::Array(written), Json::Array(read)) => written
            .iter()
            .zip(read)
            .try_for_each(|(written, read)| check_shapes(key, written, read)),
        (Json::Null, _) | (_, Json::Null) => Ok(()),
        _ => ensure(discriminant(written) == discriminant(read), || {
            format!("`{key}` has the wrong type")
        }),
    }
}

fn agree(one: &CorpusEntry, other: &CorpusEntry) -> bool {
    let (a, b) = (&one.corpus, &other.corpus);
    (a.class_id, &a.owner_ref, a.read_authority, &a.write_authority)
        == (b.class_id, &b.owner_ref, b.read_authority, &b.write_authority)
        && (&a.privacy, &a.freshness, &a.lifecycle) == (&b.privacy, &b.freshness, &b.lifecycle)
        && one.standing_policy.authority_source_ref == other.standing_policy.authority_source_ref
}

fn is_in<Rest>(scope: &file::Scope<Rest>, project: &Scope) -> bool {
    scope.workspace_ref == project.workspace_ref && scope.project_ref == project.project_ref
}

fn invalid(cause: impl ToString) -> ConfigError {
    ConfigError(crate::text::without_value(&cause.to_string()))
}
