//! Declaring, reporting, importing, disputing and counting runs.

use heeded_evidence::recorded::Recorded;
use heeded_receipts::ledger::{Head, Ledger};
use serde::{Deserialize, Serialize};

use super::{Declaration, Dimension, Event, Metrics, Name, Opinion, Report, Run, Score, Standing};
use crate::Result;
use crate::access::{Access, Heeded};

/// What an import came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Imported {
    /// New runs.
    pub added: usize,
    /// Known runs with a new report.
    pub revised: usize,
    /// Runs that were there just so.
    pub unchanged: usize,
}

/// A page of runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunList {
    /// How many there are on all pages.
    pub total: u64,
    /// This page's, newest first.
    pub runs: Vec<Score>,
}

/// How far a ledger had come when its runs were counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standpoint(Head);

impl Access<'_> {
    pub(crate) fn start_run(&self, declaration: &Declaration) -> Result<()> {
        self.task_host()?;
        self.project.commit(|batch| Ok(self.project.runs().start(declaration, batch)?))
    }

    pub(crate) fn report_run(&self, run: &Name, report: Report) -> Result<Run> {
        let host = self.task_host()?;
        let key = self.project.declared(run)?.key;
        let event = Event::Reported(report);
        self.project.commit(|batch| Ok(self.project.runs().add(key, host, &event, batch)?))?;
        self.project.run(run)
    }

    pub(crate) fn end_run(&self, run: &Name) -> Result<Run> {
        let host = self.task_host()?;
        if let Some(declaration) = &self.project.declared(run)?.declaration {
            self.project
                .commit(|batch| Ok(self.project.runs().end(declaration, host, batch)?))?;
        }
        self.project.run(run)
    }

    pub(crate) fn import_runs(&self, recorded: &[Recorded]) -> Result<Imported> {
        let host = self.task_host()?;
        let project = &self.project;
        let runs = project.runs();
        let imported = project.commit(|batch| {
            let mut imported = Imported::default();
            for Recorded { declaration, report } in recorded {
                let (key, is_new) = (runs.key(&declaration.run), runs.declare(declaration, batch)?);
                let is_revised = runs.add(key, host, &Event::Reported(report.clone()), batch)?;
                runs.end(declaration, host, batch)?;
                match (is_new, is_revised) {
                    (true, _) => imported.added += 1,
                    (false, true) => imported.revised += 1,
                    (false, false) => imported.unchanged += 1,
                }
            }
            Ok(imported)
        })?;
        // This only spares the next report the wait. If it fails, that report says why.
        let _ = project.with_scoreboard(|board| board.catch_up(&project.ledger));
        Ok(imported)
    }

    pub(crate) fn show_run(&self, run: &Name) -> Result<Run> {
        self.task_viewer()?;
        self.project.run(run)
    }
}

impl Heeded {
    /// Declares a run. Until it ends, or another starts, its agent's recalls and calls join it.
    pub fn start_run(&self, declaration: &Declaration) -> Result<()> {
        self.access_to_write()?.start_run(declaration)
    }

    /// Records a host's account of a run. The same again changes nothing, and another replaces it
    /// as a new revision.
    pub fn report_run(&self, run: &Name, report: Report) -> Result<Run> {
        self.access()?.report_run(run, report)
    }

    /// Records that a run is over.
    pub fn end_run(&self, run: &Name) -> Result<Run> {
        self.access()?.end_run(run)
    }

    /// Keeps runs that were recorded elsewhere, all or none.
    pub fn import_runs(&self, recorded: &[Recorded]) -> Result<Imported> {
        self.access_to_write()?.import_runs(recorded)
    }

    /// A run, from what it required to what was verified.
    pub fn run(&self, run: &Name) -> Result<Run> {
        self.access()?.show_run(run)
    }

    /// A page of the runs of one standing, or of all.
    pub fn runs(&self, standing: Option<Standing>, skip: usize, limit: usize) -> Result<RunList> {
        let project = self.owners_view()?;
        let (total, runs) =
            project.with_scoreboard(|board| board.list(&project.ledger, standing, skip, limit))?;
        Ok(RunList { total, runs })
    }

    /// The metrics of the project's runs that `wanted` accepts.
    pub fn report(&self, by: &[Dimension], wanted: impl Fn(&Score) -> bool) -> Result<Metrics> {
        let project = self.owners_view()?;
        project.with_scoreboard(|board| board.metrics(&project.ledger, by, &wanted))
    }

    /// Where the ledger stands now, unless no run has changed since then, so that a report still holds.
    pub fn runs_changed_since(&self, then: Option<Standpoint>) -> Result<Option<Standpoint>> {
        let project = self.owners_view()?;
        let now = project.ledger.head()?;
        let is_same = match then {
            Some(Standpoint(then)) if then.epoch == now.epoch => {
                !project.runs().has_changed_since(then.seq)?
            }
            _ => false,
        };
        Ok((!is_same).then_some(Standpoint(now)))
    }

    /// Records a person's view. It decides only what the evidence leaves open, and never verifies.
    pub fn attest(&self, run: &Name, person: &Name, opinion: Opinion) -> Result<Run> {
        self.add_as_person(run, person, &Event::Attested(opinion))
    }

    /// Contests a run. It is no success until that is resolved.
    pub fn dispute(&self, run: &Name, person: &Name, reason: &str) -> Result<Run> {
        self.add_as_person(run, person, &Event::Disputed { reason: reason.to_owned() })
    }

    /// Settles a run's disputes so far, in a person's name. They stay on record.
    pub fn resolve_dispute(
        &self,
        run: &Name,
        person: &Name,
        success: bool,
        reason: &str,
    ) -> Result<Run> {
        let project = self.owners_action(false)?;
        project.declared(run)?;
        project
            .commit(|batch| Ok(project.runs().resolve(run, person, success, reason, batch)?))?;
        project.run(run)
    }

    fn add_as_person(&self, run: &Name, person: &Name, event: &Event) -> Result<Run> {
        let project = self.owners_action(false)?;
        let key = project.declared(run)?.key;
        project.commit(|batch| Ok(project.runs().add(key, person.as_str(), event, batch)?))?;
        project.run(run)
    }
}
