//! Recording what a reader did with the lessons that it was given.

use std::collections::BTreeSet;
use std::path::PathBuf;

use heeded_adapter::Verdict;
use heeded_evidence::Event;
use heeded_receipts::ledger::{Batch, retrying};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::artifact;
use crate::access::Access;
use crate::config::Setup;
use crate::{Artifact, Error, Heeded, LessonId, Outcome, Packet, Result, Sha256};

/// A verdict on some of the lessons of one decision.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Assessment {
    /// What was done with the lessons.
    outcome: Outcome,
    /// Why.
    reason: String,
    /// The ids of the delivered lessons that it is about.
    lessons: BTreeSet<String>,
    /// Where the artifact is, if it has moved.
    artifact: Option<PathBuf>,
    /// Its digest now, for a service that cannot open it.
    artifact_sha256: Option<Sha256>,
}

impl Assessment {
    /// A verdict that names no lesson yet.
    pub fn new(outcome: Outcome, reason: &str) -> Self {
        Self {
            outcome,
            reason: reason.to_owned(),
            lessons: BTreeSet::new(),
            artifact: None,
            artifact_sha256: None,
        }
    }

    /// Adds a lesson that the verdict is about.
    pub fn about(mut self, lesson: &LessonId) -> Self {
        self.lessons.insert(lesson.to_string());
        self
    }

    /// Hashes the artifact here, and not where it was when the lessons were recalled.
    pub fn with_artifact_at(self, path: impl Into<PathBuf>) -> Self {
        Self { artifact: Some(path.into()), ..self }
    }

    /// Gives the artifact's digest as it is now, for a service that cannot open the file.
    pub fn with_artifact_sha256(self, digest: Sha256) -> Self {
        Self { artifact_sha256: Some(digest), ..self }
    }

    /// The same, for a service on another machine: with the digest of any artifact that it names.
    pub fn portable(self) -> Result<Self> {
        let (artifact, artifact_sha256) = artifact::portable(self.artifact, self.artifact_sha256)?;
        Ok(Self { artifact, artifact_sha256, ..self })
    }
}

/// A decision after an assessment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Assessed {
    /// The decision's id.
    pub decision: String,
    /// Whether this verdict already stood, so that nothing changed.
    pub repeated: bool,
    /// Why the decision is still incomplete, if it is. It can be assessed again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<Error>,
    /// The public receipt.
    pub packet: Packet,
}

impl Heeded {
    /// Records a verdict on some of the lessons that a decision delivered. Each gets one: repeating it
    /// changes nothing, and a different one is refused. Another agent's decision is not found.
    pub fn assess(&self, decision: &str, assessment: &Assessment) -> Result<Assessed> {
        self.access()?.assess(decision, assessment)
    }
}

impl Access<'_> {
    pub(crate) fn assess(&self, decision: &str, assessment: &Assessment) -> Result<Assessed> {
        let project = &self.project;
        let party = self.party();
        let Assessment { outcome, reason, lessons, artifact, artifact_sha256 } = assessment;
        let journal = project.journal();
        retrying(&project.ledger, || {
            let mut batch = Batch::new(Timestamp::now());
            let entry = journal.find_for(&party, decision)?.ok_or_else(|| unknown(decision))?;
            let (decision, packet) = (decision.to_owned(), entry.summary.packet.clone());
            if !entry.summary.is_open_to(*outcome, lessons, reason)? {
                return Ok((
                    Assessed { decision, repeated: true, incomplete: None, packet },
                    batch,
                ));
            }

            // An assessment never searches.
            let decider = crate::decision::decider(&Setup::of(project)?.config, |_| Ok(Vec::new()));
            let delivered = journal.restore(&entry, &decider)?;
            let artifact =
                artifact.as_deref().map_or(Ok(Artifact::of(&delivered)), Artifact::file)?;
            let question = delivered.queries().first().map_or("", String::as_str);
            let incomplete = match artifact.reference(
                question,
                &project.ledger,
                &self.service.project,
                *artifact_sha256,
            ) {
                Ok(now)
                    if packet.artifact_ref.as_ref().is_some_and(|then| then.as_str() == now) =>
                {
                    None
                }
                Ok(_) => Some(changed()),
                Err(unreadable) => Some(unreadable),
            };
            if packet.semantic_disposition.is_some() {
                if incomplete.is_none() {
                    journal.add_verdict(&entry, *outcome, lessons, &mut batch)?;
                    let event = Event::Assessed {
                        decision: decision.clone(),
                        verdict: *outcome,
                        lessons: lessons.clone(),
                    };
                    project.runs().add_after(&decision, "reader", &event, &mut batch)?;
                }
                return Ok((Assessed { decision, repeated: false, incomplete, packet }, batch));
            }
            let assessed = decider.assess(&delivered, |_| {
                let verdict = Verdict::new(*outcome, reason).citing(lessons);
                Ok(verdict.artifact_verified(incomplete.is_none()))
            });
            journal.keep_by(Some(&party), &assessed, Some(&entry), &mut batch)?;
            let packet = assessed.packet().clone();
            if packet.decision_consumption_complete {
                let event = Event::Assessed {
                    decision: decision.clone(),
                    verdict: *outcome,
                    lessons: lessons.clone(),
                };
                project.runs().add_after(&decision, "reader", &event, &mut batch)?;
            }
            Ok((Assessed { decision, repeated: false, incomplete, packet }, batch))
        })
    }
}

fn unknown(decision: &str) -> Error {
    let message = format!("there is no decision {decision} in this project");
    Error::new(
        "not_found",
        message,
        "use the id that `recall` gave; one made with --from is not kept",
    )
}

fn changed() -> Error {
    Error::new(
        "artifact_changed",
        "the artifact is not the one that the lessons were recalled for, so the decision stays incomplete",
        "recall again for the file as it is now, or assess against the original",
    )
}
