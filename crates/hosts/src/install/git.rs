//! Keeping an installation out of git. Its own list of excluded files is for this clone alone, and
//! all of the clone's worktrees share it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use heeded::Result;

use super::entries::TOKEN_FILE_OPTION;
use super::files::{read, write};
use super::{Change, Installer, Sharing};
use crate::Host;

/// Stands above each line that Heeded adds to that list.
const MARK: &str = "# Made by `heeded install`, for this machine alone.";

impl Installer<'_> {
    pub(super) fn is_tracked(&self, file: &Path) -> bool {
        // A link's target is what would change.
        let file = dunce::canonicalize(file).unwrap_or_else(|_| file.to_owned());
        self.git(&["ls-files".as_ref(), "--".as_ref(), file.as_ref()])
            .is_some_and(|listed| !listed.is_empty())
    }

    /// Excludes the files that these changes create.
    pub(super) fn hide_from_git(&self, changes: &[Change]) -> Result<()> {
        let created = changes.iter().filter(|change| change.is_creation());
        self.edit_exclusions(|mut list| {
            for lines in created.filter_map(|change| self.exclusion_of(&change.file)) {
                if !list.contains(&lines) {
                    list.extend((!list.is_empty() && !list.ends_with('\n')).then_some('\n'));
                    list.push_str(&lines);
                }
            }
            list
        })
    }

    /// Stops excluding the files of one kind of installation. A file stays excluded for as long as
    /// any worktree's copy of it has this machine's paths.
    pub(super) fn show_to_git(&self, host: Host, sharing: Sharing) -> Result<()> {
        let worktrees = self.worktrees();
        let mut files = self.files_of(host, sharing);
        files.retain(|file| !self.is_personal_in_any(&worktrees, file));
        let added = files.iter().filter_map(|file| self.exclusion_of(file));
        self.edit_exclusions(|list| added.fold(list, |list, lines| list.replace(&lines, "")))
    }

    /// How to commit the shared files that stay excluded for another worktree's sake, if any do.
    pub(super) fn note_on_excluded_files(&self, host: Host) -> Option<String> {
        let list = read(&self.list_of_exclusions()?).ok()??;
        let mut others = self.worktrees();
        others.retain(|worktree| *worktree != self.folder);
        let mut files = self.files_of(host, Sharing::Team);
        files.retain(|file| {
            self.exclusion_of(file).is_some_and(|lines| list.contains(&lines))
                && self.is_personal_in_any(&others, file)
                && !self.is_tracked(file)
        });
        let names = Vec::from_iter(files.iter().filter_map(|file| self.name_of(file))).join(" ");
        (!names.is_empty()).then(|| {
            format!(
                "Git still ignores some of them, because another worktree's copies have this machine's paths. Add them here with `git add -f {names}`."
            )
        })
    }

    /// Whether one of these worktrees has entries for this machine alone, in its copy of a file.
    fn is_personal_in_any(&self, worktrees: &[PathBuf], file: &Path) -> bool {
        let Some(name) = self.name_of(file) else { return false };
        let mut copies = worktrees.iter().filter_map(|root| read(&root.join(&name)).ok()?);
        copies.any(|text| text.contains(TOKEN_FILE_OPTION))
    }

    /// Git is asked, since a worktree may have been moved, or installed with another home.
    fn worktrees(&self) -> Vec<PathBuf> {
        let listed = self.git(&["worktree", "list", "--porcelain"].map(OsStr::new));
        let lines = listed.iter().flat_map(|listed| listed.lines());
        let folders = lines.filter_map(|line| line.strip_prefix("worktree "));
        folders.filter_map(|folder| dunce::canonicalize(folder).ok()).collect()
    }

    /// A file's path from the project's folder, as git writes it.
    fn name_of(&self, file: &Path) -> Option<String> {
        Some(file.strip_prefix(&self.folder).ok()?.to_str()?.replace('\\', "/"))
    }

    fn exclusion_of(&self, file: &Path) -> Option<String> {
        Some(format!("{MARK}\n/{}\n", self.name_of(file)?))
    }

    fn list_of_exclusions(&self) -> Option<PathBuf> {
        let words = ["rev-parse", "--git-path", "info/exclude"].map(OsStr::new);
        Some(self.folder.join(self.git(&words)?))
    }

    fn edit_exclusions(&self, edit: impl FnOnce(String) -> String) -> Result<()> {
        let Some(file) = self.list_of_exclusions() else { return Ok(()) };
        let before = read(&file)?.unwrap_or_default();
        let after = edit(before.clone());
        if after == before { Ok(()) } else { write(&file, &after, false) }
    }

    /// What git prints in the project's folder. `None` without git, or outside a repository.
    fn git(&self, words: &[&OsStr]) -> Option<String> {
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "-c", "core.fsmonitor=false"]).args(words);
        let output = git.current_dir(&self.folder).output().ok()?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}
