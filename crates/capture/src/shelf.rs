//! Captures kept as files in a folder, each named by its digest.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::Serialize;

use crate::stream::pump;
use crate::{CaptureError, Sha256};

const DRAFT_PREFIX: &str = ".new-";

/// A folder of captures that only its owner can read. They are not encrypted.
#[derive(Clone, Debug)]
pub struct Shelf {
    folder: PathBuf,
}

/// A capture on a shelf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// Its file.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// Its digest.
    pub sha256: Sha256,
    /// Its size.
    pub bytes: u64,
    /// When it was last saved.
    pub saved_at: Timestamp,
}

impl Shelf {
    /// The folder is made by the first save.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self { folder: std::path::absolute(&folder).unwrap_or(folder) }
    }

    /// Stores UTF-8 text as a read-only file. The same bytes are always the same one file.
    pub fn save(&self, source: impl Read, now: Timestamp) -> Result<Saved, CaptureError> {
        let failed = |cause| CaptureError::File(self.folder.clone(), cause);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(failed)?;

        let mut draft = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .tempfile_in(&self.folder)
            .map_err(failed)?;
        let summary = pump(source, |chunk| draft.as_file_mut().write_all(chunk).map_err(failed))?;
        if let Some(offset) = summary.first_invalid {
            return Err(CaptureError::NotText(offset));
        }
        seal(draft.as_file(), now).map_err(failed)?;
        // Replacing an earlier copy with the same bytes changes nothing, and mends a damaged one.
        let path = self.folder.join(format!("{}.json", summary.sha256));
        draft.persist(&path).map_err(|error| failed(error.error))?;
        #[cfg(unix)]
        File::open(&self.folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
        Ok(Saved { path, sha256: summary.sha256, bytes: summary.bytes, saved_at: now })
    }

    /// The captures, newest first.
    pub fn list(&self) -> Result<Vec<Saved>, CaptureError> {
        let describe = |(path, bytes, saved_at): (PathBuf, _, _)| {
            let sha256 = path.file_name()?.to_str()?.strip_suffix(".json")?.parse().ok()?;
            Some(Saved { path, sha256, bytes, saved_at })
        };
        let mut captures = Vec::from_iter(self.files()?.into_iter().filter_map(describe));
        captures.sort_by_key(|saved| (std::cmp::Reverse(saved.saved_at), saved.sha256));
        Ok(captures)
    }

    /// Deletes a capture. One that is already gone is no error.
    pub fn remove(&self, saved: &Saved) -> Result<(), CaptureError> {
        remove(&saved.path)
    }

    /// Deletes what interrupted saves left, if they last wrote before this time.
    pub fn remove_drafts(&self, before: Timestamp) -> Result<(), CaptureError> {
        let is_draft = |path: &Path| {
            path.file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()))
        };
        let stale =
            self.files()?.into_iter().filter(|(path, _, at)| is_draft(path) && *at < before);
        stale.map(|(path, ..)| path).try_for_each(|path| remove(&path))
    }

    /// Each file's path, size and time.
    fn files(&self) -> Result<Vec<(PathBuf, u64, Timestamp)>, CaptureError> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let found = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some((entry.path(), found.len(), found.modified().ok()?.try_into().ok()?))
        };
        match fs::read_dir(&self.folder) {
            // An entry that cannot be described is being deleted.
            Ok(entries) => Ok(entries.filter_map(describe).collect()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(CaptureError::File(self.folder.clone(), cause)),
        }
    }
}

fn seal(file: &File, now: Timestamp) -> io::Result<()> {
    file.set_modified(SystemTime::try_from(now).map_err(io::Error::other)?)?;
    // Windows could neither replace nor delete a read-only file.
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400))?;
    file.sync_all()
}

fn remove(path: &Path) -> Result<(), CaptureError> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(CaptureError::File(path.to_owned(), cause))
        }
        _ => Ok(()),
    }
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
