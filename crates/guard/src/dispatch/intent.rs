//! Receipts, holds and approvals: the state that decides a well-formed call.

use heeded_receipts::Json;
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use jiff::Timestamp;

use super::approvals::Asked;
use super::{
    Admission, Admitted, Approval, ApprovalState, Approvals, Call, CallRecord, CallState, Caller,
    Calls, Hold, Refusal,
};
use crate::{Boundary, Ruling, Tool, Verdict};

/// A well-formed call that needs a record before it runs.
pub(super) struct Intent<'a> {
    pub(super) ledger: &'a dyn Ledger,
    pub(super) caller: &'a Caller,
    pub(super) call: &'a Call,
    pub(super) tool: Tool,
    pub(super) arguments: Json,
    pub(super) deadline: Timestamp,
    pub(super) boundary: Boundary,
}

impl Intent<'_> {
    pub(super) fn admit(self, ruling: Ruling, batch: &mut Batch) -> Result<Admission, LedgerError> {
        let (calls, approvals, now) = (Calls(self.ledger), Approvals(self.ledger), batch.at());
        let (digest, refused) =
            (self.arguments.digest(), |refusal| Ok(Admission::Refused(refusal)));

        // Replaying a read would hand out again what a rule now withholds.
        if self.tool.read_only && ruling.verdict == Verdict::Deny {
            return refused(Refusal::denied(ruling));
        }
        let (mut open, open_seen) = calls.open(&self.tool.name)?;
        // A write that has already run is reported, whatever the rules say now.
        let (id, earlier) =
            calls.of_operation(&self.caller.agent, self.call.operation.as_deref(), now)?;
        if let Some(earlier) = earlier {
            let is_same_operation = earlier.tool == self.tool.name
                && (earlier.arguments == self.arguments
                    || Some(&earlier.arguments) == self.call.outline.as_ref());
            if is_same_operation || earlier.erased {
                return Ok(match repeat_of(earlier, &open) {
                    Admission::Refused(refusal) => {
                        Admission::Refused(Refusal { is_same_operation, ..refusal })
                    }
                    replayed => replayed,
                });
            }
            return refused(Refusal::about(
                &id,
                "operation_conflict",
                "This operation key was used for another call.",
            ));
        }
        // A twin may record this operation while the rest is being read.
        batch.require(calls.absent(&id));
        let asked = Asked {
            tool: &self.tool,
            arguments: &self.arguments,
            folder: self.call.folder.as_deref(),
            action: self.call.action(),
        };
        let (approval, approval_seen) = approvals.of_call(self.caller, asked, now)?;
        // A hook has no receipt to give, so there a call without a key is always a new one.
        let may_be_a_retry = self.call.operation.is_none() && self.boundary.enforces();
        let used_by = approval
            .as_ref()
            .and_then(|approval| approval.call.as_ref())
            .filter(|_| may_be_a_retry);
        let earlier = used_by.map(|call| calls.find(call, now)).transpose()?.flatten();
        // A read whose answer was lost has no receipt and no hold, so the owner is asked again.
        let is_to_be_reported = |earlier: &CallRecord| match earlier.state {
            CallState::NotHappened => false,
            CallState::Unknown => is_among(earlier, &open),
            _ => true,
        };
        if let Some(earlier) = earlier.filter(is_to_be_reported) {
            return Ok(repeat_of(earlier, &open));
        } else if ruling.verdict == Verdict::Deny {
            return refused(Refusal::denied(ruling));
        }

        let arguments_digest = Hold::digest(self.ledger, digest);
        if let Some(hold) = open.iter().find(|hold| hold.since <= now) {
            let message = "An earlier write of this tool may or may not have happened. The tool is held until its owner finds out.";
            return refused(Refusal::about(&hold.id, "tool_held", message));
        } else if let Some(twin) = open.iter().find(|it| it.arguments_digest == arguments_digest) {
            return refused(Refusal::in_flight(&twin.id));
        }

        if self.call.approval.is_some()
            && self.call.approval.as_ref() != approval.as_ref().map(|it| &it.id)
        {
            return refused(Refusal::new(
                "approval_mismatch",
                "Not run: that approval is not for this call.",
            ));
        }
        let approval = match approval.filter(|it| it.state != ApprovalState::Used) {
            Some(rejected) if rejected.state == ApprovalState::Rejected => {
                let message = format!(
                    "The owner rejected this call. {}",
                    rejected.reason.unwrap_or_default()
                );
                return refused(Refusal {
                    approval: Some(rejected.id),
                    ..Refusal::new("rejected", message.trim())
                });
            }
            Some(approved) if approved.state == ApprovalState::Approved => {
                let used =
                    Approval { state: ApprovalState::Used, call: Some(id.clone()), ..approved };
                approvals.put(approval_seen, &used, batch)?;
                Some(used.id)
            }
            _ if ruling.verdict == Verdict::Allow
                || self.is_approved_as_a_part(&ruling, now)? =>
            {
                // The owner may be deciding an earlier request for this call right now.
                batch.require(approval_seen);
                None
            }
            pending => {
                let rules = ruling.rules.iter().map(|reason| reason.rule.clone()).collect();
                let id = pending
                    .map_or_else(
                        || {
                            approvals.request(
                                approval_seen,
                                &self.caller.agent,
                                asked,
                                rules,
                                batch,
                            )
                        },
                        Ok,
                    )?
                    .id;
                return refused(Refusal::awaiting(id, ruling));
            }
        };

        let outline = self.call.outline.clone().filter(|_| approval.is_none());
        let admitted = |id| {
            let (run, arguments) = (self.caller.run.clone(), self.call.arguments.clone());
            Ok(Admission::Admitted(Admitted { id, run, arguments }))
        };
        // A hook's call that spends no approval has nothing to hold or to replay.
        if outline.is_some() && !self.boundary.enforces() {
            return admitted(None);
        }

        // A read can be repeated, and a hook's host may never say how a call ended.
        let can_hold = !self.tool.read_only && self.boundary.enforces();
        open.extend(can_hold.then(|| Hold {
            id: id.clone(),
            arguments_digest,
            since: self.deadline,
        }));
        batch.put(open_seen, Vec::new(), &open)?;
        let record = CallRecord {
            id: id.clone(),
            state: CallState::InFlight,
            agent: self.caller.agent.clone(),
            tool: self.tool.name,
            outlined: outline.is_some(),
            arguments: outline.unwrap_or(self.arguments),
            approval,
            admitted_at: now,
            deadline: self.deadline,
            result: None,
            is_error: false,
            note: None,
            erased: false,
        };
        batch.put(calls.absent(&id), Vec::new(), &record)?;
        admitted(Some(id))
    }

    /// Whether the owner has approved the running call that this is a part of, for each of these rules.
    fn is_approved_as_a_part(&self, ruling: &Ruling, now: Timestamp) -> Result<bool, LedgerError> {
        let Some(operation) = self.call.part_of.as_deref().filter(|_| !self.boundary.enforces())
        else {
            return Ok(false);
        };
        let calls = Calls(self.ledger);
        let whole = calls.find(&calls.id_for(&self.caller.agent, Some(operation))?, now)?;
        let running = whole.filter(|whole| whole.state == CallState::InFlight);
        let Some(id) = running.and_then(|whole| whole.approval) else { return Ok(false) };
        Ok(Approvals(self.ledger).find(&id)?.is_some_and(|(approval, _)| {
            ruling.rules.iter().all(|reason| approval.rules.contains(&reason.rule))
        }))
    }
}

fn is_among(call: &CallRecord, open: &[Hold]) -> bool {
    open.iter().any(|hold| hold.id == call.id)
}

fn repeat_of(earlier: CallRecord, open: &[Hold]) -> Admission {
    let settled = |message| Refusal::about(&earlier.id, "settled_by_owner", message);
    Admission::Refused(match (earlier.state, &earlier.result) {
        (CallState::Answered, Some(result)) => {
            return Admission::Replayed { call: earlier.id.clone(), result: result.clone() };
        }
        (CallState::InFlight, _) => Refusal::in_flight(&earlier.id),
        (CallState::Answered, None) => Refusal::about(
            &earlier.id,
            "already_run",
            "This call has already run. Its answer has been erased.",
        ),
        (CallState::Happened, _) => {
            settled("This call has already taken effect. Its answer was lost.")
        }
        (CallState::NotHappened, _) => {
            settled("This call did not take effect. To try again, use a new operation key.")
        }
        _ if is_among(&earlier, open) => Refusal::outcome_unknown(&earlier.id),
        _ => Refusal::about(
            &earlier.id,
            "outcome_unknown",
            "This call was admitted before, and how it ended is not known. It is not run again.",
        ),
    })
}
