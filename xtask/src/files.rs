//! Copying and writing, with any folders on the way.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A file, or a folder with all that is in it.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?
            .try_for_each(|it| it.map(|it| copy(&it.path(), &to.join(it.file_name())))?);
    }
    fs::create_dir_all(to.parent().context("no folder")?)?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

pub(crate) fn write(file: &Path, content: &str) -> Result<()> {
    fs::create_dir_all(file.parent().context("no folder")?)?;
    Ok(fs::write(file, content)?)
}

pub(crate) fn emptied(folder: &Path) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    Ok(folder.to_owned())
}
