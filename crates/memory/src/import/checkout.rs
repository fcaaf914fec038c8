//! A checkout, and the reading of its rule files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::files::{Reader, name_within};
use super::rule_files::{NAMES, RuleFiles};
use super::{Following, ImportError, Layout, SourceFile, Stamps};

/// How the name of the source that stands for all of a checkout's rule files ends.
const EVERY_RULE_FILE: &str = "/**";
/// One request looks for new rule files around at most this many paths.
const MOST_NEAR: usize = 8;

/// One checkout of a project.
#[derive(Clone, Debug)]
pub struct Checkout {
    pub(crate) root: PathBuf,
    has_whole_names: bool,
    /// The paths around which a rule file may have appeared, from the root.
    near: Vec<PathBuf>,
}

impl Checkout {
    /// The checkout in this folder. Its files are named from there, so that every checkout agrees.
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), has_whole_names: false, near: Vec::new() }
    }

    /// Names its files by their whole paths, for a project that unrelated folders share.
    #[must_use]
    pub fn with_whole_names(self) -> Self {
        Self { has_whole_names: true, ..self }
    }

    /// Says which files and folders are being worked on, and what is being asked.
    #[must_use]
    pub fn working_on(self, paths: &[PathBuf], question: &str) -> Self {
        let named = crate::index::paths_named_in(question).into_iter().map(PathBuf::from);
        let near = paths.iter().cloned().chain(named).filter(|path| path.is_relative());
        Self { near: near.take(MOST_NEAR).collect(), ..self }
    }

    /// The files that coding agents load their rules from, at any depth.
    pub fn rule_files(&self) -> Vec<PathBuf> {
        RuleFiles::under(&self.root).files
    }

    /// Reads these files, folders and streams, as [`read`](super::read) does.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Vec<SourceFile>, ImportError> {
        let mut reader = self.reader();
        paths.iter().try_for_each(|path| reader.named(path))?;
        Ok(reader.finish().0)
    }

    /// Reads every rule file in this folder of it. One that cannot be read is reported, and retires nothing.
    pub fn read_rule_files(&self, folder: &Path) -> Vec<SourceFile> {
        let mut reader = self.reader();
        self.take_rule_files(folder, &BTreeSet::new(), &mut reader);
        reader.finish().0
    }

    /// Reads those of some sources that lie in it, but for the refused ones.
    pub(crate) fn read_followed(
        &self,
        names: &BTreeSet<String>,
        refused: &BTreeSet<String>,
    ) -> (Vec<SourceFile>, Stamps) {
        let mut reader = self.reader();
        self.git_files().for_each(|file| reader.stamps.add(&file));
        self.rule_files_nearby().for_each(|file| reader.stamps.add(&file));
        if names.contains(&self.name_of_all(&self.root)) {
            self.take_rule_files(&self.root, refused, &mut reader);
        }
        for name in names.iter().filter(|name| !name.ends_with(EVERY_RULE_FILE)) {
            if let Some(path) = self.path_of(name) {
                reader.followed(&path, name);
            }
        }
        reader.finish()
    }

    /// Whether a rule file has appeared near the work since these stamps were taken.
    pub(crate) fn has_a_new_file(&self, stamps: &Stamps) -> bool {
        self.rule_files_nearby().any(|file| !stamps.has(&file))
    }

    /// Where a source is, if it lies in this checkout.
    pub fn path_of(&self, name: &str) -> Option<PathBuf> {
        let is_named_its_way = Path::new(name).is_absolute() == self.has_whole_names;
        Some(self.root.join(name)).filter(|path| is_named_its_way && path.starts_with(&self.root))
    }

    fn take_rule_files(&self, folder: &Path, refused: &BTreeSet<String>, reader: &mut Reader<'_>) {
        reader.stamps.add(folder);
        let found = RuleFiles::under(folder);
        found.folders.iter().chain(&found.replaced).for_each(|path| reader.stamps.add(path));
        let mut all = SourceFile::empty(self.name_of_all(folder), Layout::Folder);
        all.following = Following::Starts;
        for file in &found.files {
            let name = name_within(self.names_from(), file);
            let is_refused = |unwanted: &String| Path::new(&name).starts_with(unwanted);
            reader.stamps.add(file);
            if !refused.iter().any(is_refused) {
                all.includes.insert(reader.found(file));
            }
        }
        reader.replace(found.replaced);
        reader.add(folder.join("**"), all);
    }

    fn rule_files_nearby(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.near.iter().flat_map(|path| path.ancestors().take(16));
        let folders = BTreeSet::from_iter(folders.filter(|folder| !folder.as_os_str().is_empty()));
        let folders = folders.into_iter().map(|folder| self.root.join(folder));
        let candidates = folders.filter(|folder| folder.is_dir());
        candidates
            .flat_map(|folder| NAMES.map(|name| folder.join(name)))
            .filter(|file| file.is_file())
    }

    /// The files that git writes whenever it moves the checkout to another commit.
    fn git_files(&self) -> impl Iterator<Item = PathBuf> {
        let link = fs::read_to_string(self.root.join(".git")).unwrap_or_default();
        let folder = self.root.join(link.strip_prefix("gitdir:").map_or(".git", str::trim));
        ["HEAD", "logs/HEAD"].into_iter().map(move |name| folder.join(name))
    }

    fn name_of_all(&self, folder: &Path) -> String {
        name_within(self.names_from(), folder) + EVERY_RULE_FILE
    }

    fn names_from(&self) -> Option<&Path> {
        (!self.has_whole_names).then_some(&self.root)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.names_from(), Some(&self.root))
    }
}
