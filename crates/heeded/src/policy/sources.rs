//! Each owner, plugged in as something that a candidate can rest on.

use heeded_adapter::binding::Binding;
use heeded_authority::{Candidates, Dependency, Sources};
use heeded_evidence::Registry;
use heeded_guard::Catalog;
use heeded_qualify::Evaluations;
use heeded_receipts::ledger::{Batch, LedgerError};

use crate::evidence::Command;
use crate::store::OpenProject;

impl Sources for OpenProject {
    fn is_current(&self, dependency: &Dependency, batch: &mut Batch) -> Result<bool, LedgerError> {
        let ledger = &self.ledger;
        match dependency {
            Dependency::Candidate { id, edition } => {
                Candidates(ledger).is_current(id, *edition, batch)
            }
            Dependency::Lesson { id, revision } => {
                self.shelf().has_stood_since(id, *revision, batch)
            }
            Dependency::Evidence(id) => self.runs().still_has(id, batch),
            Dependency::Verifier { name, generation } => {
                let verifier = Registry(ledger)
                    .find(name)?
                    .inspect(|verifier| batch.require(verifier.version()));
                Ok(verifier.is_some_and(|verifier| {
                    verifier.generation == *generation
                        && Command(&verifier.registration).is_intact()
                }))
            }
            Dependency::Tool { name, revisions } => {
                Ok(Catalog(ledger).revisions(name, batch)? == *revisions)
            }
            Dependency::Evaluation(id) => Ok(!Evaluations(ledger).is_void(id, batch)?),
            Dependency::Configuration(revision) => {
                let (_, seen) = Binding::read(ledger)?;
                batch.require(seen);
                Ok(seen.revision == *revision)
            }
        }
    }
}
