//! Admitting a call before it has any effect, and settling it afterwards.

mod approvals;
mod calls;
mod intent;
mod obstacle;
mod recovery;
mod refusal;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use heeded_receipts::action::Action;
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Json, Sha256, Token};
use jiff::Timestamp;
use jsonschema::Validator;
use serde::{Deserialize, Serialize};

use crate::{
    Boundary, Catalog, GuardError, History, RuleSet, Ruling, Server, Tool, Verdict, schema,
};
pub(crate) use approvals::APPROVAL;
pub use approvals::{Approval, ApprovalState, Approvals};
pub(crate) use calls::{CALL, OPEN};
pub use calls::{CallRecord, CallState, Calls, Hold};
use intent::Intent;
pub use obstacle::Obstacle;
pub use refusal::Refusal;

const MAX_ARGUMENT_BYTES: usize = 8 << 20;

/// Time to commit a result that arrives just within its timeout.
const SETTLING_MS: u64 = 2000;

/// A call, with its own copy of the final arguments.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[must_use]
pub struct Call {
    /// The tool's name.
    tool: String,
    /// The arguments, as JSON text.
    arguments: String,
    /// A key for this operation. A repeat with the same key gets the receipt, and does not run again.
    operation: Option<String>,
    /// The digest of the schema that the tool has now, which must be the pinned one.
    live_schema: Option<Sha256>,
    /// Why the host's own guard refuses the call, if it does.
    veto: Option<String>,
    /// The approval that it is meant to use. Naming one approves nothing.
    approval: Option<String>,
    /// What a call of a host's own tool would do, for the action rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    /// The working folder of such a call, which its approval binds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    folder: Option<String>,
    /// The operation that it is a part of, whose approval covers it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    part_of: Option<String>,
    /// Its host's own id for it, by which its session's record knows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id_in_host: Option<String>,
    /// Whether its host can ask the user about it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    can_ask: bool,
    /// What its session did before. Only whoever keeps the session's record can say.
    #[serde(skip)]
    history: History,
    /// What is stored in place of its arguments, unless it needs an approval.
    #[serde(skip)]
    outline: Option<Json>,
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
            approval: None,
            action: None,
            folder: None,
            part_of: None,
            id_in_host: None,
            can_ask: false,
            history: History::default(),
            outline: None,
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

    /// Names the approval that the call is meant to use. It is refused unless that is the one that
    /// the owner has been asked for. Naming one approves nothing.
    pub fn with_approval(self, id: &str) -> Self {
        Self { approval: Some(id.to_owned()), ..self }
    }

    /// The host's own guard refuses the call. No rule or approval overrides that.
    pub fn vetoed(self, reason: &str) -> Self {
        Self { veto: Some(reason.to_owned()), ..self }
    }

    /// Says what the call would do, so that action rules apply to it.
    pub fn with_action(self, action: Action) -> Self {
        Self { action: Some(action), ..self }
    }

    /// Says that it is a host's call in this working folder. Its approval then binds the folder, and
    /// all of its arguments but `description`, which a model words anew each time.
    pub fn in_folder(self, folder: &str) -> Self {
        Self { folder: Some(folder.to_owned()), ..self }
    }

    /// Says that its host makes it as a part of another call, as Codex does with a patch in a shell
    /// command. While that operation runs, its approval holds here too, for the same rules.
    pub fn as_part_of(self, operation: &str) -> Self {
        Self { part_of: Some(operation.to_owned()), ..self }
    }

    /// Gives its host's own id for it, which is unique in its session.
    pub fn with_id_in_host(self, id: &str) -> Self {
        Self { id_in_host: Some(id.to_owned()), ..self }
    }

    /// Its host's own id for it, if that was given.
    pub fn id_in_host(&self) -> Option<&str> {
        self.id_in_host.as_deref()
    }

    /// What tells it from its session's other calls, if anything does.
    pub fn id_in_session(&self) -> Option<&str> {
        self.id_in_host.as_deref().or(self.operation.as_deref())
    }

    /// Says what its session did before, for the gates.
    pub fn after(self, history: History) -> Self {
        Self { history, ..self }
    }

    /// What its session did before, as far as that was said.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Has its receipt hold this in place of its arguments, and no answer, unless it uses an approval.
    /// The outline must differ whenever the arguments do.
    pub fn outlined_as(self, outline: Json) -> Self {
        Self { outline: Some(outline), ..self }
    }

    /// What a record may hold of its arguments, where no approval needs them.
    pub fn recordable_arguments(&self) -> Json {
        self.outline.clone().unwrap_or_else(|| self.parsed_arguments().unwrap_or_default())
    }

    /// Says that its host can ask the user about it. Otherwise an `ask` rule needs approval.
    pub fn where_host_can_ask(self) -> Self {
        Self { can_ask: true, ..self }
    }

    /// Whether its host can ask the user about it.
    pub fn host_can_ask(&self) -> bool {
        self.can_ask
    }

    /// Its working folder, if it is a host's call.
    pub fn folder(&self) -> Option<&str> {
        self.folder.as_deref()
    }

    /// What it would do, for whoever knows more about its files.
    pub fn action_mut(&mut self) -> Option<&mut Action> {
        self.action.as_mut()
    }

    /// What it would do, if that was said.
    pub fn action(&self) -> Option<&Action> {
        self.action.as_ref()
    }

    /// The names by which a rule may cover it: its tool's, and one each for any command, write or
    /// read that it has.
    pub fn aspects(&self) -> impl Iterator<Item = &str> {
        let of_action = self.action.iter().flat_map(crate::action::aspects_of);
        [self.tool.as_str()].into_iter().chain(of_action.map(|aspect| aspect as &str))
    }

    /// The arguments, as the text that was given.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// The arguments, or why they cannot be read.
    pub fn parsed_arguments(&self) -> Result<Json, String> {
        if self.arguments.len() > MAX_ARGUMENT_BYTES {
            return Err("they are over the limit of 8 MiB".into());
        }
        self.arguments.parse::<Json>().map_err(|error| error.to_string())
    }

    /// The arguments as far as these rules look at them. What else is large is left empty.
    pub fn arguments_for(&self, rules: &RuleSet) -> Result<Json, String> {
        if self.arguments.len() > MAX_ARGUMENT_BYTES {
            return self.parsed_arguments();
        }
        Json::parse_without_bulk(&self.arguments, |key| rules.looks_at(&self.tool, key))
            .map_err(|error| error.to_string())
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }
}

impl RuleSet {
    /// Whether a host's call meets no rule on its arguments, and brings no veto, schema or approval that
    /// the dispatcher would have to check.
    pub fn allow(&self, call: &Call) -> bool {
        let is_allowed = |arguments: Json| {
            arguments.as_object().is_some()
                && self.rule_on(&call.tool, &arguments).verdict == Verdict::Allow
        };
        call.veto.is_none()
            && call.live_schema.is_none()
            && call.approval.is_none()
            && call.arguments_for(self).is_ok_and(is_allowed)
    }
}

/// Who calls, as the caller of the dispatcher has established.
pub struct Caller {
    /// The agent.
    pub agent: Token,
    /// Which of its tokens.
    pub generation: u64,
    /// The run that the call is part of. In a run, reads are recorded too.
    pub run: Option<String>,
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

/// Permission to run one call, once. It carries the checked bytes, and cannot be made or copied.
pub struct Admitted {
    /// `None` for a read that leaves no record.
    id: Option<String>,
    run: Option<String>,
    arguments: String,
}

impl Admitted {
    /// The call's id, unless it is a read that leaves no record. A backend that journals it, as
    /// the operation, can be read back.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The run that it is part of.
    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The arguments to run it with, exactly as they were checked.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// How a call ended.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The tool answered that it succeeded.
    Answered(String),
    /// The tool answered with an error.
    Failed(String),
    /// It may or may not have taken effect, for this reason.
    Unknown(String),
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
        }
        let arguments = call.parsed_arguments().map_err(invalid)?;
        self.validator(tool).and_then(|it| schema::validate(&it, &arguments)).map_err(invalid)?;
        let mut ruling = rules.rule_on(&tool.name, &arguments);
        if let Some(action) = &call.action {
            ruling.join(rules.judge_after(&call.history, action), call.can_ask);
        }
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
        if tool.read_only && ruling.verdict == Verdict::Allow && caller.run.is_none() {
            return Ok(Admission::Admitted(Admitted {
                id: None,
                run: None,
                arguments: call.arguments.clone(),
            }));
        }
        batch.require(seen);
        let Server { timeout_ms, boundary, .. } = Catalog(ledger).server(&tool.server)?;
        let deadline = after(batch.at(), timeout_ms.saturating_add(SETTLING_MS));
        Ok(Intent { ledger, caller, call, tool, arguments, deadline, boundary }
            .admit(ruling, batch)?)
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

    /// Records that an admitted call's server has done nothing yet, and wants to be asked again with
    /// more input. Its approval and its operation key hold for that next try.
    pub fn withdraw(
        ledger: &dyn Ledger,
        admitted: &Admitted,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        admitted.id().map_or(Ok(()), |id| Calls(ledger).withdraw(id, batch))
    }

    /// Settles by id. Only a plugin runs a call where the guard cannot see it end.
    pub fn settle_own(
        ledger: &dyn Ledger,
        agent: &Token,
        id: &str,
        effect: &Effect,
        batch: &mut Batch,
    ) -> Result<(), GuardError> {
        let (catalog, unknown) =
            (Catalog(ledger), || GuardError::NotFound(format!("running call {id}")));
        let call = Calls(ledger)
            .find(id, batch.at())?
            .filter(|it| it.agent == *agent && it.state == CallState::InFlight);
        let tool = catalog.read_tool(&call.ok_or_else(unknown)?.tool)?.0.ok_or_else(unknown)?;
        match catalog.server(&tool.server)?.boundary {
            Boundary::Plugin => Ok(Calls(ledger).settle(id, effect, batch)?),
            _ => Err(unknown()),
        }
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

fn after(time: Timestamp, milliseconds: u64) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond().saturating_add_unsigned(milliseconds))
        .unwrap_or(Timestamp::MAX)
}
