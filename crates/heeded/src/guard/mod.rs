//! Guarding tool calls, for a host that runs its own tools.
//!
//! ```
//! use heeded::guard::{Call, Dispatched, Effect, Server, parse_rules};
//! use heeded::{Grants, Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! let owner = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! owner.register(&Server::hosted("shop"), &[r#"{"name":"deploy","inputSchema":{}}"#.parse()?])?;
//! owner.enforce(&parse_rules("[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true")?)?;
//! let agent = owner.agent(&owner.add_agent(&"coder".parse()?, &Grants::default())?);
//!
//! let call = Call::new("shop__deploy", r#"{"env":"production"}"#);
//! let deploy = || agent.dispatch(call.clone(), |_permit| Effect::Answered("deployed".into()));
//! let Dispatched::Refused(waiting) = deploy() else { panic!("it needs approval") };
//! owner.approve(&waiting.approval.ok_or("no id")?, None)?;
//! assert!(matches!(deploy(), Dispatched::Ran { .. }));
//! assert!(matches!(deploy(), Dispatched::Replayed { .. }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admit;
mod capabilities;
mod chain;
mod hooked;
mod owner;
mod running;

pub use capabilities::{Capabilities, Capability};
pub use running::{Captures, Dispatched, Permit, Reached, Upstreams};
pub(crate) use running::{nested_call, run_handler, unavailable};

pub use heeded_guard::{
    Admission, Admitted, AnyRule, Approval, ApprovalState, Argument, Boundary, Call, CallRecord,
    CallState, Effect, HostTool, Launch, Obstacle, Reason, Refusal, Rule, RuleSet, Ruling, Server,
    Tool, Verdict, load_any_rules, load_rules, parse_any_rules, parse_rules, toml_as_json,
};
