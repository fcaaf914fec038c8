//! A run as every door shows it.

use std::collections::BTreeMap;

use heeded_evidence::{Archive, Chain, EvidenceError};
use serde::Serialize;

use super::{Declaration, Diagnosis, Event, Link, Name, Outcome, Passage};
use crate::session::Session;
use crate::{Result, Sha256};

/// A run, from what it required to what was verified.
#[derive(Clone, Debug, Serialize)]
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

impl Run {
    pub(crate) fn named(session: &Session, run: &Name) -> Result<Option<Self>> {
        let chain = session.runs().chain(session.runs().key(run))?;
        chain.declaration.is_some().then(|| Self::of(session, chain)).transpose()
    }

    /// The run that a call joined. Of a session, only the call and the recall before it.
    pub(crate) fn around(session: &Session, call: &str) -> Result<Option<Self>> {
        let Some(run) = session.runs().run_of(call)? else { return Ok(None) };
        let chain = session.runs().chain(run)?;
        Self::of(session, if chain.declaration.is_some() { chain } else { chain.around(call) })
            .map(Some)
    }

    pub(crate) fn of(session: &Session, chain: Chain) -> Result<Self> {
        let (outcome, mut delivered) = (chain.outcome(), BTreeMap::new());
        for link in &chain.links {
            if let Event::Recalled(recall) = &link.event {
                delivered.insert(recall.decision.clone(), session.delivered(&recall.decision)?);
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

impl Session {
    /// The chain of a run that must exist.
    pub(crate) fn declared(&self, run: &Name) -> Result<Chain> {
        let chain =
            Some(self.runs().chain(self.runs().key(run))?).filter(|it| it.declaration.is_some());
        Ok(chain.ok_or_else(|| EvidenceError::NotFound(format!("run {run}")))?)
    }

    pub(crate) fn run(&self, run: &Name) -> Result<Run> {
        Run::of(self, self.declared(run)?)
    }
}
