//! Restoring the store, and reconciling each project afterwards.

use std::path::Path;

use heeded_authority::{AuthorityError, Consents, Directory, MeasureKind, OwnerLock, Policy};
use heeded_guard::{Approvals, Calls};
use heeded_qualify::Evaluations;
use heeded_store::Store;
use serde::Serialize;

use super::{Recovery, Restored, StoreKey};
use crate::store::OpenProject;
use crate::{Heeded, Project, Result, Token};

/// What reconciling a project has taken out of force.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Reconciled {
    /// False when there was nothing to reconcile.
    pub reconciled: bool,
    /// Whether the store that was replaced could not be read.
    pub history_lost: bool,
    /// The agents that have lost their grants or, with the history, their tokens.
    pub agents: Vec<Token>,
    /// The rules and profiles that were active.
    pub quarantined: Vec<Token>,
    /// The tools that are held because the history is lost.
    pub held: Vec<String>,
    /// How many requests and unused approvals have lapsed.
    pub approvals: usize,
    /// How many consents are disabled.
    pub consents: usize,
}

impl Heeded {
    /// Puts a backup in the store's place, for all projects. Each then needs to be
    /// [reconciled](Self::reconcile). `key` is the backup's, if the home does not have it.
    pub fn restore(&self, file: &Path, key: Option<StoreKey>) -> Result<Restored> {
        self.require_owner()?;
        self.close();
        let snapshot = self.home.snapshot(file, key)?;
        self.home.take_key_from(&snapshot)?;
        let current = Store::open_intact(&self.home)?;
        // A damaged store may still know its lock.
        let opened = current.clone().or_else(|| Store::open(&self.home).ok().flatten());
        let has_lock = |store: &Store| {
            !matches!(OwnerLock(&store.owner_ledger()).check(None), Err(AuthorityError::Ledger(_)))
        };
        self.pass(OwnerLock(
            &opened.filter(has_lock).as_ref().unwrap_or(snapshot.store()).owner_ledger(),
        ))?;
        let carried = [
            heeded_adapter::CARRIED_FORWARD,
            heeded_authority::CARRIED_FORWARD,
            heeded_evidence::CARRIED_FORWARD,
            heeded_guard::CARRIED_FORWARD,
            heeded_memory::documents::CARRIED_FORWARD,
            heeded_qualify::CARRIED_FORWARD,
        ];
        let restored = match current {
            Some(store) => store.restore(&snapshot, &carried.concat())?,
            None => Store::rebuild(&self.home, &snapshot, &carried.concat())?,
        };
        self.projects()?.iter().for_each(|project| self.note_coverage(project));
        Ok(restored)
    }

    /// Where this project stands with regard to a restore.
    pub fn recovery(&self) -> Result<Recovery> {
        self.owners_memory()?.recovery()
    }

    /// The projects that have agents, and wait to be reconciled.
    pub fn unreconciled(&self) -> Result<Vec<String>> {
        let waits = |project: OpenProject| {
            Ok((project.recovery()? != Recovery::Clear).then_some(project.name))
        };
        self.projects()?.into_iter().filter_map(|project| waits(project).transpose()).collect()
    }

    /// Unblocks a restored project, in one commit that takes all its old authority out of force.
    pub fn reconcile(&self) -> Result<Reconciled> {
        let project = self.owners_upkeep(false)?;
        let ledger = &project.ledger;
        project.commit(|batch| {
            let history_lost = match project.recovery()? {
                Recovery::Clear => return Ok(Reconciled::default()),
                Recovery::Pending => return Err(self.blocked(Recovery::Pending)),
                recovery => recovery == Recovery::HistoryLost,
            };
            let mut quarantined = Vec::new();
            for kind in [MeasureKind::Rule, MeasureKind::Profile] {
                quarantined.extend(Policy::read(ledger, kind)?.quarantine(batch)?);
            }
            Evaluations(ledger).void_all(batch)?;
            ledger.reconcile(batch)?;
            Ok(Reconciled {
                reconciled: true,
                history_lost,
                quarantined,
                agents: project.agents().disable_all(history_lost, batch)?,
                approvals: Approvals(ledger).disable_all(batch)?,
                consents: Consents(ledger).disable_all(batch)?,
                held: match history_lost {
                    true => Calls(ledger).hold_every_write(&"restore".parse()?, batch)?,
                    false => Vec::new(),
                },
            })
        })
    }

    fn projects(&self) -> Result<Vec<OpenProject>> {
        let project = self.owners_memory()?;
        let names = Directory(&project.owner_ledger).projects()?;
        Ok(names
            .iter()
            .map(|name| OpenProject::new(project.store.clone(), &Project::named(name)))
            .collect())
    }
}
