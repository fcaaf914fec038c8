//! The register of the files that were written outside the ledger, so that erasure can reach them.

use std::path::{Path, PathBuf};

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Scan, read, read_all};
use heeded_receipts::{Sha256, named_enum};
use serde::{Deserialize, Serialize};

pub(crate) const COPY: Kind = Kind("copy");

named_enum! {
    /// What a registered copy is.
    #[non_exhaustive]
    pub enum CopyKind {
        /// The whole store, encrypted.
        Backup = "backup",
        /// Examples, encrypted to a recipient.
        Examples = "examples",
        /// Lessons, in plain text.
        Lessons = "lessons",
    }
}

/// A file that holds some of the ledger's content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisteredCopy {
    /// Where it was written.
    pub path: PathBuf,
    /// What it is.
    pub kind: CopyKind,
    /// For a file that cannot be read back, its digest and the ids of what it holds.
    pub sealed: Option<(Sha256, Vec<String>)>,
}

/// The register in one ledger. Backups are in the owner's.
#[derive(Clone, Copy)]
pub struct Copies<'a>(pub &'a dyn Ledger);

impl Copies<'_> {
    /// Registers a file, in place of any at its path. Commit this before writing the file.
    pub fn register(self, copy: &RegisteredCopy, batch: &mut Batch) -> Result<(), LedgerError> {
        let key = self.0.key_for(COPY, copy.path.as_os_str().as_encoded_bytes());
        match read::<RegisteredCopy>(self.0, COPY, key)? {
            (Some(known), _) if known == *copy => Ok(()),
            (_, seen) => batch.put(seen, Vec::new(), copy),
        }
    }

    /// Every file that was ever registered, whether or not it is still there.
    pub fn all(self) -> Result<Vec<RegisteredCopy>, LedgerError> {
        read_all(self.0, Scan::Latest(COPY))
    }
}

impl RegisteredCopy {
    /// A copy that can be read back.
    pub fn new(kind: CopyKind, path: &Path) -> Self {
        Self { path: path.to_owned(), kind, sealed: None }
    }
}
