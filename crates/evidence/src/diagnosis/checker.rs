//! What a checker is shown, and when its claim counts as proved.

use std::collections::BTreeMap;

use heeded_receipts::ledger::{Batch, LedgerError};
use heeded_receipts::{Json, Sha256};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Proof;
use crate::{
    Cause, Chain, Declaration, Diagnosis, Event, EvidenceError, Outcome, Registered, Runs,
};

/// Memory as it once stood.
pub trait Archive {
    /// The lessons of a recall, exactly as they were delivered. `None` once they are erased.
    fn delivered(&self, decision: &str) -> Result<Option<Vec<Passage>>, LedgerError>;

    /// Every lesson that there was at this point of the ledger and this time.
    fn lessons_at(&self, seq: u64, at: Timestamp) -> Result<Vec<PastLesson>, LedgerError>;
}

/// A lesson's text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Passage {
    /// The lesson.
    pub id: String,
    /// What it said.
    pub text: String,
}

/// A lesson as it once stood.
#[derive(Clone, Debug)]
pub enum PastLesson {
    /// It could be delivered.
    InForce(Passage),
    /// It was superseded, retired or expired.
    Stale(Passage),
    /// It was there, and has been forgotten since.
    Erased,
}

/// Proves why a required action was missed.
pub trait Checker {
    /// Its claims. An error records nothing.
    fn check(&self, case: &Case<'_>) -> Result<Vec<Claim>, String>;
}

/// A run, as a checker sees it. A command gets the same as JSON, without the archive.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Case<'a> {
    /// What it requires.
    pub declaration: &'a Declaration,
    /// What it amounts to.
    pub outcome: Outcome,
    /// What each of its recalls delivered, unless that has been erased.
    pub delivered: BTreeMap<String, Option<Vec<Passage>>>,
    /// Its events.
    #[serde(skip)]
    pub chain: &'a Chain,
    /// Memory as it stood.
    #[serde(skip)]
    pub archive: &'a dyn Archive,
}

/// A checker's finding on one required action.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// Which required action, counting from 0.
    pub action: usize,
    /// The cause.
    pub cause: Cause,
    /// Why.
    pub note: String,
    /// The call that it explains, which must be that action's.
    pub call: Option<String>,
    /// The recall that it rests on, which must be one of the run's before that call.
    pub decision: Option<String>,
    /// The lesson that it rests on.
    pub lesson: Option<String>,
    /// What it found, to be kept as it is.
    #[serde(default)]
    pub proof: Json,
}

impl<'a> Case<'a> {
    /// `None` when no run was declared, so that nothing was required.
    pub fn of(chain: &'a Chain, archive: &'a dyn Archive) -> Result<Option<Self>, LedgerError> {
        let Some(declaration) = &chain.declaration else { return Ok(None) };
        let delivered = chain
            .deliveries()
            .map(|(_, it)| Ok((it.decision.clone(), archive.delivered(&it.decision)?)));
        let delivered = delivered.collect::<Result<_, LedgerError>>()?;
        Ok(Some(Self { declaration, outcome: chain.outcome(), delivered, chain, archive }))
    }

    /// The claim's ties, if its action was missed and its sources and effect are this run's.
    fn tie(&self, claim: &Claim, checker: &Registered) -> Result<Option<Proof>, LedgerError> {
        let call = self.outcome.calls.iter().find(|it| Some(&it.id) == claim.call.as_ref());
        let is_its_effect = self.outcome.actions.get(claim.action).is_some_and(|action| {
            action.met != Some(true)
                && action.call == claim.call
                && checker.registration.covers(&action.tool)
        });
        let recall = self.chain.links.iter().find_map(|link| match &link.event {
            Event::Recalled(it) if Some(&it.decision) == claim.decision.as_ref() => {
                Some((link, it))
            }
            _ => None,
        });
        let recall = recall.filter(|(link, _)| call.is_none_or(|call| link.seq < call.seq));
        let delivered = recall.and_then(|(_, it)| self.delivered.get(&it.decision)?.as_ref());
        let is_cited = |it: &Passage| Some(&it.id) == claim.lesson.as_ref();
        let mut lesson = delivered.and_then(|all| all.iter().find(|it| is_cited(it))).cloned();
        let was_delivered = lesson.is_some();
        if let Some((link, recall)) = recall.filter(|_| claim.lesson.is_some() && !was_delivered) {
            lesson =
                self.archive.lessons_at(recall.memory_seq, link.at)?.into_iter().find_map(|it| {
                    match it {
                        PastLesson::InForce(it) | PastLesson::Stale(it) => {
                            Some(it).filter(is_cited)
                        }
                        PastLesson::Erased => None,
                    }
                });
        }
        let has_its_source = match claim.cause {
            Cause::Unknown => false,
            Cause::DeliveredNotApplied => was_delivered,
            Cause::RetrievalMiss => lesson.is_some() && !was_delivered,
            Cause::SourceFactAbsent => delivered.is_some(),
            _ => {
                claim.decision.is_some() == delivered.is_some()
                    && claim.lesson.is_some() == lesson.is_some()
            }
        };
        Ok((is_its_effect && has_its_source && !claim.proof.is_null()).then(|| Proof {
            registration_sha256: checker.registration_sha256,
            decision: claim.decision.clone(),
            memory_seq: recall.map(|(_, it)| it.memory_seq),
            lesson_sha256: lesson.as_ref().map(|it| Sha256::of(&it.text)),
            lesson: lesson.map(|it| it.id),
            call: claim.call.clone(),
            arguments_sha256: call.map(|it| it.arguments.digest()),
            original: claim.proof.clone(),
        }))
    }
}

impl Runs<'_> {
    /// Adds a checker's claim to its run: verified if it is tied to the run's exact source and
    /// effect, and otherwise proposed.
    pub fn record_claim(
        self,
        case: &Case<'_>,
        checker: &Registered,
        claim: &Claim,
        batch: &mut Batch,
    ) -> Result<(), EvidenceError> {
        batch.require(checker.version());
        let (by, proof) = (checker.registration.name.as_str(), case.tie(claim, checker)?);
        let action = Some(claim.action).filter(|&at| at < case.outcome.actions.len());
        let diagnosis = Diagnosis {
            verified: proof.is_some(),
            proof,
            ..Diagnosis::proposed(action, claim.cause, by, &claim.note)
        };
        // The checker has seen all of these, so its words may quote any.
        let shown = case.delivered.values().flatten().flatten().map(|it| it.id.clone());
        let lessons = Vec::from_iter(shown.chain(claim.lesson.clone()));
        self.add_quoting(case.chain.key, by, &Event::Diagnosed(diagnosis), &lessons, batch)
            .map(drop)
    }
}
