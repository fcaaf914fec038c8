//! Which project a command is about.

mod checkouts;
mod files;

use std::fs;
use std::path::{Component, Path, PathBuf};

use heeded_memory::import::{self, Checkout, SourceFile};

use crate::{Error, Result};
pub(crate) use checkouts::Checkouts;
pub(crate) use files::{digest_of_file, real_path, replace_file};

/// A set of lessons and decisions that no other project can see.
#[derive(Clone, Debug, Eq)]
pub struct Project {
    name: String,
    /// The checkout or folder that globs are relative to.
    root: Option<PathBuf>,
    /// A named project may be used from many folders, each with an AGENTS.md of its own.
    is_named: bool,
    /// Its files are on another machine.
    pub(crate) is_elsewhere: bool,
    /// Where it is worked on from, which may be anywhere.
    folder: Option<PathBuf>,
}

/// A project is the same from each of its folders.
impl PartialEq for Project {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.root, self.is_named, self.is_elsewhere)
            == (&other.name, &other.root, other.is_named, other.is_elsewhere)
    }
}

impl Project {
    /// A project that is the same wherever it is used.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            root: None,
            is_named: true,
            is_elsewhere: false,
            folder: None,
        }
    }

    /// The project whose checkout is this folder, which need not exist.
    pub(crate) fn at(root: &Path) -> Self {
        let root = real_path(&std::path::absolute(root).unwrap_or_else(|_| root.to_owned()));
        Self { is_named: false, root: Some(root.clone()), ..Self::named(&root.to_string_lossy()) }
    }

    pub(crate) fn elsewhere() -> Self {
        Self { is_elsewhere: true, ..Self::named("") }
    }

    /// The git repository around a folder, which all its worktrees share, or else the folder.
    pub fn around(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder).map_err(|cause| {
            let message = format!("cannot find the folder {}: {cause}", folder.display());
            Error::new("project_unknown", message, "change to the project's folder")
        })?;
        let checkout = folder.ancestors().find(|above| above.join(".git").exists());
        let root = checkout.unwrap_or(&folder).to_owned();
        let identity = main_checkout(&root).unwrap_or_else(|| root.clone());
        Ok(Self {
            name: identity.to_string_lossy().into_owned(),
            root: Some(root),
            is_named: false,
            is_elsewhere: false,
            folder: Some(folder),
        })
    }

    /// The project of this name, worked on in this checkout, or in this subfolder of it.
    pub fn renamed(self, name: &str) -> Self {
        let is_around = |root: &PathBuf| {
            Path::new(name).is_absolute() && root.starts_with(name) && !root.join(".git").exists()
        };
        let renamed = Self { folder: self.folder.clone(), ..Self::named(name) };
        match self.root {
            _ if name == self.name => self,
            Some(root) if is_around(&root) => {
                Self { root: Some(name.into()), is_named: false, ..renamed }
            }
            root => Self { root, ..renamed },
        }
    }

    /// Its name. Unless one was given, that is its folder's path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The checkout or folder that it is worked on in, if that is known.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    /// The folder that stored file names are relative to.
    pub(crate) fn import_root(&self) -> Option<&Path> {
        self.root().filter(|_| !self.is_named)
    }

    /// The root of the checkout that it is worked on in. From outside them all, that is the main one.
    pub fn checkout_root(&self) -> Option<PathBuf> {
        self.surrounding_checkout().or_else(|| self.checkouts().main())
    }

    /// The same, but `None` from outside them all.
    pub(crate) fn surrounding_checkout(&self) -> Option<PathBuf> {
        self.checkouts().root_of(self.folder.as_deref().or(self.root())?)
    }

    /// The checkout at this root, with its files named as this project names them.
    pub(crate) fn checkout_at(&self, root: &Path) -> Checkout {
        let is_named_by_its_path = !self.is_named || Path::new(&self.name).is_absolute();
        if is_named_by_its_path {
            Checkout::at(root)
        } else {
            Checkout::at(root).with_whole_names()
        }
    }

    /// Reads files to import, with each nested one tied to its folder.
    pub(crate) fn read(&self, paths: &[PathBuf]) -> Result<Vec<SourceFile>> {
        Ok(match (self.root(), self.import_root()) {
            (Some(root), None) => Checkout::at(root).with_whole_names().read(paths),
            (_, root) => import::read(paths, root),
        }?)
    }

    /// The folder that it is worked on from, as globs see it.
    pub(crate) fn working_folder(&self) -> PathBuf {
        let folder = self.folder.as_deref().map(|folder| self.relative(folder));
        folder.filter(|folder| folder.is_relative()).unwrap_or_default()
    }

    fn checkouts(&self) -> Checkouts {
        Checkouts::of(self, |_| false)
    }

    /// A path as globs see it. The file need not exist yet.
    pub fn relative(&self, file: &Path) -> PathBuf {
        let inside = || {
            let root = self.root()?;
            let absolute = without_dots(&std::path::absolute(file).ok()?);
            let real = real_path(&absolute);
            let mut checkouts = self.checkouts();
            let from_root =
                || Some(absolute.strip_prefix(root).or(real.strip_prefix(root)).ok()?.to_owned());
            checkouts.inside(&absolute).or_else(|| checkouts.inside(&real)).or_else(from_root)
        };
        inside().unwrap_or_else(|| without_dots(file))
    }
}

/// In a linked worktree, `.git` is a file that leads to the repository's own git folder.
pub(crate) fn main_checkout(checkout: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(checkout.join(".git")).ok()?;
    let git_folder = checkout.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = match fs::read_to_string(git_folder.join("commondir")) {
        Ok(common) => git_folder.join(common.trim()),
        Err(_) => git_folder,
    };
    let common = dunce::canonicalize(common).ok()?;
    if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) }
}

pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            other => plain.push(other),
        }
    }
    plain
}
