//! What one run adds to each metric.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::decision::Outcome as Verdict;
use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rate::Tally;
use crate::{Chain, Event, Invocation, Memory, Standing};

named_enum! {
    /// What is measured.
    pub enum Metric {
        /// Verified successes, of all scheduled runs.
        VerifiedSuccess = "verified_success",
        /// Runs that the agent took on, of the answerable ones.
        Coverage = "coverage",
        /// Wrong answers, of the assessed ones.
        WrongAnswers = "wrong_answers",
        /// Delivered lessons that bore on their task, of the assessed ones.
        EvidencePrecision = "evidence_precision",
        /// Calls that a rule denied, of the covered calls that were just what was required.
        FalseDenials = "false_denials",
        /// Required facts that a write lacks, of those that had been delivered.
        FactsMissingDelivered = "facts_missing_delivered",
        /// The same, of those that had not.
        FactsMissingNotDelivered = "facts_missing_not_delivered",
        /// The same, where no recall was captured.
        FactsMissingNotCaptured = "facts_missing_not_captured",
    }
}

impl Metric {
    /// Every metric, in order.
    pub const ALL: [Self; 8] = [
        Self::VerifiedSuccess,
        Self::Coverage,
        Self::WrongAnswers,
        Self::EvidencePrecision,
        Self::FalseDenials,
        Self::FactsMissingDelivered,
        Self::FactsMissingNotDelivered,
        Self::FactsMissingNotCaptured,
    ];
}

/// A declared run in brief.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The run.
    pub run: String,
    /// Its task.
    pub task: String,
    /// Its episode.
    pub episode: String,
    /// Its agent.
    pub agent: String,
    /// The agent's version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The kind of task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// When it was declared.
    pub at: Timestamp,
    /// Where it stands.
    pub standing: Standing,
    /// Whether any lesson reached the agent.
    pub memory: Memory,
    /// Whether the agent said that it applied one.
    pub applied: bool,
    /// Each delivered lesson, and whether it bore on the task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lessons: BTreeMap<String, Option<bool>>,
    #[serde(skip)]
    pub(super) tallies: [Tally; Metric::ALL.len()],
}

/// How many runs came how far. Each step counts only runs of the step before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Funnel {
    /// Memory was asked.
    pub recalled: u64,
    /// A lesson was delivered.
    pub delivered: u64,
    /// The agent said that it applied one.
    pub applied: u64,
    /// The run is a verified success.
    pub verified: u64,
}

impl Funnel {
    pub(super) fn add(&mut self, score: &Score) {
        self.recalled += u64::from(score.memory != Memory::NotCaptured);
        self.delivered += u64::from(score.memory == Memory::Delivered);
        self.applied += u64::from(score.applied);
        self.verified += u64::from(score.applied && score.standing == Standing::Verified);
    }
}

impl Score {
    /// `None` when no run was declared.
    pub(super) fn of(chain: &Chain, at: Timestamp) -> Option<Self> {
        let (declaration, outcome) = (chain.declaration.as_ref()?, chain.outcome());
        let (lessons, applied) = relevance(chain);
        let facts = chain.facts_in_writes(&outcome);
        let facts_missing = |memory| {
            let facts = facts.iter().filter(|it| it.memory == memory);
            Tally::of_known(facts.map(|it| it.in_call.map(|is_there| !is_there)))
        };
        let is_answer = outcome.answer_correct.is_some() || outcome.answered == Some(true);
        let tally = |metric| match metric {
            Metric::VerifiedSuccess => Tally::of_all([outcome.verified_success()]),
            Metric::Coverage => {
                let answered = outcome.answered.filter(|&yes| yes || chain.has_ended());
                Tally::of_all(declaration.answerable.then_some(answered))
            }
            Metric::WrongAnswers => {
                Tally::of_known(is_answer.then_some(outcome.answer_correct.map(|it| !it)))
            }
            Metric::EvidencePrecision => Tally::of_known(lessons.values().copied()),
            Metric::FalseDenials => Tally::of_known(false_denials(chain, &outcome.calls)),
            Metric::FactsMissingDelivered => facts_missing(Memory::Delivered),
            Metric::FactsMissingNotDelivered => facts_missing(Memory::NotDelivered),
            Metric::FactsMissingNotCaptured => facts_missing(Memory::NotCaptured),
        };
        Some(Self {
            run: declaration.run.to_string(),
            task: declaration.task().to_string(),
            episode: declaration.episode().to_string(),
            agent: declaration.agent.to_string(),
            version: declaration.version.as_ref().map(ToString::to_string),
            class: declaration.class.as_ref().map(ToString::to_string),
            at,
            standing: outcome.standing,
            memory: outcome.memory,
            applied,
            tallies: Metric::ALL.map(tally),
            lessons,
        })
    }

    /// Under one lesson, precision is that lesson's own.
    pub(super) fn tally(&self, metric: Metric, lesson: Option<&String>) -> Tally {
        match lesson {
            Some(lesson) if metric == Metric::EvidencePrecision => {
                Tally::of_known(self.lessons.get(lesson).copied())
            }
            _ => self.tallies[metric as usize],
        }
    }
}

/// For each covered call that was or may have been legitimate, whether a rule denied it.
fn false_denials(chain: &Chain, calls: &[Invocation]) -> Vec<Option<bool>> {
    let judge = |(call, legitimate): (&Invocation, Option<bool>)| {
        let was_denied = call.refused.as_ref().is_some_and(|refused| refused.is_denial());
        (call.covered && legitimate != Some(false)).then(|| legitimate.map(|_| was_denied))
    };
    calls.iter().zip(chain.legitimate(calls)).filter_map(judge).collect()
}

/// Whether each delivered lesson bore on the task, by the host's word or else its reader's, and
/// whether the reader applied any.
fn relevance(chain: &Chain) -> (BTreeMap<String, Option<bool>>, bool) {
    let (mut assessed, mut applied) = (BTreeSet::new(), BTreeSet::new());
    for link in &chain.links {
        if let Event::Assessed { verdict, lessons, .. } = &link.event {
            assessed.extend(lessons);
            applied.extend(lessons.iter().filter(|_| *verdict == Verdict::Applied));
        }
    }
    let judge = |lesson: &String| {
        let reported = chain.reported(|it| it.relevant.get(lesson)).map(|(_, said)| *said);
        (lesson.clone(), reported.or(assessed.contains(lesson).then(|| applied.contains(lesson))))
    };
    (chain.deliveries().flat_map(|(_, it)| &it.lessons).map(judge).collect(), !applied.is_empty())
}
