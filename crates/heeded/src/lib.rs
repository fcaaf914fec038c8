//! Memory for AI agents that can be held to account.
//!
//! [`Heeded`] is the one service behind every door: it saves lessons, recalls them with a receipt,
//! and records what their reader did with them.
//!
//! ```
//! use heeded::{Assessment, Heeded, Home, Outcome, Project, Status};
//!
//! # let folder = tempfile::tempdir()?;
//! let heeded = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! heeded.remember("Never deploy to production without a change ticket.")?;
//! heeded.remember("Indent CSS with two spaces.")?;
//!
//! let recall = heeded.recall("can I deploy to production now?")?;
//! assert_eq!(recall.lessons.len(), 1);
//! assert_eq!(recall.packet.status, Status::ContextDelivered);
//!
//! // Later, and perhaps in another process:
//! let verdict = Assessment::new(Outcome::Applied, "Asked for a ticket first.")
//!     .about(&recall.lessons[0].lesson.id);
//! let assessed = heeded.assess(&recall.decision, &verdict)?;
//! assert!(assessed.packet.decision_consumption_complete);
//! assert!(!assessed.packet.utility_verified, "applied is not the same as useful");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To make decisions over memory of your own, with no store, see [`decision`].
//!
//! Importing this crate enables nothing. The home is made on the first write, and nothing uses the
//! network unless the owner configures a provider that does.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod access;
mod agents;
mod artifact;
mod asking;
mod assess;
mod cache;
mod config;
mod coverage;
pub mod decision;
pub mod documents;
pub mod evidence;
pub mod guard;
mod hosted;
pub mod learned;
mod lessons;
mod model;
mod project;
mod question;
mod recall;
pub mod recovery;
mod roster;
mod service;
mod session;
mod sessions;
mod turn;
mod view;
mod why;

pub use agents::Proposed;
pub use artifact::Artifact;
pub use assess::{Assessed, Assessment};
pub use config::{ConfigPreview, ConfigReport, ConfigState, ConfigSummary};
pub use evidence::runs::Standpoint;
pub use heeded_adapter::journal::{Party, Usage};
pub use heeded_adapter::{MAX_TEXT_BYTES, Why};
pub use heeded_authority::{Agent, Grants, Proposal};
pub use heeded_capture as capture;
pub use heeded_embed::Origin as ModelOrigin;
pub use heeded_memory::import::{Layout, Skip, SkipReason};
pub use heeded_memory::{
    Because, FileReport, Glob, ImportReport, LessonId, NewLesson, Progress, Standing,
};
pub use heeded_receipts::Failure as Error;
pub use heeded_receipts::decision::{Outcome, Packet, Status};
pub use heeded_receipts::{Sha256, Token};
pub use heeded_store::Home;
pub use hosted::{Capabilities, Capability};
pub use lessons::{Listed, Remembered};
pub use model::ModelStatus;
pub use project::Project;
pub use question::Question;
pub use recall::{Delivered, Recall};
pub use roster::{LessonFilter, LessonPage};
pub use service::{Heeded, default_home};
pub use turn::Turn;
pub use view::{Lesson, Place};
pub use why::{CallStory, Change, DecisionStory, LessonStory, LessonUse, RuleStory, Step, Story};

/// The result of a call to the service.
pub type Result<T> = std::result::Result<T, Error>;
