//! Retrieval quality on LoCoMo, through the binary. Each conversation is searched alone.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use super::fts5::Fts5;
use super::measure::{self, lines_of, report};

#[derive(Deserialize)]
struct Query {
    query: String,
    evidence: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    lessons: Vec<Turn>,
}

#[derive(Deserialize)]
struct Turn {
    id: String,
    text: String,
}

/// For each question, the ids that were found, best first.
type Found = Vec<Vec<String>>;

pub(super) fn run(binary: &Path, folder: &Path, model: Option<&Path>) -> Result<()> {
    let mut conversations = Vec::from_iter(
        fs::read_dir(folder)
            .with_context(|| folder.display().to_string())?
            .flatten()
            .map(|it| it.path()),
    );
    conversations.retain(|it| it.is_dir());
    ensure!(!conversations.is_empty(), "{} holds no conversation", folder.display());
    score("plain FTS5", &conversations, by_fts5)?;
    score("words", &conversations, |it| by_heeded(binary, it, &[], None))?;
    score("words, --ordered", &conversations, |it| by_heeded(binary, it, &["--ordered"], None))?;
    if model.is_some() {
        score("model, --ordered", &conversations, |it| {
            by_heeded(binary, it, &["--ordered"], model)
        })?;
    }
    Ok(())
}

fn score(
    method: &str,
    conversations: &[PathBuf],
    search: impl Fn(&Path) -> Result<Found>,
) -> Result<()> {
    let mut answered = Vec::new();
    for conversation in conversations {
        answered.extend(queries_of(conversation)?.into_iter().zip(search(conversation)?));
    }
    let recall_at = |k| {
        let share = |(query, found): &(Query, Vec<String>)| {
            let is_found = |id: &&String| found.iter().take(k).any(|it| it == *id);
            query.evidence.iter().filter(is_found).count() as f64 / query.evidence.len() as f64
        };
        answered.iter().map(share).sum::<f64>() / answered.len() as f64
    };
    report(
        &format!("LoCoMo, {} questions, {method}", answered.len()),
        format!("Recall@5 {:.3}, Recall@10 {:.3}", recall_at(5), recall_at(10)),
    );
    Ok(())
}

fn queries_of(conversation: &Path) -> Result<Vec<Query>> {
    lines_of(&fs::read_to_string(conversation.join("queries.jsonl"))?)
}

fn by_fts5(conversation: &Path) -> Result<Found> {
    let turns: Vec<Turn> = lines_of(&fs::read_to_string(conversation.join("records.jsonl"))?)?;
    let index = Fts5::of(turns.iter().map(|it| it.text.as_str()))?;
    let ids = |query: &Query| {
        Ok(index.search(&query.query, 10)?.into_iter().map(|at| turns[at].id.clone()).collect())
    };
    queries_of(conversation)?.iter().map(ids).collect()
}

fn by_heeded(
    binary: &Path,
    conversation: &Path,
    flags: &[&str],
    model: Option<&Path>,
) -> Result<Found> {
    let home = TempDir::new()?;
    let heeded = || measure::heeded(binary, home.path());
    measure::process(heeded().arg("import").args(flags).arg(conversation.join("records.jsonl")))?;
    model.map(|it| measure::process(heeded().args(["model", "install"]).arg(it))).transpose()?;
    let answers = measure::process(
        heeded().args(["search", "--queries"]).arg(conversation.join("queries.jsonl")),
    )?;
    let ids = |answer: Answer| answer.lessons.into_iter().map(|it| it.id).collect();
    Ok(lines_of(&answers.stdout)?.into_iter().map(ids).collect())
}
