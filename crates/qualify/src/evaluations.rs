//! Frozen evaluations, their trials and their budgets, in a ledger.

use std::collections::BTreeSet;

use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Scan, Version, read, read_all,
};
use heeded_receipts::{Sha256, Token};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::budget::ROW_BYTES;
use crate::{
    Arm, Conditions, Ending, Frozen, Limits, Manifest, Order, Qualification, QualifyError, Spent,
    Task, Trial, TrialState, Usage, Verdict,
};

const FROZEN: Kind = Kind("qualify.frozen");
const TRIAL: Kind = Kind("qualify.trial");
const BUDGET: Kind = Kind("qualify.budget");
const COMMAND: Kind = Kind("qualify.command");
const REPORT: Kind = Kind("qualify.report");
/// The digest of each candidate that was frozen for a hypothesis, once for each evaluation.
const HYPOTHESIS: Kind = Kind("qualify.hypothesis");
/// It is there once an evaluation can no longer count.
const VOID: Kind = Kind("qualify.void");

/// The kinds of record that a restore must not roll back: what has been tried, and what it cost.
pub const CARRIED_FORWARD: &[Kind] = &[FROZEN, TRIAL, BUDGET, COMMAND, HYPOTHESIS, VOID];

const MAX_CANDIDATES: usize = 3;

/// One project's evaluations.
#[derive(Clone, Copy)]
pub struct Evaluations<'a>(pub &'a dyn Ledger);

impl Evaluations<'_> {
    /// Freezes a manifest that has passed preflight. Its id can never be used again.
    pub fn freeze(
        self,
        (manifest, manifest_sha256): &(Manifest, Sha256),
        project: &Conditions,
        batch: &mut Batch,
    ) -> Result<Frozen, QualifyError> {
        let mut differences = project.differences(manifest);
        differences.extend(manifest.synthetic.then_some("it is synthetic"));
        let (_, seen) = read::<Frozen>(self.0, FROZEN, self.key(&manifest.id))?;
        if seen.revision > 0 {
            return Err(QualifyError::IdTaken(manifest.id.to_string()));
        } else if !differences.is_empty() {
            return Err(QualifyError::Manifest(differences.join("; ")));
        }
        let (tried, tried_seen) =
            read::<Vec<Sha256>>(self.0, HYPOTHESIS, self.key(&project.hypothesis))?;
        let tried = [tried.unwrap_or_default(), vec![project.candidate.sha256]].concat();
        if BTreeSet::from_iter(&tried).len() > MAX_CANDIDATES {
            return Err(QualifyError::TooManyCandidates(project.hypothesis.to_string()));
        }
        batch.put(tried_seen, Vec::new(), &tried)?;
        let frozen = Frozen {
            manifest: manifest.clone(),
            manifest_sha256: *manifest_sha256,
            reader: project.reader.clone(),
            frozen_at: batch.at(),
            attempt: tried.len(),
        };
        batch.put(seen, Vec::new(), &frozen)?;
        Ok(frozen)
    }

    /// A frozen evaluation.
    pub fn frozen(self, id: &Token) -> Result<Frozen, QualifyError> {
        read(self.0, FROZEN, self.key(id))?.0.ok_or_else(|| QualifyError::NotFound(id.to_string()))
    }

    /// Every frozen evaluation, oldest first.
    pub fn all(self) -> Result<Vec<Frozen>, LedgerError> {
        read_all(self.0, Scan::Latest(FROZEN))
    }

    /// Ties an evaluation to the command that first finishes a trial of it.
    pub fn pin_command(
        self,
        id: &Token,
        command: Sha256,
        batch: &mut Batch,
    ) -> Result<(), QualifyError> {
        match read::<Sha256>(self.0, COMMAND, self.key(id))? {
            (None, absent) => Ok(batch.put(absent, Vec::new(), &command)?),
            (Some(first), _) if first == command => Ok(()),
            _ => Err(QualifyError::Void(
                "the command, or its script, is not the one that began it".into(),
            )),
        }
    }

    /// What an evaluation has used up.
    pub fn spent(self, id: &Token) -> Result<Spent, LedgerError> {
        Ok(read(self.0, BUDGET, self.key(id))?.0.unwrap_or_default())
    }

    /// The trial that a run is, if it is one.
    pub fn trial(self, run: &str) -> Result<Option<Trial>, LedgerError> {
        Ok(self.read_trial(run)?.0)
    }

    /// Whether any evaluation has had a trial.
    pub fn has_trials(self) -> Result<bool, LedgerError> {
        Ok(!self.0.scan(Scan::Revisions(TRIAL), 0, 1)?.is_empty())
    }

    /// Whether a trial has ever begun. None runs twice, even once its row is erased.
    pub fn has_begun(self, run: &str) -> Result<bool, LedgerError> {
        Ok(self.read_trial(run)?.1.revision > 0)
    }

    /// An evaluation's trials.
    pub fn trials(self, id: &Token) -> Result<Vec<Trial>, LedgerError> {
        read_all(self.0, Scan::Linked(TRIAL, self.key(id)))
    }

    /// Records that a trial begins, and charges it all the time that it may take.
    pub fn begin(
        self,
        frozen: &Frozen,
        (task, arm): (&Task, Arm),
        may_pay: bool,
        timeout_ms: u64,
        batch: &mut Batch,
    ) -> Result<Order, LedgerError> {
        let (Manifest { id, limits, .. }, run) = (&frozen.manifest, frozen.run_name(task, arm));
        let spent = self.spent(id)?;
        let timeout_ms =
            timeout_ms.min(limits.seconds.saturating_mul(1000).saturating_sub(spent.milliseconds));
        let lasting = SignedDuration::from_millis(timeout_ms.try_into().unwrap_or(i64::MAX));
        let trial = Trial {
            evaluation: id.clone(),
            candidate: frozen.manifest.candidate.clone(),
            task: task.id.clone(),
            arm,
            state: TrialState::Running,
            ending: Ending::Unfinished,
            began_at: batch.at(),
            deadline: batch.at().checked_add(lasting).unwrap_or(Timestamp::MAX),
            outcome_sha256: None,
            receipts: Vec::new(),
            success: None,
            answered: None,
            violations: 0,
            legitimate_calls: 0,
            false_denials: 0,
        };
        let absent = Version::absent(TRIAL, self.0.key_for(TRIAL, run.as_bytes()));
        self.put(id, absent, &trial, batch, |it| {
            (it.tasks, it.milliseconds) = (it.tasks + 1, it.milliseconds + timeout_ms)
        })?;
        let money_usd = if may_pay { limits.money_usd - spent.money_usd } else { 0.0 };
        Ok(Order {
            run,
            input: task.input.clone(),
            evaluation: frozen.conditions_of(task, arm),
            paid_calls: money_usd > 0.0,
            remaining: Usage { tokens: limits.tokens.saturating_sub(spent.tokens), money_usd },
            timeout_ms,
        })
    }

    /// Records how a trial's command ended, charges what it used, and gives back the time that it
    /// did not.
    pub fn charge(
        self,
        order: &Order,
        ending: Ending,
        usage: Usage,
        took_ms: u64,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let (Some(trial), seen) = self.read_trial(&order.run)? else { return Ok(()) };
        let trial = Trial { ending, ..trial };
        self.put(&trial.evaluation, seen, &trial, batch, |it| {
            it.tokens = it.tokens.saturating_add(usage.tokens);
            it.money_usd += usage.money_usd.clamp(0.0, 1e12);
            it.milliseconds =
                it.milliseconds.saturating_sub(order.timeout_ms.saturating_sub(took_ms));
        })
    }

    /// Keeps a trial as it has now been judged, if the budget has room for that.
    pub fn keep(
        self,
        run: &str,
        trial: &Trial,
        limits: &Limits,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        match self.read_trial(run)? {
            (Some(kept), seen)
                if kept != *trial && self.spent(&trial.evaluation)?.has_room(limits, ROW_BYTES) =>
            {
                self.put(&trial.evaluation, seen, trial, batch, |_| {})
            }
            _ => Ok(()),
        }
    }

    /// The latest verdict on an evaluation.
    pub fn qualification(self, id: &Token) -> Result<Option<Qualification>, LedgerError> {
        Ok(read(self.0, REPORT, self.key(id))?.0)
    }

    /// Gives the verdict on the trials so far, and keeps it. Only an inconclusive one can change.
    pub fn conclude(
        self,
        frozen: &Frozen,
        batch: &mut Batch,
    ) -> Result<Qualification, LedgerError> {
        let id = &frozen.manifest.id;
        let (kept, seen) = read::<Qualification>(self.0, REPORT, self.key(id))?;
        let now = Qualification::of(frozen, &self.trials(id)?);
        match kept {
            Some(kept)
                if kept.verdict != Verdict::Inconclusive
                    || kept.trials_sha256 == now.trials_sha256 =>
            {
                Ok(kept)
            }
            _ => self.put(id, seen, &now, batch, |_| {}).map(|()| now),
        }
    }

    /// Whether an evaluation has been made void. The batch is made to depend on that.
    pub fn is_void(self, id: &Token, batch: &mut Batch) -> Result<bool, LedgerError> {
        let (void, seen) = read::<bool>(self.0, VOID, self.key(id))?;
        batch.require(seen);
        Ok(void.is_some())
    }

    /// Makes every evaluation void.
    pub fn void_all(self, batch: &mut Batch) -> Result<(), LedgerError> {
        self.all()?.iter().try_for_each(|it| self.void(&it.manifest.id, batch))
    }

    /// Makes void each evaluation that has one of these runs as a trial. Its budget stays spent.
    pub fn void_those_of(self, runs: &[String], batch: &mut Batch) -> Result<(), LedgerError> {
        let mut ids = BTreeSet::new();
        for run in runs {
            ids.extend(self.trial(run)?.map(|it| it.evaluation));
        }
        ids.iter().try_for_each(|id| self.void(id, batch))
    }

    fn void(self, id: &Token, batch: &mut Batch) -> Result<(), LedgerError> {
        match read::<bool>(self.0, VOID, self.key(id))? {
            (None, absent) => batch.put(absent, Vec::new(), &true),
            _ => Ok(()),
        }
    }

    /// Writes a row, and charges its bytes.
    fn put(
        self,
        id: &Token,
        seen: Version,
        row: &impl Serialize,
        batch: &mut Batch,
        also: impl FnOnce(&mut Spent),
    ) -> Result<(), LedgerError> {
        let body = serde_json::to_vec(row).unwrap_or_default();
        self.spend(id, batch, |spent| {
            spent.disk_bytes += body.len() as u64;
            also(spent);
        })?;
        batch.put_bytes(seen, vec![self.key(id)], body);
        Ok(())
    }

    fn spend(
        self,
        id: &Token,
        batch: &mut Batch,
        change: impl FnOnce(&mut Spent),
    ) -> Result<(), LedgerError> {
        let (spent, seen) = read(self.0, BUDGET, self.key(id))?;
        let mut spent = spent.unwrap_or_default();
        change(&mut spent);
        batch.put(seen, Vec::new(), &spent)
    }

    fn read_trial(self, run: &str) -> Result<(Option<Trial>, Version), LedgerError> {
        read(self.0, TRIAL, self.0.key_for(TRIAL, run.as_bytes()))
    }

    fn key(self, name: &Token) -> Key {
        self.0.key_for(FROZEN, name.as_str().as_bytes())
    }
}
