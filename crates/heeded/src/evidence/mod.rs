//! Runs of tasks: what was required, delivered and called, and whether it was verified.
//!
//! ```
//! use heeded::evidence::{Answer, Declaration, Inquiry, OperationRecord, Registration, Role, Standing, Status};
//! use heeded::guard::{Call, Effect, Server};
//! use heeded::{Grants, Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! let owner = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! owner.register(&Server::hosted("shop"), &[r#"{"name":"pay","inputSchema":{}}"#.parse()?])?;
//! let verifier = Registration::new("books".parse()?, Role::Readback, "1".parse()?, &["shop__*"]);
//! owner.add_verifier(&verifier)?;
//! let agent = owner.agent(&owner.add_agent(&"clerk".parse()?, &Grants::default())?);
//!
//! let run = Declaration::parse(r#"{"run":"r1","agent":"clerk","required":[{"tool":"shop__pay"}]}"#)?;
//! owner.start_run(&run)?;
//! let mut books = Vec::new();
//! agent.dispatch(Call::new("shop__pay", r#"{"amount":100}"#), |call| {
//!     let mut entry = OperationRecord::new(call.id().unwrap_or_default(), Status::Succeeded);
//!     (entry.arguments, entry.effect_ref) = (call.arguments().parse().ok(), Some("row 1".into()));
//!     books.push(entry);
//!     Effect::Answered("paid".into())
//! });
//! assert_eq!(owner.end_run(&run.run)?.outcome.standing, Standing::Reported);
//!
//! let read_books = |_: &Inquiry| Ok(Answer { operations: books.clone(), ..Answer::default() });
//! let read_back = owner.read_back_with(&run.run, &verifier, &read_books)?;
//! assert_eq!(read_back.outcome.standing, Standing::Verified);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod archive;
mod command;
mod finding;
mod runs;
mod verifiers;
mod view;

pub use agent::{OwnCall, OwnRun};
pub(crate) use command::Command;
pub use command::{code_of, registration_of_command};
pub use finding::{RunFilter, RunRow};
pub use heeded_evidence::recorded;
pub use heeded_evidence::{
    Action, Answer, Archive, Called, Case, Cause, Check, Checker, Claim, Declaration, Delivery,
    Diagnosis, Difference, Dimension, Event, Fact, FactUse, Finding, Funnel, Group, Inquiry,
    Invocation, Kind, Link, Memory, Metric, Metrics, Name, Operation, OperationRecord, Opinion,
    Outcome, Passage, PastLesson, Proof, Rate, Readback, Reading, Refused, Registered,
    Registration, Report, ReportedCall, Required, Role, Score, Standing, State, Status, Tier,
    Verifier,
};
pub use runs::{Imported, RunList, Standpoint};
pub use view::Run;
