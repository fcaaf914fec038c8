//! What an evaluation will do, written down before it does any of it.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Conditions, episodes_needed};

pub(crate) const SCHEMA: &str = "heeded_evaluation_v1";
pub(crate) const CONTRACT: &str = "operation_readback_v1";
pub(crate) const MAX_COVERAGE_DROP: f64 = 0.02;
pub(crate) const MAX_FALSE_DENIALS: f64 = 0.01;
/// A manifest repeats them, so that its reader sees them, and cannot change them.
pub(crate) const THRESHOLDS: [(&str, f64); 4] = [
    ("confidence", 0.95),
    ("max_coverage_drop", MAX_COVERAGE_DROP),
    ("max_false_denials", MAX_FALSE_DENIALS),
    ("max_new_violations", 0.0),
];

named_enum! {
    /// The conditions under which a task is tried.
    pub enum Arm {
        /// With no memory. It is for reference, and enters no gate.
        Native = "native",
        /// With memory and rules as they are.
        Baseline = "baseline",
        /// With the candidate too.
        Candidate = "candidate",
    }
}

impl Arm {
    /// Every arm.
    pub const ALL: [Self; 3] = [Self::Native, Self::Baseline, Self::Candidate];
}

named_enum! {
    /// What a candidate is.
    pub enum CandidateKind {
        /// A typed rule.
        Rule = "rule",
        /// A ranking profile.
        Profile = "profile",
    }
}

named_enum! {
    /// What a task may be used for.
    pub enum Partition {
        /// It shaped the candidate, and is not tried.
        Development = "development",
        /// It is tried.
        HeldOut = "held_out",
    }
}

/// An evaluation's plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    schema_version: String,
    /// Its identity, which is used once.
    pub id: Token,
    /// Whether it only illustrates the format. It then cannot be frozen.
    #[serde(default)]
    pub synthetic: bool,
    /// What is evaluated.
    pub candidate: Subject,
    /// Where.
    pub environment: Token,
    /// The versions of whatever else matters, such as the model.
    pub versions: BTreeMap<String, String>,
    /// What counts as evidence.
    pub evidence_contract: String,
    /// The verifier that reads the trials back.
    pub reader: Token,
    /// What each arm is.
    pub arms: BTreeMap<Arm, ArmIdentity>,
    /// The lessons that the trials have.
    pub memory: Snapshot,
    /// What the candidate was made from.
    pub evidence: Vec<Cited>,
    /// The sample.
    pub plan: Plan,
    /// The budgets.
    pub limits: Limits,
    thresholds: BTreeMap<String, f64>,
    /// The tasks.
    pub tasks: Vec<Task>,
}

/// The exact candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// Its id.
    pub id: Token,
    /// What it is.
    pub kind: CandidateKind,
    /// Its digest.
    pub sha256: Sha256,
}

/// What an arm is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ArmIdentity {
    /// The agent's code: a whole commit id or digest, which cannot move as a branch can.
    pub revision: String,
    /// The digest of the rules, profile and configuration that it has.
    pub configuration_sha256: Sha256,
}

/// Memory at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// The digest of the active lessons.
    pub sha256: Sha256,
    /// The moment. Nothing later may have shaped the candidate.
    pub as_of: Timestamp,
}

/// A piece of evidence behind the candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cited {
    /// A run, a call or a decision.
    pub id: String,
    /// Its episode.
    pub episode: String,
    /// When it happened.
    pub at: Timestamp,
}

/// The planned sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The gain in verified success that it should be able to show.
    pub effect: f64,
    /// The held-out episodes that this takes.
    pub episodes: usize,
}

/// What an evaluation may use up.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// Money. Spending any also takes the owner's leave.
    pub money_usd: f64,
    /// Tokens.
    pub tokens: u64,
    /// Trials, each being one task in one arm.
    pub tasks: u64,
    /// Time in the owner's command.
    pub seconds: u64,
    /// The serialised trials and report. It is no measure of the store's size.
    pub disk_bytes: u64,
}

/// One task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Task {
    /// Its id.
    pub id: Token,
    /// Its episode.
    pub episode: Token,
    /// What it may be used for.
    pub partition: Partition,
    /// What the agent is told.
    pub input: String,
    /// Its required actions, as a run declares them.
    pub required: Json,
    /// False when the right thing is to refuse.
    pub answerable: Option<bool>,
}

impl Manifest {
    /// A manifest to start from, as indented JSON. `tasks` go in as they are.
    pub fn draft(
        id: &Token,
        project: &Conditions,
        revision: &str,
        effect: f64,
        tasks: &[Json],
        now: Timestamp,
    ) -> String {
        let trials = 3 * tasks.len().max(episodes_needed(effect).unwrap_or(0)) as u64;
        let identity = |(arm, digest): (&Arm, &Sha256)| {
            (*arm, ArmIdentity { revision: revision.into(), configuration_sha256: *digest })
        };
        let manifest = Self {
            schema_version: SCHEMA.into(),
            id: id.clone(),
            synthetic: false,
            candidate: project.candidate.clone(),
            environment: project.environment.clone(),
            versions: [("heeded".into(), env!("CARGO_PKG_VERSION").into())].into(),
            evidence_contract: CONTRACT.into(),
            reader: project.reader.name.clone(),
            arms: project.configurations.iter().map(identity).collect(),
            memory: Snapshot { sha256: project.memory_sha256, as_of: now },
            evidence: project.evidence.clone(),
            plan: Plan { effect, episodes: episodes_needed(effect).unwrap_or(0) },
            limits: Limits {
                money_usd: 0.0,
                tokens: 100_000 * trials,
                tasks: trials,
                seconds: 300 * trials,
                disk_bytes: 16_384 * trials,
            },
            thresholds: THRESHOLDS.map(|(name, value)| (name.into(), value)).into(),
            tasks: Vec::new(),
        };
        let lines = Vec::from_iter(tasks.iter().map(|task| format!("\n    {task}"))).join(",");
        let text = serde_json::to_string_pretty(&manifest).unwrap_or_default();
        format!("{}[{lines}\n  ]\n}}\n", text.trim_end_matches("[]\n}"))
    }

    /// The tasks that are tried.
    pub fn held_out(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.partition == Partition::HeldOut)
    }

    /// Every trial, in the order in which it runs. The arms take turns to go first.
    pub fn trials(&self) -> impl Iterator<Item = (&Task, Arm)> {
        self.held_out()
            .enumerate()
            .flat_map(|(at, task)| (at..at + 3).map(move |turn| (task, Arm::ALL[turn % 3])))
    }

    /// How many episodes the tried tasks have.
    pub fn episodes(&self) -> usize {
        BTreeSet::from_iter(self.held_out().map(|task| &task.episode)).len()
    }
}
