//! `heeded mcp` for a host that speaks only on standard input and output, with the server elsewhere.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use heeded::{ErrorKind, Result};
use heeded_mcp::http::Headers;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::{Client, MCP_PATH, SESSION_HEADER};

const INVALID_REQUEST: i32 = -32600;
const INTERNAL_ERROR: i32 = -32603;
const MAX_LINE_BYTES: u64 = 256 << 20;
const MAX_CALLS_AT_ONCE: usize = 64;

#[derive(Deserialize)]
struct Message {
    id: Box<RawValue>,
}

impl Client {
    /// Passes each line on as it is, until the input ends and every request has its answer. Nothing is
    /// sent twice. `session` names the conversation until the server does.
    pub fn relay(
        &self,
        mut session: String,
        mut input: impl BufRead,
        output: impl Write + Send,
    ) -> io::Result<()> {
        let output = &Mutex::new(output);
        thread::scope(|scope| {
            // Each running call holds a clone.
            let running = Arc::new(());
            loop {
                let mut line = Vec::new();
                match (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
                    0 => break,
                    MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                        input.skip_until(b'\n')?;
                        refuse(b"", "The message is over the limit of 256 MiB", output);
                        continue;
                    }
                    _ => {}
                }
                let headers = Headers::for_message(line.trim_ascii(), &session);
                if headers.method.as_deref() != Some("tools/call") {
                    let opened = (!line.trim_ascii().is_empty())
                        .then(|| self.pass_on(&line, &headers, output));
                    session = opened.flatten().unwrap_or(session);
                } else if Arc::strong_count(&running) > MAX_CALLS_AT_ONCE {
                    refuse(&line, "Not run: 64 calls are running", output);
                } else {
                    let place = running.clone();
                    let call = move || drop((self.pass_on(&line, &headers, output), place));
                    thread::Builder::new().spawn_scoped(scope, call)?;
                }
            }
            Ok(())
        })
    }

    /// Gives the session, if the line opened one.
    fn pass_on(
        &self,
        line: &[u8],
        headers: &Headers,
        output: &Mutex<impl Write>,
    ) -> Option<String> {
        let (answer, session) = self.post_line(line, headers).or_else(|error| {
            let Message { id } = serde_json::from_slice(line)?;
            let unknown = if error.kind() == ErrorKind::ServerUnavailable { " If this was a call, it may or may not have run." } else { "" };
            let error = json!({ "code": INTERNAL_ERROR, "message": format!("{error}.{unknown}"), "data": { "code": error.code() } });
            serde_json::Result::Ok((format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"error\":{error}}}\n").into(), None))
        }).ok()?;
        write(&answer, output);
        session
    }

    fn post_line(&self, line: &[u8], headers: &Headers) -> Result<(Vec<u8>, Option<String>)> {
        let Headers { session, revision, method, name } = headers;
        let headers = [
            (SESSION_HEADER, session),
            ("mcp-protocol-version", revision),
            ("mcp-method", method),
            ("mcp-name", name),
        ];
        let response = self.post(MCP_PATH, &headers, line, None)?;
        if response.status() != 202 && !response.body().starts_with(br#"{"jsonrpc""#) {
            return Err(self.refusal(&response));
        }
        let session = response
            .headers()
            .get(SESSION_HEADER)
            .and_then(|it| it.to_str().ok())
            .map(String::from);
        Ok((response.into_body(), session))
    }
}

fn refuse(line: &[u8], why: &str, output: &Mutex<impl Write>) {
    let id = serde_json::from_slice(line)
        .map_or_else(|_| RawValue::NULL.to_owned(), |Message { id }| id);
    let error = json!({ "code": INVALID_REQUEST, "message": why });
    write(format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"error\":{error}}}\n").as_bytes(), output);
}

fn write(answer: &[u8], output: &Mutex<impl Write>) {
    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
    let _ = output.write_all(answer).and_then(|()| output.flush());
}
