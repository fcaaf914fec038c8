//! Checking that every ledger is what was committed, and has not been rolled back.

use heeded_receipts::ledger::LedgerError;
use serde::{Deserialize, Serialize};

use crate::{Store, StoreError};

/// Where every ledger stood at one instant. It holds no content, and no project's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub(crate) heads: Vec<Head>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    #[serde(with = "hex")]
    pub(crate) ledger: [u8; 16],
    pub(crate) seq: u64,
    #[serde(with = "hex")]
    pub(crate) chain: [u8; 32],
}

impl Anchor {
    /// Whether it names no ledger, and so shows nothing.
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }
}

impl Store {
    /// Where every ledger stands now.
    pub fn anchor(&self) -> Result<Anchor, LedgerError> {
        self.backend.anchor()
    }

    /// Checks every chain and every page and, with an anchor, that each ledger still passes through
    /// it. Gives the number of revisions.
    pub fn verify(&self, anchor: Option<&Anchor>) -> Result<u64, StoreError> {
        self.backend.verify(anchor)
    }
}
