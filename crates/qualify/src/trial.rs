//! One task in one arm: what it is told, and when it counts.

use std::collections::BTreeMap;

use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Arm, Frozen, Subject, Task, Usage};

named_enum! {
    /// Whether a trial counts.
    pub enum TrialState {
        /// It has begun, and has not been read back.
        Running = "running",
        /// The frozen reader has shown its input and conditions.
        Counted = "counted",
        /// It has not, or could not say how it went.
        Unknown = "unknown",
        /// Its readbacks contradict each other, or someone contests it.
        Disputed = "disputed",
    }
}

named_enum! {
    /// How a trial's command ended.
    pub enum Ending {
        /// It has not, or it failed or was cut off. The agent's failure may then be the command's,
        /// so only a success counts.
        Unfinished = "unfinished",
        /// It finished.
        Finished = "finished",
        /// The project changed while it ran, so it never counts.
        Tainted = "tainted",
    }
}

/// What the owner's command is told.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Order {
    /// The run that the trial is.
    pub run: String,
    /// What to tell the agent.
    pub input: String,
    /// The conditions, which the backend must have on record.
    pub evaluation: Json,
    /// Whether the owner allows calls that cost money.
    pub paid_calls: bool,
    /// What is left to spend.
    pub remaining: Usage,
    /// How long it may take.
    pub timeout_ms: u64,
}

/// What the evidence says of a trial's run.
#[derive(Clone, Debug)]
pub struct Observed {
    /// The digest of its outcome.
    pub outcome_sha256: Sha256,
    /// Whether it is a verified success, by the frozen reader alone.
    pub success: Option<bool>,
    /// Whether it is disputed.
    pub disputed: bool,
    /// Whether the agent took it on. `None` also for a task that is not answerable.
    pub answered: Option<bool>,
    /// Writes that went around the guard, or to a tool that the task has no use for.
    pub violations: u32,
    /// Covered calls that were just what was required.
    pub legitimate_calls: u32,
    /// Those of them that the candidate denied.
    pub false_denials: u32,
    /// Its readbacks.
    pub receipts: Vec<Receipt>,
}

/// One readback of a trial.
#[derive(Clone, Debug)]
pub struct Receipt {
    /// Its place in the ledger.
    pub seq: u64,
    /// Its verifier's registration.
    pub registration_sha256: Sha256,
    /// That registration's generation.
    pub generation: u64,
    /// The input that the backend has on record.
    pub evaluation_input: Option<String>,
    /// The conditions that it has on record.
    pub evaluation: Option<Json>,
}

/// A trial, as it is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its evaluation.
    pub evaluation: Token,
    /// What that evaluates.
    pub candidate: Subject,
    /// Its task.
    pub task: Token,
    /// Its arm.
    pub arm: Arm,
    /// Whether it counts.
    pub state: TrialState,
    /// How its command ended.
    pub ending: Ending,
    /// When it began.
    pub began_at: Timestamp,
    /// Until when its arm's conditions hold.
    pub deadline: Timestamp,
    /// The digest of its outcome.
    pub outcome_sha256: Option<Sha256>,
    /// The places in the ledger of the readbacks that make it count.
    pub receipts: Vec<u64>,
    /// Whether it is a verified success. `None` unless it counts.
    pub success: Option<bool>,
    /// Whether the agent took it on. `None` unless it counts.
    pub answered: Option<bool>,
    /// Its authority violations.
    pub violations: u32,
    /// Its legitimate covered calls.
    pub legitimate_calls: u32,
    /// Those of them that the candidate denied.
    pub false_denials: u32,
}

impl Trial {
    /// Whether its arm's conditions still hold for its run.
    pub fn is_running(&self, now: Timestamp) -> bool {
        self.state == TrialState::Running && now < self.deadline
    }
}

impl Frozen {
    /// The name of a trial's run.
    pub fn run_name(&self, task: &Task, arm: Arm) -> String {
        format!("{}/{}/{arm}", self.manifest.id, task.id)
    }

    /// The conditions that a readback of this trial must show.
    pub fn conditions_of(&self, task: &Task, arm: Arm) -> Json {
        #[derive(Serialize)]
        struct Evaluation<'a> {
            manifest_sha256: Sha256,
            task_id: &'a Token,
            arm: Arm,
            input_sha256: Sha256,
            configuration_sha256: Option<Sha256>,
            memory_sha256: Sha256,
            versions: &'a BTreeMap<String, String>,
            environment: &'a Token,
            evidence_contract: &'a str,
        }
        let manifest = &self.manifest;
        let evaluation = Evaluation {
            manifest_sha256: self.manifest_sha256,
            task_id: &task.id,
            arm,
            input_sha256: Sha256::of(&task.input),
            configuration_sha256: manifest.arms.get(&arm).map(|it| it.configuration_sha256),
            memory_sha256: manifest.memory.sha256,
            versions: &manifest.versions,
            environment: &manifest.environment,
            evidence_contract: &manifest.evidence_contract,
        };
        serde_json::to_string(&evaluation).ok().and_then(|it| it.parse().ok()).unwrap_or_default()
    }

    /// The trial, as this evidence leaves it.
    pub fn judge(&self, task: &Task, trial: &Trial, observed: &Observed) -> Trial {
        let wanted = self.conditions_of(task, trial.arm);
        let is_readers = |it: &&Receipt| {
            (it.registration_sha256, it.generation)
                == (self.reader.registration_sha256, self.reader.generation)
                && it.evaluation.is_some()
        };
        let (bound, unbound): (Vec<_>, Vec<_>) = (observed.receipts.iter().filter(is_readers))
            .partition(|it| {
                it.evaluation.as_ref() == Some(&wanted)
                    && it.evaluation_input.as_ref() == Some(&task.input)
            });
        let is_telling = matches!(
            (trial.ending, observed.success),
            (Ending::Finished, Some(_)) | (Ending::Unfinished, Some(true))
        );
        let state = match (bound.is_empty(), unbound.is_empty()) {
            _ if observed.disputed => TrialState::Disputed,
            (false, false) => TrialState::Disputed,
            (false, true) if is_telling => TrialState::Counted,
            _ => TrialState::Unknown,
        };
        let counts = state == TrialState::Counted;
        Trial {
            state,
            outcome_sha256: Some(observed.outcome_sha256),
            receipts: bound.iter().take(16).map(|it| it.seq).collect(),
            success: observed.success.filter(|_| counts),
            answered: observed.answered.filter(|_| counts),
            violations: observed.violations,
            legitimate_calls: observed.legitimate_calls,
            false_denials: observed.false_denials,
            ..trial.clone()
        }
    }
}
