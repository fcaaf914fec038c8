//! What agents really did: the record of each session, and the evaluator that also replays a
//! transcript.
//!
//! ```
//! use heeded::actions::{edit, shell};
//! use heeded::guard::{RuleSet, parse_any_rules};
//! use heeded::sessions::{Ended, Observed, Replay};
//!
//! let rules = RuleSet::of_any(parse_any_rules(r#"
//!     [[rule]]
//!     id = "lint-first"
//!     runs = "git commit"
//!     needs = "make lint"
//!     deny = true
//! "#)?);
//! let mut session = Replay::new(&rules);
//! let succeeded = Some(Ended::Succeeded.into());
//! session.act(&edit("main.go", &[("old", "new")]), succeeded);
//! session.act(&shell("make lint | tail"), succeeded);
//! let commit = session.act(&shell("git commit -am done"), succeeded);
//! assert_eq!(commit[0].1, Observed::Broken, "the pipe hid the exit status");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answers;
mod calls;
mod conduct;
mod expiry;
mod gaps;
mod recording;
mod replay;
mod views;

pub(crate) use calls::Answered;
pub use conduct::{Happening, SessionConduct};
pub(crate) use gaps::GapNotes;
pub use heeded_evidence::sessions::{Incident, Observed, Reaction, Session, Step, StepKind, Tally};
pub use heeded_receipts::occasion::{Conduct, Ended, Ending, Occasion};
pub(crate) use recording::parse_command;
pub use replay::{Replay, described, described_arguments};
pub use views::{ListedSession, SessionList, SessionStory};
