//! One file's change: shown first, and then made in one step.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::unwritable;

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

/// A file that differs from what it should be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The file.
    pub file: PathBuf,
    /// `create`, `edit` or `delete`.
    pub action: &'static str,
    /// The settings that differ, for a settings file.
    pub diff: String,
    #[serde(skip)]
    after: Option<String>,
}

impl Change {
    /// `None` when there is no difference.
    pub(crate) fn of(
        file: &Path,
        before: Option<&str>,
        after: Option<String>,
        is_shown: bool,
    ) -> Option<Self> {
        let action = match (before, &after) {
            _ if before == after.as_deref() => return None,
            (None, _) => "create",
            (_, None) => "delete",
            _ => "edit",
        };
        let texts = (before.unwrap_or_default(), after.as_deref().unwrap_or_default());
        let diff = if is_shown {
            crate::settings::differing(file, texts.0, texts.1)
        } else {
            String::new()
        };
        Some(Self { file: file.to_owned(), action, diff, after })
    }

    pub(crate) fn removal(file: &Path) -> Self {
        Self { file: file.to_owned(), action: "delete", diff: String::new(), after: None }
    }

    pub(super) fn is_creation(&self) -> bool {
        self.action == "create"
    }

    pub(super) fn apply(&self) -> heeded::Result<()> {
        match &self.after {
            Some(text) => write(&self.file, text, false),
            // The link is the user's own, so its target stays, with nothing in it.
            None if self.file.is_symlink() => write(
                &self.file,
                if self.file.extension().is_some_and(|it| it == "json") { "{}\n" } else { "" },
                false,
            ),
            None => {
                fs::remove_file(&self.file).map_err(|cause| unwritable(&self.file, cause))?;
                // This removes only a folder that is now empty, and a host's own folder around it.
                let is_hosts =
                    |folder: &&Path| folder.ends_with(".github") || folder.ends_with(".opencode");
                let own = self
                    .file
                    .parent()
                    .filter(|it| !self.file.ends_with(".mcp.json") && it.is_absolute());
                for folder in own.into_iter().chain(own.and_then(Path::parent).filter(is_hosts)) {
                    let _ = fs::remove_dir(folder);
                }
                Ok(())
            }
        }
    }
}

/// A file's text, or `None` if there is no such file.
pub(crate) fn read(file: &Path) -> heeded::Result<Option<String>> {
    match fs::metadata(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(found) if !found.is_file() || found.len() > MAX_SETTINGS_BYTES => {
            Err(unwritable(file, "it is not a file of at most 16 MiB"))
        }
        _ => fs::read_to_string(file).map(Some).map_err(|cause| unwritable(file, cause)),
    }
}

/// Replaces a file whole, through any link and with the permissions that it had.
pub(crate) fn write(file: &Path, text: &str, is_private: bool) -> heeded::Result<()> {
    let write = || -> io::Result<()> {
        let target = dunce::canonicalize(file).unwrap_or_else(|_| {
            // A link whose target is yet to be made.
            file.read_link().map_or(file.to_owned(), |target| file.with_file_name(target))
        });
        let folder = target.parent().unwrap_or(".".as_ref());
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if is_private {
            0o600
        } else {
            0o666
        }));
        let mut draft = builder.tempfile_in(folder)?;
        if let Some(old) = fs::metadata(&target).ok().filter(|_| !is_private) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_all())?;
        Ok(draft.persist(target).map(drop)?)
    };
    write().map_err(|cause| unwritable(file, cause))
}
