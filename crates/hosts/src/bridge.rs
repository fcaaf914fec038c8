//! The Hermes plugins' side of one request. A guarded call keeps this process for as long as its
//! handler runs, so if Hermes dies, the closed pipe leaves the result unknown at once.

use std::io::{self, BufRead, Read, Write};

use heeded::Heeded;
use heeded::guard::{Call, Dispatched, Effect, Refusal};
use heeded_receipts::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Relay;
use crate::hook::context::shortened;
use crate::step::{Said, Step};

const MAX_LINE_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Request {
    Start {
        session: String,
    },
    Prompt {
        session: String,
        turn: String,
        prompt: String,
    },
    Capabilities,
    /// `arguments` is JSON text, so that no digit is lost on the way.
    Call {
        tool: String,
        arguments: String,
        ids: Ids,
        approval: Option<String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Ids {
    session_id: String,
    task_id: String,
    turn_id: String,
    tool_call_id: String,
}

#[derive(Deserialize)]
struct Ran {
    result: String,
}

/// Reads one request line, and writes lines until the last one, which has `result`.
pub fn bridge(
    heeded: heeded::Result<Heeded>,
    relay: Option<Relay<'_>>,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let request = serde_json::from_str::<Request>(&read_line(&mut input)?);
    let text_of = |heeded: Heeded, session: &str, step: Step| {
        let said = step.take(&heeded.with_session(session), session, relay)?;
        heeded::Result::Ok(if let Said::Text(text) = said { text } else { String::new() })
    };
    let result = match (heeded, request) {
        (Err(error), _) => refused(&Refusal::new(error.code(), format!("Not run: {error}."))),
        (_, Err(_)) => {
            refused(&Refusal::new("invalid_arguments", "Not run: the request cannot be read."))
        }
        // Memory fails open: no context is no error.
        (Ok(heeded), Ok(Request::Start { session })) => {
            text_of(heeded, &session, Step::Start { conversation: session.clone() })
                .unwrap_or_default()
        }
        (Ok(heeded), Ok(Request::Prompt { session, turn, prompt })) => text_of(
            heeded,
            &session,
            Step::Prompt { turn: format!("{session} {turn}"), prompt: shortened(&prompt) },
        )
        .unwrap_or_default(),
        (Ok(heeded), Ok(Request::Capabilities)) => text_of(heeded, "", Step::Capabilities)
            .unwrap_or_else(|error| refused(&Refusal::new(error.code(), error.message()))),
        (Ok(heeded), Ok(Request::Call { tool, arguments, ids, approval })) => {
            let call = approval
                .iter()
                .fold(Call::new(&tool, &arguments), |call, id| call.with_approval(id));
            let run = |arguments: &str| {
                let ran = send(&mut output, &json!({ "run": arguments }))
                    .and_then(|()| read_line(&mut input));
                ran.ok()
                    .and_then(|line| serde_json::from_str(&line).ok())
                    .map_or_else(|| Effect::Unknown("its handler gave no result".into()), effect)
            };
            guard(heeded, relay, call, &ids, run)
        }
    };
    send(&mut output, &json!({ "result": result }))
}

fn guard(
    heeded: Heeded,
    relay: Option<Relay<'_>>,
    call: Call,
    ids: &Ids,
    run: impl FnOnce(&str) -> Effect,
) -> String {
    let all = [&ids.session_id, &ids.task_id, &ids.turn_id, &ids.tool_call_id];
    if all.iter().any(|id| id.trim().is_empty()) {
        return refused(&Refusal::new(
            "identity_missing",
            "Not run: the call lacks its session, task, turn or call id.",
        ));
    }
    let (heeded, call) =
        (heeded.with_session(&ids.session_id), call.with_operation(&json!(all).to_string()));
    if relay.is_some() {
        return guard_remotely(|step| step.take(&heeded, &ids.session_id, relay), call, run);
    }
    match heeded.dispatch(&call, |admitted| run(admitted.arguments())) {
        Dispatched::Ran { result, .. } => result,
        Dispatched::Replayed { call, result } => replayed(&call, &result),
        Dispatched::Refused(refusal) => refused(&refusal),
    }
}

fn guard_remotely(
    take: impl Fn(Step) -> heeded::Result<Said>,
    call: Call,
    run: impl FnOnce(&str) -> Effect,
) -> String {
    let (call, effect) = match take(Step::Admit(call)) {
        Ok(Said::Run { call, arguments }) => (call, run(&arguments)),
        Ok(Said::Text(answer)) => return answer,
        Ok(_) => return refused(&Refusal::unknown_tool()),
        Err(error) => return refused(&Refusal::new(error.code(), format!("Not run: {error}."))),
    };
    // The answer is true whether or not it can be recorded, and the hold covers the rest.
    let _ = call.clone().map(|call| take(Step::Settle { call, effect: effect.clone() }));
    match (effect, call) {
        (Effect::Answered(result) | Effect::Failed(result), _) => result,
        (Effect::Unknown(_), Some(call)) => refused(&Refusal::outcome_unknown(&call)),
        (Effect::Unknown(cause), None) => {
            refused(&Refusal::new("no_answer", format!("The read failed: {cause}.")))
        }
    }
}

pub(crate) fn replayed(call: &str, result: &str) -> String {
    json!({ "replay": true, "call": call, "result": result }).to_string()
}

/// Hermes's tools answer in JSON, with `error` or an exit code when they fail.
fn effect(Ran { result }: Ran) -> Effect {
    let answer = result.parse::<Json>().unwrap_or_default();
    let is_set = |key| {
        answer
            .get(key)
            .is_some_and(|it| !["null", "0", "\"\"", "false"].contains(&it.to_string().as_str()))
    };
    if is_set("error") || is_set("exit_code") {
        Effect::Failed(result)
    } else {
        Effect::Answered(result)
    }
}

pub(crate) fn refused(refusal: &Refusal) -> String {
    json!({ "error": refusal.message, "code": refusal.code, "approval": refusal.approval, "call": refusal.call }).to_string()
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    input.take(MAX_LINE_BYTES).read_line(&mut line).map(|_| line)
}

fn send(output: &mut impl Write, line: &Value) -> io::Result<()> {
    writeln!(output, "{line}").and_then(|()| output.flush())
}
