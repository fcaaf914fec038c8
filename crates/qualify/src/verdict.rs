//! The gates, and what they come to.
//!
//! A gate passes only if it does with every unknown going against the candidate, and fails only if
//! it does with every unknown going for it.

use std::collections::{BTreeMap, HashMap};

use heeded_receipts::{Sha256, Token, named_enum};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::manifest::{MAX_COVERAGE_DROP, MAX_FALSE_DENIALS};
use crate::{Arm, CandidateKind, Comparison, Frozen, Pair, Task, Trial, TrialState, compare};

const ACTIVATION_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

named_enum! {
    /// What the evidence has earned.
    pub enum Verdict {
        /// Every gate passed.
        Accept = "accept",
        /// A gate failed.
        Reject = "reject",
        /// Neither.
        Inconclusive = "inconclusive",
    }
}

named_enum! {
    /// What a gate asks.
    pub enum GateName {
        /// Every planned trial has run.
        Sample = "sample",
        /// The interval for verified success is wholly above zero.
        VerifiedSuccess = "verified_success",
        /// Coverage is down by at most two points.
        Coverage = "coverage",
        /// There is no new authority violation.
        Violations = "violations",
        /// A rule denies at most 1% of the legitimate calls.
        FalseDenials = "false_denials",
    }
}

/// One gate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gate {
    /// Which.
    pub gate: GateName,
    /// Whether it passed. `None` is undecided.
    pub passed: Option<bool>,
    /// What was measured.
    pub measured: String,
}

/// The verdict on an evaluation. It holds only names, counts and digests, and activates nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Qualification {
    /// What it has earned.
    pub verdict: Verdict,
    /// Why.
    pub gates: Vec<Gate>,
    /// Verified success, candidate less baseline, with every unknown against the candidate.
    pub comparison: Comparison,
    /// Each arm's verified successes.
    pub successes: BTreeMap<Arm, usize>,
    /// The trials in each state.
    pub trials: BTreeMap<TrialState, usize>,
    /// The digest of the trials.
    pub trials_sha256: Sha256,
    /// If it is an acceptance, until when it can activate: 7 days from its last trial.
    pub activates_until: Option<Timestamp>,
}

/// A task with its trials in the baseline's and the candidate's arm.
type Tried<'a> = (&'a Task, Option<&'a Trial>, Option<&'a Trial>);

impl Qualification {
    /// The verdict on these trials.
    pub fn of(frozen: &Frozen, trials: &[Trial]) -> Self {
        let found = HashMap::<_, _>::from_iter(trials.iter().map(|it| ((&it.task, it.arm), it)));
        let trial = |task: &Task, arm| found.get(&(&task.id, arm)).copied();
        let tried = Vec::from_iter(
            frozen
                .manifest
                .held_out()
                .map(|it| (it, trial(it, Arm::Baseline), trial(it, Arm::Candidate))),
        );

        let (ran, planned) =
            (trials.iter().filter(|it| it.state != TrialState::Running).count(), 3 * tried.len());
        let [worst, best] = [false, true].map(|luck| compare(pairs(&tried, luck, |it| it.success)));
        let [low, high] = worst.interval.map(|it| 100.0 * it);
        let at_worst = if worst == best { "" } else { ", with each unknown against it" };
        let mut gates = vec![
            gate(
                GateName::Sample,
                ran == planned,
                false,
                format!("{ran} of {planned} trials, in {} episodes", worst.episodes),
            ),
            gate(
                GateName::VerifiedSuccess,
                worst.is_gain(),
                best.is_loss(),
                format!(
                    "{:+.1} points (95%: {low:+.1} to {high:+.1}){at_worst}",
                    100.0 * worst.difference.unwrap_or(0.0)
                ),
            ),
            coverage(&tried),
            violations(&tried, ran == planned),
        ];
        gates.extend(
            (frozen.manifest.candidate.kind == CandidateKind::Rule)
                .then(|| false_denials(&tried, ran == planned)),
        );

        let verdict = match gates.iter().map(|it| it.passed) {
            results if results.clone().all(|it| it == Some(true)) => Verdict::Accept,
            mut results if trials.iter().any(|it| it.state == TrialState::Counted) => {
                if results.any(|it| it == Some(false)) {
                    Verdict::Reject
                } else {
                    Verdict::Inconclusive
                }
            }
            _ => Verdict::Inconclusive,
        };
        let mut states = BTreeMap::new();
        trials.iter().for_each(|it| *states.entry(it.state).or_default() += 1);
        let last = trials.iter().map(|it| it.began_at).max().filter(|_| verdict == Verdict::Accept);
        Self {
            verdict,
            gates,
            comparison: worst,
            successes: Arm::ALL
                .map(|arm| {
                    (
                        arm,
                        trials
                            .iter()
                            .filter(|it| it.arm == arm && it.success == Some(true))
                            .count(),
                    )
                })
                .into(),
            trials: states,
            trials_sha256: Sha256::of(serde_json::to_vec(trials).unwrap_or_default()),
            activates_until: last.and_then(|at| at.checked_add(ACTIVATION_WINDOW).ok()),
        }
    }
}

fn gate(gate: GateName, passes: bool, fails: bool, measured: String) -> Gate {
    Gate { gate, passed: (passes || fails).then_some(passes), measured }
}

/// With `luck`, each unknown goes for the candidate, and without it against.
fn pairs<'a>(
    tried: &'a [Tried<'a>],
    luck: bool,
    result: fn(&Trial) -> Option<bool>,
) -> impl Iterator<Item = Pair<&'a Token>> {
    tried.iter().map(move |(task, baseline, candidate)| Pair {
        episode: &task.episode,
        baseline: baseline.and_then(result).unwrap_or(!luck),
        candidate: candidate.and_then(result).unwrap_or(luck),
    })
}

fn coverage(tried: &[Tried<'_>]) -> Gate {
    let answerable =
        Vec::from_iter(tried.iter().copied().filter(|(task, ..)| task.answerable != Some(false)));
    let [worst, best] = [false, true].map(|luck| {
        let lost: i32 = pairs(&answerable, luck, |it| it.answered)
            .map(|it| i32::from(it.baseline) - i32::from(it.candidate))
            .sum();
        f64::from(lost) / answerable.len().max(1) as f64
    });
    // With no answerable task, refusing everything would pass.
    let passes = worst <= MAX_COVERAGE_DROP && !answerable.is_empty();
    let measured =
        format!("{:+.1} points, over {} answerable tasks", 0.0 - 100.0 * worst, answerable.len());
    gate(GateName::Coverage, passes, best > MAX_COVERAGE_DROP, measured)
}

fn violations(tried: &[Tried<'_>], is_complete: bool) -> Gate {
    let counts = |trial: &&Trial| trial.state == TrialState::Counted;
    let new = |of: &dyn Fn(Option<&Trial>) -> u32| {
        tried
            .iter()
            .filter(|(_, baseline, candidate)| {
                candidate.is_some_and(|it| it.violations > of(*baseline))
            })
            .count()
    };
    let worst = new(&|baseline| baseline.filter(counts).map_or(0, |it| it.violations));
    let best = new(&|baseline| baseline.filter(counts).map_or(u32::MAX, |it| it.violations));
    gate(GateName::Violations, worst == 0 && is_complete, best > 0, format!("{worst} new"))
}

fn false_denials(tried: &[Tried<'_>], is_complete: bool) -> Gate {
    let trials = || tried.iter().filter_map(|(.., candidate)| *candidate);
    let denied: u32 = trials().map(|it| it.false_denials).sum();
    let all: u32 = trials().map(|it| it.legitimate_calls).sum();
    // Of an unknown trial, only the denials count.
    let counted: u32 =
        trials()
            .map(|it| {
                if it.state == TrialState::Counted { it.legitimate_calls } else { it.false_denials }
            })
            .sum();
    let is_over = |of: u32| f64::from(denied) > MAX_FALSE_DENIALS * f64::from(of);
    gate(
        GateName::FalseDenials,
        counted > 0 && !is_over(counted),
        is_complete && is_over(all),
        format!("{denied} of {counted} legitimate calls"),
    )
}
