//! Which runs may leave the store as examples, and what of them does.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::ledger::{LedgerError, Scan, scan_all};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use serde::Serialize;

use crate::runs::RUN;
use crate::{
    Archive, Chain, Declaration, Name, Passage, Registry, RunKey, Runs, Standing, State, Tier,
};

named_enum! {
    /// Why a run is no example. The first that applies is given.
    #[non_exhaustive]
    pub enum Exclusion {
        /// It, or a lesson that it was given, has been forgotten.
        Deleted = "deleted",
        /// It is not this project's, or it drew on memory that is not.
        Foreign = "foreign",
        /// It is kept for testing.
        HeldOut = "held_out",
        /// It is contested.
        Disputed = "disputed",
        /// It is no verified success, by verifiers that are still in force.
        Unverified = "unverified",
        /// It holds a credential.
        Credential = "credential",
    }
}

/// A verified run, as it is exported.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Example {
    /// What it required.
    #[serde(flatten)]
    pub declaration: Declaration,
    /// What memory it was given.
    pub lessons: Vec<Passage>,
    /// The calls that reached a tool, in order.
    pub calls: Vec<ExampleCall>,
    /// Whose word its success is.
    pub tier: Tier,
    /// What it was made from.
    pub lineage: Lineage,
}

/// One of an example's calls.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExampleCall {
    /// Its id.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// The exact arguments.
    pub arguments: Json,
    /// What is known of its effect.
    pub state: State,
    /// Whose word that is.
    pub tier: Tier,
}

/// The records that an example was made from.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lineage {
    /// The digest of its run's outcome.
    pub outcome_sha256: Sha256,
    /// Its recalls.
    pub decisions: Vec<String>,
    /// The digest of the registration of each verifier that read it back.
    pub verifiers: BTreeMap<Token, Sha256>,
}

/// A run that is no example.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excluded {
    /// Its name, unless that has been erased.
    pub run: Option<Name>,
    /// Why.
    pub reason: Exclusion,
}

impl Runs<'_> {
    /// Sorts the runs that are named, or else all, into examples and the rest.
    pub fn examples(
        self,
        only: &BTreeSet<Name>,
        archive: &dyn Archive,
        has_credential: impl Fn(&str) -> bool,
    ) -> Result<(Vec<Example>, Vec<Excluded>), LedgerError> {
        let mut runs = Vec::from_iter(only.iter().map(|run| (Some(run.clone()), self.key(run))));
        if only.is_empty() {
            scan_all(self.0, Scan::Latest(RUN), |record| {
                record.decode().map(|it| {
                    runs.push((it.map(|it: Declaration| it.run), RunKey(record.version.key)))
                })
            })?;
        }
        let (mut examples, mut excluded) = (Vec::new(), Vec::new());
        for (run, key) in runs {
            match self.example(&self.chain(key)?, archive)? {
                Ok(it) if has_credential(&serde_json::to_string(&it).unwrap_or_default()) => {
                    excluded.push(Excluded { run, reason: Exclusion::Credential });
                }
                Ok(example) => examples.push(example),
                Err(reason) => excluded.push(Excluded { run, reason }),
            }
        }
        Ok((examples, excluded))
    }

    fn example(
        self,
        chain: &Chain,
        archive: &dyn Archive,
    ) -> Result<Result<Example, Exclusion>, LedgerError> {
        let Some(declaration) = chain.declaration.clone() else {
            return Ok(Err(if self.was_declared(chain.key)? {
                Exclusion::Deleted
            } else {
                Exclusion::Foreign
            }));
        };
        let mut lessons = Vec::new();
        for (_, recall) in chain.deliveries() {
            let Some(delivered) = archive.delivered(&recall.decision)? else {
                return Ok(Err(Exclusion::Deleted));
            };
            lessons.extend(delivered);
        }
        let (outcome, mut verifiers, mut is_revoked) = (chain.outcome(), BTreeMap::new(), false);
        for (_, readback) in chain.readbacks() {
            is_revoked |= Registry(self.0).find(&readback.verifier)?.is_none_or(|it| it.revoked);
            verifiers.insert(readback.verifier.clone(), readback.registration_sha256);
        }
        let bars = [
            (chain.deliveries().any(|(_, it)| it.outside), Exclusion::Foreign),
            (declaration.held_out, Exclusion::HeldOut),
            (outcome.standing == Standing::Disputed, Exclusion::Disputed),
            (outcome.standing != Standing::Verified || is_revoked, Exclusion::Unverified),
        ];
        if let Some((_, reason)) = bars.into_iter().find(|(applies, _)| *applies) {
            return Ok(Err(reason));
        }
        let decisions = chain.deliveries().map(|(_, it)| it.decision.clone()).collect();
        let lineage = Lineage { outcome_sha256: outcome.digest(), decisions, verifiers };
        let calls = outcome.calls.into_iter().filter(|it| it.refused.is_none());
        let calls = calls.map(|it| ExampleCall {
            id: it.id,
            tool: it.tool,
            arguments: it.arguments,
            state: it.state,
            tier: it.tier,
        });
        Ok(Ok(Example {
            declaration,
            lessons,
            calls: calls.collect(),
            tier: Tier::IndependentReadback,
            lineage,
        }))
    }
}
