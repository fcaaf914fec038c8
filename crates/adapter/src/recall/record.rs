//! Turning a provider's hit into a lesson, or saying why not. A provider is not trusted to have
//! applied scope or lifecycle itself.

use std::collections::HashSet;

use heeded_receipts::time::instant;
use heeded_receipts::{Identity, Json, Token, named_enum};
use jiff::Timestamp;

use super::{Lesson, Visit};
use crate::config::{Class, FreshnessRule};
use crate::provider::{Body, Hit};
use crate::text;

named_enum! {
    /// Why a hit was dropped.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Filter {
        /// It is not a lesson of this corpus, or its text is empty or over 16 KiB.
        RecordContract = "record_contract_filtered",
        /// It belongs to another scope, surface or revision.
        Scope = "scope_filtered",
        /// It is not active.
        Lifecycle = "lifecycle_filtered",
        /// It has expired.
        Expiry = "expiry_filtered",
        /// Its corpus needs a structured experience, and it has none.
        ExperienceMissing = "legacy_contract_missing",
        /// Its structured experience is invalid.
        Quality = "quality_filtered",
        /// It does not fit in what is left of the byte budget.
        Budget = "budget_filtered",
    }
}

pub(super) fn qualify(visit: &Visit<'_>, hit: Hit) -> Result<Lesson, Filter> {
    let reference = hit.reference.trim().to_owned();
    let can_be_cited =
        (1..=1024).contains(&reference.len()) && !reference.contains(char::is_control);
    require(can_be_cited, Filter::RecordContract)?;
    let (candidate_ref, text, experience) = match &hit.body {
        Body::Foreign => return Err(Filter::Scope),
        Body::Text(text) => {
            experience(visit, None)?;
            (reference.clone(), checked_text(Some(text))?, None)
        }
        Body::Record(json) => {
            let record: Json = json.parse().map_err(|_| Filter::RecordContract)?;
            require(is_of_corpus(visit, &record), Filter::RecordContract)?;
            require(record.get("scope").is_some_and(|s| is_in_scope(visit, s)), Filter::Scope)?;
            lifecycle(record.get("lifecycle"), visit.asked.observed_at)?;
            let experience = experience(visit, record.get("experience"))?;
            let candidate =
                string(&record, "candidate_ref").and_then(|c| Token::new(c.trim()).ok());
            let mut text = checked_text(string(&record, "content_summary"))?;
            // A record's summary is prose, unless it has lines that may be code.
            if !text.contains('\n') {
                text = text::one_line("lesson", &text).map_err(|_| Filter::RecordContract)?;
            }
            (candidate.ok_or(Filter::RecordContract)?.to_string(), text, experience)
        }
    };
    Ok(Lesson { reference, candidate_ref, corpus: visit.corpus_id.clone(), text, experience })
}

fn is_of_corpus(visit: &Visit<'_>, record: &Json) -> bool {
    string(record, "schema_version") == Some("reward_memory_active_record_v0")
        && string(record, "corpus_id") == Some(visit.corpus_id.as_str())
        && string(record, "target_class") == Some(visit.corpus.class.as_str())
}

fn is_in_scope(visit: &Visit<'_>, scope: &Json) -> bool {
    let owner = &visit.corpus.scope;
    let has = |key, wanted: Option<&Token>| {
        given(scope.get(key)).map(Json::as_str) == wanted.map(|token| Some(token.as_str()))
    };
    let surfaces = scope.get("surface_ids").and_then(Json::as_array).unwrap_or_default();
    let names = |surface: &Json, name: &Token| surface.as_str() == Some(name.as_str());
    let is_at_revision = match &visit.corpus.freshness {
        FreshnessRule::Revision { source_revision } => has("revision_ref", Some(source_revision)),
        _ => true,
    };
    has("workspace_ref", Some(&owner.workspace_ref))
        && has("project_ref", Some(&owner.project_ref))
        && Identity::ALL.iter().all(|&identity| has(identity.as_str(), owner.identity(identity)))
        && surfaces.iter().any(|surface| names(surface, visit.surface_id))
        && surfaces.iter().all(|s| visit.corpus.surfaces.iter().any(|name| names(s, name)))
        && is_at_revision
}

fn lifecycle(lifecycle: Option<&Json>, now: Timestamp) -> Result<(), Filter> {
    let lifecycle = lifecycle.ok_or(Filter::Lifecycle)?;
    require(string(lifecycle, "state") == Some("active"), Filter::Lifecycle)?;
    let Some(expiry) = given(lifecycle.get("expires_at")) else { return Ok(()) };
    let expiry = expiry.as_str().and_then(|text| instant(text.trim()));
    require(expiry.is_some_and(|expiry| expiry > now), Filter::Expiry)
}

fn experience(visit: &Visit<'_>, experience: Option<&Json>) -> Result<Option<Json>, Filter> {
    match experience.filter(|experience| !experience.is_null()) {
        None if visit.corpus.class == Class::ProceduralExperience => Err(Filter::ExperienceMissing),
        Some(experience) if !is_valid_experience(experience) => Err(Filter::Quality),
        experience => Ok(experience.cloned()),
    }
}

fn is_valid_experience(experience: &Json) -> bool {
    let sentence = |json: &Json| text::one_line("experience", json.as_str()?).ok();
    let token = |json: &Json| Token::new(json.as_str()?.trim()).ok().map(|token| token.to_string());
    let has_size = |object: &Json, size| object.as_object().is_some_and(|o| o.len() == size);
    let has_sentences = |object: &Json, keys: &[&str]| {
        keys.iter().all(|key| object.get(key).and_then(sentence).is_some())
    };
    let has_list = |key, most, read: &dyn Fn(&Json) -> Option<String>| {
        let list = experience.get(key).and_then(Json::as_array).unwrap_or_default();
        let distinct: HashSet<_> = list.iter().filter_map(read).collect();
        (1..=most).contains(&list.len()) && distinct.len() == list.len()
    };
    has_size(experience, 7)
        && string(experience, "schema_version") == Some("procedural_experience_contract_v0")
        && has_list("applicability", 5, &sentence)
        && has_list("limitations", 5, &sentence)
        && has_list("evidence_refs", 8, &token)
        && has_sentences(experience, &["observed_outcome", "attribution"])
        && experience.get("future_behavior").is_some_and(|future| {
            has_size(future, 4)
                && has_sentences(future, &["trigger", "action", "validation", "stop_condition"])
        })
}

fn checked_text(text: Option<&str>) -> Result<String, Filter> {
    let text = text.and_then(|text| text::trimmed("lesson", text).ok());
    text.map(str::to_owned).ok_or(Filter::RecordContract)
}

fn string<'a>(object: &'a Json, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

/// An optional value, where `null` and `""` mean absent.
pub(crate) fn given(value: Option<&Json>) -> Option<&Json> {
    value.filter(|value| !value.is_null() && value.as_str() != Some(""))
}

fn require(holds: bool, otherwise: Filter) -> Result<(), Filter> {
    if holds { Ok(()) } else { Err(otherwise) }
}
