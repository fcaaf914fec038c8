//! The Hermes plugins' side of one request. A guarded call keeps this process for as long as its
//! handler runs, so if Hermes dies, the closed pipe leaves the result unknown at once.

use std::io::{self, BufRead, Read, Write};

use heeded::Heeded;
use heeded::guard::{Admitted, Call, Dispatched, Effect, Refusal};
use heeded_receipts::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hook::{at_start, on_prompt};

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
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let request = serde_json::from_str::<Request>(&read_line(&mut input)?);
    let result = match (heeded, request) {
        (Err(error), _) => refused(&Refusal::new(error.code(), format!("Not run: {error}."))),
        (_, Err(_)) => {
            refused(&Refusal::new("invalid_arguments", "Not run: the request cannot be read."))
        }
        // Memory fails open: no context is no error.
        (Ok(heeded), Ok(Request::Start { session })) => {
            at_start(&heeded.with_session(&session)).unwrap_or_default().unwrap_or_default()
        }
        (Ok(heeded), Ok(Request::Prompt { session, turn, prompt })) => {
            on_prompt(&heeded.with_session(&session), &format!("{session} {turn}"), &prompt)
                .unwrap_or_default()
                .unwrap_or_default()
        }
        (Ok(heeded), Ok(Request::Capabilities)) => {
            let capabilities = heeded.capabilities().map(|it| json!(it).to_string());
            capabilities
                .unwrap_or_else(|error| refused(&Refusal::new(error.code(), error.message())))
        }
        (Ok(heeded), Ok(Request::Call { tool, arguments, ids, approval })) => {
            let call = approval
                .iter()
                .fold(Call::new(&tool, &arguments), |call, id| call.with_approval(id));
            let run = |admitted: &Admitted| {
                let ran = send(&mut output, &json!({ "run": admitted.arguments() }))
                    .and_then(|()| read_line(&mut input));
                ran.ok()
                    .and_then(|line| serde_json::from_str(&line).ok())
                    .map_or_else(|| Effect::Unknown("its handler gave no result".into()), effect)
            };
            guard(heeded, call, &ids, run)
        }
    };
    send(&mut output, &json!({ "result": result }))
}

fn guard(heeded: Heeded, call: Call, ids: &Ids, run: impl FnOnce(&Admitted) -> Effect) -> String {
    let all = [&ids.session_id, &ids.task_id, &ids.turn_id, &ids.tool_call_id];
    if all.iter().any(|id| id.is_empty()) {
        return refused(&Refusal::new(
            "identity_missing",
            "Not run: the call lacks its session, task, turn or call id.",
        ));
    }
    match heeded
        .with_session(&ids.session_id)
        .dispatch(&call.with_operation(&json!(all).to_string()), run)
    {
        Dispatched::Ran { result, .. } => result,
        Dispatched::Replayed { call, result } => {
            json!({ "replay": true, "call": call, "result": result }).to_string()
        }
        Dispatched::Refused(refusal) => refused(&refusal),
    }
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

fn refused(refusal: &Refusal) -> String {
    json!({ "error": refusal.message, "code": refusal.code, "approval": refusal.approval, "call": refusal.call }).to_string()
}

fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    input.take(MAX_LINE_BYTES).read_line(&mut line).map(|_| line)
}

fn send(output: &mut impl Write, line: &Value) -> io::Result<()> {
    writeln!(output, "{line}").and_then(|()| output.flush())
}
