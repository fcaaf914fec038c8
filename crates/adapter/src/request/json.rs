//! The one door for loosely typed requests. Parsing never fails: each fault is kept in its place,
//! and gives its code when the decision reaches it.

use std::collections::BTreeMap;

use heeded_receipts::decision::{ApplicationKind, BoundaryDetail, Checkpoint, Header, Mode};
use heeded_receipts::time::instant;
use heeded_receipts::{Identity, Json, Scope, Sha256, Token};

use super::{Circumstances, Freshness, Inputs, OfferedCheckpoint, Query, Request};
use crate::recall::given;
use crate::text;

const HEADER: [&str; 6] =
    ["query_ready", "mode", "application_kind", "application_id", "artifact_ref", "surface_id"];

/// Needed only by a decision that goes on to recall.
const REQUIRED: [&str; 9] = [
    "base_output",
    "workspace_ref",
    "project_ref",
    "revision_ref",
    "queries",
    "observed_at",
    "freshness_context",
    "conflict_state",
    "read_authority_checkpoints",
];

impl Request {
    /// Reads the arguments of a run, as `specs/decision.md` defines them.
    pub fn from_json(arguments: &Json) -> Self {
        let set = |key| arguments.get(key).filter(|value| !value.is_null());
        let named = |key| set(key).and_then(Json::as_str);
        let header = Header {
            mode: arguments
                .get("mode")
                .map_or(Some(Mode::Execute), |_| Mode::from_name(named("mode")?)),
            application_kind: named("application_kind").and_then(ApplicationKind::from_name),
            application_id: token(set("application_id")),
            artifact_ref: token(set("artifact_ref")),
            surface_id: token(set("surface_id")),
        };
        let query_ready = set("query_ready").and_then(Json::as_bool);
        let well_formed =
            arguments.as_object().is_some_and(|members| members.keys().all(|key| is_known(key)))
                && query_ready.is_some()
                && set("application_kind").is_some() == header.application_kind.is_some()
                && set("artifact_ref").is_some() == header.artifact_ref.is_some();

        let inputs = REQUIRED.iter().all(|key| arguments.get(key).is_some()).then(|| Inputs {
            queries: set("queries")
                .and_then(Json::as_array)
                .unwrap_or_default()
                .iter()
                .map(query)
                .collect(),
            circumstances: circumstances(arguments),
            checkpoints: checkpoints(set("read_authority_checkpoints")),
            limit: None,
        });
        let faults = faults(arguments, &header, inputs.as_ref());
        Self {
            header,
            well_formed,
            query_ready: query_ready.unwrap_or(false),
            baseline: arguments.get("base_output").cloned().unwrap_or_default(),
            inputs,
            faults,
        }
    }
}

/// The arguments that parsing did not keep whole, by name. Only these are compared literally.
fn faults(
    arguments: &Json,
    header: &Header,
    inputs: Option<&Inputs>,
) -> BTreeMap<String, Option<Sha256>> {
    let is_kept = |key: &str, value: &Json| match (key, inputs) {
        ("query_ready", _) => value.as_bool().is_some(),
        ("mode", _) => header.mode.is_some(),
        ("application_kind", _) => header.application_kind.is_some() || value.is_null(),
        ("application_id", _) => header.application_id.is_some(),
        ("artifact_ref", _) => header.artifact_ref.is_some() || value.is_null(),
        ("surface_id", _) => header.surface_id.is_some(),
        ("base_output", _) => true,
        ("user_ref" | "peer_ref" | "session_ref", _) if given(Some(value)).is_none() => true,
        (_, None) => false,
        ("queries", Some(it)) => {
            value.as_array().is_some() && it.queries.iter().all(Option::is_some)
        }
        ("read_authority_checkpoints", Some(it)) => {
            it.checkpoints.values().all(|it| it.checkpoint.is_some() && it.faulty.is_empty())
        }
        ("conflict_state", _) => value.as_str().map(str::trim) == Some("clear"),
        (_, Some(it)) => is_known(key) && it.circumstances.is_ok(),
    };
    let Some(members) = arguments.as_object() else {
        return [(String::new(), Some(arguments.digest()))].into();
    };
    let dropped = members.iter().filter(|(key, value)| !is_kept(key, value));
    let absent = REQUIRED
        .iter()
        .filter(|key| !members.contains_key(**key))
        .map(|key| ((*key).to_owned(), None));
    dropped.map(|(key, value)| (key.clone(), Some(value.digest()))).chain(absent).collect()
}

fn is_known(key: &str) -> bool {
    HEADER.contains(&key) || REQUIRED.contains(&key) || Identity::from_name(key).is_some()
}

fn query(entry: &Json) -> Option<Query> {
    let line = |key| text::one_line("query", entry.get(key)?.as_str()?).ok();
    Some(Query { text: line("query")?, summary: Some(line("query_summary")?) })
}

fn circumstances(arguments: &Json) -> Result<Circumstances, Option<BoundaryDetail>> {
    let (scope, _) = scope(arguments).filter(|(_, faulty)| faulty.is_empty()).ok_or(None)?;
    let text = |key| arguments.get(key).and_then(Json::as_str).map(str::trim);
    let context = arguments.get("freshness_context").filter(|it| it.as_object().is_some());
    Ok(Circumstances {
        scope,
        revision: optional_token(arguments.get("revision_ref")).ok_or(None)?,
        observed_at: text("observed_at").and_then(instant).ok_or(None)?,
        freshness: freshness(context.ok_or(None)?)?,
        conflict_is_clear: text("conflict_state") == Some("clear"),
    })
}

fn freshness(context: &Json) -> Result<Freshness, BoundaryDetail> {
    let source_is_current = context.get("source_truth_current").and_then(Json::as_bool);
    let (source_is_current, source_revision) = source_is_current
        .zip(optional_token(context.get("source_revision")))
        .ok_or(BoundaryDetail::FreshnessContextInvalid)?;
    let age_seconds = match context.get("age_seconds") {
        None | Some(Json::Null) => None,
        Some(Json::Number(age)) if age.as_str() == "-0" => Some(0),
        // An age too great to hold is as good as the greatest.
        Some(Json::Number(age)) if age.as_str().bytes().all(|byte| byte.is_ascii_digit()) => {
            Some(age.as_str().parse().unwrap_or(u64::MAX))
        }
        Some(_) => return Err(BoundaryDetail::FreshnessAgeInvalid),
    };
    Ok(Freshness { source_is_current, source_revision, age_seconds })
}

fn checkpoints(offered: Option<&Json>) -> BTreeMap<Token, OfferedCheckpoint> {
    let is_blank =
        |it: &Json| it.is_null() || it.as_object().is_some_and(|members| members.is_empty());
    let read = |(corpus, json): (&String, &Json)| {
        let (checkpoint, faulty) = checkpoint(json).unzip();
        Some((
            Token::new(corpus).ok()?,
            OfferedCheckpoint { checkpoint, faulty: faulty.unwrap_or_default() },
        ))
    };
    let offered = offered.and_then(Json::as_object).into_iter().flatten();
    offered.filter(|(_, json)| !is_blank(json)).filter_map(read).collect()
}

fn checkpoint(json: &Json) -> Option<(Checkpoint, Vec<Identity>)> {
    let (scope, faulty) = scope(json)?;
    let checkpoint = Checkpoint {
        verified: json.get("verified")?.as_bool()?,
        corpus_id: padded_token(json.get("corpus_id"))?,
        scope,
        surface_id: padded_token(json.get("surface_id"))?,
        read_authority: padded_token(json.get("read_authority"))?,
        source_ref: optional_token(json.get("source_ref"))?,
    };
    Some((checkpoint, faulty))
}

/// The scope in an object, and the identities that were ill-formed.
fn scope(object: &Json) -> Option<(Scope, Vec<Identity>)> {
    let mut faulty = Vec::new();
    let [user_ref, peer_ref, session_ref] = Identity::ALL.map(|identity| {
        optional_token(object.get(identity.as_str())).unwrap_or_else(|| {
            faulty.push(identity);
            None
        })
    });
    let project = Scope::new(
        padded_token(object.get("workspace_ref"))?,
        padded_token(object.get("project_ref"))?,
    );
    Some((Scope { user_ref, peer_ref, session_ref, ..project }, faulty))
}

fn token(value: Option<&Json>) -> Option<Token> {
    Token::new(value?.as_str()?).ok()
}

/// Outside the header, white space around a token is forgiven.
fn padded_token(value: Option<&Json>) -> Option<Token> {
    Token::new(value?.as_str()?.trim()).ok()
}

/// `None` when it is given and ill-formed.
fn optional_token(value: Option<&Json>) -> Option<Option<Token>> {
    given(value).map_or(Some(None), |value| padded_token(Some(value)).map(Some))
}
