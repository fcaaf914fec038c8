//! Which of a project's checkouts a path lies in.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Project, main_checkout};

/// A project's main checkout and its worktrees. A repository that is nested in one is only a folder.
pub(crate) struct Checkouts {
    /// The main checkouts, of which there is nearly always one.
    mains: Vec<PathBuf>,
    /// Whether each folder that has been looked at is a checkout's root.
    is_root: HashMap<PathBuf, bool>,
}

impl Checkouts {
    /// A project that is named by a path has its main checkout there. The working folder's checkout
    /// may then be any other repository, so it counts only if `is_set_up` says that it is.
    pub(crate) fn of(project: &Project, is_set_up: impl Fn(&Path) -> bool) -> Self {
        let named =
            Some(PathBuf::from(project.name())).filter(|path| path.is_absolute() && path.is_dir());
        let worked_in = project.root().filter(|root| match &named {
            Some(named) => !root.starts_with(named) && is_set_up(root),
            None => true,
        });
        let worked_in =
            worked_in.map(|root| main_checkout(root).unwrap_or_else(|| root.to_owned()));
        Self { mains: named.into_iter().chain(worked_in).collect(), is_root: HashMap::new() }
    }

    pub(crate) fn main(&self) -> Option<PathBuf> {
        self.mains.first().cloned()
    }

    /// The root of the nearest checkout around a path.
    pub(crate) fn root_of(&mut self, path: &Path) -> Option<PathBuf> {
        let mains = &self.mains;
        let is_main = |folder: &Path| mains.iter().any(|main| main == folder);
        // No system opens a longer path, so no checkout has its root that deep.
        let mut folders = path.ancestors().filter(|folder| folder.as_os_str().len() <= 4096);
        let root = folders.find(|&folder| {
            let look =
                || is_main(folder) || main_checkout(folder).is_some_and(|main| is_main(&main));
            *self.is_root.entry(folder.to_owned()).or_insert_with(look)
        });
        root.map(Path::to_owned)
    }

    /// A path from the root of that checkout.
    pub(crate) fn inside(&mut self, path: &Path) -> Option<PathBuf> {
        Some(path.strip_prefix(self.root_of(path)?).ok()?.to_owned())
    }
}
