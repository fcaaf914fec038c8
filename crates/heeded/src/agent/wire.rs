//! The protocol as JSON: one object for a request, and one for its answer.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use heeded_evidence::Name;
use heeded_guard::Effect;
use heeded_receipts::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{AgentHandle, Context, Reply, Request, Service};
use crate::checkout::CheckoutRules;
use crate::{Error, Result, Sha256};

/// The version of the protocol that this release speaks.
pub const VERSION: u32 = 1;

const MAX_LINE_BYTES: u64 = 256 << 20;

/// A request, with what holds for its conversation.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Message {
    /// The version of the protocol, which is 1.
    pub(super) version: u32,
    /// Anything. The answer repeats it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<Json>,
    /// Names the session in which the agent's recalls and calls are recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<String>,
    /// The host that the session is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) host: Option<String>,
    /// The id under which a hook has announced the request, whose session it joins in place of `session`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) announced_as: Option<String>,
    /// Whether a write was let through in the session while nothing could be sent. Its gates close.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) follows_a_gap: bool,
    /// The agent's working folder, from the root of its checkout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) folder: Option<PathBuf>,
    /// The rules of that checkout, which bind this request alone.
    #[serde(default, skip_serializing_if = "CheckoutRules::is_empty")]
    pub(super) checkout_rules: CheckoutRules,
    /// The run that they join.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) run: Option<Name>,
    /// What is asked.
    pub(super) request: Request,
}

/// The answer to a message.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub(super) struct Answer {
    /// The version of the protocol.
    version: u32,
    /// The message's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    id: Option<Json>,
    /// Whether it has a reply, and not an error.
    ok: bool,
    /// The reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reply: Option<Reply>,
    /// Why there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
    /// From a server: the digests of the names of the hosts' tools that have rules. A hook keeps
    /// them, to know which calls to refuse while the server is down.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) covered: Option<BTreeSet<Sha256>>,
}

/// What can be read of a message of any version.
#[derive(Deserialize)]
struct Head {
    version: Option<Box<RawValue>>,
    id: Option<Json>,
}

impl Message {
    /// Reads a message. Its id is given even if the rest cannot be read.
    pub(super) fn read(bytes: &[u8]) -> (Option<Json>, Result<Self>) {
        // Serde would also take a list for a struct's fields.
        if !bytes.trim_ascii_start().starts_with(b"{") {
            return (None, Err(malformed("it is not a JSON object")));
        }
        let Head { version, id } = match serde_json::from_slice(bytes) {
            Ok(head) => head,
            Err(cause) => return (None, Err(malformed(&without_values(&cause)))),
        };
        if version.is_some_and(|version| version.get() == VERSION.to_string()) {
            return (id, Self::read_strictly(bytes));
        }
        let message = format!(
            "the message does not say \"version\": {VERSION}, which is what this release speaks"
        );
        let hint = "run the same release of heeded on both sides";
        (id, Err(Error::new("version_mismatch", message, hint)))
    }

    /// An unknown key is refused at any depth, since a misspelt `operation` would let a write run twice.
    fn read_strictly(bytes: &[u8]) -> Result<Self> {
        let mut unknown = None;
        let mut json = serde_json::Deserializer::from_slice(bytes);
        let message = serde_ignored::deserialize(&mut json, |path| {
            if let serde_ignored::Path::Map { key, .. } = path {
                unknown.get_or_insert(key);
            }
        });
        match unknown {
            Some(key) => Err(malformed(&format!("unknown field `{key:.64}`"))),
            None => message.map_err(|cause| malformed(&without_values(&cause))),
        }
    }

    pub(super) fn context(&self, standing: &Context) -> Context {
        let mut context = standing.clone();
        context.session = self.session.clone().or(context.session);
        context.host = self.host.clone().or(context.host);
        context.announced_as = self.announced_as.clone().or(context.announced_as);
        context.follows_a_gap = self.follows_a_gap;
        context.folder.clone_from(&self.folder);
        context.checkout_rules = self.checkout_rules.clone().into();
        context.run = self.run.clone().or(context.run);
        context
    }
}

impl Answer {
    pub(super) fn new(id: Option<Json>, answered: Result<Reply>) -> Self {
        let (reply, error) = match answered {
            Ok(reply) => (Some(reply), None),
            Err(error) => (None, Some(error)),
        };
        Self { version: VERSION, id, ok: reply.is_some(), reply, error, covered: None }
    }

    pub(super) fn into_reply(self) -> Result<Reply> {
        self.reply.ok_or_else(|| self.error.unwrap_or_else(not_understood))
    }

    pub(super) fn to_line(&self) -> Result<String> {
        serde_json::to_string(self).map_err(|cause| {
            Error::new(
                "output_failed",
                format!("cannot write the answer: {cause}"),
                "check the paths",
            )
        })
    }
}

impl<S: Service> AgentHandle<S> {
    /// Answers each line of the input with one line, in order, until the input ends. A call that was
    /// admitted and is not settled by then is recorded as unknown, since its caller has gone.
    pub fn serve_lines(&self, input: impl BufRead, output: impl Write) -> io::Result<()> {
        let mut running = BTreeSet::new();
        let served = self.answer_lines(input, output, &mut running);
        for call in running {
            let effect = Effect::Unknown("its caller went away".into());
            // If this fails too, the call holds its tool once its deadline has passed.
            let _ = self.ask(Request::Settle { call, effect });
        }
        served
    }

    fn answer_lines(
        &self,
        mut input: impl BufRead,
        mut output: impl Write,
        running: &mut BTreeSet<String>,
    ) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            let (id, message) = match (&mut input)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut line)? as u64
            {
                0 => return Ok(()),
                MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                    input.skip_until(b'\n')?;
                    let message = "the line is over the limit of 256 MiB";
                    (
                        None,
                        Err(Error::new("body_too_large", message, "nothing was done; send less")),
                    )
                }
                _ if line.trim_ascii().is_empty() => continue,
                _ => Message::read(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line)),
            };
            let answered = message.and_then(|message| {
                let settled = match &message.request {
                    Request::Settle { call, .. } => Some(call.clone()),
                    _ => None,
                };
                let reply = self.ask_in(&message.context(self.context()), message.request)?;
                if let Some(call) = settled {
                    running.remove(&call);
                }
                Ok(reply)
            });
            if let Ok(Reply::Admitted(permit)) = &answered {
                running.extend(permit.id().map(String::from));
            }
            writeln!(output, "{}", Answer::new(id, answered).to_line().map_err(io::Error::other)?)?;
            output.flush()?;
        }
    }
}

/// The JSON Schema of what an agent sends.
#[cfg(feature = "schemas")]
pub fn message_schema() -> schemars::Schema {
    schemars::schema_for!(Message)
}

/// The JSON Schema of what it gets back.
#[cfg(feature = "schemas")]
pub fn answer_schema() -> schemars::Schema {
    let settings = schemars::generate::SchemaSettings::default().for_serialize();
    settings.into_generator().into_root_schema_for::<Answer>()
}

/// Serde's whole message may quote a value, and callers log errors.
fn without_values(cause: &serde_json::Error) -> String {
    let said = cause.to_string();
    match said.rsplit_once(", expected ") {
        Some((_, expected)) if !said.starts_with("unknown field") => format!("expected {expected}"),
        _ => said,
    }
}

fn malformed(fault: &str) -> Error {
    Error::new(
        "request_malformed",
        format!("the message cannot be read: {fault}"),
        "see specs/agents.md",
    )
}

pub(super) fn not_understood() -> Error {
    Error::new(
        "version_mismatch",
        "this program and its server do not understand each other",
        "run the same release of heeded on both",
    )
}
