//! Noticing that the database has been rolled back behind our backs: from a dump, to a point in
//! time, or by a failover that lost commits.
//!
//! Each home notes how far it has seen each ledger. Whoever finds a ledger shorter than that marks
//! the whole store as a restore that lost its history does.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use heeded_receipts::ledger::{Batch, LedgerError, Version};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretBox};

use super::{Database, commit, schema, whole};
use crate::backend::Backend;
use crate::ledger::Name;
use crate::plan::Plan;
use crate::witness::{HISTORY_LOST, MARK, OPEN, RESTORED};
use crate::{Home, StoreError, files};

/// How far a ledger has come. It only ever grows.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Progress {
    generation: i64,
    length: u64,
}

pub(super) struct Witness {
    folder: PathBuf,
    /// Tells this store's notes from another's, and from one that is half written.
    check_key: [u8; 32],
    known: Mutex<HashMap<Name, Progress>>,
}

impl Witness {
    /// At an address that is new to the home, it starts from what was seen of this store at any other.
    pub(super) fn of(
        home: &Home,
        folder: PathBuf,
        digest_key: &SecretBox<[u8; 32]>,
        lineage: [u8; 16],
    ) -> Self {
        let check_key = blake3::derive_key(
            "heeded postgres witness v1",
            &[&digest_key.expose_secret()[..], &lineage].concat(),
        );
        let at = |folder| Self { folder, check_key, known: Mutex::default() };
        let this = at(folder);
        if this.names().is_empty() {
            for other in home.local_folders().map(at) {
                other.names().iter().for_each(|name| this.note(name, other.known(name)));
            }
        }
        this
    }

    /// Ask before the statement whose answer is compared with it. The home's other processes count too.
    pub(super) fn known(&self, name: &Name) -> Progress {
        let noted = self.read(name).unwrap_or_default();
        self.kept().get(name).map_or(noted, |kept| noted.max(*kept))
    }

    /// A note that cannot be written only leaves the witness knowing less.
    fn note(&self, name: &Name, progress: Progress) {
        let mut kept = self.kept();
        if kept.get(name).copied().unwrap_or_default() < progress {
            kept.insert(*name, progress);
            let _ = self.write(name, progress);
        }
    }

    fn write(&self, name: &Name, progress: Progress) -> io::Result<()> {
        let mut file = files::private().read(true).create(true).open(self.file(name))?;
        file.lock()?;
        if self.decoded(&file) < Some(progress) {
            file.rewind().and_then(|()| file.write_all(&self.encoded(progress)))?;
        }
        Ok(())
    }

    fn read(&self, name: &Name) -> Option<Progress> {
        let file = File::open(self.file(name)).ok()?;
        file.lock_shared().ok().and_then(|()| self.decoded(&file))
    }

    fn decoded(&self, mut file: &File) -> Option<Progress> {
        let mut bytes = [0; 48];
        file.read_exact(&mut bytes).ok()?;
        let [generation, length, ..] = bytes.as_chunks().0 else { return None };
        let progress = Progress {
            generation: i64::from_le_bytes(*generation),
            length: u64::from_le_bytes(*length),
        };
        (self.encoded(progress) == bytes).then_some(progress)
    }

    fn encoded(&self, Progress { generation, length }: Progress) -> Vec<u8> {
        let numbers = [generation.to_le_bytes(), length.to_le_bytes()].concat();
        [&numbers[..], blake3::keyed_hash(&self.check_key, &numbers).as_bytes()].concat()
    }

    fn names(&self) -> BTreeSet<Name> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files
            .filter_map(|it| {
                hex::FromHex::from_hex(it.file_name().to_str()?.strip_suffix(".seen")?).ok()
            })
            .collect()
    }

    fn file(&self, name: &Name) -> PathBuf {
        self.folder.join(format!("{}.seen", hex::encode(name)))
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<Name, Progress>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Database {
    pub(super) fn is_at_least(&self, known: Progress, length: u64) -> bool {
        Progress { generation: self.generation, length } >= known
    }

    /// Takes in a ledger's length, as a statement in this epoch gave it.
    pub(super) fn observe(
        &self,
        name: &Name,
        known: Progress,
        length: u64,
    ) -> Result<(), LedgerError> {
        if self.is_at_least(known, length) {
            self.witness.note(name, Progress { generation: self.generation, length });
            return Ok(());
        }
        Err(match self.mark_rolled_back(name, known) {
            Ok(()) => self.gone_stale(),
            Err(cause) => LedgerError::Damaged(format!(
                "the database is older than this home has seen it, and cannot be marked so ({cause})"
            )),
        })
    }

    pub(super) fn check_every_ledger(&self) -> Result<(), LedgerError> {
        let known = Vec::from_iter(
            self.witness.names().into_iter().map(|name| (name, self.witness.known(&name))),
        );
        let lengths = HashMap::<_, _>::from_iter(
            self.anchor()?.heads.into_iter().map(|it| (it.ledger, it.seq)),
        );
        known.iter().try_for_each(|(name, known)| {
            self.observe(name, *known, lengths.get(name).copied().unwrap_or(0))
        })
    }

    fn mark_rolled_back(&self, shortened: &Name, known: Progress) -> Result<(), StoreError> {
        self.pool.exclusively(|link, root| {
            if root.is_none_or(|it| it.epoch != self.epoch) {
                return Ok(());
            }
            let names = whole::heads(link)?.1.into_iter().map(|it| it.ledger).chain([*shortened]);
            for name in BTreeSet::from_iter(names) {
                let (marks, mut batch) = (
                    [RESTORED, HISTORY_LOST].map(|key| Version::absent(MARK, key)),
                    Batch::new(Timestamp::now()),
                );
                for (mark, revision) in
                    marks.into_iter().zip(commit::find(link, &name, &marks)?.revisions)
                {
                    batch.put_bytes(
                        Version { revision: revision.unsigned_abs(), ..mark },
                        Vec::new(),
                        OPEN.into(),
                    );
                }
                let end = commit::lock_head(link, &name)?;
                let plan = Plan::of(&name, &batch)?;
                commit::append(link, &plan, &mut self.sealed(&plan)?, end)?;
            }
            Ok(schema::begin_epoch(link, known.generation)?)
        })
    }
}
