//! Mem0's REST server. A corpus's location is a user id, or `agent_id:NAME` or `run_id:NAME`.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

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
    let found: Found = client.post("/search", &asking)?;

    let mut hits = Vec::new();
    for Match { id } in found.results.iter().take(search.max_results) {
        // An absent memory is 200 with `null`. Reading by id applies no filter, so that is done here.
        let memory: Value =
            client.get(&format!("/memories/{}", http::encoded(id)))?.unwrap_or_default();
        let is_ours = memory["id"] == **id && memory.get(field).is_none_or(|named| named == owner);
        let is_current =
            memory["expiration_date"].as_str().is_none_or(|end| is_after(end, search.observed_at));
        if let Some(text) = memory["memory"].as_str().filter(|_| is_ours && is_current) {
            hits.push(http::hit(id, text.to_owned()));
        }
    }
    Ok(hits)
}

/// A bare date ends as that day begins, in UTC.
fn is_after(time: &str, now: Timestamp) -> bool {
    let instant = time.parse().or_else(|_| format!("{time}T00:00Z").parse::<Timestamp>());
    instant.is_ok_and(|instant| instant > now)
}
