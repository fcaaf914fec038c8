//! The scripted provider, and the edits in which cases are written.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use heeded::decision::{Hit, Json, ProviderError, Search};
use serde_json::{Value, json};

/// Each corpus's replies in order, where `None` is a failure. The last one repeats.
pub(super) struct Script {
    replies: HashMap<String, Vec<Option<Vec<Hit>>>>,
    calls: Vec<Value>,
}

impl Script {
    pub(super) fn new(base: &Json, case: &Json) -> Result<Self> {
        let written = case.get("provider").map_or_else(|| member(base, "provider"), Ok)?;
        let mut replies = HashMap::new();
        for (corpus, list) in written.as_object().into_iter().flatten() {
            let list = list.as_array().unwrap_or_default().iter().map(|it| reply(base, it));
            replies.insert(corpus.clone(), list.collect::<Result<_>>()?);
        }
        Ok(Self { replies, calls: Vec::new() })
    }

    pub(super) fn answer(&mut self, search: &Search<'_>) -> Result<Vec<Hit>, ProviderError> {
        self.calls.push(json!({ "corpus": search.corpus, "query": search.query, "max_results": search.max_results }));
        let reply = match self.replies.get_mut(search.corpus.as_str()) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            last => last.and_then(|it| it.first().cloned()).unwrap_or(Some(Vec::new())),
        };
        reply.ok_or_else(|| ProviderError::new("provider_unavailable", "scripted to fail", ""))
    }

    pub(super) fn take_calls(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.calls)
    }
}

/// A provider has two answers: hits that it has read back, or a failure.
fn reply(base: &Json, written: &Json) -> Result<Option<Vec<Hit>>> {
    let flag = |key| written.get(key).and_then(Json::as_bool);
    let items = written.get("items").and_then(Json::as_array).unwrap_or_default();
    let completed = written.get("status").is_none_or(|status| status.as_str() == Some("completed"));
    if flag("raise") == Some(true)
        || !completed
        || (flag("read") == Some(false) && !items.is_empty())
    {
        return Ok(None);
    }
    let hit = |item: &Json| {
        let reference = member(item, "ref")?.as_str().context("a ref must be a string")?;
        Ok(match item.get("text").and_then(Json::as_str) {
            Some(body) => Hit::record(reference, body),
            None => Hit::record(
                reference,
                edited(member(base, "record")?, item.get("record"))?.to_string(),
            ),
        })
    };
    items.iter().map(hit).collect::<Result<_>>().map(Some)
}

pub(crate) fn member<'a>(object: &'a Json, key: &str) -> Result<&'a Json> {
    object.get(key).with_context(|| format!("`{key}` is missing"))
}

/// `[pointer, value]` sets, and `[pointer]` removes.
pub(super) fn edited(original: &Json, edits: Option<&Json>) -> Result<Json> {
    let mut json = original.clone();
    for edit in edits.and_then(Json::as_array).unwrap_or_default() {
        let Some([Json::String(pointer), value @ ..]) = edit.as_array() else { bail!("bad edit") };
        let path = Vec::from_iter(
            pointer.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~")),
        );
        apply(&mut json, &path, value.first()).with_context(|| format!("cannot edit {pointer}"))?;
    }
    Ok(json)
}

fn apply(json: &mut Json, path: &[String], value: Option<&Json>) -> Option<()> {
    match (json, path, value) {
        (json, [], value) => *json = value?.clone(),
        (Json::Object(members), [key], Some(value)) => {
            drop(members.insert(key.clone(), value.clone()))
        }
        (Json::Object(members), [key], None) => drop(members.shift_remove(key)),
        (Json::Object(members), [key, rest @ ..], _) => apply(members.get_mut(key)?, rest, value)?,
        (Json::Array(elements), [index], Some(value))
            if index == "-" || *index == elements.len().to_string() =>
        {
            elements.push(value.clone());
        }
        (Json::Array(elements), [index], None) => {
            elements.remove(index.parse().ok().filter(|&index| index < elements.len())?);
        }
        (Json::Array(elements), [index, rest @ ..], _) => {
            apply(elements.get_mut(index.parse::<usize>().ok()?)?, rest, value)?;
        }
        _ => return None,
    }
    Some(())
}
