//! A frozen manifest, and the conditions that it is held against.

use std::collections::BTreeMap;

use heeded_receipts::{Sha256, Token};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Arm, Cited, Manifest, Subject};

/// The project as it is, for a manifest to be held against.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// The candidate.
    pub candidate: Subject,
    /// What it is meant to show.
    pub hypothesis: Token,
    /// The evidence that it cites.
    pub evidence: Vec<Cited>,
    /// Where this is running.
    pub environment: Token,
    /// The verifier that will read the trials back.
    pub reader: Reader,
    /// The digest of the active lessons.
    pub memory_sha256: Sha256,
    /// The digest of what each arm would have.
    pub configurations: BTreeMap<Arm, Sha256>,
}

/// One exact registration of a verifier.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reader {
    /// Its name.
    pub name: Token,
    /// Its generation in the registry.
    pub generation: u64,
    /// Its digest.
    pub registration_sha256: Sha256,
}

/// A manifest that can no longer change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Frozen {
    /// The manifest.
    pub manifest: Manifest,
    /// Its digest.
    pub manifest_sha256: Sha256,
    /// The only verifier whose word counts.
    pub reader: Reader,
    /// When it was frozen.
    pub frozen_at: Timestamp,
    /// Counts the evaluations of its hypothesis.
    pub attempt: usize,
}

impl Conditions {
    /// Each way in which the project is not what a manifest says.
    pub fn differences(&self, manifest: &Manifest) -> Vec<&'static str> {
        let configured = |arm| {
            manifest.arms.get(&arm).map(|it| &it.configuration_sha256)
                == self.configurations.get(&arm)
        };
        let agreements = [
            (manifest.candidate == self.candidate, "the candidate is another"),
            (manifest.environment == self.environment, "this is another environment"),
            (manifest.memory.sha256 == self.memory_sha256, "the lessons are not the snapshot's"),
            (
                Arm::ALL.into_iter().all(configured),
                "the rules, the profile or the configuration are not the arms'",
            ),
            (
                self.evidence.iter().all(|it| manifest.evidence.contains(it)),
                "it leaves out evidence that the candidate cites",
            ),
        ];
        agreements
            .into_iter()
            .filter(|(agrees, _)| !agrees)
            .map(|(_, difference)| difference)
            .collect()
    }
}
