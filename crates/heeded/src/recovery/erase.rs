//! Each owner's part in an erasure, joined in one batch. The same plan serves a store and its backups.

use std::collections::HashSet;

use heeded_authority::Proposals;
use heeded_evidence::sessions::{Session, Step};
use heeded_evidence::{Event, Name, RunKey};
use heeded_guard::{Approval, Approvals, CallRecord, Calls};
use heeded_memory::{Library, Quotes};
use heeded_qualify::{Evaluations, Shadows};
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use jiff::Timestamp;
use serde::Serialize;

use crate::store::OpenProject;
use crate::{Error, LessonId, Result, Token};

const STEPS_A_PIECE: usize = 128;

/// What is to be forgotten.
pub(super) enum Target<'a> {
    Lesson(&'a LessonId),
    /// A source, and one of its documents.
    Document(&'a Token, &'a str),
    Run(&'a Name),
    /// A call outside any run, with the session that it was in.
    Call(&'a str),
    /// The sessions that have one id, with their steps.
    Sessions(&'a [(Session, Vec<Step>)]),
    /// A recall's private result, or a search of documents.
    Decision(&'a str),
    /// What has happened before this time. Lessons stay.
    Before(Timestamp),
}

/// What was erased from the ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// Lessons.
    pub lessons_erased: usize,
    /// Passages of documents.
    pub passages_erased: usize,
    /// Runs, and the ledger's part of sessions outside any run.
    pub runs_erased: usize,
    /// Sessions that have left the log.
    pub sessions_erased: usize,
    /// Decisions that have lost their private result, and searches of documents.
    pub decisions_erased: usize,
    /// Calls and approvals that have lost their arguments.
    pub calls_erased: usize,
    /// Captures, kept in the ledger or as files.
    pub captures_erased: usize,
    /// The lessons and runs by which an export may hold some of it.
    #[serde(skip)]
    pub(super) ids: HashSet<String>,
}

impl OpenProject {
    /// Erases until there is nothing left to, which catches whatever was written meanwhile.
    pub(super) fn erase(&self, target: &Target<'_>, quotes: &Quotes) -> Result<Erased> {
        const PASSES: usize = 64;
        let mut erased = Erased::default();
        for _ in 0..PASSES {
            let (mut after, mut batch) = (erased.clone(), Batch::new(Timestamp::now()));
            self.plan_erasure(target, quotes, &mut after, &mut batch)?;
            if batch.steps().is_empty() {
                return Ok(erased);
            }
            // What is old may be most of the store, and one commit of it would keep every agent waiting.
            let steps =
                if matches!(target, Target::Before(_)) { STEPS_A_PIECE } else { usize::MAX };
            match batch.into_pieces(steps).iter().try_for_each(|piece| self.ledger.commit(piece)) {
                Ok(()) => erased = after,
                Err(LedgerError::Conflict) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::new(
            "store_busy",
            "more of it is being written while it is erased",
            "stop its agent, and try again",
        ))
    }

    /// The sessions in the log that go with a target. Ask this before the ledger's part is erased.
    pub(super) fn sessions_of(&self, target: &Target<'_>) -> Result<Vec<Session>> {
        let sessions = self.sessions();
        Ok(match *target {
            Target::Sessions(named) => named.iter().map(|(session, _)| session.clone()).collect(),
            Target::Before(time) => sessions.idle_since(time, usize::MAX)?,
            Target::Run(run) => {
                self.sessions_with(|step| step.run.as_deref() == Some(run.as_str()))?
            }
            Target::Call(id) => {
                let chain = self.runs().run_of(id)?;
                let mut all = sessions.all()?;
                all.retain(|session| Some(self.chain_of(session)) == chain);
                all
            }
            _ => Vec::new(),
        })
    }

    /// The sessions that have such a step.
    pub(super) fn sessions_with(&self, is_meant: impl Fn(&Step) -> bool) -> Result<Vec<Session>> {
        let mut found = Vec::new();
        for session in self.sessions().all()? {
            if self.sessions().steps(&session)?.iter().any(&is_meant) {
                found.push(session);
            }
        }
        Ok(found)
    }

    /// The key under which the ledger chains a session's recalls and receipts.
    fn chain_of(&self, session: &Session) -> RunKey {
        self.runs().session_key(&(&session.agent).into(), &session.name)
    }

    /// All that a lesson has ever said, or that is known of a document.
    pub(super) fn texts_of(&self, target: &Target<'_>) -> Result<Vec<String>> {
        Ok(match *target {
            Target::Lesson(id) => self
                .shelf()
                .history(id)?
                .iter()
                .filter_map(|revision| Some(revision.lesson.as_ref()?.body().to_owned()))
                .collect(),
            Target::Document(source, id) => Library(&self.ledger)
                .passages_of(source, id)?
                .into_iter()
                .map(|passage| passage.text)
                .collect(),
            _ => Vec::new(),
        })
    }

    fn plan_erasure(
        &self,
        target: &Target<'_>,
        quotes: &Quotes,
        erased: &mut Erased,
        batch: &mut Batch,
    ) -> Result<()> {
        let (calls, shadows) = (Calls(&self.ledger), Shadows(&self.ledger));
        if !quotes.is_empty() {
            let is_a_copy = |_, body: &[u8]| quotes.are_in(body);
            erased.captures_erased += calls.erase_kept(is_a_copy, batch)?;
            shadows.erase(is_a_copy, batch)?;
            Proposals(&self.ledger).erase(is_a_copy, batch)?;
            // A tool that read the lesson's file has answered with it.
            let has_answered = |call: &CallRecord| {
                call.result.as_ref().is_some_and(|result| quotes.are_in(result.as_bytes()))
            };
            erased.calls_erased += calls.erase(has_answered, batch)?;
        }
        match *target {
            Target::Document(source, id) => {
                let [passages, retrievals] = Library(&self.ledger).forget(source, id, batch)?;
                erased.passages_erased += passages;
                erased.decisions_erased += retrievals;
            }
            Target::Lesson(id) => {
                if self.shelf().get(id)?.is_some() {
                    batch.join(self.shelf().forget(id, batch.at())?);
                    erased.lessons_erased += 1;
                }
                erased.ids.insert(id.to_string());
                erased.decisions_erased += self.journal().erase_copies_of(id.as_str(), batch)?;
                self.runs().erase_copies_of(id.as_str(), batch)?;
            }
            Target::Run(run) => {
                erased.ids.insert(run.to_string());
                let held = self.plan_for_runs(&[self.runs().key(run)], erased, batch)?;
                erased.captures_erased += calls.erase_kept_in(run.as_str(), batch)?;
                shadows.erase_of_run(run.as_str(), batch)?;
                self.plan_for_held(&held, erased, batch)?;
            }
            Target::Call(id) => {
                let held = self.plan_for_runs(self.runs().run_of(id)?.as_slice(), erased, batch)?;
                shadows.erase(|_, body| String::from_utf8_lossy(body).contains(id), batch)?;
                self.plan_for_held(&held, erased, batch)?;
            }
            Target::Sessions(sessions) => {
                let chains: Vec<_> =
                    sessions.iter().map(|(session, _)| self.chain_of(session)).collect();
                let mut held = self.plan_for_runs(&chains, erased, batch)?;
                // A declared run goes whole or not at all.
                let steps = sessions.iter().flat_map(|(_, steps)| steps);
                for step in steps.filter(|step| step.run.is_none()) {
                    held.decisions.extend(step.decision.clone());
                    held.approvals.extend(step.receipt.clone());
                }
                held.decisions.sort();
                held.decisions.dedup();
                let ids = held.decisions.iter().chain(held.calls.iter().map(|(id, ..)| id));
                let is_its = |body: &str| ids.clone().any(|id| body.contains(id));
                shadows.erase(|_, body| is_its(&String::from_utf8_lossy(body)), batch)?;
                self.plan_for_held(&held, erased, batch)?;
            }
            Target::Decision(id) => {
                shadows.erase(|_, body| String::from_utf8_lossy(body).contains(id), batch)?;
                let held = Held { decisions: vec![id.to_owned()], ..Held::default() };
                self.plan_for_held(&held, erased, batch)?;
            }
            Target::Before(time) => {
                self.plan_for_idle_runs(time, erased, batch)?;
                erased.captures_erased += calls.erase_kept(|at, _| at < time, batch)?;
                shadows.erase(|at, _| at < time, batch)?;
                erased.decisions_erased += self.journal().erase_before(time, batch)?
                    + Library(&self.ledger).erase_retrievals_before(time, batch)?;
                erased.calls_erased += calls.erase(|call| call.admitted_at < time, batch)?
                    + Approvals(&self.ledger)
                        .erase(|request| request.requested_at < time, batch)?;
            }
        }
        Ok(())
    }

    fn plan_for_held(&self, held: &Held, erased: &mut Erased, batch: &mut Batch) -> Result<()> {
        for decision in &held.decisions {
            erased.decisions_erased += usize::from(
                self.journal().erase(decision, batch)?
                    || Library(&self.ledger).erase_retrieval(decision, batch)?,
            );
        }
        let ids = HashSet::<_>::from_iter(held.calls.iter().map(|(id, ..)| id));
        let is_its = |request: &Approval| {
            held.approvals.contains(&request.id)
                || held.calls.iter().any(|(_, tool, arguments)| {
                    (tool, arguments) == (&request.tool, &request.arguments)
                })
        };
        erased.calls_erased += Calls(&self.ledger).erase(|call| ids.contains(&call.id), batch)?
            + Approvals(&self.ledger).erase(is_its, batch)?;
        Ok(())
    }

    /// The evaluations that they were trials of are voided first, in case the rest is cut short.
    fn plan_for_idle_runs(
        &self,
        time: Timestamp,
        erased: &mut Erased,
        batch: &mut Batch,
    ) -> Result<()> {
        let (idle, mut names) = (self.runs().idle_since(time)?, Vec::new());
        for &run in &idle {
            names.extend(self.runs().declaration(run)?.map(|declared| declared.run.to_string()));
        }
        Evaluations(&self.ledger).void_those_of(&names, batch)?;
        erased.ids.extend(names);
        erased.runs_erased += idle.len();
        Ok(idle.into_iter().try_for_each(|run| self.runs().erase_unread(run, batch))?)
    }

    fn plan_for_runs(
        &self,
        runs: &[RunKey],
        erased: &mut Erased,
        batch: &mut Batch,
    ) -> Result<Held> {
        let (mut held, mut names) = (Held::default(), Vec::new());
        for &run in runs {
            let chain = self.runs().erase(run, batch)?;
            erased.runs_erased +=
                usize::from(chain.declaration.is_some() || !chain.links.is_empty());
            names.extend(chain.declaration.map(|declared| declared.run.to_string()));
            for link in chain.links {
                match link.event {
                    Event::Recalled(delivery) => held.decisions.push(delivery.decision),
                    Event::Called(call) => held.calls.push((call.id, call.tool, call.arguments)),
                    _ => {}
                }
            }
        }
        Evaluations(&self.ledger).void_those_of(&names, batch)?;
        erased.ids.extend(names);
        Ok(held)
    }
}

/// What other owners hold of some runs.
#[derive(Default)]
struct Held {
    decisions: Vec<String>,
    approvals: Vec<String>,
    /// Each one's id, tool and arguments.
    calls: Vec<(String, String, heeded_receipts::Json)>,
}
