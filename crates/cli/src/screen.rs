//! Standard output, standard error and the exit status.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use heeded::{Error, Packet, Status};
use heeded_receipts::terminal_safe;
use serde::Serialize;

use crate::show::{BAD, Paint, safe};

/// Why a command did not succeed.
pub(crate) enum Stop {
    Failed(Error),
    /// The output already says why. This is the exit status.
    Reported(u8),
    /// Standard output cannot be written.
    Output(io::Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(crate) type Done = Result<(), Stop>;

pub(crate) struct Screen {
    /// Colours are dropped unless it is a terminal.
    out: BufWriter<Box<dyn Write>>,
    /// Takes its place when the output is for another machine.
    kept: Option<String>,
    is_json: bool,
}

impl Screen {
    pub(crate) fn new(is_json: bool) -> Self {
        // Not locked, since the MCP server writes to it from other threads.
        let stdout = io::stdout();
        let out: Box<dyn Write> =
            if is_json { Box::new(stdout) } else { Box::new(AutoStream::auto(stdout)) };
        Self { out: BufWriter::with_capacity(1 << 16, out), kept: None, is_json }
    }

    pub(crate) fn in_memory(is_json: bool) -> Self {
        Self {
            out: BufWriter::with_capacity(0, Box::new(io::sink())),
            kept: Some(String::new()),
            is_json,
        }
    }

    pub(crate) fn into_text(self) -> String {
        self.kept.unwrap_or_default()
    }

    /// For a command that speaks only JSON.
    pub(crate) fn speak_json(&mut self) {
        self.is_json = true;
    }

    /// Prints a result: as JSON, or as the lines that `plain` makes of it.
    pub(crate) fn show<T: Serialize>(
        &mut self,
        result: &T,
        plain: impl FnOnce(&T) -> Vec<String>,
    ) -> Done {
        #[derive(Serialize)]
        struct Success<T> {
            ok: bool,
            #[serde(flatten)]
            result: T,
        }
        if self.is_json {
            return self.json(&Success { ok: true, result });
        }
        plain(result).iter().try_for_each(|line| self.line(line))
    }

    pub(crate) fn json(&mut self, value: &impl Serialize) -> Done {
        let text = serde_json::to_string(value).map_err(|error| Stop::Output(error.into()))?;
        self.line(terminal_safe(text))
    }

    /// Fails with an error that, in JSON, also carries the decision's packet.
    pub(crate) fn fail_with_packet(&mut self, error: Error, packet: &Packet) -> Done {
        #[derive(Serialize)]
        struct WithPacket<'a> {
            #[serde(flatten)]
            error: &'a Error,
            status: Status,
            packet: &'a Packet,
        }
        if !self.is_json {
            return Err(error.into());
        }
        self.json(&WithPacket { error: &error, status: packet.status, packet })?;
        Err(Stop::Reported(error.exit_status()))
    }

    /// Prints as much of a result as there is, and then fails. In JSON the two are one object.
    pub(crate) fn show_and_fail<T: Serialize>(
        &mut self,
        result: &T,
        plain: impl FnOnce(&T) -> Vec<String>,
        error: Error,
    ) -> Done {
        #[derive(Serialize)]
        struct Partial<'a, T> {
            #[serde(flatten)]
            error: &'a Error,
            #[serde(flatten)]
            result: &'a T,
        }
        if !self.is_json {
            self.show(result, plain)?;
            return Err(error.into());
        }
        self.json(&Partial { error: &error, result })?;
        Err(Stop::Reported(error.exit_status()))
    }

    /// Prints the result of a mounted tool that speaks only JSON.
    pub(crate) fn relay(&mut self, result: heeded::Result<String>) -> Done {
        self.speak_json();
        self.line(terminal_safe(result?))
    }

    pub(crate) fn print(&mut self, lines: &str) -> Done {
        lines.lines().try_for_each(|line| self.line(line))
    }

    pub(crate) fn flush(&mut self) -> Done {
        self.out.flush().map_err(Stop::Output)
    }

    pub(crate) fn line(&mut self, line: impl Display) -> Done {
        match &mut self.kept {
            Some(kept) => {
                kept.push_str(&format!("{line}\n"));
                Ok(())
            }
            None => writeln!(self.out, "{line}").map_err(Stop::Output),
        }
    }

    /// The one place that words an error and chooses the exit status.
    pub(crate) fn finish(mut self, outcome: Done) -> ExitCode {
        let error = match outcome.and(self.flush()) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Reported(status)) => return status.into(),
            Err(Stop::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Err(Stop::Output(cause)) => {
                self.is_json = false;
                let message = format!("cannot write the output: {cause}");
                Error::new("output_failed", message, "the command itself may have succeeded")
            }
            Err(Stop::Failed(error)) => error,
        };
        // If this cannot be written either, the status still tells.
        if self.is_json {
            let _ = self.json(&error).and(self.flush());
        } else {
            let label = Paint(BAD, format_args!("error[{}]", error.code())).to_string();
            let (message, hint) = (safe(error.message()), safe(error.hint()));
            let _ = writeln!(anstream::stderr(), "{label}: {message}\nhint: {hint}");
        }
        error.exit_status().into()
    }
}
