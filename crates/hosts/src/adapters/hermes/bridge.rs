//! The Hermes plugins' side of one request. A guarded call keeps this process for as long as its
//! handler runs, so if Hermes dies, the closed pipe leaves the result unknown at once.

use std::io::{self, BufRead, Read, Write};

use heeded::AgentHandle;
use heeded::agent::{Reply, Request, Service};
use heeded::guard::{Call, Dispatched, Effect, Refusal};
use heeded_receipts::Json;
use heeded_receipts::text::without_half_characters;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Host;

const MAX_LINE_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Asked {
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
pub fn answer_plugin(
    agent: AgentHandle<impl Service>,
    mut input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let agent = agent.in_host(Host::Hermes.as_str());
    let result = match serde_json::from_str(&without_half_characters(&read_line(&mut input)?)) {
        Err(_) => {
            refused(&Refusal::new("invalid_arguments", "Not run: the request cannot be read."))
        }
        Ok(Asked::Start { session }) => context(
            agent
                .in_session(&session)
                .ask(Request::ContextStarted { conversation: session, task: None }),
        ),
        Ok(Asked::Prompt { session, turn, prompt }) => {
            let turn = format!("{session} {turn}");
            context(agent.in_session(&session).ask(Request::Prompt {
                unheard: false,
                turn,
                prompt,
                loaded: Vec::new(),
            }))
        }
        Ok(Asked::Capabilities) => match agent.capabilities() {
            Ok(capabilities) => json!(capabilities).to_string(),
            Err(error) => refused(&Refusal::new(error.code(), error.message())),
        },
        Ok(Asked::Call { tool, arguments, ids, approval }) => {
            // The plugin starts this process in Hermes's own working folder.
            let call = Host::Hermes.describe(Call::new(&tool, &arguments), ".".as_ref());
            let call = approval.iter().fold(call, |call, id| call.with_approval(id));
            let agent = agent.with_hook_files(Host::all_hook_files());
            guard(agent, call, &ids, |arguments| {
                let ran = send(&mut output, &json!({ "run": arguments }))
                    .and_then(|()| read_line(&mut input));
                ran.ok()
                    .and_then(|line| serde_json::from_str(&line).ok())
                    .map_or_else(|| Effect::Unknown("its handler gave no result".into()), effect)
            })
        }
    };
    send(&mut output, &json!({ "result": result }))
}

fn context(reply: heeded::Result<Reply>) -> String {
    match reply {
        Ok(Reply::Advice(advice)) => advice.context.unwrap_or_default(),
        _ => String::new(),
    }
}

fn guard(
    agent: AgentHandle<impl Service>,
    call: Call,
    ids: &Ids,
    run: impl FnOnce(&str) -> Effect,
) -> String {
    let all = [&ids.session_id, &ids.task_id, &ids.turn_id, &ids.tool_call_id];
    if all.iter().any(|id| id.trim().is_empty()) {
        let message = "Not run: the call lacks its session, task, turn or call id.";
        return refused(&Refusal::new("identity_missing", message));
    }
    let call = call.with_operation(&json!(all).to_string());
    match agent.in_session(&ids.session_id).dispatch(call, |permit| run(permit.arguments())) {
        Dispatched::Ran { result, .. } => result,
        Dispatched::Replayed { call, result } => replayed(&call, &result),
        Dispatched::Refused(refusal) => refused(&refusal),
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
