//! Keeping an installation out of git. Its own list of excluded files is for this clone alone.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use heeded::Result;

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

    /// Stops excluding the files of one kind of installation, in every worktree.
    pub(super) fn show_to_git(&self, host: Host, sharing: Sharing) -> Result<()> {
        let files = self.files_of(host, sharing);
        let added = files.iter().filter_map(|file| self.exclusion_of(file));
        self.edit_exclusions(|list| added.fold(list, |list, lines| list.replace(&lines, "")))
    }

    fn exclusion_of(&self, file: &Path) -> Option<String> {
        let name = file.strip_prefix(&self.folder).ok()?.to_str()?.replace('\\', "/");
        Some(format!("{MARK}\n/{name}\n"))
    }

    fn edit_exclusions(&self, edit: impl FnOnce(String) -> String) -> Result<()> {
        let words = ["rev-parse", "--git-path", "info/exclude"].map(OsStr::new);
        let Some(file) = self.git(&words).map(PathBuf::from) else { return Ok(()) };
        let file = self.folder.join(file);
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
