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
    let pages = references::pages(&["docs", "docs/hosts"])?;
    let gone = Vec::from_iter(scenes()?.page.into_keys().filter(|page| !pages.contains(page)));
    ensure!(gone.is_empty(), "these pages are gone: {gone:?}");
    check_pages(&pages, new_user)
}

fn scenes() -> Result<Scenes> {
    let file = cargo::workspace()?.workspace_root.join("tests/manual.toml");
    Ok(toml::from_str(&fs::read_to_string(file)?)?)
}

pub(super) fn check_pages(
    pages: &[PathBuf],
    new_user: &mut dyn FnMut() -> Result<User>,
) -> Result<()> {
    let root = cargo::workspace()?.workspace_root.into_std_path_buf();
    let Scenes { prelude, page: mut scenes } = scenes()?;
    let mut failed = Vec::new();
    for page in pages {
        let (scene, user) = (scenes.remove(page).unwrap_or_default(), new_user()?);
        let run = || {
            let script = scene.applied_to(&commands(&fs::read_to_string(root.join(page))?))?;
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
    Ok(())
}

fn postgres() -> Result<(impl Sized, String)> {
    #[cfg(unix)]
    return crate::cluster::Cluster::start().map(|it| (it.url(), it)).map(|(url, it)| (it, url));
    #[cfg(not(unix))]
    Err::<((), _), _>(anyhow::anyhow!("this needs a Unix"))
}

/// A page's `sh` blocks. Any other block whose first line is a comment with a file's name makes that file.
pub(super) fn commands(page: &str) -> String {
    let events = Vec::from_iter(Parser::new(page));
    let blocks = events.array_windows().filter_map(|pair| {
        let [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)] =
            pair
        else {
            return None;
        };
        if &**language == "sh" {
            return Some(text.to_string());
        }
        let is_a_name = |name: &&str| name.contains('.') && !name.contains(' ');
        let file = text.lines().next()?.strip_prefix("# ").filter(is_a_name)?;
        Some(format!(
            "mkdir -p $(dirname {file}); cat >>{file} <<'END_OF_FILE'\n{text}END_OF_FILE\n"
        ))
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
