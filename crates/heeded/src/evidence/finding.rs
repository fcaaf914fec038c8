//! Looking for runs, and for what the owner decided in one.

use std::collections::{BTreeMap, HashMap};

use heeded_guard::{Approval, Approvals};
use heeded_qualify::Evaluations;

use super::{Run, Score, Standing};
use crate::{Heeded, Result, Token};

/// Which runs are wanted. The default is all, with each evaluation's trials folded together.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunFilter {
    /// Only those of this standing.
    pub standing: Option<Standing>,
    /// Only this agent's.
    pub agent: Option<String>,
    /// Only those with each of these words in their name, task or agent, whatever the case.
    pub words: String,
    /// Only this evaluation's trials, each by itself.
    pub evaluation: Option<Token>,
}

/// One row of a list of runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum RunRow {
    /// A run.
    Run(Box<Score>),
    /// An evaluation, and how many of its trials have each standing.
    Trials(Token, BTreeMap<Standing, u64>),
}

impl RunFilter {
    fn admits(&self, score: &Score) -> bool {
        let has_the_words = || {
            let names = format!("{} {} {}", score.run, score.task, score.agent).to_lowercase();
            self.words.to_lowercase().split_whitespace().all(|word| names.contains(word))
        };
        self.standing.is_none_or(|wanted| wanted == score.standing)
            && self.agent.as_ref().is_none_or(|wanted| *wanted == score.agent)
            && (self.words.is_empty() || has_the_words())
    }
}

impl Heeded {
    /// How many rows a filter gives, and a page of them, newest first.
    pub fn find_runs(
        &self,
        filter: &RunFilter,
        skip: usize,
        limit: usize,
    ) -> Result<(usize, Vec<RunRow>)> {
        let project = self.owners_view()?;
        let evaluations = Evaluations(&project.ledger);
        let is_by_standing_alone =
            *filter == RunFilter { standing: filter.standing, ..RunFilter::default() };
        if is_by_standing_alone && !evaluations.has_trials()? {
            // That has an index, so no other run is read.
            let list = self.runs(filter.standing, skip, limit)?;
            return Ok((
                list.total as usize,
                list.runs.into_iter().map(|run| RunRow::Run(run.into())).collect(),
            ));
        }
        let evaluation_of = |run: &str| {
            run.contains('/').then(|| Some(evaluations.trial(run).ok()??.evaluation))?
        };
        project.with_scoreboard(|board| {
            let (mut total, mut page, mut places) = (0, Vec::new(), HashMap::new());
            board.visit(&project.ledger, |score| {
                if !filter.admits(&score) {
                    return;
                }
                let folded_into = match (evaluation_of(&score.run), &filter.evaluation) {
                    (its, None) => its,
                    (its, wanted) if its == *wanted => None,
                    _ => return,
                };
                let place =
                    folded_into.clone().map_or(total, |id| *places.entry(id).or_insert(total));
                let standing = score.standing;
                if place == total {
                    total += 1;
                    let row = folded_into.map_or_else(
                        || RunRow::Run(score.into()),
                        |id| RunRow::Trials(id, BTreeMap::new()),
                    );
                    page.extend((place >= skip && page.len() < limit).then_some(row));
                }
                if let Some(RunRow::Trials(_, standings)) =
                    place.checked_sub(skip).and_then(|at| page.get_mut(at))
                {
                    *standings.entry(standing).or_default() += 1;
                }
            })?;
            Ok((total, page))
        })
    }

    /// The requests for approval that a run's calls made or met.
    pub fn approvals_in(&self, run: &Run) -> Result<Vec<Approval>> {
        let (Some(first), Some(last)) = (run.events.first(), run.events.last()) else {
            return Ok(Vec::new());
        };
        // An event's time is kept to the millisecond.
        let ended = last.at.as_millisecond();
        let is_its = |request: &Approval| {
            request.requested_at.as_millisecond() <= ended
                && request.expires_at >= first.at
                && run
                    .declaration
                    .as_ref()
                    .is_none_or(|declared| declared.agent.as_str() == request.agent.as_str())
                && run.outcome.calls.iter().any(|call| {
                    let has_met_it =
                        call.refused.is_some() || request.call.as_ref() == Some(&call.id);
                    has_met_it && call.tool == request.tool && call.arguments == request.arguments
                })
                && request.call.as_ref().is_none_or(|id| {
                    request.requested_at >= first.at
                        || run.outcome.calls.iter().any(|call| call.id == *id)
                })
        };
        Ok(Approvals(&self.owners_view()?.ledger).all_where(is_its)?)
    }
}
