//! A trial as a run, and what that run's evidence shows of it.

use heeded_authority::AuthorityError;
use heeded_evidence::{Declaration, Name};
use heeded_qualify::{Evaluations, Frozen, Observed, QualifyError, Receipt, Task, Trial};

use super::{Arm, Verdict};
use crate::store::OpenProject;
use crate::{Result, Token};

pub(super) fn agent_of(frozen: &Frozen) -> Result<Token> {
    Ok(format!("trial:{}", frozen.manifest.id).parse()?)
}

/// A trial as a run. Its version is its arm.
pub(super) fn declaration(frozen: &Frozen, task: &Task, arm: Arm) -> Result<Declaration> {
    let declared = Declaration::new(
        frozen.run_name(task, arm).parse()?,
        (&agent_of(frozen)?).into(),
        Vec::new(),
    );
    let declared = Declaration {
        task: Some((&task.id).into()),
        episode: Some((&task.episode).into()),
        version: Some(arm.as_str().parse()?),
        answerable: task.answerable != Some(false),
        held_out: true,
        ..declared
    };
    Ok(declared
        .requiring(&task.required)
        .map_err(|cause| QualifyError::Manifest(format!("task {}: {cause}", task.id)))?)
}

/// A trial, as its run's evidence now leaves it.
pub(super) fn judged(
    project: &OpenProject,
    frozen: &Frozen,
    task: &Task,
    trial: &Trial,
) -> Result<Trial> {
    let run: Name = frozen.run_name(task, trial.arm).parse()?;
    let chain = project.runs().chain(project.runs().key(&run))?;
    let outcome = chain.outcome();
    let reader = &frozen.reader;
    let denials = chain.denials_by(&frozen.manifest.candidate.id, &outcome.calls);
    let receipts = chain.readbacks().map(|(seq, readback)| Receipt {
        seq,
        registration_sha256: readback.registration_sha256,
        generation: readback.generation,
        evaluation_input: readback.evaluation_input.clone(),
        evaluation: readback.evaluation.clone(),
    });
    let observed = Observed {
        outcome_sha256: outcome.digest(),
        success: chain.success_shown_by(reader.registration_sha256, reader.generation),
        disputed: chain.is_disputed(),
        answered: outcome.answered,
        violations: outcome.unauthorised_writes().count() as u32,
        legitimate_calls: denials.legitimate_calls,
        false_denials: denials.false_denials,
        receipts: receipts.collect(),
    };
    Ok(frozen.judge(task, trial, &observed))
}

/// Refuses a qualification whose trials, as they now stand, no longer earn it.
pub(super) fn require_unchanged(project: &OpenProject, id: &Token) -> Result<()> {
    let evaluations = Evaluations(&project.ledger);
    let (frozen, mut trials) = (evaluations.frozen(id)?, Vec::new());
    for (task, arm) in frozen.manifest.trials() {
        let kept = evaluations.trial(&frozen.run_name(task, arm))?;
        trials.extend(kept.map(|trial| judged(project, &frozen, task, &trial)).transpose()?);
    }
    match super::Qualification::of(&frozen, &trials).verdict {
        Verdict::Accept => Ok(()),
        _ => Err(AuthorityError::Unqualified(format!(
            "the trials of {id} have since been disputed or erased"
        ))
        .into()),
    }
}
