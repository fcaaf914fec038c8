//! Whether `recall` finds the lesson, and stays silent when there is none. Each rule file is a
//! project of its own. A model wrote and labelled the prompts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use heeded::{Heeded, Home, Lesson, ModelOrigin, Project};
use serde::Deserialize;
use tempfile::TempDir;

use super::fts5::Fts5;
use super::measure::{lines_of, report};

#[derive(Deserialize)]
struct Prompt {
    file: String,
    #[serde(default)]
    split: String,
    prompt: String,
    /// Lines of the lessons that answer it. Any one will do.
    lines: Vec<u32>,
    /// It shares no word with them, grammar aside.
    #[serde(default)]
    paraphrase: bool,
}

/// The prompts are the folder's own or, if it has none, those that this repository has for Cursor's rule files.
pub(super) fn run(rules: &Path, files: &[String], model: Option<&Path>) -> Result<()> {
    let own = std::fs::read_to_string(rules.join("prompts.jsonl"));
    let mut prompts =
        lines_of::<Prompt>(own.as_deref().unwrap_or(include_str!("../../data/prompts.jsonl")))?;
    prompts
        .retain(|prompt| files.is_empty() || files.iter().any(|word| prompt.file.contains(word)));
    let home = TempDir::new()?;
    let open = |it: &Prompt| {
        (it.file.clone(), Heeded::new(Home::new(home.path()), Project::named(&it.file)))
    };
    let projects = BTreeMap::from_iter(prompts.iter().map(open));
    for (file, heeded) in &projects {
        heeded.import(&[rules.join(file)], |_| {})?;
    }
    score("plain FTS5, top 5", &prompts, |it| {
        let lessons = projects[&it.file].lessons()?;
        let found =
            Fts5::of(lessons.iter().map(|it| it.lesson.text.as_str()))?.search(&it.prompt, 5)?;
        Ok(found.into_iter().map(|at| lessons[at].lesson.clone()).collect())
    })?;
    let recall = |it: &Prompt| {
        Ok(projects[&it.file]
            .recall(it.prompt.as_str())?
            .lessons
            .into_iter()
            .map(|it| it.lesson)
            .collect())
    };
    score("words", &prompts, recall)?;
    if let Some(model) = model {
        for heeded in projects.values() {
            heeded.install_model(&ModelOrigin::Folder(model.to_owned()), |_| {})?;
        }
        score("model", &prompts, recall)?;
    }
    Ok(())
}

fn score(
    method: &str,
    prompts: &[Prompt],
    deliver: impl Fn(&Prompt) -> Result<Vec<Lesson>>,
) -> Result<()> {
    let delivered = prompts.iter().map(deliver).collect::<Result<Vec<_>>>()?;
    for split in BTreeSet::from_iter(prompts.iter().map(|prompt| prompt.split.as_str())) {
        let these = || prompts.iter().zip(&delivered).filter(|(it, _)| it.split == split);
        let share = |is_meant: fn(&Prompt) -> bool| {
            let is_right =
                |(prompt, lessons): &(&Prompt, &Vec<Lesson>)| match prompt.lines.is_empty() {
                    true => lessons.is_empty(),
                    false => lessons.iter().flat_map(|it| &it.place).any(|place| {
                        prompt.lines.iter().any(|line| (place.line..=place.end_line).contains(line))
                    }),
                };
            let meant = || these().filter(|(it, _)| is_meant(it));
            format!("{} of {}", meant().filter(is_right).count(), meant().count())
        };
        let sizes = Vec::from_iter(these().map(|(_, it)| it.len()).filter(|it| *it > 0));
        report(
            &format!("prompts, {method} {split}"),
            format!(
                "silent {}, found {}, paraphrases {}, {:.1} lessons a delivery, at most {}",
                share(|it| it.lines.is_empty()),
                share(|it| !it.lines.is_empty()),
                share(|it| it.paraphrase),
                sizes.iter().sum::<usize>() as f64 / sizes.len() as f64,
                sizes.iter().max().unwrap_or(&0),
            ),
        );
    }
    Ok(())
}
