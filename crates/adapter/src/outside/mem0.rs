//! Mem0's REST server, or its hosted service. A corpus's location is a user id, or `agent_id:NAME` or `run_id:NAME`.

use heeded_receipts::time::expiry;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::http::{self, Client};
use crate::config::Server;
use crate::{Hit, Search};

#[derive(Deserialize)]
struct Found {
    results: Vec<Match>,
}

#[derive(Deserialize)]
struct Match {
    id: String,
}

#[derive(Deserialize)]
struct Memory {
    memory: String,
    expiration_date: Option<String>,
    #[serde(flatten)]
    owners: Map<String, Value>,
}

pub(super) fn search(
    server: &Server,
    max_bytes: usize,
    search: &Search<'_>,
) -> Result<Vec<Hit>, String> {
    let client = Client::new(server, max_bytes, search)?;
    let location = search.location.ok_or("the corpus has no location")?;
    let (field, owner) = location
        .split_once(':')
        .filter(|(field, _)| matches!(*field, "user_id" | "agent_id" | "run_id"))
        .unwrap_or(("user_id", location));
    let asking =
        json!({ "query": search.query, "filters": { field: owner }, "top_k": search.max_results });
    let found: Found = client
        .post(if client.is_hosted_mem0 { "/v3/memories/search/" } else { "/search" }, &asking)?;

    let mut hits = Vec::new();
    for Match { id } in found.results.iter().take(search.max_results) {
        // An absent memory is 200 with `null`.
        let id_in_path = http::encoded(id);
        let path = if client.is_hosted_mem0 {
            format!("/v1/memories/{id_in_path}/")
        } else {
            format!("/memories/{id_in_path}")
        };
        let Some(Some::<Memory>(memory)) = client.get(&path)? else { continue };
        let end = memory.expiration_date.as_deref().map(expiry);
        if memory.owners.get(field).is_none_or(|named| named != owner) {
            // Reading by id applies no filter.
            hits.push(Hit::foreign(id));
        } else if end.is_none_or(|end| end > Some(search.observed_at)) {
            hits.push(http::hit(id, memory.memory));
        }
    }
    Ok(hits)
}
