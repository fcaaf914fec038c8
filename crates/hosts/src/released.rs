//! The first release's functions and its hooks' messages to a server, translated to the agents'
//! protocol.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use heeded::agent::{Remote, Reply, Request, Service, Transport, Unusable, Visitor};
use heeded::guard::{Call, Effect};
use heeded::{AgentHandle, Error, Heeded, Result, Sha256};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::adapters::hermes::bridge::{refused, replayed};
use crate::{HOOK_PATIENCE, Host};

/// Sends a request to a server's hook endpoint, and gives the answer.
pub type Relay<'a> = &'a dyn Fn(&[u8]) -> Result<Vec<u8>>;

/// What to print for the event on `input`, and what went wrong on the way.
#[deprecated(note = "use `answer_event`")]
pub fn hook(
    host: Host,
    input: impl Read,
    open: impl Fn(&Path) -> Result<Heeded>,
    relay: Option<Relay<'_>>,
) -> (Option<String>, Option<String>) {
    let agent_in =
        |folder: &Path| handle(open(folder).map(|agent| agent.with_patience(HOOK_PATIENCE)), relay);
    let answer = crate::answer_event(host, input, agent_in);
    (answer.output, answer.trouble)
}

/// Answers one request of a Hermes plugin.
#[deprecated(note = "use `answer_plugin`")]
pub fn bridge(
    heeded: Result<Heeded>,
    relay: Option<Relay<'_>>,
    input: impl BufRead,
    output: impl Write,
) -> io::Result<()> {
    crate::answer_plugin(handle(heeded, relay), input, output)
}

/// Checks that a server answers and accepts the agent's token.
#[deprecated(note = "use `AgentHandle::capabilities`")]
pub fn check_relay(agent: &Heeded, relay: Relay<'_>) -> Result<()> {
    AgentHandle::new(Remote::for_agent(Relayed(relay), agent)).capabilities().map(drop)
}

/// A server's answer to what a [`Relay`] has sent it.
#[deprecated(note = "use `heeded::agent::Visitor::answer`")]
pub fn answer_relayed(agent: Heeded, request: &[u8]) -> Result<String> {
    answer_released_hook(&Visitor::of(agent)?, request)
}

struct Relayed<'a>(Relay<'a>);

impl Transport for Relayed<'_> {
    fn exchange(&self, message: &[u8], _: Duration) -> Result<Vec<u8>> {
        self.0(message)
    }
}

#[allow(clippy::arc_with_non_send_sync, reason = "the local service comes in an `Arc`")]
fn handle<'a>(
    agent: Result<Heeded>,
    relay: Option<Relay<'a>>,
) -> AgentHandle<Arc<dyn Service + 'a>> {
    AgentHandle::new(match (agent, relay) {
        (Err(error), _) => Arc::new(Unusable::new(error, None)) as Arc<dyn Service>,
        (Ok(agent), Some(relay)) => Arc::new(Remote::for_agent(Relayed(relay), &agent)),
        (Ok(agent), None) => AgentHandle::from(&agent).into_service(),
    })
}

#[derive(Deserialize)]
struct Message {
    session: String,
    step: Step,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Start { conversation: String },
    Compact { conversation: String },
    Prompt { turn: String, prompt: String },
    Before { conversation: String, call: Call, files: Vec<PathBuf> },
    After { call: Call, ok: Option<bool> },
    Capabilities,
    Admit(Call),
    Settle { call: String, effect: Effect },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Said {
    Nothing,
    Text(String),
    Denied(String),
    Run { call: Option<String>, arguments: String },
}

#[derive(Serialize)]
struct Answered {
    said: Said,
    covered: BTreeSet<Sha256>,
}

/// Answers a message to a server's `/v1/hook`, which a hook of the first release sends.
pub fn answer_released_hook(visitor: &Visitor, message: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(rename = "version")]
        _version: IgnoredAny,
    }
    // A `Relay` in a program that is built with this release sends the protocol itself.
    if serde_json::from_slice::<Versioned>(message).is_ok() {
        return visitor.answer(message);
    }
    let Message { session, step } = serde_json::from_slice(message).map_err(|_| {
        let message = "the hook and its server do not understand each other";
        Error::new("version_mismatch", message, "run the same release of heeded on both")
    })?;
    let covered = visitor.covered()?;
    let is_from_a_plugin = matches!(step, Step::Admit(_));
    let said = match visitor.agent().clone().in_session(&session).ask(step.into())? {
        Reply::Advice(advice) => match advice.trouble {
            Some(error) => return Err(error),
            None => advice.context.map_or(Said::Nothing, Said::Text),
        },
        Reply::Capabilities(capabilities) => Said::Text(json!(capabilities).to_string()),
        Reply::Admitted(permit) => {
            Said::Run { call: permit.id().map(String::from), arguments: permit.arguments().into() }
        }
        Reply::Replayed { call, result } => Said::Text(replayed(&call, &result)),
        Reply::Refused(refusal) if is_from_a_plugin => Said::Text(refused(&refusal)),
        Reply::Refused(refusal) => Said::Denied(refusal.message),
        _ => Said::Nothing,
    };
    Ok(json!(Answered { said, covered }).to_string())
}

impl From<Step> for Request {
    fn from(step: Step) -> Self {
        match step {
            Step::Start { conversation } => Self::ContextStarted { conversation, task: None },
            Step::Compact { conversation } => Self::ContextCompacted { conversation },
            Step::Prompt { turn, prompt } => {
                Self::Prompt { turn, prompt, loaded: Vec::new(), unheard: false }
            }
            Step::Before { conversation, call, files } => {
                Self::BeforeCall { conversation, call: with_action(call), files, unheard: false }
            }
            Step::After { call, ok } => Self::AfterCall {
                conversation: String::new(),
                call,
                ok,
                shows_failure: false,
                printed: None,
                error: None,
                files: None,
            },
            Step::Capabilities => Self::Capabilities,
            Step::Admit(call) => Self::Admit(with_action(call)),
            Step::Settle { call, effect } => Self::Settle { call, effect },
        }
    }
}

/// A hook of the first release says neither what a call would do nor where. So rules on commands and
/// on relative paths hold for it, and those on an absolute path's checkout cannot.
fn with_action(call: Call) -> Call {
    match Host::action_of(call.tool(), call.arguments()) {
        Some(action) => call.with_action(action),
        None => call,
    }
}
