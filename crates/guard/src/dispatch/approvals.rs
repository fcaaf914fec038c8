//! One-use approvals. An approval is keyed by all that it binds, so a call that differs in
//! anything simply does not find it.

use heeded_receipts::action::Action;
use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Record, Scan, Version, follow, read,
};
use heeded_receipts::{Json, Sha256, Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Caller, after};
use crate::{GuardError, Tool};

pub(crate) const APPROVAL: Kind = Kind("guard.approval");

/// The point in the ledger before which no request waits any more.
const WAITING_FROM: Kind = Kind("guard.approval.waiting");

/// How long a request waits for the owner.
const PENDING_MS: u64 = 24 * 3600 * 1000;

named_enum! {
    /// Where an approval stands.
    pub enum ApprovalState {
        /// It waits for the owner.
        Pending = "pending",
        /// The call may run once.
        Approved = "approved",
        /// The call may not run.
        Rejected = "rejected",
        /// The call has been admitted.
        Used = "used",
    }
}

/// The owner's say on one exact call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// Its id.
    pub id: String,
    /// Where it stands.
    pub state: ApprovalState,
    /// Who asked.
    pub agent: Token,
    /// The tool.
    pub tool: String,
    /// The exact arguments.
    pub arguments: Json,
    /// The working folder, for a host's call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// What a host's call would do, by which a later rule is found to deny it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) action: Option<Action>,
    /// The rules that ask for it.
    pub rules: Vec<Token>,
    /// When it was asked for.
    pub requested_at: Timestamp,
    /// When it lapses, whatever its state.
    pub expires_at: Timestamp,
    /// Who approved or rejected it.
    pub decided_by: Option<String>,
    /// When.
    pub decided_at: Option<Timestamp>,
    /// Why.
    pub reason: Option<String>,
    /// The call that used it.
    pub call: Option<String>,
}

impl Approval {
    /// Identifies the request: who asks for exactly which call.
    pub fn digest(&self) -> Sha256 {
        let folder = self.folder.as_ref().map(|folder| format!(" {folder}")).unwrap_or_default();
        Sha256::of(format!(
            "{} {} {} {}{folder}",
            self.id,
            self.agent,
            self.tool,
            self.arguments.digest()
        ))
    }
}

/// A call, as far as its approval binds it.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub(super) tool: &'a Tool,
    pub(super) arguments: &'a Json,
    pub(super) folder: Option<&'a str>,
    /// It follows from the rest, and so is not bound.
    pub(super) action: Option<&'a Action>,
}

impl Asked<'_> {
    fn binding(self) -> String {
        let Some(folder) = self.folder else { return self.arguments.digest().to_string() };
        let mut arguments = self.arguments.clone();
        if let Json::Object(members) = &mut arguments {
            members.shift_remove("description");
        }
        format!("{} in {folder}", arguments.digest())
    }
}

/// One project's approvals.
#[derive(Clone, Copy)]
pub struct Approvals<'a>(pub &'a dyn Ledger);

impl Approvals<'_> {
    /// Those that wait for the owner, oldest first.
    pub fn pending(self, now: Timestamp) -> Result<Vec<Approval>, LedgerError> {
        let mut pending = Vec::new();
        let mut from = self.waiting_from()?.0;
        follow(self.0, Scan::Linked(APPROVAL, self.link("pending")), &mut from, |record| {
            let waiting = record.decode()?.filter(|approval: &Approval| approval.expires_at > now);
            pending.extend(waiting);
            Ok::<_, LedgerError>(())
        })?;
        Ok(pending)
    }

    fn waiting_from(self) -> Result<(u64, Version), LedgerError> {
        let (from, seen) = read(self.0, WAITING_FROM, Key::default())?;
        Ok((from.unwrap_or(0), seen))
    }

    /// Each new request moves that point past some that have expired, so they never pile up. It leaves
    /// a day's margin, in case the clock is set back.
    fn pass_expired(self, batch: &mut Batch) -> Result<(), LedgerError> {
        let (from, seen) = self.waiting_from()?;
        let oldest = self.0.scan(Scan::Linked(APPROVAL, self.link("pending")), from, 8)?;
        let has_expired = |record: &&Record| {
            let approval = record.decode::<Approval>().ok().flatten();
            approval.is_some_and(|approval| after(approval.expires_at, PENDING_MS) <= batch.at())
        };
        let last = oldest.iter().take_while(has_expired).last();
        last.map_or(Ok(()), |last| batch.put(seen, Vec::new(), &last.seq))
    }

    /// An approval by its id.
    pub fn find(self, id: &str) -> Result<Option<(Approval, Version)>, LedgerError> {
        let Some(record) = self.0.scan(Scan::Linked(APPROVAL, self.link(id)), 0, 1)?.pop() else {
            return Ok(None);
        };
        Ok(record
            .decode()?
            .filter(|it: &Approval| it.id == id)
            .map(|approval| (approval, record.version)))
    }

    /// Approves or rejects a pending request, for `lasting_ms`. Saying the same again changes
    /// nothing, and an approval that is not yet used can still be rejected.
    pub fn decide(
        self,
        id: &str,
        state: ApprovalState,
        (by, reason): (&str, Option<&str>),
        lasting_ms: u64,
        batch: &mut Batch,
    ) -> Result<Approval, GuardError> {
        let (approval, seen) =
            self.find(id)?.ok_or_else(|| GuardError::NotFound(format!("approval {id}")))?;
        let is_open = approval.state == ApprovalState::Pending
            || (approval.state, state) == (ApprovalState::Approved, ApprovalState::Rejected);
        if approval.expires_at <= batch.at() || !(is_open || approval.state == state) {
            return Err(GuardError::NotPending(id.to_owned()));
        } else if !is_open {
            return Ok(approval);
        }
        let decided = Approval {
            state,
            expires_at: after(batch.at(), lasting_ms),
            decided_by: Some(by.to_owned()),
            decided_at: Some(batch.at()),
            reason: reason.map(str::to_owned),
            ..approval
        };
        self.put(seen, &decided, batch)?;
        Ok(decided)
    }

    /// The unexpired approval of exactly this call, if there is one.
    pub(super) fn of_call(
        self,
        caller: &Caller,
        asked: Asked<'_>,
        now: Timestamp,
    ) -> Result<(Option<Approval>, Version), LedgerError> {
        let unexpired = |asked: Asked<'_>| {
            let Caller { agent, generation, .. } = caller;
            let Tool { name, schema_sha256, .. } = asked.tool;
            let bound = format!("{agent} {generation} {name} {schema_sha256} {}", asked.binding());
            let (approval, seen) =
                read::<Approval>(self.0, APPROVAL, self.0.key_for(APPROVAL, bound.as_bytes()))?;
            Ok::<_, LedgerError>((approval.filter(|approval| approval.expires_at > now), seen))
        };
        let found = unexpired(asked)?;
        if found.0.is_some() || asked.folder.is_none() {
            return Ok(found);
        }
        // The first release bound a host's call without its folder. What was asked then still stands.
        let earlier = unexpired(Asked { folder: None, ..asked })?;
        let stands =
            earlier.0.as_ref().is_some_and(|approval| approval.state != ApprovalState::Used);
        Ok(if stands { earlier } else { found })
    }

    pub(super) fn request(
        self,
        seen: Version,
        agent: &Token,
        asked: Asked<'_>,
        rules: Vec<Token>,
        batch: &mut Batch,
    ) -> Result<Approval, LedgerError> {
        self.pass_expired(batch)?;
        // An earlier approval of the same call moves to a key of its own, so that it is not lost.
        let earlier = read::<Approval>(self.0, APPROVAL, seen.key)?.0;
        if let Some(earlier) = earlier.filter(|it| it.state != ApprovalState::Pending) {
            self.put(Version::absent(APPROVAL, self.link(&earlier.id)), &earlier, batch)?;
        }
        let approval = Approval {
            id: format!("a-{}", self.0.random_key()?.abbreviated(12)),
            state: ApprovalState::Pending,
            agent: agent.clone(),
            tool: asked.tool.name.clone(),
            arguments: asked.arguments.clone(),
            folder: asked.folder.map(String::from),
            action: asked.action.cloned(),
            rules,
            requested_at: batch.at(),
            expires_at: after(batch.at(), PENDING_MS),
            decided_by: None,
            decided_at: None,
            reason: None,
            call: None,
        };
        self.put(seen, &approval, batch)?;
        Ok(approval)
    }

    pub(super) fn put(
        self,
        seen: Version,
        approval: &Approval,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let pending = (approval.state == ApprovalState::Pending).then(|| self.link("pending"));
        batch.put(seen, pending.into_iter().chain([self.link(&approval.id)]).collect(), approval)
    }

    fn link(self, name: &str) -> Key {
        self.0.key_for(Kind("guard.approval.link"), name.as_bytes())
    }
}
