//! Notes of the sessions in which a write was let through and could not be recorded. They are empty
//! files in the home, since the store or the server is just what could not be reached.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Sha256;

pub(crate) struct GapNotes(PathBuf);

impl GapNotes {
    pub(crate) fn in_home(home: &Path) -> Self {
        Self(home.join("gaps"))
    }

    /// Where even this fails, nothing is left that could be told.
    pub(crate) fn add(&self, session: &str) {
        let _ = fs::create_dir(&self.0);
        let _ = fs::write(self.file(session), "");
    }

    pub(crate) fn has(&self, session: &str) -> bool {
        self.file(session).exists()
    }

    /// If this fails, the gates only close once more.
    pub(crate) fn remove(&self, session: &str) {
        let _ = fs::remove_file(self.file(session));
    }

    fn file(&self, session: &str) -> PathBuf {
        self.0.join(format!("{:.32}", Sha256::of(session).to_string()))
    }
}
