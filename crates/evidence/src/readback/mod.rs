//! Asking a backend's own records what happened, and judging the answer.

mod protocol;

use std::collections::HashMap;

use heeded_receipts::ledger::{Batch, Key, Kind as RecordKind, LedgerError, read};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use serde::{Deserialize, Serialize};

use crate::{Chain, Event, EvidenceError, Invocation, Kind, Registered, Runs};
pub use protocol::{Answer, Inquiry, Operation, OperationRecord, Status, Verifier};

/// Keyed by a backend and an effect reference. It holds a keyed digest of the one operation that
/// the effect belongs to, and no content, so it outlives the run.
pub(crate) const EFFECT: RecordKind = RecordKind("evidence.effect");

named_enum! {
    /// What a readback shows of one operation.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Finding {
        /// The backend recorded it with these arguments, and its effect is no other operation's.
        Verified = "verified",
        /// The state is right, and nothing ties that to this operation.
        StateOnly = "state_only",
        /// The backend says that it failed, or never arrived.
        Failed = "failed",
        /// The backend did something else under this operation, or the state is wrong.
        Mismatch = "mismatch",
        /// The backend has it, and it may yet take effect.
        Pending = "pending",
        /// The backend cannot say, or says too little.
        Unknown = "unknown",
    }
}

/// One verifier's answer about one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Readback {
    /// The verifier.
    pub verifier: Token,
    /// Its version.
    pub version: Token,
    /// Its registration's digest.
    pub registration_sha256: Sha256,
    /// Its registration's generation.
    pub generation: u64,
    /// Why it gave no answer. Everything is then unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outage: Option<String>,
    /// What it shows of each operation that it was asked about.
    pub operations: Vec<Reading>,
    /// Operations that the backend performed for this run, and that the run does not have.
    pub unaccounted: Vec<String>,
    /// Those that it may yet perform.
    pub unsettled: Vec<String>,
    /// Whether the backend listed every operation of the ended run.
    pub complete: bool,
    /// Whether the state is right, now that the run has ended.
    pub state_ok: Option<bool>,
    /// The input that the backend has on record for this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluation_input: Option<String>,
    /// The evaluation that the backend has on record for this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evaluation: Option<Json>,
}

/// What a readback shows of one operation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reading {
    /// The operation.
    pub operation: String,
    /// The digest of its arguments.
    pub arguments_sha256: Sha256,
    /// What it shows.
    pub finding: Finding,
    /// Whether it took effect. A reading that says so, either way, is terminal.
    pub happened: Option<bool>,
    /// The backend's name for the effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect_ref: Option<String>,
    /// Why it is not verified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Chain {
    /// What to ask a verifier about the chosen writes. `None` if nothing of the run is in its scope.
    pub fn inquiry(
        &self,
        verifier: &Registered,
        chosen: impl Fn(&Invocation) -> bool,
    ) -> Option<Inquiry> {
        let covers = |tool: &str| verifier.registration.covers(tool);
        let operations: Vec<_> = (self.invocations().into_iter())
            .filter(|it| {
                it.kind == Kind::Write && it.is_traceable && covers(&it.tool) && chosen(it)
            })
            .map(|it| Operation {
                operation: it.id,
                tool: it.tool,
                arguments_sha256: it.arguments.digest(),
                arguments: it.arguments,
            })
            .collect();
        let declared = self.declaration.as_ref();
        let all_required = declared.map_or(&[][..], |it| it.actions());
        let required: Vec<_> = all_required.iter().filter(|it| covers(&it.tool)).cloned().collect();
        // Only a backend can show that a run which should do nothing did nothing.
        let requires_no_write =
            declared.is_some() && all_required.iter().all(|it| it.kind == Kind::Read);
        (!operations.is_empty() || !required.is_empty() || requires_no_write).then(|| Inquiry {
            run: declared.map(|it| it.run.clone()),
            task: declared.map(|it| it.task().clone()),
            ended: self.has_ended(),
            required,
            operations,
        })
    }
}

impl Runs<'_> {
    /// Judges a verifier's answer, or its failure to give one, and adds that to the run. The batch
    /// fails if the verifier's registration has changed meanwhile.
    pub fn record_readback(
        self,
        chain: &Chain,
        verifier: &Registered,
        inquiry: &Inquiry,
        answer: &Result<Answer, String>,
        batch: &mut Batch,
    ) -> Result<Readback, EvidenceError> {
        batch.require(verifier.version());
        let nothing = Answer::default();
        let said = answer.as_ref().unwrap_or(&nothing);
        let mut records = HashMap::<_, Vec<_>>::new();
        said.operations
            .iter()
            .for_each(|it| records.entry(it.operation.as_str()).or_default().push(it));

        let (mut effects, mut operations) =
            (Effects { runs: self, chain, claimed: HashMap::new(), batch }, Vec::new());
        for asked in &inquiry.operations {
            let records = records.get(asked.operation.as_str()).map_or(&[][..], Vec::as_slice);
            operations.push(judge(
                asked,
                records,
                (said.state_ok, said.complete && inquiry.ended),
                &mut effects,
            )?);
        }
        chain
            .invocations()
            .iter()
            .filter(|it| it.refused.is_none())
            .for_each(|it| drop(records.remove(it.id.as_str())));
        let others = |status| {
            let is_other = |it: &&OperationRecord| {
                inquiry.run.is_some() && records.contains_key(it.operation.as_str())
            };
            Vec::from_iter(
                said.operations
                    .iter()
                    .filter(is_other)
                    .filter(|it| it.status == status)
                    .map(|it| it.operation.clone()),
            )
        };
        let readback = Readback {
            verifier: verifier.registration.name.clone(),
            version: verifier.registration.version.clone(),
            registration_sha256: verifier.registration_sha256,
            generation: verifier.generation,
            outage: answer.as_ref().err().cloned(),
            operations,
            unaccounted: others(Status::Succeeded),
            unsettled: others(Status::Pending),
            complete: said.complete && inquiry.ended,
            state_ok: said.state_ok.filter(|_| inquiry.ended),
            evaluation_input: said.evaluation_input.clone(),
            evaluation: said.evaluation.clone(),
        };
        let by = readback.verifier.to_string();
        self.add_quoting(chain.key, &by, &Event::ReadBack(readback.clone()), &[], batch)?;
        Ok(readback)
    }
}

fn judge(
    asked: &Operation,
    records: &[&OperationRecord],
    (run_state_ok, is_complete): (Option<bool>, bool),
    effects: &mut Effects<'_>,
) -> Result<Reading, LedgerError> {
    let mut successes = records.iter().filter(|it| it.status == Status::Succeeded);
    let (success, second) = (successes.next(), successes.next());
    let record = success.or(records.last());
    let state_ok = record.and_then(|it| it.state_ok).or(run_state_ok);
    let unproven = |otherwise| if state_ok == Some(true) { Finding::StateOnly } else { otherwise };
    let effect_ref = success.and_then(|it| it.effect_ref.clone()).filter(|it| !it.is_empty());

    let (finding, happened, note) = match (record.map(|it| it.status), success) {
        (None, _) if !is_complete => {
            (unproven(Finding::Unknown), None, "the backend did not mention it")
        }
        (None | Some(Status::Absent), _) => {
            (unproven(Finding::Failed), Some(false), "the backend never got it")
        }
        (Some(Status::Failed), _) => {
            (unproven(Finding::Failed), Some(false), "the backend says that it failed")
        }
        (_, None) => (Finding::Pending, None, "it may yet take effect"),
        (_, Some(it)) => {
            let (finding, note) = match (it.digest(), &effect_ref) {
                _ if second.is_some() => {
                    (Finding::Mismatch, "the backend performed it more than once")
                }
                (Some(digest), _) if digest != asked.arguments_sha256 => {
                    (Finding::Mismatch, "the backend recorded other arguments")
                }
                _ if it.state_ok == Some(false) => {
                    (Finding::Mismatch, "it ran, and the state is wrong")
                }
                (None, _) => (unproven(Finding::Unknown), "the backend's record has no arguments"),
                (_, None) => {
                    (unproven(Finding::Unknown), "the backend's record has no effect reference")
                }
                (_, Some(effect)) if !effects.claim(asked, effect)? => {
                    (unproven(Finding::Unknown), "its effect reference is another operation's")
                }
                _ => (Finding::Verified, ""),
            };
            (finding, Some(true), note)
        }
    };
    Ok(Reading {
        operation: asked.operation.clone(),
        arguments_sha256: asked.arguments_sha256,
        finding,
        happened,
        effect_ref,
        note: (!note.is_empty()).then(|| note.to_owned()),
    })
}

/// Gives each effect reference to the first operation that shows it.
struct Effects<'a> {
    runs: Runs<'a>,
    chain: &'a Chain,
    /// Those of this batch, which the ledger does not have yet.
    claimed: HashMap<Key, String>,
    batch: &'a mut Batch,
}

impl Effects<'_> {
    fn claim(&mut self, by: &Operation, effect: &str) -> Result<bool, LedgerError> {
        let ledger = self.runs.0;
        // By server and not by verifier, or registering one under a new name would free them all.
        let backend = by.tool.split_once("__").map_or("", |(server, _)| server);
        let key = ledger.key_for(EFFECT, format!("{backend}\0{effect}").as_bytes());
        let claimant = format!("{} {} {}", self.chain.key.0, by.arguments_sha256, by.operation);
        let claimant = ledger.key_for(EFFECT, claimant.as_bytes()).to_string();
        let (holder, seen) = read::<String>(ledger, EFFECT, key)?;
        if let Some(holder) = holder.as_ref().or(self.claimed.get(&key)) {
            return Ok(*holder == claimant);
        }
        self.batch.put(seen, Vec::new(), &claimant)?;
        self.claimed.insert(key, claimant);
        Ok(true)
    }
}
