//! What a model is told when its call does not run. It names no command of the owner's.

use heeded_receipts::ErrorKind;
use serde::{Deserialize, Serialize};

use crate::action::for_the_model;
use crate::{Objection, Reason, Ruling};

/// Under this name, serde does not try to borrow it from the input.
type Code = &'static str;

/// Why a call does not run, in words for a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Refusal {
    /// The stable name of the cause.
    #[serde(deserialize_with = "heeded_receipts::read_code")]
    pub code: Code,
    /// The cause, and what can be done.
    pub message: String,
    /// The rules behind it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Reason>,
    /// The approval that it waits for, or that was rejected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// The call that stands in its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip)]
    pub(super) is_same_operation: bool,
}

impl Refusal {
    /// A refusal that no rule or record is behind.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            rules: Vec::new(),
            approval: None,
            call: None,
            is_same_operation: false,
        }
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

    /// What sort of refusal it is.
    pub fn kind(&self) -> ErrorKind {
        ErrorKind::of(self.code)
    }

    /// Whether it only tells how an earlier, identical call stands.
    pub fn is_a_repeat(&self) -> bool {
        matches!(self.kind(), ErrorKind::InFlight | ErrorKind::AlreadyMade)
    }

    /// Whether this very call, with the same operation key, has been admitted and has not ended.
    /// A call that only looks the same is `in_flight` too, but it is another call.
    pub fn is_already_admitted(&self) -> bool {
        self.is_same_operation && self.kind() == ErrorKind::InFlight
    }

    pub(super) fn about(call: &str, code: &'static str, message: &str) -> Self {
        Self { call: Some(call.to_owned()), ..Self::new(code, message) }
    }

    pub(super) fn in_flight(call: &str) -> Self {
        Self::about(call, "in_flight", "The same call is still running. Wait for its result.")
    }

    pub(crate) fn objecting(code: &'static str, message: String, objections: &[Objection]) -> Self {
        Self { rules: Reason::of_each_rule(objections), ..Self::new(code, message) }
    }

    pub(super) fn denied(ruling: Ruling) -> Self {
        Self::by_rules("denied", ruling, None)
    }

    pub(super) fn awaiting(approval: String, ruling: Ruling) -> Self {
        Self::by_rules("needs_approval", ruling, Some(approval))
    }

    fn by_rules(code: &'static str, ruling: Ruling, approval: Option<String>) -> Self {
        let Ruling { rules, objections, .. } = ruling;
        let is_on_a_tool =
            |reason: &&Reason| objections.iter().all(|other| other.rule != reason.rule);
        let on_tools: Vec<_> = rules.iter().filter(is_on_a_tool).map(Reason::to_string).collect();
        let on_tools = on_tools.join("; ");
        let message = match (&approval, objections.is_empty()) {
            (None, true) => format!("Denied: {on_tools}"),
            (Some(id), true) => format!(
                "Not run: it waits for its owner's approval, as {id}. Once approved, repeat exactly this call. Asked for by {on_tools}"
            ),
            (id, false) if on_tools.is_empty() => for_the_model(&objections, id.as_deref()),
            (id, false) => {
                format!("{} It also meets {on_tools}", for_the_model(&objections, id.as_deref()))
            }
        };
        Self { rules, approval, ..Self::new(code, message) }
    }
}
