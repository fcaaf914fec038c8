//! Stops the wrong call.
//!
//! - A [`RuleSet`] gives a [`Ruling`] on a call's arguments, and depends on nothing else.
//! - Its [`ActionRule`]s give a [`Judgement`] on what a call would do. How that was found out, from a
//!   command line or an edit, is not known here.
//! - The [`Catalog`] holds the registered tools with their pinned schemas.
//! - The [`Dispatcher`] admits a call, consuming its approval and recording its intent, and later
//!   settles it. [`Approvals`] and [`Calls`] are the owner's side of that.
//!
//! What cannot be decided goes against the call. This crate never knows which host or transport
//! calls it.
//!
//! ```
//! use heeded_guard::{RuleSet, Verdict, parse_rules};
//!
//! let rules = RuleSet::new(parse_rules(r#"
//!     [[rule]]
//!     id = "few-replicas"
//!     tool = "shop__deploy"
//!     require = [{ at = "/replicas", max = 20 }]
//!     because = "The cluster has twenty nodes."
//! "#)?);
//! assert_eq!(rules.rule_on("shop__deploy", &r#"{"replicas":2e1}"#.parse()?).verdict, Verdict::Allow);
//! assert_eq!(rules.rule_on("shop__deploy", &r#"{"replicas":"2"}"#.parse()?).verdict, Verdict::Deny);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod catalog;
mod cautions;
#[cfg(feature = "cli")]
pub mod cli;
mod dispatch;
mod error;
mod host_tool;
mod in_force;
mod rule;
#[cfg(feature = "schemas")]
mod rule_file_schema;
mod schema;

pub use action::{
    ActionRule, ActionVerdict, BUILT_IN, BuiltIn, Deed, Example, History, Judgement, Objection,
    built_in_refusal,
};
pub use catalog::{Boundary, Catalog, Launch, Server, Tool};
pub use dispatch::{
    Admission, Admitted, Approval, ApprovalState, Approvals, Call, CallRecord, CallState, Caller,
    Calls, Dispatcher, Effect, Hold, Obstacle, Refusal,
};
pub use error::GuardError;
pub use host_tool::{Argument, HostTool};
pub use in_force::{Doubt, OnTrial};
pub use rule::{
    AnyRule, Reason, Rule, RuleSet, Ruling, Verdict, load_any_rules, load_rules, parse_any_rules,
    parse_rules, toml_as_json,
};
#[cfg(feature = "schemas")]
pub use rule_file_schema::rule_file_schema;

/// The kinds of record that a restore must not roll back: tools, approvals, intents and holds.
pub const CARRIED_FORWARD: &[heeded_receipts::ledger::Kind] =
    &[catalog::SERVER, catalog::TOOL, dispatch::APPROVAL, dispatch::CALL, dispatch::OPEN];
