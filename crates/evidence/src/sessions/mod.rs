//! Sessions: what an agent did in one conversation of its host, and how that stood to the rules.
//!
//! A session is not a run. Nothing was declared and nothing is verified, so all that is here is only
//! observed. It holds commands and paths, and never a file's content or a tool's output.

mod incidents;
mod record;
mod step;
mod tally;
mod trace;

pub use incidents::{Incident, Reaction};
pub use record::{Label, Session, Sessions};
pub use step::{Step, StepKind, excerpt};
pub use tally::{Observed, Tally};
pub use trace::{Mask, Trace, arguments_in_brief, described};
