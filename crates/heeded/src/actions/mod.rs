//! What a call of a host's own tool would do, and the rules on that. Nothing here needs a store.
//!
//! ```
//! use heeded::actions::{ActionVerdict, check_examples, shell};
//! use heeded::guard::{RuleSet, parse_any_rules};
//!
//! let rules = parse_any_rules(r#"
//!     [[rule]]
//!     id = "no-push"
//!     runs = "git push"
//!     deny = true
//!     passes = "git commit -m 'say when to git push'"
//! "#)?;
//! assert!(check_examples(&rules).failures.is_empty());
//! let judged = RuleSet::of_any(rules).judge(&shell("make && git -C site push origin main"));
//! assert_eq!(judged.verdict, ActionVerdict::Deny);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod examples;
mod recorded;
mod workplace;

pub(crate) use examples::passes;
pub use examples::{Checked, FailedExample, check_examples};
pub use heeded_actions::{edit, patch, powershell, read, shell, shows_failure, write};
pub use heeded_guard::{ActionRule, ActionVerdict, BUILT_IN, BuiltIn, Judgement, Objection};
pub use heeded_receipts::action::Action;
pub use recorded::{RecordedWorkplace, Replaced};
pub use workplace::Workplace;
