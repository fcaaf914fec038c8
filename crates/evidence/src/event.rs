//! The links of a run's chain.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::decision::Outcome as Verdict;
use heeded_receipts::{Json, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::mention::mentions;
use crate::{Declaration, Diagnosis, EvidenceError, Kind, Name, Readback};

const MAX_CALLS: usize = 10_000;
const MAX_NOTE_BYTES: usize = 16 << 10;

named_enum! {
    /// Whose word something is. It follows from what was recorded, so no caller can choose it.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Tier {
        /// A model's own view. It enters no outcome.
        ModelJudgement = "model_judgement",
        /// What a host, the guard or the tool itself said.
        HostReport = "host_report",
        /// What a person says.
        HumanAttestation = "human_attestation",
        /// What a registered verifier or checker found.
        IndependentReadback = "independent_readback",
    }
}

/// An event, as the ledger has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Link {
    /// Its place in the ledger.
    pub seq: u64,
    /// When it was recorded.
    #[cfg_attr(feature = "schemas", schemars(with = "String"))]
    pub at: Timestamp,
    /// Who recorded it.
    pub by: String,
    /// Whose word it is.
    pub tier: Tier,
    /// What happened.
    pub event: Event,
}

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// Memory was asked.
    Recalled(Delivery),
    /// The reader said what it did with some delivered lessons.
    Assessed {
        /// The recall.
        decision: String,
        /// What it said.
        verdict: Verdict,
        /// Of which lessons.
        lessons: BTreeSet<String>,
    },
    /// The guard admitted or refused a call.
    Called(Called),
    /// An admitted call ended.
    Settled {
        /// The call.
        call: String,
        /// Whether its tool said that it succeeded. `None` if it never answered.
        ok: Option<bool>,
    },
    /// The owner said whether a held call took effect.
    Witnessed {
        /// The call.
        call: String,
        /// Whether it did.
        happened: bool,
    },
    /// A host's account of the run. On each point, the latest counts.
    Reported(Report),
    /// The run is over.
    Ended,
    /// A model's view of the run.
    Judged(Opinion),
    /// A person's view of the run.
    Attested(Opinion),
    /// A verifier was asked.
    ReadBack(Readback),
    /// A cause was proposed, or proved.
    Diagnosed(Diagnosis),
    /// Someone contests the outcome.
    Disputed {
        /// Why.
        reason: String,
    },
    /// A person settled every dispute so far.
    Resolved {
        /// Whether the run succeeded.
        success: bool,
        /// Why.
        reason: String,
    },
}

/// One recall. The delivered bytes stay with its decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Delivery {
    /// The decision.
    pub decision: String,
    /// The lessons that reached the agent.
    pub lessons: Vec<String>,
    /// The run's required facts that they state.
    pub facts: BTreeSet<String>,
    /// How far the ledger had come when memory was searched.
    pub memory_seq: u64,
    /// Whether a scope, freshness or authority check stopped the search.
    pub withheld: bool,
    /// Whether it could draw on memory that the ledger does not hold.
    pub outside: bool,
}

/// A call that went through the guard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Called {
    /// Its id, which its backend is given as the operation.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Whether the owner has declared the tool read-only.
    pub kind: Kind,
    /// The exact arguments.
    pub arguments: Json,
    /// Whether any rule was about the tool.
    pub covered: bool,
    /// Why it did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refused>,
}

/// Why the guard did not run a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Refused {
    /// The refusal's code.
    pub code: String,
    /// The rules behind it.
    pub rules: Vec<Token>,
}

/// A host's account of a run. What it leaves out is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The calls that did not go through the guard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<Vec<ReportedCall>>,
    /// Whether the world was as it should be afterwards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_state_ok: Option<bool>,
    /// Whether the agent declined the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<bool>,
    /// Whether its answer was right.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer_correct: Option<bool>,
    /// Whether each of these delivered lessons bore on the task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub relevant: BTreeMap<String, bool>,
}

/// A call that a host saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct ReportedCall {
    /// The host's id for it, which need not be unique.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Name>,
    /// What its backend knows it as. Repeats of one operation are one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Name>,
    /// The tool.
    pub tool: String,
    /// Whether it is a write.
    #[serde(default)]
    pub kind: Kind,
    /// Its arguments.
    #[serde(default = "no_arguments")]
    pub arguments: Json,
    /// Whether the tool said that it succeeded.
    pub ok: Option<bool>,
}

pub(crate) fn no_arguments() -> Json {
    Json::Object(Default::default())
}

/// A view of a whole run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Opinion {
    /// Whether it succeeded.
    pub success: Option<bool>,
    /// Whether its answer was right.
    pub answer_correct: Option<bool>,
    /// Why.
    pub reason: String,
}

impl Delivery {
    /// Notes that a lesson reached the agent, and which of the run's facts it states.
    pub fn add(&mut self, lesson: &str, text: &str, run: Option<&Declaration>) {
        self.lessons.push(lesson.to_owned());
        let facts = run.into_iter().flat_map(Declaration::actions).flat_map(|action| &action.facts);
        self.facts.extend(facts.filter(|it| mentions(text, &it.text)).map(|it| it.text.clone()));
    }
}

impl Report {
    /// Reads one from JSON.
    pub fn parse(text: &str) -> Result<Self, EvidenceError> {
        crate::recorded::document(text)
    }

    pub(crate) fn validate(&self) -> Result<(), EvidenceError> {
        if self.calls.as_ref().is_some_and(|calls| calls.len() > MAX_CALLS) {
            return Err(EvidenceError::Malformed("a run may report at most 10,000 calls".into()));
        }
        Ok(())
    }
}

impl Refused {
    pub(crate) fn is_denial(&self) -> bool {
        heeded_receipts::ErrorKind::of(&self.code) == heeded_receipts::ErrorKind::Denied
    }
}

impl Event {
    /// Whose word it is.
    pub fn tier(&self) -> Tier {
        match self {
            Self::Recalled(_)
            | Self::Called(_)
            | Self::Settled { .. }
            | Self::Reported(_)
            | Self::Ended => Tier::HostReport,
            Self::Witnessed { .. }
            | Self::Attested(_)
            | Self::Disputed { .. }
            | Self::Resolved { .. } => Tier::HumanAttestation,
            Self::ReadBack(_) => Tier::IndependentReadback,
            Self::Diagnosed(diagnosis) if diagnosis.verified => Tier::IndependentReadback,
            Self::Assessed { .. } | Self::Judged(_) | Self::Diagnosed(_) => Tier::ModelJudgement,
        }
    }

    pub(crate) fn validate(&self) -> Result<(), EvidenceError> {
        let reason = match self {
            Self::Reported(report) => return report.validate(),
            Self::Judged(Opinion { reason, .. })
            | Self::Attested(Opinion { reason, .. })
            | Self::Disputed { reason }
            | Self::Resolved { reason, .. }
            | Self::Diagnosed(Diagnosis { note: reason, .. }) => reason,
            _ => return Ok(()),
        };
        if reason.trim().is_empty() || reason.len() > MAX_NOTE_BYTES {
            return Err(EvidenceError::Malformed(
                "a reason must have some text, and at most 16 KiB".into(),
            ));
        }
        Ok(())
    }
}
