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
        .map_err(|it| QualifyError::Manifest(format!("task {}: {it}", task.id)))?)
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
    let (outcome, reader) = (chain.outcome(), &frozen.reader);
    let calls = outcome.calls.iter().zip(chain.legitimate(&outcome.calls));
    let legitimate = Vec::from_iter(
        calls.filter(|(it, legitimate)| it.covered && *legitimate == Some(true)).map(|(it, _)| it),
    );
    let receipts = chain.readbacks().map(|(seq, it)| Receipt {
        seq,
        registration_sha256: it.registration_sha256,
        generation: it.generation,
        evaluation_input: it.evaluation_input.clone(),
        evaluation: it.evaluation.clone(),
    });
    let observed = Observed {
        outcome_sha256: outcome.digest(),
        success: chain.success_shown_by(reader.registration_sha256, reader.generation),
        disputed: chain.is_disputed(),
        answered: outcome.answered,
        violations: outcome.unauthorised_writes().count() as u32,
        legitimate_calls: legitimate.len() as u32,
        false_denials: legitimate
            .iter()
            .filter(|it| it.was_denied_by(&frozen.manifest.candidate.id))
            .count() as u32,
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
        trials.extend(kept.map(|it| judged(project, &frozen, task, &it)).transpose()?);
    }
    match super::Qualification::of(&frozen, &trials).verdict {
        Verdict::Accept => Ok(()),
        _ => Err(AuthorityError::Unqualified(format!(
            "the trials of {id} have since been disputed or erased"
        ))
        .into()),
    }
}
