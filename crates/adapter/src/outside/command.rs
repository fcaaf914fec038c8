//! Any program as a provider. `specs/decision.md` gives the protocol.

use std::path::Path;
use std::time::Instant;

use heeded_receipts::Json;
use serde::Deserialize;
use serde_json::json;

use crate::{Hit, Program, Search};

#[derive(Deserialize)]
struct Found {
    refs: Vec<String>,
}

#[derive(Deserialize)]
struct Read {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "ref")]
    reference: String,
    text: Option<String>,
    record: Option<Json>,
}

pub(super) fn search(
    words: &[String],
    folder: Option<&Path>,
    max_bytes: usize,
    search: &Search<'_>,
) -> Result<Vec<Hit>, String> {
    let (program, deadline) =
        (Program::new(words).in_folder(folder), Instant::now() + search.timeout);
    let Search { corpus, location, query, max_results, .. } = search;
    let asking = json!({
        "op": "search", "corpus": corpus, "location": location, "query": query, "max_results": max_results,
    });
    let Found { mut refs } = program.ask(&asking, deadline, max_bytes)?;
    refs.truncate(*max_results);
    if refs.is_empty() {
        return Ok(Vec::new());
    }

    let asking = json!({ "op": "read", "corpus": corpus, "location": location, "refs": refs });
    let Read { items } = program.ask(&asking, deadline, max_bytes)?;
    if items.iter().any(|item| item.text.is_none() && item.record.is_none()) {
        return Err("an item that it read has neither `text` nor `record`".into());
    }
    let read_back = |reference: &String| {
        let item = items.iter().find(|item| item.reference == *reference)?;
        let record = item.record.as_ref().map(|record| Hit::record(reference, record.to_string()));
        record.or_else(|| Some(Hit::text(reference, item.text.as_ref()?)))
    };
    Ok(refs.iter().filter_map(read_back).collect())
}
