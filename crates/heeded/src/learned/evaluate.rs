//! Writing a manifest from the project as it is, and freezing it.

use heeded_adapter::binding::Binding;
use heeded_authority::{Candidates, Policy, Sources};
use heeded_evidence::{EvidenceError, Registry, Role};
use heeded_guard::Catalog;
use heeded_qualify::{
    CandidateKind, Cited, Conditions, Evaluations, Frozen, Manifest, QualifyError, Shadows,
    Subject, preflight,
};
use heeded_receipts::Json;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;
use serde::Serialize;

use super::{
    Arm, Dependency, Draft, Evaluated, Limits, MeasureKind, Qualification, Reader, Spent, Stopped,
    judging,
};
use crate::config::Setup;
use crate::store::OpenProject;
use crate::{Error, Heeded, Result, Sha256, Token};

/// What a new manifest takes from its author.
#[derive(Clone, Debug)]
pub struct Planning {
    /// The gain in verified success that it should be able to show, from 0.01 to 1.
    pub effect: f64,
    /// The agent's code: a whole commit id or digest.
    pub revision: String,
    /// The verifier that reads the trials back. The default is the only one.
    pub reader: Option<Token>,
    /// Its tasks.
    pub tasks: Vec<Json>,
}

/// An evaluation, as far as it has come.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// Its id.
    pub id: Token,
    /// The candidate.
    pub candidate: Token,
    /// What that is.
    pub kind: MeasureKind,
    /// The manifest's digest.
    pub manifest_sha256: Sha256,
    /// Where it is measured.
    pub environment: Token,
    /// The only verifier whose word counts.
    pub reader: Reader,
    /// Counts the evaluations of its hypothesis.
    pub attempt: usize,
    /// What it may use up.
    pub limits: Limits,
    /// What it has.
    pub spent: Spent,
    /// The verdict on its trials so far.
    #[serde(flatten)]
    pub qualification: Qualification,
    /// What has changed since it was frozen. If anything has, it is void.
    pub void: Vec<String>,
    /// Why this run of it stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Stopped>,
}

impl Heeded {
    /// A manifest to start from, with the digests of the project as it is now.
    pub fn draft_manifest(&self, candidate: &Token, planning: &Planning) -> Result<String> {
        let project = self.owners_view()?;
        let reader = planning.reader.clone().map_or_else(|| only_reader(&project), Ok)?;
        let conditions = project.conditions(
            candidate,
            &reader,
            self.environment()?,
            project.shelf().snapshot(Timestamp::now())?,
        )?;
        let evaluations = Evaluations(&project.ledger);
        let mut ids = (1..).filter_map(|number| {
            Token::new(&format!("{:.70}-{number}", candidate.as_str().replace('/', "-"))).ok()
        });
        let id = ids.find(|id| evaluations.frozen(id).is_err()).unwrap_or(candidate.clone());
        Ok(Manifest::draft(
            &id,
            &conditions,
            &planning.revision,
            planning.effect,
            &planning.tasks,
            Timestamp::now(),
        ))
    }

    /// Checks a manifest against the project, and freezes it with its reader's registration.
    pub fn freeze(&self, manifest: &str) -> Result<Evaluation> {
        let (project, passed) =
            (self.owners_action(false)?, preflight(manifest, Timestamp::now()).passed()?);
        let (ledger, manifest) = (&project.ledger, &passed.0);
        let (id, candidates) = (&manifest.candidate.id, Candidates(ledger));
        let frozen = project.commit(|batch| {
            let conditions = project.conditions(
                id,
                &manifest.reader,
                self.environment()?,
                project.shelf().snapshot(batch.at())?,
            )?;
            let candidate = candidates.get(id)?;
            let mut basis = vec![
                Dependency::Verifier {
                    name: manifest.reader.clone(),
                    generation: conditions.reader.generation,
                },
                Dependency::Configuration(Binding::read(ledger)?.1.revision),
                Dependency::Evaluation(manifest.id.clone()),
            ];
            if let Draft { kind: MeasureKind::Rule, topic: name, .. } = candidate.draft {
                basis.push(Dependency::Tool {
                    revisions: Catalog(ledger).revisions(&name, batch)?,
                    name,
                });
            }
            let evaluated = Evaluated {
                id: manifest.id.clone(),
                environment: manifest.environment.clone(),
                basis,
                activates_until: None,
            };
            let observed = Shadows(ledger).report(candidate.sha256)?.observed;
            candidates.evaluate(id, evaluated, observed, &*project, batch)?;
            let frozen = Evaluations(ledger).freeze(&passed, &conditions, batch)?;
            frozen
                .manifest
                .trials()
                .try_for_each(|(task, arm)| judging::declaration(&frozen, task, arm).map(drop))?;
            Ok(frozen)
        })?;
        project.evaluation(&frozen)
    }

    /// An evaluation.
    pub fn evaluation(&self, id: &Token) -> Result<Evaluation> {
        let project = self.owners_view()?;
        let mut evaluation = project.evaluation(&Evaluations(&project.ledger).frozen(id)?)?;
        if evaluation.qualification.verdict == super::Verdict::Accept {
            evaluation.void.extend(
                judging::require_unchanged(&project, id).err().map(|error| error.to_string()),
            );
        }
        Ok(evaluation)
    }

    /// Every evaluation, oldest first.
    pub fn evaluations(&self) -> Result<Vec<Evaluation>> {
        let project = self.owners_view()?;
        Evaluations(&project.ledger)
            .all()?
            .iter()
            .map(|frozen| project.evaluation(frozen))
            .collect()
    }
}

fn only_reader(project: &OpenProject) -> Result<Token> {
    let mut all = Registry(&project.ledger).all()?;
    all.retain(|verifier| !verifier.revoked && verifier.registration.role == Role::Readback);
    match all.as_slice() {
        [only] => Ok(only.registration.name.clone()),
        [] => Err(EvidenceError::NotFound("verifier".into()).into()),
        _ => {
            Err(Error::new("usage", "this project has several verifiers", "name one with --reader"))
        }
    }
}

impl OpenProject {
    pub(super) fn conditions(
        &self,
        id: &Token,
        reader: &Token,
        environment: Token,
        memory_sha256: Sha256,
    ) -> Result<Conditions> {
        let candidate = Candidates(&self.ledger).get(id)?;
        let reader = Registry(&self.ledger).active(reader, Role::Readback)?;
        let mut in_force = Setup::of(self)?.config.digest().to_string();
        for kind in [MeasureKind::Rule, MeasureKind::Profile] {
            let policy = Policy::read(&self.ledger, kind)?;
            in_force.extend(
                policy
                    .active_besides(Some(&candidate))
                    .map(|measure| format!(" {}", measure.body.digest())),
            );
        }
        let configuration = |arm| {
            let added =
                if arm == Arm::Candidate { candidate.sha256.to_string() } else { String::new() };
            (arm, Sha256::of(format!("{arm} {in_force} {added}")))
        };
        let mut evidence = Vec::new();
        for source in &candidate.draft.sources {
            if let Dependency::Evidence(id) = source {
                let origin = self.runs().origin(id)?;
                evidence.extend(origin.map(|origin| Cited {
                    id: id.clone(),
                    episode: origin.episode,
                    at: origin.at,
                }));
            }
        }
        let kind = if candidate.draft.kind == MeasureKind::Rule {
            CandidateKind::Rule
        } else {
            CandidateKind::Profile
        };
        Ok(Conditions {
            configurations: Arm::ALL.map(configuration).into(),
            candidate: Subject { id: id.clone(), kind, sha256: candidate.sha256 },
            hypothesis: candidate.draft.hypothesis,
            evidence,
            environment,
            reader: Reader {
                name: reader.registration.name,
                generation: reader.generation,
                registration_sha256: reader.registration_sha256,
            },
            memory_sha256,
        })
    }

    /// What has changed under an evaluation since it was frozen.
    pub(super) fn changes_under(&self, frozen: &Frozen, batch: &mut Batch) -> Result<Vec<String>> {
        let candidate = Candidates(&self.ledger).get(&frozen.manifest.candidate.id)?;
        match candidate.evaluations.iter().find(|evaluated| evaluated.id == frozen.manifest.id) {
            Some(evaluated) => Ok(self.changes(&evaluated.basis, batch)?),
            None => Ok(vec!["the candidate was edited".into()]),
        }
    }

    pub(super) fn require_valid(&self, frozen: &Frozen, batch: &mut Batch) -> Result<()> {
        let changes = self.changes_under(frozen, batch)?;
        if changes.is_empty() { Ok(()) } else { Err(QualifyError::Void(changes.join("; ")).into()) }
    }

    pub(super) fn evaluation(&self, frozen: &Frozen) -> Result<Evaluation> {
        let (evaluations, manifest) = (Evaluations(&self.ledger), &frozen.manifest);
        let qualification = evaluations
            .qualification(&manifest.id)?
            .unwrap_or_else(|| Qualification::of(frozen, &[]));
        let is_rejection = qualification.verdict == super::Verdict::Reject;
        Ok(Evaluation {
            id: manifest.id.clone(),
            candidate: manifest.candidate.id.clone(),
            kind: if manifest.candidate.kind == CandidateKind::Rule {
                MeasureKind::Rule
            } else {
                MeasureKind::Profile
            },
            manifest_sha256: frozen.manifest_sha256,
            environment: manifest.environment.clone(),
            reader: frozen.reader.clone(),
            attempt: frozen.attempt,
            limits: manifest.limits.clone(),
            spent: evaluations.spent(&manifest.id)?,
            qualification,
            void: if is_rejection {
                Vec::new()
            } else {
                self.changes_under(frozen, &mut Batch::new(Timestamp::now()))?
            },
            stopped: None,
        })
    }
}
