//! A run as every door shows it.

use std::collections::BTreeMap;

use heeded_evidence::{Archive, Chain, EvidenceError};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::{Declaration, Diagnosis, Event, Link, Name, Outcome, Passage};
use crate::store::OpenProject;
use crate::{Result, Sha256};

/// A run, from what it required to what was verified.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Run {
    /// What it required. `None` when no run was declared.
    pub declaration: Option<Declaration>,
    /// What it amounts to.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The digest of that.
    pub outcome_sha256: Sha256,
    /// Why its actions were missed.
    pub diagnoses: Vec<Diagnosis>,
    /// What each recall delivered, by decision. `None` once that has been erased.
    pub delivered: BTreeMap<String, Option<Vec<Passage>>>,
    /// What happened, in order.
    pub events: Vec<Link>,
}

/// Serde's `flatten` would round the numbers in a call's arguments, so the text is read twice.
impl<'de> Deserialize<'de> for Run {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Rest {
            declaration: Option<Declaration>,
            outcome_sha256: Sha256,
            diagnoses: Vec<Diagnosis>,
            delivered: BTreeMap<String, Option<Vec<Passage>>>,
            events: Vec<Link>,
        }
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let outcome = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        let Rest { declaration, outcome_sha256, diagnoses, delivered, events } =
            serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        Ok(Self { declaration, outcome, outcome_sha256, diagnoses, delivered, events })
    }
}

impl Run {
    pub(crate) fn named(project: &OpenProject, run: &Name) -> Result<Option<Self>> {
        let chain = project.runs().chain(project.runs().key(run))?;
        chain.declaration.is_some().then(|| Self::of(project, chain)).transpose()
    }

    /// The run that a call joined. Of a session, only the call and the recall before it.
    pub(crate) fn around(project: &OpenProject, call: &str) -> Result<Option<Self>> {
        let Some(run) = project.runs().run_of(call)? else { return Ok(None) };
        let chain = project.runs().chain(run)?;
        Self::of(project, if chain.declaration.is_some() { chain } else { chain.around(call) })
            .map(Some)
    }

    pub(crate) fn of(project: &OpenProject, chain: Chain) -> Result<Self> {
        let (outcome, mut delivered) = (chain.outcome(), BTreeMap::new());
        for link in &chain.links {
            if let Event::Recalled(recall) = &link.event {
                delivered.insert(recall.decision.clone(), project.delivered(&recall.decision)?);
            }
        }
        Ok(Self {
            outcome_sha256: outcome.digest(),
            diagnoses: chain.diagnoses(&outcome),
            outcome,
            delivered,
            declaration: chain.declaration,
            events: chain.links,
        })
    }
}

impl OpenProject {
    /// The chain of a run that must exist.
    pub(crate) fn declared(&self, run: &Name) -> Result<Chain> {
        let chain = Some(self.runs().chain(self.runs().key(run))?)
            .filter(|chain| chain.declaration.is_some());
        Ok(chain.ok_or_else(|| EvidenceError::NotFound(format!("run {run}")))?)
    }

    pub(crate) fn run(&self, run: &Name) -> Result<Run> {
        Run::of(self, self.declared(run)?)
    }
}
