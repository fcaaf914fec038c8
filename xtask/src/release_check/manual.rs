//! Running every `sh` block of the manual, a page at a time, as `tests/manual.toml` sets the scene.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::Deserialize;

use super::{User, references};
use crate::cargo;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenes {
    prelude: String,
    page: BTreeMap<PathBuf, Scene>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Scene {
    before: String,
    with: Vec<(String, String)>,
    elsewhere: Vec<String>,
    needs_postgres: bool,
}

pub(super) fn check(new_user: &mut dyn FnMut() -> Result<User>) -> Result<()> {
    let root = cargo::workspace()?.workspace_root.into_std_path_buf();
    let Scenes { prelude, page: mut scenes } =
        toml::from_str(&fs::read_to_string(root.join("tests/manual.toml"))?)?;
    let mut failed = Vec::new();
    for page in references::pages(&["docs", "docs/hosts"])? {
        let (scene, user) = (scenes.remove(&page).unwrap_or_default(), new_user()?);
        let run = || {
            let script = scene.applied_to(&commands(&fs::read_to_string(root.join(&page))?))?;
            let (_cluster, url) = scene.needs_postgres.then(postgres).transpose()?.unzip();
            user.shell(&format!(
                "DATABASE={}\n{prelude}\n{}\n{script}",
                url.unwrap_or_default(),
                scene.before
            ))
        };
        if let Err(error) = run() {
            eprintln!(
                "{} failed after:\n{}{error}",
                page.display(),
                user.shell("tail ../said").unwrap_or_default()
            );
            failed.push(page);
        }
    }
    ensure!(failed.is_empty(), "the commands of these pages fail: {failed:?}");
    ensure!(scenes.is_empty(), "these pages are gone: {:?}", scenes.keys());
    Ok(())
}

fn postgres() -> Result<(impl Sized, String)> {
    #[cfg(unix)]
    return crate::cluster::Cluster::start().map(|it| (it.url(), it)).map(|(url, it)| (it, url));
    #[cfg(not(unix))]
    Err::<((), _), _>(anyhow::anyhow!("this needs a Unix"))
}

fn commands(page: &str) -> String {
    let events = Vec::from_iter(Parser::new(page));
    let blocks = events.array_windows().filter_map(|pair| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)]
            if &**language == "sh" =>
        {
            Some(&**text)
        }
        _ => None,
    });
    blocks.collect()
}

impl Scene {
    fn applied_to(&self, commands: &str) -> Result<String> {
        for shown in self.with.iter().map(|it| &it.0).chain(&self.elsewhere) {
            ensure!(commands.contains(shown), "the page no longer shows `{shown}`");
        }
        let lines = commands
            .split_inclusive('\n')
            .filter(|line| !self.elsewhere.iter().any(|it| line.starts_with(it)));
        Ok(self
            .with
            .iter()
            .fold(lines.collect(), |script: String, (shown, real)| script.replace(shown, real)))
    }
}
