//! Examples for a recipient, by preview and consent; and lessons for the owner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use heeded_authority::Consents;
use heeded_evidence::Name;
use heeded_guard::Catalog;
use heeded_store::{Copies, Draft, RegisteredCopy, StoreError};
use jiff::Timestamp;
use serde::Serialize;

use super::sealing::{parse, seal};
use super::{Consent, CopyKind, Example, Excluded, Format, Terms};
use crate::store::OpenProject;
use crate::{Error, Heeded, Result, Sha256, Standing};

/// Exactly what an export would hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// Who could read it: an age public key.
    pub recipient: String,
    /// The digest of the recipient and the examples, to consent to.
    pub sha256: Sha256,
    /// The examples.
    pub examples: Vec<Example>,
    /// The runs that stay out.
    pub excluded: Vec<Excluded>,
}

/// A file that has been exported.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The file.
    pub path: PathBuf,
    /// How many examples or lessons it holds.
    pub records: usize,
}

impl Heeded {
    /// The verified examples among these runs, or among all, for this recipient. Writes nothing.
    pub fn preview_export(&self, recipient: &str, only: &[Name]) -> Result<Preview> {
        self.owners_view()?.preview(recipient, &only.iter().cloned().collect())
    }

    /// Consents to the preview whose digest starts with `shown`, if it is still the same.
    pub fn consent(
        &self,
        recipient: &str,
        only: &[Name],
        shown: &str,
        purpose: &str,
    ) -> Result<Consent> {
        let project = self.owners_action(false)?;
        let Preview { recipient, sha256, examples, .. } =
            project.preview(recipient, &only.iter().cloned().collect())?;
        if examples.is_empty() {
            return Err(Error::new(
                "nothing_to_export",
                "no run is a verified example",
                "the preview says why not",
            ));
        }
        let terms = Terms {
            sha256,
            recipient,
            purpose: purpose.trim().into(),
            only: only.iter().map(Name::to_string).collect(),
        };
        project.commit(|batch| Ok(Consents(&project.ledger).give(&terms, shown, batch)?))
    }

    /// The project's consents, oldest first.
    pub fn consents(&self) -> Result<Vec<Consent>> {
        Ok(Consents(&self.owners_view()?.ledger).all()?)
    }

    /// Whether the examples are still exactly those of a consent, without which it writes nothing.
    pub fn still_covers(&self, consent: &Consent) -> Result<bool> {
        Ok(self.owners_view()?.preview_of(consent)?.sha256 == consent.terms.sha256)
    }

    /// Takes a consent back. A file that was already written stays.
    pub fn withdraw_consent(&self, id: &str) -> Result<Consent> {
        let project = self.owners_upkeep(false)?;
        project.commit(|batch| Ok(Consents(&project.ledger).withdraw(id, batch)?))
    }

    /// Writes what was consented to as JSON Lines, encrypted to its recipient with age.
    pub fn export_examples(&self, consent: &str, file: &Path) -> Result<Exported> {
        let project = self.owners_action(false)?;
        let (_alone, draft) = (project.store.lock_copies()?, draft_of(file)?);
        let path = draft.target().to_owned();
        let (sealed, records) = project.commit(|batch| {
            let consent = Consents(&project.ledger).standing(consent, batch)?;
            let Preview { sha256, examples, .. } = project.preview_of(&consent)?;
            consent.terms.require(sha256)?;
            let sealed = seal(&examples, &consent)?;
            let lessons = examples
                .iter()
                .flat_map(|example| &example.lessons)
                .map(|lesson| lesson.id.clone());
            let holds = BTreeSet::from_iter(
                examples.iter().map(|example| example.declaration.run.to_string()).chain(lessons),
            );
            let copy = RegisteredCopy {
                path: path.clone(),
                kind: CopyKind::Examples,
                sealed: Some((Sha256::of(&sealed), Vec::from_iter(holds))),
            };
            Copies(&project.ledger).register(&copy, batch)?;
            Ok((sealed, examples.len()))
        })?;
        draft.holding(&sealed)?.publish()?;
        Ok(Exported { path, records })
    }

    /// Writes the active lessons to a new file, in plain text, which imports again whole.
    pub fn export_lessons(&self, format: Format, file: &Path) -> Result<Exported> {
        let project = self.owners_upkeep(false)?;
        let (_alone, draft) = (project.store.lock_copies()?, draft_of(file)?);
        let copy = RegisteredCopy::new(CopyKind::Lessons, draft.target());
        project.commit(|batch| Ok(Copies(&project.ledger).register(&copy, batch)?))?;
        let (mut lessons, now) = (project.shelf().all()?, Timestamp::now());
        lessons.retain(|lesson| lesson.standing(now) == Standing::Active);
        draft.holding(format.write(&lessons).as_bytes())?.publish()?;
        Ok(Exported { path: copy.path, records: lessons.len() })
    }
}

/// The file is the owner's choice, so a failure is no fault of the store.
fn draft_of(file: &Path) -> Result<Draft> {
    Draft::of(file).map_err(|error| match error {
        StoreError::File { path, source } => Error::new(
            "file_unwritable",
            format!("cannot write {}: {source}", path.display()),
            "name a new file in a folder that exists",
        ),
        other => other.into(),
    })
}

impl OpenProject {
    fn preview_of(&self, consent: &Consent) -> Result<Preview> {
        let only = consent.terms.only.iter().filter_map(|name| name.parse().ok()).collect();
        self.preview(&consent.terms.recipient, &only)
    }

    fn preview(&self, recipient: &str, only: &BTreeSet<Name>) -> Result<Preview> {
        parse(recipient)?;
        let recipient = recipient.trim().to_lowercase();
        let launches =
            Catalog(&self.ledger).servers()?.into_iter().filter_map(|server| server.launch);
        let variables = launches.flat_map(|launch| launch.env.into_values());
        let secrets =
            heeded_memory::Secrets::of(variables.chain([self.store.key().hex().to_string()]));
        let (examples, excluded) = self.runs().examples(only, self, |json| secrets.are_in(json))?;
        let sha256 = Sha256::of(serde_json::to_vec(&(&recipient, &examples)).unwrap_or_default());
        Ok(Preview { recipient, sha256, examples, excluded })
    }
}
