//! Memory for AI agents that can be held to account.
//!
//! There are two roles. **The owner** has the store's key, and a [`Heeded`]: it saves lessons, sets
//! rules, approves calls and adds agents.
//!
//! ```
//! use heeded::guard::{Server, parse_rules};
//! use heeded::{Grants, Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! let owner = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! owner.remember("Never deploy to production without a change ticket.")?;
//! owner.register(&Server::hosted("shop"), &[r#"{"name":"deploy","inputSchema":{}}"#.parse()?])?;
//! owner.enforce(&parse_rules("[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true")?)?;
//! let token = owner.add_agent(&"coder".parse()?, &Grants::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! **An agent** has only its token, and an [`AgentHandle`]: it recalls lessons, says what it did with
//! them, and makes calls that the rules may stop. None of the owner's actions compiles on it.
//!
//! ```
//! use heeded::guard::{Call, Dispatched, Effect};
//! use heeded::{Assessment, Outcome};
//!
//! # let folder = tempfile::tempdir()?;
//! # let owner = heeded::Heeded::new(heeded::Home::new(folder.path()), heeded::Project::named("shop"));
//! # owner.remember("Never deploy to production without a change ticket.")?;
//! # owner.register(&heeded::guard::Server::hosted("shop"), &[r#"{"name":"deploy","inputSchema":{}}"#.parse()?])?;
//! # owner.enforce(&heeded::guard::parse_rules("[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true")?)?;
//! # let token = owner.add_agent(&"coder".parse()?, &Default::default())?;
//! let agent = owner.agent(&token);
//! let recall = agent.recall("can I deploy to production now?")?;
//! let verdict = Assessment::new(Outcome::Applied, "Asked for a ticket first.");
//! agent.assess(&recall.decision, verdict.about(&recall.lessons[0].lesson.id))?;
//!
//! let deploy = agent.dispatch(Call::new("shop__deploy", "{}"), |_| Effect::Answered("done".into()));
//! assert!(matches!(deploy, Dispatched::Refused(refusal) if refusal.approval.is_some()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`agent`] has all that an agent may ask, here or on a server.
//!
//! To make decisions over memory of your own, with no store, see [`decision`].
//!
//! Importing this crate enables nothing. The home is made on the first write, and nothing uses the
//! network unless the owner configures a provider that does.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod access;
pub mod actions;
pub mod agent;
pub mod checkout;
mod config;
mod conversation;
pub mod decision;
pub mod documents;
pub mod drafts;
pub mod evidence;
pub mod guard;
pub mod learned;
mod lessons;
mod policy;
mod project;
mod recall;
pub mod recovery;
mod released;
pub mod sessions;
mod store;
mod why;

pub use access::{Heeded, default_home};
pub use agent::AgentHandle;
pub use config::{ConfigPreview, ConfigReport, ConfigState, ConfigSummary};
pub use evidence::Standpoint;
pub use guard::{Capabilities, Capability};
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
pub use heeded_receipts::{ErrorKind, Sha256, Token};
pub use heeded_store::Home;
pub use lessons::{
    CitedLesson, Lesson, LessonFilter, LessonPage, Listed, ModelStatus, Place, Proposed,
    Remembered, StaleFile,
};
pub use project::Project;
pub use recall::{Artifact, Assessed, Assessment, Delivered, Question, Recall, Turn};
pub use why::{CallStory, Change, DecisionStory, LessonStory, LessonUse, RuleStory, Step, Story};

/// The result of a call to the service.
pub type Result<T> = std::result::Result<T, Error>;
