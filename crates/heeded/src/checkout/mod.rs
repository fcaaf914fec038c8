//! A checkout's own rules, in `.heeded/rules.toml`.
//!
//! A rule that the owner has accepted stays in force whatever becomes of the file. Any other holds
//! only while the file has it, and is labelled unreviewed.

mod changes;
mod file;
mod rules;

pub use changes::{ChangedRule, RuleChanges};
pub use file::{RULE_FILE, RuleFile};
pub(crate) use rules::{CheckoutRules, Decided};
