//! An open store, with each owner plugged into one project's ledger.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use heeded_adapter::journal::Journal;
use heeded_authority::{Agents, Directory, OwnerLock};
use heeded_embed::Model;
use heeded_evidence::sessions::Sessions;
use heeded_evidence::{EvidenceError, Runs, Scoreboard};
use heeded_guard::Dispatcher;
use heeded_memory::import::SourceFile;
use heeded_memory::{ImportReport, Index, MemoryError, Progress, Shelf};
use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, retrying};
use heeded_store::{Lock, Recovery, Store, StoreLedger, StoreLog};
use jiff::Timestamp;

use super::cache::{Cache, Cached};
use super::embedder::{LocalEmbedder, model_folder};
use super::{Generation, Roster};
use crate::{Project, Result, Token};

pub(crate) struct OpenProject {
    pub(crate) store: Store,
    pub(crate) name: String,
    pub(crate) ledger: StoreLedger,
    pub(crate) owner_ledger: StoreLedger,
    log: StoreLog,
    index: Cache<Index>,
    scoreboard: Cache<Scoreboard>,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) rules: Mutex<Option<Arc<Generation>>>,
    pub(crate) roster: Mutex<Roster>,
    guard_turn: Mutex<()>,
    /// Once it is, it stays so until the next restore, which makes this stale.
    is_clear: AtomicBool,
}

impl OpenProject {
    pub(crate) fn new(store: Store, project: &Project) -> Self {
        Self {
            name: project.name().to_owned(),
            ledger: store.ledger(project.name()),
            owner_ledger: store.owner_ledger(),
            log: store.log(project.name()),
            store,
            index: Cache::default(),
            scoreboard: Cache::default(),
            dispatcher: Dispatcher::default(),
            rules: Mutex::default(),
            roster: Mutex::default(),
            guard_turn: Mutex::default(),
            is_clear: AtomicBool::default(),
        }
    }

    /// The same, for a project that may have been moved since its ledger was made.
    pub(crate) fn by_any_name(store: Store, project: &Project) -> Result<Self> {
        let name = Directory(&store.owner_ledger()).first_name_of(project.name())?;
        Ok(Self::new(store, &Project::named(&name)))
    }

    /// Lists it among the store's projects, and gives the handle by which tokens name it.
    pub(crate) fn enter_in_directory(&self) -> Result<Key> {
        let owners = &self.owner_ledger;
        commit_to(owners, |batch| Ok(Directory(owners).enter(&self.name, batch)?))
    }

    pub(crate) fn recovery(&self) -> Result<Recovery> {
        if self.is_clear.load(Ordering::Relaxed) {
            return Ok(Recovery::Clear);
        }
        let recovery = self.ledger.recovery()?;
        self.is_clear.store(recovery == Recovery::Clear, Ordering::Relaxed);
        Ok(recovery)
    }

    /// Whether no restore is pending or waits to be reconciled.
    pub(crate) fn is_clear(&self) -> Result<bool> {
        Ok(self.recovery()? == Recovery::Clear)
    }

    pub(crate) fn shelf(&self) -> Shelf<'_> {
        Shelf(&self.ledger)
    }

    pub(crate) fn agents(&self) -> Agents<'_> {
        Agents(&self.ledger)
    }

    pub(crate) fn lock(&self) -> OwnerLock<'_> {
        OwnerLock(&self.owner_ledger)
    }

    /// Has the owners fill a batch, and commits it. On a conflict they fill a new one.
    pub(crate) fn commit<T>(&self, plan: impl FnMut(&mut Batch) -> Result<T>) -> Result<T> {
        commit_to(&self.ledger, plan)
    }

    /// Every write of a tool changes one record, so threads that raced for it would mostly plan in
    /// vain. Taking turns leaves only processes to race.
    pub(crate) fn guard_turn(&self) -> MutexGuard<'_, ()> {
        self.guard_turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes this process the only one at some piece of work, until the result is dropped.
    pub(crate) fn lock_work(&self, work: &str) -> Result<Lock> {
        Ok(self.store.lock_work(self.ledger.key_for(Kind("work"), work.as_bytes()))?)
    }

    pub(crate) fn journal(&self) -> Journal<'_> {
        Journal(&self.ledger)
    }

    pub(crate) fn import(
        &self,
        files: &[SourceFile],
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ImportReport> {
        Ok(retrying(&self.ledger, || {
            let planned = self.shelf().import(files, Timestamp::now(), progress);
            progress(Progress::Saving);
            planned
        })?)
    }

    pub(crate) fn runs(&self) -> Runs<'_> {
        Runs(&self.ledger)
    }

    pub(crate) fn sessions(&self) -> Sessions<'_> {
        Sessions::new(&self.log, &self.ledger)
    }

    pub(crate) fn with_index<T>(
        &self,
        mut work: impl FnMut(&mut Index) -> std::result::Result<T, MemoryError>,
    ) -> Result<T> {
        self.index.with(&self.store, |index| {
            // Looked for each time, so that a running server notices an installation.
            let model =
                self.store.home().and_then(|home| Model::open(&model_folder(home.folder())));
            index.use_model(model.map(|model| Arc::new(LocalEmbedder(model)) as _));
            work(index)
        })
    }

    pub(crate) fn with_scoreboard<T>(
        &self,
        work: impl FnMut(&mut Scoreboard) -> std::result::Result<T, EvidenceError>,
    ) -> Result<T> {
        self.scoreboard.with(&self.store, work)
    }

    /// Brings the index up to the lessons, and embeds at most so many of them.
    pub(crate) fn catch_up(
        &self,
        embedding: usize,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<()> {
        self.with_index(|index| index.prepare(&self.ledger, None, embedding, progress).map(drop))
    }

    /// Takes what was erased, of the lessons or of a source, out of each cache, or failing that
    /// the cache off the disk.
    pub(crate) fn purge_caches(&self, source: Option<&Token>) -> Result<()> {
        let indexed = self.with_index(|index| {
            index.prepare(&self.ledger, source, 0, &mut |_| {})?;
            index.delete_views(&self.ledger)
        });
        indexed.or_else(|_| self.store.delete_cache(Index::FILE))?;
        let rescored = self.with_scoreboard(|board| board.catch_up(&self.ledger).map(drop));
        Ok(rescored.or_else(|_| self.store.delete_cache(Scoreboard::FILE))?)
    }
}

pub(crate) fn commit_to<T>(
    ledger: &dyn Ledger,
    mut plan: impl FnMut(&mut Batch) -> Result<T>,
) -> Result<T> {
    retrying(ledger, || {
        let mut batch = Batch::new(Timestamp::now());
        plan(&mut batch).map(|outcome| (outcome, batch))
    })
}
