//! Keeping each checkout's view between processes.

use heeded_receipts::ledger::{Kind, Ledger};
use rusqlite::OptionalExtension;

use super::Index;
use super::collection::Collection;
use crate::import::Checkout;
use crate::{MemoryError, View};

impl Index {
    /// The view that was last kept for a checkout, which may be stale.
    pub fn view(
        &self,
        ledger: &dyn Ledger,
        checkout: &Checkout,
    ) -> Result<Option<View>, MemoryError> {
        let sql = "SELECT view FROM views WHERE project = ? AND checkout = ?";
        let kept: Option<String> = self
            .db
            .prepare_cached(sql)?
            .query_row(key(ledger, checkout), |row| row.get(0))
            .optional()?;
        Ok(kept.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// Keeps a checkout's view in place of its last.
    pub fn keep_view(
        &self,
        ledger: &dyn Ledger,
        checkout: &Checkout,
        view: &View,
    ) -> Result<(), MemoryError> {
        let (project, checkout) = key(ledger, checkout);
        let json = serde_json::to_string(view).unwrap_or_default();
        self.db.execute("REPLACE INTO views VALUES (?, ?, ?)", (project, checkout, json))?;
        Ok(())
    }

    /// Deletes a project's views, which hold the words of some of its lessons.
    pub fn delete_views(&self, ledger: &dyn Ledger) -> Result<(), MemoryError> {
        self.db
            .execute("DELETE FROM views WHERE project = ?", [Collection::lessons(ledger).name()])?;
        Ok(())
    }
}

fn key(ledger: &dyn Ledger, checkout: &Checkout) -> ([u8; 16], [u8; 16]) {
    let root = checkout.root.as_os_str().as_encoded_bytes();
    (Collection::lessons(ledger).name(), ledger.key_for(Kind("index.view"), root).0)
}
