//! The witness of a restore: a file beside the database, which the restore therefore cannot roll
//! back, and a mark in each ledger until its owner has reconciled it.

use std::fs;
use std::io;
use std::path::PathBuf;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Version};
use heeded_receipts::named_enum;
use serde::{Deserialize, Serialize};

use crate::home::random;
use crate::{Home, Store, StoreError, StoreLedger};

pub(crate) const MARK: Kind = Kind("restore");
pub(crate) const RESTORED: Key = Key([0; 16]);
pub(crate) const HISTORY_LOST: Key = Key([1; 16]);
pub(crate) const OPEN: &[u8] = b"open";
const RECONCILED: &[u8] = b"reconciled";

named_enum! {
    pub(crate) enum Stage {
        Pending = "pending",
        Complete = "complete",
    }
}

/// It holds no content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub(crate) state: Stage,
    /// Tells one restore from the next.
    pub(crate) restore: u32,
    /// The store that is replaced cannot be read.
    pub(crate) history_lost: bool,
}

named_enum! {
    /// Where a ledger stands with regard to a restore.
    #[non_exhaustive]
    pub enum Recovery {
        /// It was never restored, or has been reconciled since.
        Clear = "clear",
        /// A restore began and did not finish.
        Pending = "pending",
        /// It was restored, and waits for its owner.
        Restored = "restored",
        /// The same, and nothing could be carried over from the store that was replaced.
        HistoryLost = "history_lost",
    }
}

impl Home {
    /// A witness that cannot be read counts as pending.
    pub(crate) fn witness(&self) -> Option<Witness> {
        let unreadable = Witness { state: Stage::Pending, restore: 0, history_lost: false };
        match fs::read(self.witness_file()) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                None
            }
            read => Some(
                read.ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or(unreadable),
            ),
        }
    }

    pub(crate) fn write_witness(&self, witness: Witness) -> Result<(), StoreError> {
        self.write(&self.witness_file(), &serde_json::to_vec(&witness).unwrap_or_default())
    }

    fn witness_file(&self) -> PathBuf {
        self.folder().join("ledger.db.restore")
    }
}

impl Witness {
    /// The witness of a restore that begins now.
    pub(crate) fn pending(history_lost: bool) -> Result<Self, LedgerError> {
        Ok(Self { state: Stage::Pending, restore: u32::from_le_bytes(random()?), history_lost })
    }

    pub(crate) fn is_losing_history(self) -> bool {
        self.is_pending() && self.history_lost
    }

    pub(crate) fn is_pending(self) -> bool {
        self.state == Stage::Pending
    }
}

impl Store {
    /// Whether a restore has begun since this was opened, or is still under way. Open it again then.
    pub fn is_stale(&self) -> bool {
        self.backend.is_stale()
    }
}

impl StoreLedger {
    /// Where it stands with regard to a restore.
    pub fn recovery(&self) -> Result<Recovery, LedgerError> {
        Ok(match self.store().backend.witness() {
            Some(witness) if witness.is_pending() => Recovery::Pending,
            _ if self.open_mark(RESTORED)?.is_none() => Recovery::Clear,
            _ if self.has_lost_history()? => Recovery::HistoryLost,
            _ => Recovery::Restored,
        })
    }

    /// Whether a restore, finished or not, could not read the store that it replaced, and that has
    /// not been reconciled.
    pub fn has_lost_history(&self) -> Result<bool, LedgerError> {
        let is_losing = self.store().backend.witness().is_some_and(Witness::is_losing_history);
        Ok(is_losing || self.open_mark(HISTORY_LOST)?.is_some())
    }

    /// Adds the writes that mark it as reconciled.
    pub fn reconcile(&self, batch: &mut Batch) -> Result<(), LedgerError> {
        for key in [RESTORED, HISTORY_LOST] {
            if let Some(seen) = self.open_mark(key)? {
                batch.put_bytes(seen, Vec::new(), RECONCILED.into());
            }
        }
        Ok(())
    }

    fn open_mark(&self, key: Key) -> Result<Option<Version>, LedgerError> {
        Ok(self.get(MARK, key)?.filter(|it| it.body.as_deref() == Some(OPEN)).map(|it| it.version))
    }
}
