//! Drafts action rules from the sentences of a rule file such as AGENTS.md, with no model.
//!
//! [`draft`] reads forbidden commands, paths not to edit, text not to add, checks that must pass, and
//! the form of commit messages. One wrong stop loses a user, so a sentence with a condition that no
//! check can see stays [`Advice`]. [`merge`] puts drafts into a rule file that its owner also edits.
//!
//! This crate knows the rules' language, and not how a rule is judged. Its caller tries each draft,
//! through [`Surroundings`].
//!
//! ```
//! use heeded_draft::{Lesson, Surroundings, draft};
//!
//! struct Trusting;
//! impl Surroundings for Trusting {
//!     fn failed_tests(&self, _rule: &str) -> Option<Vec<usize>> {
//!         Some(Vec::new())
//!     }
//! }
//!
//! let drafts = draft(&[Lesson::new("AGENTS.md", 3, "Use pnpm, not npm.")], &Trusting);
//! assert_eq!(drafts.rules[0].id, "use-pnpm");
//! assert!(drafts.rules[0].toml.contains(r#"instead = "pnpm""#));
//! ```

mod brief;
mod command;
mod drafts;
mod files;
mod language;
mod lesson;
mod merge;
mod phrase;
mod prose;
mod readings;
mod rule;
mod survey;
mod trial;

pub use brief::brief;
pub use drafts::{Advice, Draft, Drafts, MOST_DRAFTS, Reason, draft};
pub use lesson::Lesson;
pub use merge::{Fate, MergeError, Merged, Stale, merge, stale};

/// What drafting asks of its caller.
pub trait Surroundings {
    /// Which of its tests the one rule in this TOML fails, counted through `stops` and then `passes`.
    /// `None` if it is no valid rule.
    fn failed_tests(&self, rule: &str) -> Option<Vec<usize>>;

    /// Whether the checkout has this file or folder. `None` if there is no checkout to look at.
    fn has_path(&self, _path: &str) -> Option<bool> {
        None
    }
}
