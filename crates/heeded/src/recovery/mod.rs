//! Backup, restore, tamper evidence, erasure and export.
//!
//! ```
//! use heeded::{Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! # let file = folder.path().join("monday.backup");
//! let heeded = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! let mistake = heeded.remember("The staging password is on the wiki.")?.lesson.id;
//! heeded.remember("Tag before release.")?;
//! heeded.back_up(&file)?;
//!
//! assert!(heeded.forget(&mistake)?.verified);
//! heeded.restore(&file, None)?;
//! heeded.reconcile()?;
//! assert_eq!(heeded.lessons()?.len(), 1, "what was forgotten stays forgotten");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copies;
mod erase;
mod export;
mod forget;
mod restore;
mod sealing;
mod size;
mod upkeep;

pub use size::Size;

pub use copies::{CopyOutcome, CopyReport};
pub use erase::Erased;
pub use export::{Exported, Preview};
pub use forget::Forgotten;
pub use heeded_authority::{Consent, ConsentState, Terms};
pub use heeded_evidence::{Example, ExampleCall, Excluded, Exclusion, Lineage};
pub use heeded_memory::export::Format;
pub use heeded_store::{
    Anchor, Backup, Copied, CopyKind, Original, Recovery, Restored, Rotated, StoreKey,
};
pub use restore::Reconciled;

/// Replaces a file by one that only its owner can read.
pub fn write_private(file: &std::path::Path, content: &[u8]) -> crate::Result<()> {
    Ok(heeded_store::Draft::replacing(file)?.holding(content)?.replace()?)
}
