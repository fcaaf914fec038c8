//! What a hook or a plugin asks of the service. It names nothing on the asker's disk, so it can be
//! answered on another machine.

use std::collections::BTreeSet;
use std::path::PathBuf;

use heeded::guard::{Admission, Boundary, Call, Effect, Refusal};
use heeded::{Error, Heeded, Question, Result, Sha256};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Host;
use crate::hook::context::{self, Notes};

/// Sends a request to a server's hook endpoint, and gives the answer.
pub type Relay<'a> = &'a dyn Fn(&[u8]) -> Result<Vec<u8>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    /// A model's context is new.
    Start {
        conversation: String,
    },
    Compact {
        conversation: String,
    },
    Prompt {
        turn: String,
        prompt: String,
    },
    /// The files are relative to the project.
    Before {
        conversation: String,
        call: Call,
        files: Vec<PathBuf>,
    },
    After {
        call: Call,
        ok: Option<bool>,
    },
    Capabilities,
    /// For a plugin that runs the call itself, and then settles it.
    Admit(Call),
    Settle {
        call: String,
        effect: Effect,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Said {
    Nothing,
    /// For the model.
    Text(String),
    Denied(String),
    Run {
        call: Option<String>,
        arguments: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Relayed {
    session: String,
    step: Step,
}

#[derive(Serialize, Deserialize)]
struct Answered {
    said: Said,
    covered: BTreeSet<Sha256>,
}

/// A server's answer to what a [`Relay`] has sent it.
pub fn answer_relayed(agent: Heeded, request: &[u8]) -> Result<String> {
    let Relayed { session, step } =
        serde_json::from_slice(request).map_err(|_| not_understood())?;
    let (covered, agent) = (agent.coverage()?, agent.with_session(&session));
    Ok(json!(Answered { said: step.answer(&agent)?, covered }).to_string())
}

/// Checks that a server answers and accepts the agent's token.
pub fn check_relay(agent: &Heeded, relay: Relay<'_>) -> Result<()> {
    Step::Capabilities.take(agent, "", Some(relay)).map(drop)
}

impl Step {
    /// With a relay, `agent` opens no store, and only notes which tools have rules.
    pub(crate) fn take(
        self,
        agent: &Heeded,
        session: &str,
        relay: Option<Relay<'_>>,
    ) -> Result<Said> {
        let Some(relay) = relay else { return self.answer(agent) };
        let request = serde_json::to_vec(&Relayed { session: session.to_owned(), step: self })
            .map_err(|_| not_understood())?;
        let Answered { said, covered } =
            serde_json::from_slice(&relay(&request)?).map_err(|_| not_understood())?;
        agent.keep_coverage(&covered);
        Ok(said)
    }

    fn answer(self, agent: &Heeded) -> Result<Said> {
        let text = match self {
            Self::Start { conversation } => {
                Notes::reset(agent, &conversation).and_then(|()| context::at_start(agent))?
            }
            Self::Compact { conversation } => Notes::reset(agent, &conversation).map(|()| None)?,
            Self::Prompt { turn, prompt } => context::on_prompt(agent, &turn, &prompt)?,
            Self::Before { call, .. } | Self::After { call, .. }
                if !Host::ALL.iter().any(|it| it.has_tool(call.tool())) =>
            {
                None
            }
            Self::Before { conversation, call, files } => {
                if let Some(reason) = refusal(agent, &call)? {
                    return Ok(Said::Denied(reason));
                }
                // The call has been admitted, so a failure from here on must not deny it.
                let question = files.into_iter().fold(Question::unasked(), Question::touching);
                context::for_files(agent, &conversation, question).unwrap_or_default()
            }
            Self::After { call, ok } => agent.report_call(&call, ok).map(|()| None)?,
            Self::Capabilities => Some(json!(agent.capabilities()?).to_string()),
            Self::Admit(call) => return Ok(admit(agent, &call)),
            Self::Settle { call, effect } => agent.settle_own(&call, &effect).map(|()| None)?,
        };
        Ok(text.map_or(Said::Nothing, Said::Text))
    }
}

fn refusal(agent: &Heeded, call: &Call) -> Result<Option<String>> {
    if !agent.is_covered(call.tool())? {
        return Ok(None);
    }
    Ok(match agent.admit(call) {
        Admission::Admitted(_) => None,
        // The same event again, as when two settings files name this hook.
        Admission::Refused(refusal) if refusal.is_already_admitted() => None,
        Admission::Refused(refusal) => Some(refusal.message),
        Admission::Replayed { call, .. } => {
            Some(format!("Not run: this call has already run, as {call}."))
        }
    })
}

/// An upstream server's tool is only ever admitted by whoever then runs it.
fn admit(agent: &Heeded, call: &Call) -> Said {
    let admission = match agent.route(call.tool()) {
        Ok((_, server)) if server.boundary == Boundary::Plugin => agent.admit(call),
        routed => Admission::Refused(routed.err().unwrap_or_else(Refusal::unknown_tool)),
    };
    match admission {
        Admission::Admitted(it) => {
            Said::Run { call: it.id().map(String::from), arguments: it.arguments().into() }
        }
        Admission::Replayed { call, result } => Said::Text(crate::bridge::replayed(&call, &result)),
        Admission::Refused(refusal) => Said::Text(crate::bridge::refused(&refusal)),
    }
}

fn not_understood() -> Error {
    Error::new(
        "version_mismatch",
        "the hook and its server do not understand each other",
        "run the same release of heeded on both",
    )
}
