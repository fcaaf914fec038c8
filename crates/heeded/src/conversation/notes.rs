//! What is noted of each of an agent's conversations. The notes hold no content.

use std::collections::BTreeMap;

use heeded_capture::Baseline;
use heeded_receipts::ledger::{Kind, Ledger, Version, read};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::access::Access;
use crate::{Result, Sha256};

const NOTES: Kind = Kind("host.notes");

/// What one model's context is known to hold, since it was last compacted.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Notes {
    /// How much of each capture it has been shown.
    pub(super) baselines: BTreeMap<Sha256, Baseline>,
}

impl Access<'_> {
    pub(crate) fn notes<T: Default + DeserializeOwned>(&self, conversation: &str) -> Result<T> {
        self.read_notes(conversation).map(|(notes, _)| notes)
    }

    /// Changes a conversation's notes, in step with any other process.
    pub(crate) fn change_notes<T, R>(
        &self,
        conversation: &str,
        change: impl Fn(&mut T) -> R,
    ) -> Result<R>
    where
        T: Clone + Default + PartialEq + Serialize + DeserializeOwned,
    {
        self.project.commit(|batch| {
            let (before, seen) = self.read_notes::<T>(conversation)?;
            let mut after = before.clone();
            let result = change(&mut after);
            if after != before {
                batch.put(seen, Vec::new(), &after)?;
            }
            Ok(result)
        })
    }

    fn read_notes<T: Default + DeserializeOwned>(
        &self,
        conversation: &str,
    ) -> Result<(T, Version)> {
        let ledger = &self.project.ledger;
        let name = format!("{} {conversation}", self.agent()?.agent().name);
        let (notes, seen) = read(ledger, NOTES, ledger.key_for(NOTES, name.as_bytes()))?;
        Ok((notes.unwrap_or_default(), seen))
    }
}
