//! `heeded mcp` for a host that speaks only on standard input and output, with the server elsewhere.

use std::io::{self, BufRead, Write};
use std::sync::{Mutex, PoisonError};
use std::thread;

use heeded::{ErrorKind, Result};
use heeded_mcp::http::Headers;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::{Client, MCP_PATH, SESSION_HEADER};

const INTERNAL_ERROR: i32 = -32603;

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
        input: impl BufRead,
        output: impl Write + Send,
    ) -> io::Result<()> {
        let output = &Mutex::new(output);
        thread::scope(|scope| {
            for line in input.split(b'\n') {
                let line = line?;
                let headers = Headers::for_message(line.trim_ascii(), &session);
                if headers.method.as_deref() == Some("tools/call") {
                    thread::Builder::new()
                        .spawn_scoped(scope, move || self.pass_on(&line, &headers, output))?;
                } else if !line.trim_ascii().is_empty() {
                    session = self.pass_on(&line, &headers, output).unwrap_or(session);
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
        let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = output.write_all(&answer).and_then(|()| output.flush());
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
