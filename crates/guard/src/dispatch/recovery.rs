//! What erasure and a restore do to calls and approvals. Neither lets anything run a second time.

use heeded_receipts::ledger::{Batch, Ledger, LedgerError, Scan, Version, erase_where, scan_all};
use heeded_receipts::{Json, Token};
use jiff::Timestamp;

use super::approvals::APPROVAL;
use super::calls::{CALL, KEPT};
use super::{Approval, ApprovalState, Approvals, CallRecord, CallState, Calls, Hold};
use crate::Catalog;

const HELD_BY_RESTORE: &str = "The store was restored without its history. Check which of this tool's calls have run since the backup.";

impl Calls<'_> {
    /// Erases the arguments and the answer of each call that `is_meant`, and says how many there
    /// are. Its id, state and hold stay.
    pub fn erase(
        self,
        is_meant: impl Fn(&CallRecord) -> bool,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        let mut count = 0;
        scan_all(self.0, Scan::Latest(CALL), |record| {
            let Some(call) = record.decode()?.filter(|it: &CallRecord| !it.erased && is_meant(it))
            else {
                return Ok(());
            };
            count += 1;
            let stub = CallRecord {
                arguments: Json::Null,
                result: None,
                // This note is Heeded's own, and keeps the call's operation free for another try.
                note: call.note.clone().filter(|note| note == super::calls::WITHDRAWN),
                erased: true,
                ..call
            };
            let erased = batch.erase(record.version);
            batch.put(erased, Vec::new(), &stub)
        })?;
        Ok(count)
    }

    /// Erases each kept result that `is_meant`, by its time and its text.
    pub fn erase_kept(
        self,
        is_meant: impl Fn(Timestamp, &[u8]) -> bool,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Latest(KEPT), is_meant, batch)
    }

    /// Erases the results that were kept in a run.
    pub fn erase_kept_in(self, run: &str, batch: &mut Batch) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Linked(KEPT, self.run_link(run)), |_, _| true, batch)
    }

    /// Holds every tool that can write, since nobody knows what has run. Gives their names.
    pub fn hold_every_write(
        self,
        by: &Token,
        batch: &mut Batch,
    ) -> Result<Vec<String>, LedgerError> {
        let mut held = Vec::new();
        for tool in Catalog(self.0).tools()?.into_iter().filter(|it| !it.read_only) {
            let (id, (mut open, seen)) = (self.id_for(by, None)?, self.open(&tool.name)?);
            let arguments_digest = Hold::digest(self.0, Json::Null.digest());
            open.push(Hold { id: id.clone(), arguments_digest, since: Timestamp::UNIX_EPOCH });
            batch.put(seen, Vec::new(), &open)?;
            let call = CallRecord {
                id,
                state: CallState::Unknown,
                agent: by.clone(),
                tool: tool.name,
                arguments: Json::Null,
                approval: None,
                admitted_at: batch.at(),
                deadline: batch.at(),
                result: None,
                is_error: false,
                note: Some(HELD_BY_RESTORE.into()),
                erased: false,
                outlined: false,
            };
            batch.put(self.absent(&call.id), Vec::new(), &call)?;
            held.push(call.tool);
        }
        Ok(held)
    }
}

impl Approvals<'_> {
    /// Erases the arguments and the reason of each approval that `is_meant`. One that is used or
    /// rejected stays so, and any other lapses.
    pub fn erase(
        self,
        is_meant: impl Fn(&Approval) -> bool,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        let meant = approvals(self.0, |it| it.arguments != Json::Null && is_meant(it))?;
        for (approval, seen) in &meant {
            let stub = Approval {
                arguments: Json::Null,
                folder: None,
                action: None,
                reason: None,
                ..approval.lapsed()
            };
            self.put(batch.erase(*seen), &stub, batch)?;
        }
        Ok(meant.len())
    }

    /// Each approval that `is_meant`, whatever its state.
    pub fn all_where(
        self,
        is_meant: impl Fn(&Approval) -> bool,
    ) -> Result<Vec<Approval>, LedgerError> {
        Ok(approvals(self.0, is_meant)?.into_iter().map(|(approval, _)| approval).collect())
    }

    /// Makes every request and every unused approval lapse, and says how many there were.
    pub fn disable_all(self, batch: &mut Batch) -> Result<usize, LedgerError> {
        // Those that have expired lapse too, since setting the clock back would revive them.
        let open =
            approvals(self.0, |it| it.is_unspent() && it.expires_at > Timestamp::UNIX_EPOCH)?;
        open.iter().try_for_each(|(approval, seen)| self.put(*seen, &approval.lapsed(), batch))?;
        Ok(open.iter().filter(|(approval, _)| approval.expires_at > batch.at()).count())
    }
}

impl Approval {
    fn is_unspent(&self) -> bool {
        matches!(self.state, ApprovalState::Pending | ApprovalState::Approved)
    }

    /// At the beginning of time, so that setting a clock back revives nothing.
    fn lapsed(&self) -> Self {
        Self {
            expires_at: if self.is_unspent() { Timestamp::UNIX_EPOCH } else { self.expires_at },
            ..self.clone()
        }
    }
}

fn approvals(
    ledger: &dyn Ledger,
    is_meant: impl Fn(&Approval) -> bool,
) -> Result<Vec<(Approval, Version)>, LedgerError> {
    let mut meant = Vec::new();
    scan_all(ledger, Scan::Latest(APPROVAL), |record| {
        record.decode().map(|it| meant.extend(it.filter(&is_meant).map(|it| (it, record.version))))
    })?;
    Ok(meant)
}
