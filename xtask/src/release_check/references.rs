//! The pages of the manual, and whether what they mention exists.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::User;
use crate::cargo;

/// The README, and every page under these folders. Each is relative to the workspace's root.
pub(super) fn pages(folders: &[&str]) -> Result<Vec<PathBuf>> {
    let (root, mut pages) = (cargo::workspace()?.workspace_root, vec![PathBuf::from("README.md")]);
    for folder in folders {
        let files = fs::read_dir(root.join(folder))?
            .flatten()
            .map(|it| Path::new(folder).join(it.file_name()));
        pages.extend(files.filter(|it| it.extension().is_some_and(|it| it == "md")));
    }
    pages.sort();
    Ok(pages)
}

pub(super) fn check(user: &User) -> Result<()> {
    let root = cargo::workspace()?.workspace_root.into_std_path_buf();
    for page in pages(&["docs", "docs/hosts", "specs"])? {
        let file = root.join(&page);
        for event in Parser::new_ext(&fs::read_to_string(&file)?, Options::ENABLE_TABLES) {
            match event {
                Event::Code(code) => {
                    code.strip_prefix("heeded ").map_or(Ok(()), |it| command(user, it))
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    link(&file, &dest_url)
                }
                _ => Ok(()),
            }
            .with_context(|| format!("in {}", page.display()))?;
        }
    }
    Ok(())
}

/// A command in a sentence may be partial, so only its subcommands and flags are looked up.
fn command(user: &User, words: &str) -> Result<()> {
    let (mut path, mut help) = ("heeded".to_owned(), user.shell("heeded --help")?);
    for word in words.split(' ').take_while(|it| it.starts_with(char::is_lowercase)) {
        if path == "heeded" || help.contains("\nCommands:") {
            path = format!("{path} {}", word.split('|').next().unwrap_or(word));
            help = user.shell(&format!("{path} --help"))?;
        }
    }
    let mut flags =
        words.split([' ', '[', ']']).filter(|it| it.starts_with("--") && *it != "--help");
    flags.try_for_each(|flag| {
        help.contains(flag).then_some(()).with_context(|| format!("`{path}` has no {flag}"))
    })
}

fn link(page: &Path, url: &str) -> Result<()> {
    let (file, anchor) = url.split_once('#').unwrap_or((url, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    let is_anchor = |heading: &str| {
        let plain = heading
            .to_lowercase()
            .replace(|it: char| !it.is_alphanumeric() && !" -".contains(it), "");
        plain.trim().replace(' ', "-") == anchor
    };
    let has_anchor = || {
        fs::read_to_string(&target)
            .is_ok_and(|it| it.lines().filter(|it| it.starts_with('#')).any(is_anchor))
    };
    ensure!(
        url.contains("://") || (target.exists() && (anchor.is_empty() || has_anchor())),
        "{url} leads nowhere"
    );
    Ok(())
}
