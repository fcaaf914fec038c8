//! Guarding tool calls, for a host that runs its own tools.
//!
//! ```
//! use heeded::guard::{Call, Dispatched, Effect, Server, parse_rules};
//! use heeded::{Grants, Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! let open = || Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! let shop = Server::hosted("shop");
//! open().register(&shop, &[r#"{"name":"deploy","inputSchema":{}}"#.parse()?])?;
//! open().enforce(&parse_rules("[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true")?)?;
//! let agent = open().with_token(&open().add_agent(&"coder".parse()?, &Grants::default())?);
//!
//! let call = Call::new("shop__deploy", r#"{"env":"production"}"#);
//! let deploy = || agent.dispatch(&call, |_admitted| Effect::Answered("deployed".into()));
//! let Dispatched::Refused(waiting) = deploy() else { panic!("it needs approval") };
//! open().approve(&waiting.approval.ok_or("no id")?, None)?;
//! assert!(matches!(deploy(), Dispatched::Ran { .. }));
//! assert!(matches!(deploy(), Dispatched::Replayed { .. }));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod owner;

pub use agent::Dispatched;

pub use heeded_guard::{
    Admission, Admitted, Approval, ApprovalState, Boundary, Call, CallRecord, CallState, Effect,
    Launch, Obstacle, Reason, Refusal, Rule, RuleSet, Ruling, Server, Tool, Verdict, load_rules,
    parse_rules, toml_as_json,
};
