//! The baseline: SQLite's FTS5 with the Porter stemmer, asked for any of a query's words.

use anyhow::Result;
use rusqlite::Connection;

pub(super) struct Fts5(Connection);

impl Fts5 {
    /// In memory and not encrypted, which favours it.
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Self> {
        let db = Connection::open_in_memory()?;
        db.execute_batch("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize = porter); BEGIN")?;
        for row in (0..).zip(texts) {
            db.prepare_cached("INSERT INTO texts (rowid, text) VALUES (?, ?)")?
                .execute::<(u32, _)>(row)?;
        }
        db.execute_batch("COMMIT")?;
        Ok(Self(db))
    }

    /// The places of the best texts.
    pub(super) fn search(&self, query: &str, limit: usize) -> Result<Vec<usize>> {
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        let any = Vec::from_iter(words.map(|it| format!("\"{it}\""))).join(" OR ");
        let mut search = self
            .0
            .prepare_cached("SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?")?;
        Ok(search.query_map((any, limit), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
