//! What a shell remembers from one command to the next: its folder and its variables.

use std::rc::Rc;

use crate::holes::{OPAQUE, START, is_hole};
use crate::paths;

/// Each subshell copies the scope, so only this many variables and pushed folders are kept.
const MAX_REMEMBERED: usize = 64;

/// No system has a longer path.
const MAX_FOLDER_BYTES: usize = 4096;

#[derive(Clone)]
pub(crate) struct Scope {
    /// It is absolute, or starts with [`START`] or a hole.
    pub(crate) folder: Rc<str>,
    previous_folder: Option<Rc<str>>,
    pushed_folders: Vec<Rc<str>>,
    variables: Vec<(Rc<str>, Rc<str>)>,
    /// `set -e`
    pub(crate) exits_on_failure: bool,
    /// `set -o pipefail`
    pub(crate) fails_pipes: bool,
}

impl Scope {
    pub(crate) fn new() -> Self {
        Self::in_folder(START.to_string().into())
    }

    /// The scope of a new shell, which knows none of its parent's variables.
    pub(crate) fn in_folder(folder: Rc<str>) -> Self {
        Self {
            folder,
            previous_folder: None,
            pushed_folders: Vec::new(),
            variables: Vec::new(),
            exits_on_failure: false,
            fails_pipes: false,
        }
    }

    /// Takes in the options of `set`, or of a new shell.
    pub(crate) fn set_options<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let mut is_on = true;
        for word in words {
            match word {
                "pipefail" => self.fails_pipes = is_on,
                "errexit" => self.exits_on_failure = is_on,
                _ if word.starts_with("--") => {}
                _ if word.starts_with(['-', '+']) => {
                    is_on = word.starts_with('-');
                    if word.contains('e') {
                        self.exits_on_failure = is_on;
                    }
                }
                _ => {}
            }
        }
    }

    /// Where a path leads from the current folder.
    pub(crate) fn locate(&self, path: &str) -> String {
        if paths::is_absolute(path) || path.starts_with(START) || path.starts_with(is_hole) {
            path.to_owned()
        } else {
            format!("{}/{path}", self.folder)
        }
    }

    /// Moves to a folder, or back to the one before if it is `-`.
    pub(crate) fn change_folder(&mut self, path: &str) {
        let folder = match path {
            "-" => self.previous_folder.take(),
            _ => Some(self.locate(path).into()),
        };
        self.enter(folder);
    }

    pub(crate) fn push_folder(&mut self, path: &str) {
        if self.pushed_folders.len() == MAX_REMEMBERED {
            self.pushed_folders.remove(0);
        }
        self.pushed_folders.push(self.folder.clone());
        self.change_folder(path);
    }

    pub(crate) fn pop_folder(&mut self) {
        let folder = self.pushed_folders.pop();
        self.enter(folder);
    }

    fn enter(&mut self, folder: Option<Rc<str>>) {
        let folder = folder.filter(|folder| folder.len() <= MAX_FOLDER_BYTES);
        let folder = folder.unwrap_or_else(|| OPAQUE.to_string().into());
        self.previous_folder = Some(std::mem::replace(&mut self.folder, folder));
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Rc<str>> {
        match self.variables.iter().find(|(known, _)| **known == *name) {
            Some((_, value)) => Some(value.clone()),
            None if name == "HOME" => Some("~".into()),
            None if name == "PWD" => Some(self.folder.clone()),
            None if name == "OLDPWD" => self.previous_folder.clone(),
            None => None,
        }
    }

    pub(crate) fn assign(&mut self, name: &str, value: &str) {
        self.forget(name);
        if self.variables.len() == MAX_REMEMBERED {
            self.variables.remove(0);
        }
        self.variables.push((name.into(), value.into()));
    }

    pub(crate) fn forget(&mut self, name: &str) {
        self.variables.retain(|(known, _)| **known != *name);
    }

    /// Keeps only what also holds in `other`, since either may be how things stand.
    pub(crate) fn keep_common(&mut self, other: &Self) {
        if paths::normalise(&self.folder) != paths::normalise(&other.folder) {
            self.enter(None);
        }
        self.exits_on_failure &= other.exits_on_failure;
        self.fails_pipes &= other.fails_pipes;
        self.variables.retain(|(_, value)| {
            other.variables.iter().any(|(_, other_value)| Rc::ptr_eq(value, other_value))
        });
    }

    /// About how many bytes it takes to copy or compare it.
    pub(crate) fn weight(&self) -> usize {
        self.folder.len() + 8 * (self.variables.len() + self.pushed_folders.len())
    }
}
