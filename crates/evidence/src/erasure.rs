//! Erasing runs. A run goes whole or not at all, since a missing event could turn a failure into a
//! success.

use std::collections::HashMap;

use heeded_receipts::ledger::{Batch, LedgerError, Scan, erase_where, scan_all};
use jiff::Timestamp;

use crate::runs::{EVENT, RUN, run_linked};
use crate::{Chain, RunKey, Runs};

impl Runs<'_> {
    /// Whether a run was ever declared, even if it has been erased since.
    pub fn was_declared(self, run: RunKey) -> Result<bool, LedgerError> {
        Ok(self.0.get(RUN, run.0)?.is_some())
    }

    /// Adds the erasure of a run's declaration and events, and gives what they were. Its name can
    /// never be declared again, and the effects that it claimed stay claimed.
    pub fn erase(self, run: RunKey, batch: &mut Batch) -> Result<Chain, LedgerError> {
        let chain = self.chain(run)?;
        self.erase_unread(run, batch).map(|()| chain)
    }

    /// The same, for a run that may be too large to read. The declaration goes first, so a run whose
    /// erasure is cut short is never scored again.
    pub fn erase_unread(self, run: RunKey, batch: &mut Batch) -> Result<(), LedgerError> {
        if let Some(declared) = self.0.get(RUN, run.0)?.filter(|it| it.body.is_some()) {
            batch.erase(declared.version);
        }
        erase_where(self.0, Scan::Linked(EVENT, run.0), |_, _| true, batch).map(drop)
    }

    /// The runs and sessions in which nothing has happened since this time.
    pub fn idle_since(self, time: Timestamp) -> Result<Vec<RunKey>, LedgerError> {
        let mut latest = HashMap::new();
        self.each_record(|run, at, _| {
            latest.entry(run).and_modify(|it: &mut Timestamp| *it = at.max(*it)).or_insert(at);
        })?;
        Ok(latest.into_iter().filter(|(_, at)| *at < time).map(|(run, _)| run).collect())
    }

    /// The runs and sessions with a record whose JSON passes this test.
    pub fn quoting(self, quotes: impl Fn(&[u8]) -> bool) -> Result<Vec<RunKey>, LedgerError> {
        let mut found = foldhash::HashSet::default();
        self.each_record(|run, _, body| found.extend(quotes(body).then_some(run)))?;
        Ok(found.into_iter().collect())
    }

    fn each_record(
        self,
        mut visit: impl FnMut(RunKey, Timestamp, &[u8]),
    ) -> Result<(), LedgerError> {
        [RUN, EVENT].into_iter().try_for_each(|kind| {
            scan_all(self.0, Scan::Latest(kind), |record| {
                let run = run_linked(&record).unwrap_or(RunKey(record.version.key));
                record.body.iter().for_each(|body| visit(run, record.at, body));
                Ok(())
            })
        })
    }
}
