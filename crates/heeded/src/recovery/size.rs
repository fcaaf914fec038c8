//! How large the store is, and of what.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use walkdir::WalkDir;

use crate::{Heeded, Result};

/// What the home's files are for, by how their names start.
const FILES: [(&str, &str); 5] = [
    ("ledger.db", "ledger"),
    ("sessions.db", "sessions"),
    ("index.db", "search index"),
    ("scores.db", "scores"),
    ("model", "model"),
];

/// What records are of, by how the names of their kinds start.
const KINDS: [(&str, &str); 6] = [
    ("lesson", "lessons"),
    ("docs", "documents"),
    ("decision", "recalls"),
    ("guard.call", "calls"),
    ("guard.kept", "calls"),
    ("evidence", "runs and their events"),
];

/// How large the store is. Each list has its largest part first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Size {
    /// The bytes of the home's files, which all its projects share.
    pub files: Vec<(&'static str, u64)>,
    /// The bytes of content that this project has in the ledger.
    pub records: Vec<(&'static str, u64)>,
}

impl Heeded {
    /// How large the store is, and of what.
    pub fn size(&self) -> Result<Size> {
        let records = self.owners_memory()?.ledger.bytes_by_kind()?;
        let files = WalkDir::new(self.home_folder()).min_depth(1).into_iter().flatten().filter_map(
            |entry| {
                let bytes = entry.metadata().ok().filter(|found| found.is_file())?.len();
                let name = entry.path().strip_prefix(self.home_folder()).ok()?;
                Some((name.to_string_lossy().into_owned(), bytes))
            },
        );
        Ok(Size { files: grouped(files, &FILES), records: grouped(records, &KINDS) })
    }
}

fn grouped(
    parts: impl IntoIterator<Item = (String, u64)>,
    groups: &[(&str, &'static str)],
) -> Vec<(&'static str, u64)> {
    let mut totals = BTreeMap::new();
    for (name, bytes) in parts {
        let group = groups.iter().find(|(start, _)| name.starts_with(start));
        *totals.entry(group.map_or("other", |(_, group)| *group)).or_default() += bytes;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, bytes)| Reverse(*bytes));
    totals
}
