//! Taking what is forgotten out of the files that were written from the store.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use heeded_capture::Shelf;
use heeded_memory::Quotes;
use heeded_memory::export;
use heeded_receipts::{named_enum, text};
use heeded_store::{Copies, Draft, RegisteredCopy};
use serde::Serialize;

use super::erase::Target;
use super::{CopyKind, Erased};
use crate::store::OpenProject;
use crate::{Error, Project, Result, Sha256};

named_enum! {
    /// What an erasure did with a registered copy.
    #[non_exhaustive]
    pub enum CopyOutcome {
        /// It held none of it.
        Clean = "clean",
        /// That was taken out.
        Erased = "erased",
        /// It could not be edited, so the file was deleted.
        Deleted = "deleted",
        /// It is no longer where it was written. If it was moved, it is out of reach.
        Missing = "missing",
        /// It may still hold it.
        Failed = "failed",
    }
}

/// One registered copy, after an erasure.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CopyReport {
    /// Its file.
    pub path: PathBuf,
    /// What it is.
    pub kind: CopyKind,
    /// What became of it.
    pub outcome: CopyOutcome,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl OpenProject {
    pub(super) fn erase_from_copies(
        &self,
        target: &Target<'_>,
        texts: &[String],
        erased: &Erased,
    ) -> Result<Vec<CopyReport>> {
        let reach = |copy: &RegisteredCopy| {
            Draft::remove_leftover(&copy.path)?;
            match (&copy.sealed, copy.kind) {
                _ if !copy.path.exists() => Ok(CopyOutcome::Missing),
                (Some((_, holds)), _) if !holds.iter().any(|id| erased.ids.contains(id)) => {
                    Ok(CopyOutcome::Clean)
                }
                (Some((sha256, _)), _) => delete(&copy.path, *sha256),
                (None, CopyKind::Backup) => self.erase_from_backup(&copy.path, target, texts),
                (None, _) => erase_from_export(&copy.path, target, &Quotes::of(texts)),
            }
        };
        let report = |copy: RegisteredCopy| {
            let (outcome, cause) = reach(&copy).map_or_else(
                |error| (CopyOutcome::Failed, Some(error.to_string())),
                |outcome| (outcome, None),
            );
            CopyReport { path: copy.path, kind: copy.kind, outcome, cause }
        };
        Ok([Copies(&self.owner_ledger).all()?, Copies(&self.ledger).all()?]
            .concat()
            .into_iter()
            .map(report)
            .collect())
    }

    /// This project in each backup that can be opened.
    pub(super) fn backups(&self) -> Result<impl Iterator<Item = Self>> {
        Ok(Copies(&self.owner_ledger)
            .all()?
            .into_iter()
            .filter_map(|copy| self.backup(&copy.path).ok()))
    }

    fn backup(&self, file: &Path) -> Result<Self> {
        Ok(Self::new(self.store.open_backup(file)?, &Project::named(&self.name)))
    }

    fn erase_from_backup(
        &self,
        file: &Path,
        target: &Target<'_>,
        texts: &[String],
    ) -> Result<CopyOutcome> {
        let backup = self.backup(file)?;
        let before = backup.store.anchor()?;
        backup.erase(target, &Quotes::of(texts))?;
        backup.store.empty_log()?;
        Ok(if backup.store.anchor()? == before { CopyOutcome::Clean } else { CopyOutcome::Erased })
    }
}

/// Deletes the capture files that quote what is forgotten, and says how many.
pub(super) fn erase_from_captures(home: &Path, quotes: &Quotes) -> Result<usize> {
    let (shelf, mut count) = (Shelf::new(home.join("captures")), 0);
    for saved in shelf.list()?.iter().filter(|_| !quotes.is_empty()) {
        if File::open(&saved.path)
            .and_then(|file| quotes.are_in_stream(file))
            .map_err(unreachable(&saved.path))?
        {
            shelf.remove(saved)?;
            count += 1;
        }
    }
    Ok(count)
}

fn erase_from_export(file: &Path, target: &Target<'_>, quotes: &Quotes) -> Result<CopyOutcome> {
    let Target::Lesson(id) = target else { return Ok(CopyOutcome::Clean) };
    let bytes = fs::read(file).map_err(unreachable(file))?;
    let (before, _) =
        text::decode(&bytes).map_err(|cause| unreachable(file)(io::Error::other(cause)))?;
    let after = export::without(&before, id.as_str());
    if after != before {
        let file = file.canonicalize().map_err(unreachable(file))?;
        Draft::replacing(&file)?.holding(after.as_bytes())?.replace()?;
    }
    match (after != before, quotes.are_in(after.as_bytes())) {
        (true, _) => Ok(CopyOutcome::Erased),
        (false, false) => Ok(CopyOutcome::Clean),
        (false, true) => Err(unreachable(file)(io::Error::other(
            "it has the text, and not under the lesson's id",
        ))),
    }
}

/// Another file may have taken its name.
fn delete(file: &Path, written: Sha256) -> Result<CopyOutcome> {
    if Sha256::of(fs::read(file).map_err(unreachable(file))?) != written {
        return Ok(CopyOutcome::Missing);
    }
    fs::remove_file(file).map(|()| CopyOutcome::Deleted).map_err(unreachable(file))
}

fn unreachable(file: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        Error::new(
            "erasure_incomplete",
            format!("cannot erase from {}: {cause}", file.display()),
            "mend that, and forget it again",
        )
    }
}
