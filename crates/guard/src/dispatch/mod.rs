//! Admitting a call before it has any effect, and settling it afterwards.

mod approvals;
mod calls;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Json, Sha256, Token};
use jiff::Timestamp;
use jsonschema::Validator;
use serde::Serialize;

use crate::{Catalog, GuardError, Reason, RuleSet, Ruling, Tool, Verdict, schema};
pub use approvals::{Approval, ApprovalState, Approvals};
pub use calls::{CallRecord, CallState, Calls, Hold};

const MAX_ARGUMENT_BYTES: usize = 8 << 20;

/// Time to commit a result that arrives just within its timeout.
const SETTLING_MS: u64 = 2000;

/// A call, with its own copy of the final arguments.
#[derive(Clone)]
#[must_use]
pub struct Call {
    tool: String,
    arguments: String,
    operation: Option<String>,
    live_schema: Option<Sha256>,
    veto: Option<String>,
}

impl Call {
    /// `arguments` is JSON text, after every transformation.
    pub fn new(tool: &str, arguments: &str) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments: arguments.to_owned(),
            operation: None,
            live_schema: None,
            veto: None,
        }
    }

    /// Names the operation, so that repeating it gives its receipt.
    pub fn with_operation(self, key: &str) -> Self {
        Self { operation: Some(key.to_owned()), ..self }
    }

    /// Gives the digest of the schema that the tool has now, which must be the pinned one.
    pub fn with_live_schema(self, digest: Sha256) -> Self {
        Self { live_schema: Some(digest), ..self }
    }

    /// The host's own guard refuses the call. No rule or approval overrides that.
    pub fn vetoed(self, reason: &str) -> Self {
        Self { veto: Some(reason.to_owned()), ..self }
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }
}

/// Who calls, as the caller of the dispatcher has established.
pub struct Caller {
    /// The agent.
    pub agent: Token,
    /// Which of its tokens.
    pub generation: u64,
}

/// Whether a call runs.
pub enum Admission {
    /// Run it, once its batch has been committed, and then settle it.
    Admitted(Admitted),
    /// It has already run. This is the tool's answer then.
    Replayed {
        /// The earlier call.
        call: String,
        /// Its answer.
        result: String,
    },
    /// It does not run.
    Refused(Refusal),
}

/// Leave to run one call once. It carries the checked bytes, and cannot be made or copied.
pub struct Admitted {
    /// `None` for a read, which leaves no record.
    id: Option<String>,
    arguments: String,
}

impl Admitted {
    /// The call's id, unless it is a read.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The arguments to run it with, exactly as they were checked.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// How a call ended.
#[derive(Clone)]
pub enum Effect {
    /// The tool answered, with success or with an error.
    Answered(String),
    /// It may or may not have taken effect, for this reason.
    Unknown(String),
}

/// Why a call does not run, in words for a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The stable name of the cause.
    pub code: &'static str,
    /// The cause, and what can be done.
    pub message: String,
    /// The rules behind it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Reason>,
    /// The approval that it waits for, or that was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// The call that stands in its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl Refusal {
    /// A refusal that no rule or record is behind.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), rules: Vec::new(), approval: None, call: None }
    }

    /// A tool that is not registered and one that is not granted look alike.
    pub fn unknown_tool() -> Self {
        Self::new("unknown_tool", "There is no such tool.")
    }

    /// The call's result is not known, so its tool is held.
    pub fn outcome_unknown(call: &str) -> Self {
        let message = "This write may or may not have happened. Do not retry it: the tool is held until its owner finds out.";
        Self::about(call, "outcome_unknown", message)
    }

    fn about(call: &str, code: &'static str, message: &str) -> Self {
        Self { call: Some(call.to_owned()), ..Self::new(code, message) }
    }

    fn in_flight(call: &str) -> Self {
        Self::about(call, "in_flight", "The same call is still running. Wait for its result.")
    }

    fn by_rules(code: &'static str, lead: &str, ruling: Ruling) -> Self {
        let rules = Vec::from_iter(ruling.rules.iter().map(Reason::to_string)).join("; ");
        Self { rules: ruling.rules, ..Self::new(code, format!("{lead} {rules}")) }
    }
}

/// Plans the one commit that precedes an effect. It keeps only compiled schemas.
#[derive(Default)]
pub struct Dispatcher {
    validators: Mutex<HashMap<Sha256, Arc<Validator>>>,
}

impl Dispatcher {
    /// Checks a call's arguments against its tool's schema and the rules, and records nothing.
    pub fn check(
        &self,
        rules: &RuleSet,
        tool: &Tool,
        call: &Call,
    ) -> Result<(Json, Ruling), Refusal> {
        let invalid = |cause| {
            Refusal::new("invalid_arguments", format!("The arguments are invalid: {cause}."))
        };
        if let Some(veto) = &call.veto {
            return Err(Refusal::new("native_veto", format!("The host refuses this call: {veto}")));
        } else if call.live_schema.is_some_and(|live| live != tool.schema_sha256) {
            return Err(Refusal::new(
                "schema_drift",
                "This tool has changed since its owner accepted it.",
            ));
        } else if call.arguments.len() > MAX_ARGUMENT_BYTES {
            return Err(invalid("they are over the limit of 8 MiB".to_owned()));
        }
        let arguments =
            call.arguments.parse::<Json>().map_err(|error| invalid(error.to_string()))?;
        self.validator(tool).and_then(|it| schema::validate(&it, &arguments)).map_err(invalid)?;
        let ruling = rules.rule_on(&tool.name, &arguments);
        Ok((arguments, ruling))
    }

    /// Adds to the batch what admitting the call depends on and writes. Nothing may run before the
    /// batch is committed.
    pub fn admit(
        &self,
        ledger: &dyn Ledger,
        rules: &RuleSet,
        caller: &Caller,
        call: &Call,
        batch: &mut Batch,
    ) -> Result<Admission, GuardError> {
        let (Some(tool), seen) = Catalog(ledger).read_tool(&call.tool)? else {
            return Ok(Admission::Refused(Refusal::unknown_tool()));
        };
        let (arguments, ruling) = match self.check(rules, &tool, call) {
            Ok(checked) => checked,
            Err(refusal) => return Ok(Admission::Refused(refusal)),
        };
        if tool.read_only && ruling.verdict == Verdict::Allow {
            return Ok(Admission::Admitted(Admitted {
                id: None,
                arguments: call.arguments.clone(),
            }));
        }
        batch.require(seen);
        let timeout_ms = Catalog(ledger).server(&tool.server)?.timeout_ms;
        let deadline = after(batch.at(), timeout_ms.saturating_add(SETTLING_MS));
        Ok(Intent { ledger, caller, call, tool, arguments, deadline }.admit(ruling, batch)?)
    }

    /// Adds the writes that record how an admitted call ended.
    pub fn settle(
        ledger: &dyn Ledger,
        admitted: &Admitted,
        effect: &Effect,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        admitted.id().map_or(Ok(()), |id| Calls(ledger).settle(id, effect, batch))
    }

    fn validator(&self, tool: &Tool) -> Result<Arc<Validator>, String> {
        let mut validators = self.validators.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = validators.get(&tool.schema_sha256) {
            return Ok(known.clone());
        }
        Ok(validators
            .entry(tool.schema_sha256)
            .or_insert(schema::compile(tool.schema())?.into())
            .clone())
    }
}

/// A well-formed call that needs a record before it runs.
struct Intent<'a> {
    ledger: &'a dyn Ledger,
    caller: &'a Caller,
    call: &'a Call,
    tool: Tool,
    arguments: Json,
    deadline: Timestamp,
}

impl Intent<'_> {
    fn admit(self, ruling: Ruling, batch: &mut Batch) -> Result<Admission, LedgerError> {
        let (calls, approvals, now) = (Calls(self.ledger), Approvals(self.ledger), batch.at());
        let (digest, refused) =
            (self.arguments.digest(), |refusal| Ok(Admission::Refused(refusal)));

        // What has already run is reported, whatever the rules say now.
        let id = calls.id_for(&self.caller.agent, self.call.operation.as_deref())?;
        if let Some(earlier) = calls.find(&id, now)? {
            if (&earlier.tool, &earlier.arguments) == (&self.tool.name, &self.arguments) {
                return Ok(repeat_of(earlier));
            }
            return refused(Refusal::about(
                &id,
                "operation_conflict",
                "This operation key was used for another call.",
            ));
        }
        // A twin may record this operation while the rest is being read.
        batch.require(calls.absent(&id));
        let (approval, approval_seen) = approvals.of_call(self.caller, &self.tool, digest, now)?;
        let used_by = approval
            .as_ref()
            .and_then(|it| it.call.as_ref())
            .filter(|_| self.call.operation.is_none());
        let earlier = used_by.map(|call| calls.find(call, now)).transpose()?.flatten();
        if let Some(earlier) = earlier.filter(|it| it.state != CallState::NotHappened) {
            return Ok(repeat_of(earlier));
        } else if ruling.verdict == Verdict::Deny {
            return refused(Refusal::by_rules("denied", "Denied:", ruling));
        }

        let (mut open, open_seen) = calls.open(&self.tool.name)?;
        if let Some(hold) = open.iter().find(|hold| hold.since <= now) {
            let message = "An earlier write of this tool may or may not have happened. The tool is held until its owner finds out.";
            return refused(Refusal::about(&hold.id, "tool_held", message));
        } else if let Some(twin) = open.iter().find(|it| it.arguments_sha256 == digest) {
            return refused(Refusal::in_flight(&twin.id));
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
            _ if ruling.verdict == Verdict::Allow => None,
            pending => {
                let rules = ruling.rules.iter().map(|reason| reason.rule.clone()).collect();
                let asked = (&self.caller.agent, self.tool.name.as_str(), &self.arguments);
                let id = pending
                    .map_or_else(|| approvals.request(approval_seen, asked, rules, batch), Ok)?
                    .id;
                let lead = format!(
                    "Not run: it waits for its owner's approval, as {id}. Once approved, repeat exactly this call. Asked for by"
                );
                return refused(Refusal {
                    approval: Some(id),
                    ..Refusal::by_rules("needs_approval", &lead, ruling)
                });
            }
        };

        // A read can be repeated, so its unknown result holds nothing.
        open.extend((!self.tool.read_only).then(|| Hold {
            id: id.clone(),
            arguments_sha256: digest,
            since: self.deadline,
        }));
        batch.put(open_seen, Vec::new(), &open)?;
        let record = CallRecord {
            id: id.clone(),
            state: CallState::InFlight,
            agent: self.caller.agent.clone(),
            tool: self.tool.name,
            arguments: self.arguments,
            approval,
            admitted_at: now,
            deadline: self.deadline,
            result: None,
            note: None,
        };
        batch.put(calls.absent(&id), Vec::new(), &record)?;
        Ok(Admission::Admitted(Admitted { id: Some(id), arguments: self.call.arguments.clone() }))
    }
}

fn repeat_of(earlier: CallRecord) -> Admission {
    let settled = |message| Refusal::about(&earlier.id, "settled_by_owner", message);
    Admission::Refused(match (earlier.state, &earlier.result) {
        (CallState::Answered, Some(result)) => {
            return Admission::Replayed { call: earlier.id.clone(), result: result.clone() };
        }
        (CallState::InFlight, _) => Refusal::in_flight(&earlier.id),
        (CallState::Happened, _) => {
            settled("This call has already taken effect. Its answer was lost.")
        }
        (CallState::NotHappened, _) => {
            settled("This call did not take effect. To try again, use a new operation key.")
        }
        _ => Refusal::outcome_unknown(&earlier.id),
    })
}

fn after(time: Timestamp, milliseconds: u64) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond().saturating_add_unsigned(milliseconds))
        .unwrap_or(Timestamp::MAX)
}
