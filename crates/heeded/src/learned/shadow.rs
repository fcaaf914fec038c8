//! Putting a candidate in shadow, and trying it on what is on record.

use heeded_authority::Candidates;
use heeded_qualify::Shadows;

use super::{CandidateView, Sample};
use crate::{Heeded, Result, Token};

impl Heeded {
    /// Puts a reviewed candidate in shadow, where it is tried on live calls or recalls. It is also
    /// tried on these samples and, with `on_runs`, on the project's runs that are not held out.
    pub fn shadow(&self, id: &Token, samples: &[Sample], on_runs: bool) -> Result<CandidateView> {
        self.shadow_shown(id, None, samples, on_runs)
    }

    /// The same, on condition that the candidate's digest starts with `shown`.
    pub fn shadow_shown(
        &self,
        id: &Token,
        shown: Option<&str>,
        samples: &[Sample],
        on_runs: bool,
    ) -> Result<CandidateView> {
        let project = &*self.owners_action(false)?;
        let candidates = Candidates(&project.ledger);
        let candidate = project.commit(|batch| {
            candidates.require_shown(id, shown, batch)?;
            if candidates.get(id)?.draft.is_about_actions() {
                let message = format!("{id} is an action rule, which is not shadowed or evaluated");
                return Err(crate::Error::new(
                    "rule_invalid",
                    message,
                    "`heeded rule mandate` puts it in force",
                ));
            }
            Ok(candidates.shadow(id, project, batch)?)
        })?;
        let mut recorded = Vec::from_iter(
            (1..).zip(samples).map(|(at, sample)| (format!("line {at}"), sample.clone(), None)),
        );
        for score in if on_runs { self.runs(None, 0, usize::MAX)?.runs } else { Vec::new() } {
            let chain = project.declared(&score.run.parse()?)?;
            if chain.declaration.as_ref().is_some_and(|declared| declared.held_out) {
                continue;
            }
            let calls = chain.invocations();
            for (legitimate, call) in chain.legitimate(&calls).into_iter().zip(calls) {
                let of = if project.runs().run_of(&call.id)?.is_some() {
                    call.id
                } else {
                    format!("{} in {}", call.id, score.run)
                };
                recorded.push((
                    of,
                    Sample::Call { tool: call.tool, arguments: call.arguments, legitimate },
                    Some(score.run.clone()),
                ));
            }
            for (_, delivery) in chain.deliveries() {
                let private = project
                    .journal()
                    .find(&delivery.decision)?
                    .and_then(|entry| project.journal().inspect(&entry));
                let question = private.and_then(|decision| decision.queries().first().cloned());
                recorded.extend(question.map(|question| {
                    (delivery.decision.clone(), Sample::Question(question), Some(score.run.clone()))
                }));
            }
        }
        project.commit(|batch| {
            for (of, sample, run) in &recorded {
                let seen = project.try_on(&candidate, of, sample)?;
                seen.map_or(Ok(()), |observation| {
                    Shadows(&project.ledger).add(
                        candidate.sha256,
                        observation,
                        run.as_deref(),
                        batch,
                    )
                })?;
            }
            Ok(())
        })?;
        project.view_of(candidate)
    }
}
