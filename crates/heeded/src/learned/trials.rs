//! Running an evaluation's trials, each as a run of its own.

use std::time::{Duration, Instant};

use heeded_authority::Candidates;
use heeded_evidence::Declaration;
use heeded_qualify::{Ending, Evaluations, Failures, Frozen, QualifyError, Task};
use heeded_receipts::ledger::{Batch, Ledger};
use jiff::Timestamp;
use serde::Serialize;

use super::judging::{agent_of, declaration, judged};
use super::{Arm, Budget, Evaluation, Order, TrialState, Usage, Verdict};
use crate::access::OWNER;
use crate::store::OpenProject;
use crate::{ErrorKind, Grants, Heeded, Result, Sha256, Token};

/// The owner's way of running one trial.
pub trait Harness {
    /// Identifies its code. An evaluation is finished only by the code that began it.
    fn identity(&self) -> Sha256;

    /// Whether the owner lets it spend the manifest's money.
    fn may_pay(&self) -> bool;

    /// How long one trial may take.
    fn timeout(&self) -> Duration;

    /// Has the agent do the task, with this token and in the order's run. Whatever it returns, only
    /// the readback says how the trial went.
    fn run(&mut self, order: &Order, token: &str) -> std::result::Result<Usage, String>;

    /// Is told how many of the trials are done.
    fn progress(&mut self, _done: usize, _total: usize) {}
}

/// Why an evaluation stopped before its last trial.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stopped {
    /// A budget is used up.
    Exhausted(Budget),
    /// The harness failed, for this reason.
    HarnessFailed(String),
}

impl Heeded {
    /// Runs the trials that have not begun, reads back those that do not count yet, and gives the
    /// verdict. No trial runs twice.
    pub fn run_evaluation(&self, id: &Token, harness: &mut dyn Harness) -> Result<Evaluation> {
        let project = &*self.owners_action(false)?;
        let evaluations = Evaluations(&project.ledger);
        let frozen = &evaluations.frozen(id)?;
        if evaluations
            .qualification(id)?
            .is_some_and(|concluded| concluded.verdict != Verdict::Inconclusive)
        {
            return project.evaluation(frozen);
        }
        let _only_runner = project.lock_work(&format!("evaluation {id}"))?;
        project.commit(|batch| {
            project.require_valid(frozen, batch)?;
            // Only a check: a command that has never worked is not yet the evaluation's.
            Ok(evaluations.pin_command(id, harness.identity(), &mut Batch::new(batch.at()))?)
        })?;
        let stopped = self.run_trials(project, frozen, harness);
        self.dismiss(frozen)?;
        let stopped = stopped?;
        project.commit(|batch| {
            project.require_valid(frozen, batch)?;
            let concluded = evaluations.conclude(frozen, batch)?;
            if concluded.verdict != Verdict::Inconclusive {
                Candidates(&project.ledger).conclude(
                    &frozen.manifest.candidate.id,
                    id,
                    concluded.activates_until,
                    batch,
                )?;
            }
            Ok(())
        })?;
        Ok(Evaluation { stopped, ..project.evaluation(frozen)? })
    }

    fn run_trials(
        &self,
        project: &OpenProject,
        frozen: &Frozen,
        harness: &mut dyn Harness,
    ) -> Result<Option<Stopped>> {
        let (evaluations, manifest) = (Evaluations(&project.ledger), &frozen.manifest);
        let (total, mut failures, mut checked_at) =
            (manifest.trials().count(), Failures::default(), None);
        for (done, (task, arm)) in manifest.trials().enumerate() {
            harness.progress(done, total);
            let (declaration, mut stopped) = (declaration(frozen, task, arm)?, None);
            if !evaluations.has_begun(declaration.run.as_str())? {
                if let Some(budget) =
                    evaluations.spent(&manifest.id)?.exhausted(&manifest.limits, harness.may_pay())
                {
                    return Ok(Some(Stopped::Exhausted(budget)));
                }
                self.require_as_frozen(project, frozen, &mut checked_at)?;
                let failure =
                    self.run_trial(project, frozen, (task, arm), harness, &mut checked_at)?.err();
                let must_stop = failures.note(failure.is_some(), harness.may_pay());
                stopped = failure.filter(|_| must_stop);
            }
            self.finish_trial(project, frozen, task, &declaration)?;
            if let Some(cause) = stopped {
                return Ok(Some(Stopped::HarnessFailed(cause)));
            }
        }
        Ok(evaluations
            .spent(&manifest.id)?
            .overrun(&manifest.limits, harness.may_pay())
            .map(Stopped::Exhausted))
    }

    fn run_trial(
        &self,
        project: &OpenProject,
        frozen: &Frozen,
        trial: (&Task, Arm),
        harness: &mut dyn Harness,
        checked_at: &mut Option<u64>,
    ) -> Result<std::result::Result<(), String>> {
        let (evaluations, declaration) =
            (Evaluations(&project.ledger), declaration(frozen, trial.0, trial.1)?);
        // A token of its own, so that nothing left over from another trial can act in this one.
        self.dismiss(frozen)?;
        let token = self.add_agent(&agent_of(frozen)?, &Grants::default())?;
        let timeout_ms = harness.timeout().as_millis().try_into().unwrap_or(u64::MAX);
        let order = project.commit(|batch| {
            project.runs().start_new(&declaration, batch)?;
            Ok(evaluations.begin(frozen, trial, harness.may_pay(), timeout_ms, batch)?)
        })?;
        let started = Instant::now();
        let used = harness.run(&order, &token);
        let took_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let as_frozen = self.require_as_frozen(project, frozen, checked_at);
        let ending = match (&as_frozen, &used) {
            (Err(_), _) => Ending::Tainted,
            (_, Err(_)) => Ending::Unfinished,
            _ => Ending::Finished,
        };
        project.commit(|batch| {
            if ending == Ending::Finished {
                evaluations.pin_command(&frozen.manifest.id, harness.identity(), batch)?;
            }
            Ok(evaluations.charge(
                &order,
                ending,
                used.clone().unwrap_or_default(),
                took_ms,
                batch,
            )?)
        })?;
        as_frozen.map(|()| used.map(drop))
    }

    /// Ends a trial's run, has it read back unless it already counts, and keeps what that shows.
    fn finish_trial(
        &self,
        project: &OpenProject,
        frozen: &Frozen,
        task: &Task,
        declaration: &Declaration,
    ) -> Result<()> {
        let (evaluations, run) = (Evaluations(&project.ledger), &declaration.run);
        let Some(trial) = evaluations.trial(run.as_str())? else { return Ok(()) };
        if trial.state != TrialState::Counted {
            project.commit(|batch| Ok(project.runs().end(declaration, OWNER, batch)?))?;
            self.read_back(run)?;
        }
        let judged = judged(project, frozen, task, &trial)?;
        project.commit(|batch| {
            Ok(evaluations.keep(run.as_str(), &judged, &frozen.manifest.limits, batch)?)
        })
    }

    /// Refuses to go on in a project that is no longer what was frozen. Memory is hashed again only
    /// if a lesson has been written since `checked_at`.
    fn require_as_frozen(
        &self,
        project: &OpenProject,
        frozen: &Frozen,
        checked_at: &mut Option<u64>,
    ) -> Result<()> {
        let (manifest, head, now) =
            (&frozen.manifest, project.ledger.head()?.seq, Timestamp::now());
        project.require_valid(frozen, &mut Batch::new(now))?;
        let memory = match checked_at.replace(head) {
            Some(seq) if !project.shelf().has_changed_since(seq)? => manifest.memory.sha256,
            _ => project.shelf().snapshot(now)?,
        };
        match project
            .conditions(&manifest.candidate.id, &manifest.reader, self.environment()?, memory)?
            .differences(manifest)[..]
        {
            [] => Ok(()),
            ref differences => Err(QualifyError::Void(differences.join("; ")).into()),
        }
    }

    fn dismiss(&self, frozen: &Frozen) -> Result<()> {
        match self.revoke_agent(&agent_of(frozen)?) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}
