//! The globs of `writes` and `reads`, which are written as in `.gitignore`.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use heeded_receipts::action::{File, Place};

const MAX_GLOB_BYTES: usize = 512;
/// The matcher panics on groups that are nested deeply enough.
const MAX_GROUPS: usize = 16;

/// A list of globs, of which the last one that matches decides.
#[derive(Clone, Debug)]
pub(super) struct PathPatterns {
    patterns: Vec<Pattern>,
    compiled: OnceLock<Result<GlobSet, String>>,
}

#[derive(Clone, Debug)]
struct Pattern {
    text: String,
    /// From the checkout's root or, for one that is outside, from `/` or `~`.
    glob: String,
    excludes: bool,
    is_outside: bool,
    is_only_for_folders: bool,
}

impl PathPatterns {
    /// `None` for no globs.
    pub(super) fn new(globs: &[&str]) -> Option<Self> {
        let patterns: Vec<_> = globs.iter().map(|glob| Pattern::parse(glob)).collect();
        (!patterns.is_empty()).then(|| Self { patterns, compiled: OnceLock::new() })
    }

    /// The globs as they were written, either those that exclude or the others.
    pub(super) fn texts(&self, excluding: bool) -> Vec<&str> {
        let meant = self.patterns.iter().filter(|pattern| pattern.excludes == excluding);
        meant.map(|pattern| pattern.text.as_str()).collect()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.texts(false).is_empty() {
            return Err(
                "its globs only exclude; put `**` before them to mean every other file".into()
            );
        }
        let has_windows_slash = |pattern: &&Pattern| {
            pattern.glob.split('\\').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric))
        };
        if let Some(pattern) = self.patterns.iter().find(has_windows_slash) {
            return Err(format!("the glob `{}` must have `/` between its names", pattern.text));
        }
        self.compiled().as_ref().map(drop).map_err(String::clone)
    }

    /// Whether they cover a file, or all that is in a folder.
    pub(super) fn cover(&self, file: &File) -> bool {
        self.cover_path(&file.path, is_outside(file), file.is_tree)
    }

    /// Whether deleting a folder takes with it a place that a glob names.
    pub(super) fn lie_within(&self, folder: &File) -> bool {
        let inside = format!("{}/", folder.path.trim_end_matches('/'));
        let is_the_root = folder.path.is_empty();
        self.patterns.iter().any(|pattern| {
            !pattern.excludes
                && pattern.is_outside == is_outside(folder)
                && (is_the_root || pattern.glob.starts_with(&inside))
        })
    }

    fn cover_path(&self, path: &str, is_outside: bool, is_tree: bool) -> bool {
        // A rule that was stored has compiled before. If it no longer does, that goes against the call.
        let Ok(set) = self.compiled() else { return true };
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        let by_folder = folders.flat_map(|folder| set.matches(folder));
        let by_name = set.matches(path).into_iter();
        let by_name = by_name.filter(|&at| is_tree || !self.patterns[at].is_only_for_folders);
        // This name fits only a glob that covers every file of the folder.
        let by_content = if is_tree { set.matches(format!("{path}/\u{1}")) } else { Vec::new() };
        let matching = by_folder.chain(by_name).chain(by_content);
        let last = matching.filter(|&at| self.patterns[at].is_outside == is_outside).max();
        last.is_some_and(|at| !self.patterns[at].excludes)
    }

    fn compiled(&self) -> &Result<GlobSet, String> {
        self.compiled.get_or_init(|| {
            let mut set = GlobSetBuilder::new();
            for pattern in &self.patterns {
                set.add(
                    compile_glob(&pattern.glob)
                        .map_err(|cause| format!("the glob `{}` {cause}", pattern.text))?,
                );
            }
            set.build().map_err(|error| format!("its globs cannot be used: {}", error.kind()))
        })
    }
}

impl Pattern {
    fn parse(written: &str) -> Self {
        let written = written.trim();
        let text = written.strip_prefix('!').unwrap_or(written);
        let path = text.strip_suffix('/').unwrap_or(text);
        let is_outside = path.starts_with("~/") || path.starts_with("//");
        let glob = match path.strip_prefix("./").or(path.strip_prefix('/')) {
            Some(anchored) => anchored.to_owned(),
            None if path.contains('/') => path.to_owned(),
            None => format!("**/{path}"),
        };
        Self {
            text: text.to_owned(),
            glob,
            excludes: text.len() < written.len(),
            is_outside,
            is_only_for_folders: path.len() < text.len(),
        }
    }
}

/// A glob in which `*` stops at a slash. The error completes a sentence about it.
pub(crate) fn compile_glob(glob: &str) -> Result<globset::Glob, String> {
    if glob.len() > MAX_GLOB_BYTES || glob.matches('{').count() > MAX_GROUPS {
        return Err(format!(
            "is over the limit of {MAX_GLOB_BYTES} bytes or {MAX_GROUPS} groups in braces"
        ));
    }
    let built = GlobBuilder::new(glob).literal_separator(true).backslash_escape(true).build();
    built.map_err(|error| format!("is invalid: {}", error.kind()))
}

/// A path that nobody has placed is taken to start from the checkout's root, as in a rule's tests.
pub(super) fn is_outside(file: &File) -> bool {
    match file.place {
        Place::Checkout => false,
        Place::Outside => true,
        _ => {
            !file.is_partial
                && (file.path.starts_with(['/', '~']) || file.path.split('/').next() == Some(".."))
        }
    }
}
