//! Telling with one `stat` whether a file or a folder has changed.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// A second write within one tick of the file system's clock would leave the same stamp.
const TICK: Duration = Duration::from_millis(20);

/// Some paths as they stood, each before it was read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Stamps {
    by_path: BTreeMap<String, Option<Stamp>>,
    /// Whether they must be read again even if no stamp changes.
    pub(crate) is_unsettled: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// What tells a file from a copy that was given the same time, and shows a change of permissions.
    identity: [i64; 3],
}

impl Stamps {
    /// Watches a path, which need not exist.
    pub(crate) fn add(&mut self, path: &Path) {
        self.is_unsettled |= has_changed_within(path, TICK);
        self.by_path.entry(path.to_string_lossy().into()).or_insert_with(|| Stamp::of(path));
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.by_path.contains_key(&*path.to_string_lossy())
    }

    pub(crate) fn are_current(&self) -> bool {
        let is_unchanged =
            |(path, then): (&String, &Option<Stamp>)| Stamp::of(&PathBuf::from(path)) == *then;
        !self.is_unsettled && self.by_path.iter().all(is_unchanged)
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        Some(Self {
            bytes: found.len(),
            modified: found.modified().ok(),
            identity: identity(&found),
        })
    }
}

pub(super) fn has_changed_within(path: &Path, time: Duration) -> bool {
    let age = || fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
    age().is_some_and(|age| age < time)
}

#[cfg(unix)]
fn identity(found: &Metadata) -> [i64; 3] {
    use std::os::unix::fs::MetadataExt;
    [found.ino().cast_signed(), found.ctime(), found.ctime_nsec()]
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> [i64; 3] {
    [0; 3]
}
