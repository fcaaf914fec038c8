//! The files that coding agents load their rules from, and which folder each one governs.

use std::path::{Path, PathBuf};

use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};

use super::files_under;

const AGENTS: &str = "AGENTS.md";
const OVERRIDE: &str = "AGENTS.override.md";

/// Each governs the folder that it is in.
pub(super) const NAMES: [&str; 8] = [
    AGENTS,
    OVERRIDE,
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
];

/// A host's own folder, whose rules govern the folder around it.
struct HostFolder {
    name: &'static str,
    /// A rule file directly in it.
    file: Option<&'static str>,
    /// The folder in it that holds rule files at any depth, and how their names end.
    rules: &'static str,
    endings: &'static [&'static str],
}

const HOST_FOLDERS: [HostFolder; 6] = [
    HostFolder { name: ".claude", file: Some("CLAUDE.md"), rules: "rules", endings: &[".md"] },
    HostFolder { name: ".cursor", file: None, rules: "rules", endings: &[".mdc"] },
    HostFolder {
        name: ".github",
        file: Some("copilot-instructions.md"),
        rules: "instructions",
        endings: &[".instructions.md"],
    },
    HostFolder { name: ".windsurf", file: None, rules: "rules", endings: &[".md"] },
    HostFolder { name: ".clinerules", file: None, rules: "", endings: &[".md", ".txt"] },
    HostFolder { name: ".kiro", file: None, rules: "steering", endings: &[".md"] },
];

/// These hold no rule of the project's, whether or not they are ignored.
const FOREIGN: [&str; 6] = [
    ".git",
    "node_modules",
    ".venv",
    ".claude/worktrees",
    ".clinerules/workflows",
    ".clinerules/hooks",
];

/// What a search of a checkout found.
#[derive(Default)]
pub(super) struct RuleFiles {
    /// The outer ones first.
    pub(super) files: Vec<PathBuf>,
    /// Each AGENTS.md that an override replaces.
    pub(super) replaced: Vec<PathBuf>,
    /// The hosts' folders, in which a new rule file would appear.
    pub(super) folders: Vec<PathBuf>,
}

impl RuleFiles {
    /// An ignored folder is not walked. An ignored rule file is found, since a host loads it.
    pub(super) fn under(root: &Path) -> Self {
        let mut wanted = OverrideBuilder::new(root);
        for name in NAMES.into_iter().chain(HOST_FOLDERS.iter().map(|folder| folder.name)) {
            // A plain name is always a valid pattern.
            let _ = wanted.add(name);
        }
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).ignore(false).parents(false).require_git(false);
        walk.filter_entry(|entry| entry.depth() == 0 || !is_foreign(entry));
        wanted.build().into_iter().for_each(|wanted| _ = walk.overrides(wanted));

        let mut found = Self::default();
        walk.build().flatten().for_each(|entry| found.take(entry.path()));
        found.files.sort_by_cached_key(|file| (file.components().count(), file.clone()));
        found.files.dedup();
        found
    }

    fn take(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default();
        if let Some(host) = HOST_FOLDERS.iter().find(|host| name == host.name && path.is_dir()) {
            self.take_host_folder(host, path);
        } else if NAMES.iter().any(|known| name == *known) && path.is_file() {
            let has_words = |file: PathBuf| file.metadata().is_ok_and(|found| found.len() > 0);
            let is_replaced = name == AGENTS && has_words(path.with_file_name(OVERRIDE));
            if is_replaced { &mut self.replaced } else { &mut self.files }.push(path.to_owned());
        }
    }

    fn take_host_folder(&mut self, host: &HostFolder, folder: &Path) {
        let rules = folder.join(host.rules);
        self.files.extend(host.file.map(|file| folder.join(file)).filter(|file| file.is_file()));
        let is_a_rule = |file: &PathBuf| {
            host.endings.iter().any(|ending| file.to_string_lossy().ends_with(ending))
                && !file.ancestors().take_while(|above| *above != folder).any(has_a_foreign_name)
        };
        let inside = files_under(&rules, &["md", "mdc", "txt"]).unwrap_or_default();
        for file in inside.into_iter().filter(is_a_rule) {
            self.folders.extend(file.parent().map(Path::to_owned));
            self.files.push(file);
        }
        self.folders.extend([folder.to_owned(), rules]);
    }
}

fn has_a_foreign_name(folder: &Path) -> bool {
    FOREIGN.iter().any(|name| folder.ends_with(name))
}

/// A worktree inside a checkout has its own copy of every rule file.
fn is_foreign(entry: &DirEntry) -> bool {
    let is_a_worktree = || {
        std::fs::read_to_string(entry.path().join(".git"))
            .is_ok_and(|link| link.contains("worktrees/"))
    };
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (has_a_foreign_name(entry.path()) || is_a_worktree())
}

/// The folder that a file governs, by its path from the checkout's root. Any other file than a rule
/// file governs the whole checkout, which is the empty path.
pub(super) fn governed_by(file: &Path) -> String {
    let is_a_hosts = |above: &&Path| {
        HOST_FOLDERS.iter().any(|host| {
            let own_file = host.file.is_some_and(|name| above.join(name) == file);
            above.ends_with(host.name) && (own_file || file.starts_with(above.join(host.rules)))
        })
    };
    let has_a_rule_files_name = NAMES.iter().any(|name| file.ends_with(name));
    let anchor = file.ancestors().find(is_a_hosts).or(has_a_rule_files_name.then_some(file));
    let folder = anchor.and_then(Path::parent).unwrap_or("".as_ref());
    folder.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").replace(char::is_control, "?")
}
