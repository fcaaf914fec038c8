//! OpenViking over HTTP. A corpus's location is a `viking://` folder.

use serde::Deserialize;
use serde_json::json;

use super::http::{self, Client};
use crate::config::Server;
use crate::{Hit, Search};

/// Lower levels are the abstracts and overviews that the server writes for folders.
const FILE_LEVEL: u8 = 2;

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Reply<T> {
    Ok { result: T },
    Error,
}

#[derive(Deserialize)]
struct Found {
    memories: Vec<Match>,
    resources: Vec<Match>,
    #[serde(default)]
    skills: Vec<Match>,
}

#[derive(Deserialize)]
struct Match {
    uri: String,
    level: Option<u8>,
    score: Option<f64>,
}

impl<T> Reply<T> {
    fn result(self) -> Result<T, String> {
        if let Self::Ok { result } = self { Ok(result) } else { Err("it reported an error".into()) }
    }
}

pub(super) fn search(
    server: &Server,
    max_bytes: usize,
    search: &Search<'_>,
) -> Result<Vec<Hit>, String> {
    let client = Client::new(server, max_bytes, search)?;
    let folder = search.location.ok_or("the corpus has no location")?.trim_end_matches('/');
    let asking =
        json!({ "query": search.query, "target_uri": folder, "limit": search.max_results });
    let found = client.post::<Reply<Found>>("/api/v1/search/find", &asking)?.result()?;

    let mut matches: Vec<_> =
        [found.memories, found.resources, found.skills].into_iter().flatten().collect();
    matches.retain(|it| it.level.is_none_or(|level| level == FILE_LEVEL) && !is_hidden(&it.uri));
    matches.sort_by(|a, b| b.score.unwrap_or(0.0).total_cmp(&a.score.unwrap_or(0.0)));
    let mut hits = Vec::new();
    for Match { uri, .. } in matches.iter().take(search.max_results) {
        if !is_inside(uri, folder, server.manner.user.as_deref()) {
            hits.push(Hit::foreign(uri));
        } else if let Some(reply) = client
            .get::<Reply<String>>(&format!("/api/v1/content/read?uri={}", http::encoded(uri)))?
        {
            hits.push(http::hit(uri, reply.result()?));
        }
    }
    Ok(hits)
}

/// In a reply, `viking://~` is spelt out as the folder of whichever user has asked.
fn is_inside(uri: &str, folder: &str, user: Option<&str>) -> bool {
    let starts_with = |path: &str, start: &str| {
        path.strip_prefix(start).is_some_and(|rest| rest.starts_with('/'))
    };
    let is_in_home = || {
        let (owner, _) = uri.strip_prefix("viking://user/")?.split_once('/')?;
        let expanded = format!(
            "viking://user/{}{}",
            user.unwrap_or(owner),
            folder.strip_prefix("viking://~")?
        );
        Some(starts_with(uri, &expanded))
    };
    starts_with(uri, folder) || is_in_home() == Some(true)
}

/// Names that start with a dot are the server's placeholders, or lead out of the folder.
fn is_hidden(uri: &str) -> bool {
    uri.split('/').any(|name| name.starts_with('.'))
}
