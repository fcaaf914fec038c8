//! Stops the wrong call.
//!
//! - A [`RuleSet`] gives a [`Ruling`] on a call's arguments, and depends on nothing else.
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

mod catalog;
mod cautions;
#[cfg(feature = "cli")]
pub mod cli;
mod dispatch;
mod error;
mod in_force;
mod rule;
mod schema;

pub use catalog::{Boundary, Catalog, Launch, Server, Tool};
pub use dispatch::{
    Admission, Admitted, Approval, ApprovalState, Approvals, Call, CallRecord, CallState, Caller,
    Calls, Dispatcher, Effect, Hold, Obstacle, Refusal,
};
pub use error::GuardError;
pub use in_force::{Doubt, OnTrial};
pub use rule::{Reason, Rule, RuleSet, Ruling, Verdict, load_rules, parse_rules, toml_as_json};

/// The kinds of record that a restore must not roll back: tools, approvals, intents and holds.
pub const CARRIED_FORWARD: &[heeded_receipts::ledger::Kind] =
    &[catalog::SERVER, catalog::TOOL, dispatch::APPROVAL, dispatch::CALL, dispatch::OPEN];
