//! Retrieval quality on LoCoMo, through the binary. Each conversation is searched alone.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use super::measure::{self, report};

#[derive(Deserialize)]
struct Query {
    evidence: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    lessons: Vec<Found>,
}

#[derive(Deserialize)]
struct Found {
    id: String,
}

pub(super) fn run(binary: &Path, folder: &Path) -> Result<()> {
    let mut answered = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let conversation = entry?.path();
        if conversation.is_dir() {
            answered.extend(ask(binary, &conversation)?);
        }
    }
    ensure!(!answered.is_empty(), "{} holds no conversation", folder.display());
    let recall_at = |k| {
        let share = |(query, answer): &(Query, Answer)| {
            let is_found = |id: &&String| answer.lessons.iter().take(k).any(|it| it.id == **id);
            query.evidence.iter().filter(is_found).count() as f64 / query.evidence.len() as f64
        };
        answered.iter().map(share).sum::<f64>() / answered.len() as f64
    };
    report(
        &format!("LoCoMo, {} questions", answered.len()),
        format!("Recall@5 {:.3}, Recall@10 {:.3}", recall_at(5), recall_at(10)),
    );
    Ok(())
}

fn ask(binary: &Path, conversation: &Path) -> Result<Vec<(Query, Answer)>> {
    let (home, queries) = (TempDir::new()?, conversation.join("queries.jsonl"));
    let heeded = || measure::heeded(binary, home.path());
    measure::process(heeded().arg("import").arg(conversation.join("records.jsonl")))?;
    let answers = measure::process(heeded().args(["search", "--queries"]).arg(&queries))?.stdout;
    let pair = |(query, answer)| Ok((serde_json::from_str(query)?, serde_json::from_str(answer)?));
    fs::read_to_string(queries)?.lines().zip(answers.lines()).map(pair).collect()
}
