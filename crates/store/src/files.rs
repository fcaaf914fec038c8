//! Private files that appear whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempPath;

use crate::StoreError;

/// A file on its way to its name. Only its owner can read it, and dropping it removes it.
///
/// Its own name follows from its target's, so that what a killed process left can be found and
/// erased. Only one process at a time may make a draft of one target.
pub struct Draft {
    path: TempPath,
    target: PathBuf,
}

impl Draft {
    /// A draft of a file that does not exist yet.
    pub fn of(target: &Path) -> Result<Self, StoreError> {
        if target.symlink_metadata().is_ok() {
            return Err(StoreError::Exists(target.to_owned()));
        }
        Self::replacing(target)
    }

    /// A draft of a file that may exist.
    pub fn replacing(target: &Path) -> Result<Self, StoreError> {
        let make = || {
            let target = std::path::absolute(target)?;
            private().create_new(true).open(path_for(&target))?;
            Ok(Self { path: TempPath::try_from_path(path_for(&target))?, target })
        };
        Self::remove_leftover(target)?;
        make().map_err(StoreError::file(target))
    }

    /// Removes the draft that a killed process left of this target, if there is one.
    pub fn remove_leftover(target: &Path) -> Result<(), StoreError> {
        ["", "-journal", "-wal", "-shm"]
            .iter()
            .try_for_each(|it| remove(&with_suffix(&path_for(target), it)))
    }

    /// The draft, with this content.
    pub fn holding(self, content: &[u8]) -> Result<Self, StoreError> {
        self.open()
            .and_then(|mut it| it.write_all(content))
            .map_err(StoreError::file(&self.target))?;
        Ok(self)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The absolute path that it is meant for.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Gives it its name, unless a file has taken that meanwhile.
    pub fn publish(self) -> Result<(), StoreError> {
        self.finish(|path, target| path.persist_noclobber(target))
    }

    /// Gives it its name, in place of any file that has it.
    pub fn replace(self) -> Result<(), StoreError> {
        self.finish(|path, target| path.persist(target))
    }

    fn finish(
        self,
        rename: fn(TempPath, &Path) -> Result<(), tempfile::PathPersistError>,
    ) -> Result<(), StoreError> {
        let synced = self.open().and_then(|it| it.sync_all());
        synced
            .and_then(|()| Ok(rename(self.path, &self.target)?))
            .and_then(|()| sync_folder_of(&self.target))
            .map_err(StoreError::file(&self.target))
    }

    fn open(&self) -> io::Result<File> {
        File::options().write(true).open(&self.path)
    }
}

pub(crate) fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

pub(crate) fn make_private_folder(folder: &Path) -> Result<(), StoreError> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(StoreError::file(folder))
}

fn path_for(target: &Path) -> PathBuf {
    with_suffix(target, ".heeded-draft")
}

pub(crate) fn with_suffix(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Takes a file's lock. Gives false if another still has it when patience runs out.
pub(crate) fn wait_for_lock(
    file: &File,
    take: fn(&File) -> Result<(), TryLockError>,
    patience: Duration,
) -> io::Result<bool> {
    let began = Instant::now();
    loop {
        match take(file) {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if began.elapsed() >= patience => return Ok(false),
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Makes a rename durable.
pub(crate) fn sync_folder_of(file: &Path) -> io::Result<()> {
    match std::path::absolute(file)?.parent() {
        Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

/// A file that is already gone is no error.
pub(crate) fn remove(file: &Path) -> Result<(), StoreError> {
    unless_absent(fs::remove_file(file)).map_err(StoreError::file(file))
}

pub(crate) fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })
}

/// Never for a live database: see [`connection`](crate::sqlite::connection).
pub(crate) fn start_of(file: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file)?.take(bytes).read_to_end(&mut start).map(|_| start)
}
