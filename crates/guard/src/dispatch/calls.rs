//! Intents, their results, and the holds that unknown results leave.

use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Scan, Version, read, read_all,
};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Approval, ApprovalState, Approvals};
use super::{Call, Effect};
use crate::GuardError;

pub(super) const WITHDRAWN: &str = "Its server did not take it, or asked for more input first.";
pub(crate) const CALL: Kind = Kind("guard.call");
/// For each tool, its writes whose results are not known. Every write's commit depends on it.
pub(crate) const OPEN: Kind = Kind("guard.open");
pub(crate) const KEPT: Kind = Kind("guard.kept");

const NOT_KEPT: &str = "Heeded keeps no output of a host's own tools.";

named_enum! {
    /// What is known of a call.
    #[non_exhaustive]
    pub enum CallState {
        /// It was admitted, and has not been settled.
        InFlight = "in_flight",
        /// The tool answered. What it says is reported, not verified.
        Answered = "answered",
        /// It may or may not have taken effect.
        Unknown = "unknown",
        /// The owner says that it took effect.
        Happened = "happened",
        /// The owner says that it did not.
        NotHappened = "not_happened",
    }
}

/// A call's receipt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// Its id.
    pub id: String,
    /// What is known of it.
    pub state: CallState,
    /// Who made it.
    pub agent: Token,
    /// The tool.
    pub tool: String,
    /// The arguments.
    pub arguments: Json,
    /// The approval that it used.
    pub approval: Option<String>,
    /// When it was admitted.
    pub admitted_at: Timestamp,
    /// When its result becomes unknown, if it has none.
    pub deadline: Timestamp,
    /// The tool's answer.
    pub result: Option<String>,
    /// Whether that is an error.
    pub is_error: bool,
    /// Why the result is unknown, or what the owner found.
    pub note: Option<String>,
    /// Whether its arguments and its answer have been erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    /// Whether `arguments` is only an outline, and the answer was not kept, as for a host's own tool.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outlined: bool,
}

/// A write whose result is not known.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hold {
    /// The call.
    pub id: String,
    pub(super) arguments_digest: String,
    /// From when it holds its tool. Until then it is in flight.
    pub since: Timestamp,
}

impl Hold {
    /// A hold outlives an erasure, so what it keeps of the arguments is keyed.
    pub(super) fn digest(ledger: &dyn Ledger, arguments: Sha256) -> String {
        ledger.key_for(OPEN, format!("\0{arguments}").as_bytes()).to_string()
    }
}

/// One project's calls.
#[derive(Clone, Copy)]
pub struct Calls<'a>(pub &'a dyn Ledger);

impl Calls<'_> {
    /// A call by its id. One that is in flight past its deadline is unknown.
    pub fn find(self, id: &str, now: Timestamp) -> Result<Option<CallRecord>, LedgerError> {
        let overdue = |call: &CallRecord| call.state == CallState::InFlight && call.deadline <= now;
        Ok(self.read(id)?.0.map(|call| {
            if overdue(&call) { CallRecord { state: CallState::Unknown, ..call } } else { call }
        }))
    }

    /// The calls that hold their tools.
    pub fn holds(self, now: Timestamp) -> Result<Vec<CallRecord>, LedgerError> {
        let open: Vec<Vec<Hold>> = read_all(self.0, Scan::Latest(OPEN))?;
        let holding = open.iter().flatten().filter(|hold| hold.since <= now);
        holding.filter_map(|hold| self.find(&hold.id, now).transpose()).collect()
    }

    /// Records what the owner found out about a held call, and lifts its hold.
    pub fn resolve(
        self,
        id: &str,
        happened: bool,
        note: &str,
        batch: &mut Batch,
    ) -> Result<CallRecord, GuardError> {
        let (call, seen) = self.read(id)?;
        let is_held = |it: &CallRecord| {
            it.state == CallState::Unknown
                || (it.state == CallState::InFlight && it.deadline <= batch.at())
        };
        let call =
            call.filter(is_held).ok_or_else(|| GuardError::NotFound(format!("hold {id}")))?;
        let state = if happened { CallState::Happened } else { CallState::NotHappened };
        Ok(self.close(seen, CallRecord { state, note: Some(note.to_owned()), ..call }, batch)?)
    }

    /// Keeps a result that is too large to show, for one agent, and gives its id. It is erased with
    /// its run.
    pub fn keep(
        self,
        agent: &Token,
        run: Option<&str>,
        text: &str,
        batch: &mut Batch,
    ) -> Result<String, LedgerError> {
        let links = Vec::from_iter(run.map(|it| self.run_link(it)));
        let id = format!("k-{}", self.0.random_key()?.abbreviated(12));
        batch.put_bytes(Version::absent(KEPT, self.kept_key(agent, &id)), links, text.into());
        Ok(id)
    }

    /// A result that was kept for this agent.
    pub fn kept(self, agent: &Token, id: &str) -> Result<Vec<u8>, GuardError> {
        let body = self.0.get(KEPT, self.kept_key(agent, id))?.and_then(|record| record.body);
        body.ok_or_else(|| GuardError::NotFound("such capture".into()))
    }

    /// Records what a hook's host says of a call. Gives the id to know it by, and whether it is the
    /// call that was admitted: one that was rewritten since is another.
    pub fn settle_reported(
        self,
        agent: &Token,
        call: &Call,
        ok: Option<bool>,
        batch: &mut Batch,
    ) -> Result<(String, bool), LedgerError> {
        let id = self.id_for(agent, call.operation.as_deref())?;
        let (Some(admitted), seen) = self.read(&id)? else { return Ok((id, false)) };
        let is_same = call.tool == admitted.tool
            && call.parsed_arguments().is_ok_and(|arguments| arguments == admitted.arguments);
        // A write that can hold its tool is settled by whoever ran it, or else by the owner.
        let can_hold = self.open(&admitted.tool)?.0.iter().any(|hold| hold.id == id);
        if admitted.state == CallState::InFlight && !can_hold {
            let (state, note) = match ok {
                _ if !is_same => (CallState::Unknown, "The host ran it with other arguments."),
                None => (CallState::Unknown, "The host has run it, and does not say how it went."),
                Some(_) => (CallState::Answered, ""),
            };
            let result = Some(String::new()).filter(|_| state == CallState::Answered);
            batch.put(
                seen,
                Vec::new(),
                &CallRecord {
                    state,
                    result,
                    is_error: ok == Some(false),
                    note: Some(note.into()),
                    ..admitted
                },
            )?;
        }
        Ok((if is_same { id } else { format!("{id}-rewritten") }, is_same))
    }

    /// Records how a call ended. If the owner has settled it meanwhile, their finding stands, and a
    /// late answer is kept beside it.
    pub(super) fn settle(
        self,
        id: &str,
        effect: &Effect,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let (Some(mut call), seen) = self.read(id)? else { return Ok(()) };
        let is_settled_by_owner =
            matches!(call.state, CallState::Happened | CallState::NotHappened);
        let takes_an_answer =
            call.state == CallState::InFlight || (is_settled_by_owner && call.result.is_none());
        match effect {
            Effect::Answered(result) | Effect::Failed(result) if takes_an_answer => {
                let result = if call.outlined { NOT_KEPT } else { result };
                call.result = Some(result.to_owned()).filter(|_| !call.erased);
                call.is_error = matches!(effect, Effect::Failed(_));
                if !is_settled_by_owner {
                    call.state = CallState::Answered;
                }
            }
            Effect::Unknown(cause) if call.state == CallState::InFlight => {
                call.state = CallState::Unknown;
                call.note = Some(cause.clone());
            }
            _ => return Ok(()),
        }
        self.close(seen, call, batch).map(drop)
    }

    /// Ends a call whose server wants more input before it acts. Its approval holds for the next try.
    pub(super) fn withdraw(self, id: &str, batch: &mut Batch) -> Result<(), LedgerError> {
        let (Some(call), seen) = self.read(id)? else { return Ok(()) };
        if call.state != CallState::InFlight {
            return Ok(());
        }
        let approvals = Approvals(self.0);
        if let Some((used, seen)) =
            call.approval.as_ref().map(|id| approvals.find(id)).transpose()?.flatten()
        {
            approvals.put(
                seen,
                &Approval { state: ApprovalState::Approved, call: None, ..used },
                batch,
            )?;
        }
        let note = Some(WITHDRAWN.to_owned());
        self.close(seen, CallRecord { state: CallState::NotHappened, note, ..call }, batch)
            .map(drop)
    }

    /// The id of an operation's latest call that was not withdrawn, and that call if there is one.
    pub(super) fn of_operation(
        self,
        agent: &Token,
        operation: Option<&str>,
        now: Timestamp,
    ) -> Result<(String, Option<CallRecord>), LedgerError> {
        let mut id = self.id_for(agent, operation)?;
        // Without a key the id is random, so nothing has it.
        while operation.is_some()
            && let Some(call) = self.find(&id, now)?
        {
            if call.state != CallState::NotHappened || call.note.as_deref() != Some(WITHDRAWN) {
                return Ok((id, Some(call)));
            }
            id = self.id_for(agent, Some(&format!("\nafter {id}")))?;
        }
        Ok((id, None))
    }

    fn close(
        self,
        seen: Version,
        call: CallRecord,
        batch: &mut Batch,
    ) -> Result<CallRecord, LedgerError> {
        let (mut open, open_seen) = self.open(&call.tool)?;
        open.retain(|hold| hold.id != call.id || call.state == CallState::Unknown);
        // From the beginning of time, so that setting a clock back lifts no hold.
        open.iter_mut()
            .filter(|hold| hold.id == call.id)
            .for_each(|hold| hold.since = Timestamp::UNIX_EPOCH);
        batch.put(open_seen, Vec::new(), &open)?;
        batch.put(seen, Vec::new(), &call)?;
        Ok(call)
    }

    pub(super) fn open(self, tool: &str) -> Result<(Vec<Hold>, Version), LedgerError> {
        let (open, seen) = read(self.0, OPEN, self.0.key_for(OPEN, tool.as_bytes()))?;
        Ok((open.unwrap_or_default(), seen))
    }

    pub(super) fn absent(self, id: &str) -> Version {
        Version::absent(CALL, self.0.key_for(CALL, id.as_bytes()))
    }

    fn read(self, id: &str) -> Result<(Option<CallRecord>, Version), LedgerError> {
        read(self.0, CALL, self.0.key_for(CALL, id.as_bytes()))
    }

    /// An operation key always gives the same id, and each agent has its own.
    pub(super) fn id_for(
        self,
        agent: &Token,
        operation: Option<&str>,
    ) -> Result<String, LedgerError> {
        let keyed = operation.map(|key| self.0.key_for(CALL, format!("{agent} {key}").as_bytes()));
        Ok(format!("c-{}", keyed.map_or_else(|| self.0.random_key(), Ok)?.abbreviated(16)))
    }

    pub(super) fn run_link(self, run: &str) -> Key {
        self.0.key_for(Kind("guard.kept.run"), run.as_bytes())
    }

    fn kept_key(self, agent: &Token, id: &str) -> Key {
        self.0.key_for(KEPT, format!("{agent} {id}").as_bytes())
    }
}
