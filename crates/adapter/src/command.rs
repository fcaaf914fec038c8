//! Programs that take one JSON document on standard input and answer with one on standard output.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use heeded_receipts::Json;
use heeded_receipts::decision::{
    CheckpointRequest, Checkpoints, Observation, Packet, Plan, PlanRequest,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Admission, AdmissionUnavailable, ApplierError, Recalled, Verdict};

/// No program that we start has any business with these.
const OUR_SECRETS: [&str; 5] =
    ["HEEDED_KEY", "HEEDED_NEW_KEY", "HEEDED_PASSPHRASE", "HEEDED_TOKEN", "HEEDED_SEAL_KEY"];

const MAX_VERDICT_BYTES: usize = 64 << 20;
const MAX_PACKET_BYTES: usize = 1 << 20;
const ADMISSION_TIMEOUT: Duration = Duration::from_secs(10);

/// A program and its arguments. No shell is involved.
#[derive(Clone)]
pub struct Program {
    words: Vec<OsString>,
    folder: Option<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
    shows_errors: bool,
}

impl Program {
    /// The first word names the program.
    pub fn new(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, folder: None, variables: Vec::new(), shows_errors: false }
    }

    /// Sets a variable for it, even one of those that it would not inherit.
    pub fn with_variable(mut self, name: &'static str, value: OsString) -> Self {
        self.variables.push((name, value));
        self
    }

    /// Leaves it our standard error, which is otherwise discarded.
    pub fn showing_errors(self) -> Self {
        Self { shows_errors: true, ..self }
    }

    /// Calls the program as an applier, and stops it if it takes longer than `timeout`.
    pub fn apply(&self, given: &Recalled<'_>, timeout: Duration) -> Result<Verdict, ApplierError> {
        let answer: Json = self.ask(given, Instant::now() + timeout, MAX_VERDICT_BYTES)?;
        Ok(Verdict::from_json(&answer).ok_or("the verdict is ill-formed")?)
    }

    /// Relative paths then mean the same wherever the caller happens to be.
    pub fn in_folder(self, folder: Option<&Path>) -> Self {
        Self { folder: folder.map(Path::to_owned), ..self }
    }

    /// Runs the program once, on one question. The error says what went wrong, and quotes nothing
    /// that the program printed.
    pub fn ask<T: DeserializeOwned>(
        &self,
        question: &impl Serialize,
        deadline: Instant,
        max_bytes: usize,
    ) -> Result<T, String> {
        let answer = self.output(question, deadline, max_bytes)?;
        let json = answer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&answer);
        serde_json::from_slice(json).map_err(|_| "its answer is not the documented JSON".into())
    }

    /// [`ask`](Self::ask), for a program whose output need not be JSON.
    pub fn output(
        &self,
        question: &impl Serialize,
        deadline: Instant,
        max_bytes: usize,
    ) -> Result<Vec<u8>, String> {
        let mut input = serde_json::to_vec(question).map_err(|error| error.to_string())?;
        input.push(b'\n');
        let mut child = self.spawn()?;
        let answer = exchange(&mut child, input, deadline, max_bytes);
        if answer.is_err() {
            stop(&mut child);
        }
        answer
    }

    fn spawn(&self) -> Result<Child, String> {
        let (program, arguments) = self.words.split_first().ok_or("the command is empty")?;
        let is_a_path = Path::new(program).components().count() > 1;
        let base = self.folder.as_deref().filter(|_| is_a_path).unwrap_or(Path::new(""));
        let mut command = Command::new(base.join(program));
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(if self.shows_errors { Stdio::inherit() } else { Stdio::null() });
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        for secret in OUR_SECRETS {
            command.env_remove(secret);
        }
        command.envs(self.variables.iter().cloned());
        // So that whatever it starts can be stopped with it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.spawn().map_err(|cause| format!("cannot start {}: {cause}", program.display()))
    }
}

fn exchange(
    child: &mut Child,
    input: Vec<u8>,
    deadline: Instant,
    max_bytes: usize,
) -> Result<Vec<u8>, String> {
    const LATE: &str = "it gave no answer in time";
    let (mut stdin, stdout) =
        child.stdin.take().zip(child.stdout.take()).ok_or("it has no pipes")?;
    let (sender, receiver) = mpsc::channel();
    // Either pipe can fill while the other waits, so each has a thread. A program may answer
    // without reading its input.
    let write = move || drop(stdin.write_all(&input));
    let read = move || {
        let mut answer = Vec::new();
        let read = stdout.take(max_bytes as u64 + 1).read_to_end(&mut answer);
        drop(sender.send(read.map(|_| answer)));
    };
    let started =
        thread::Builder::new().spawn(write).and_then(|_| thread::Builder::new().spawn(read));
    started.map_err(|cause| cause.to_string())?;

    let answer = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    let answer = answer.map_err(|_| LATE)?.map_err(|cause| cause.to_string())?;
    if answer.len() > max_bytes {
        return Err(format!("its answer is over the limit of {max_bytes} bytes"));
    }
    loop {
        match child.try_wait().map_err(|cause| cause.to_string())? {
            Some(status) if status.success() => return Ok(answer),
            Some(status) => return Err(format!("it ended with {status}")),
            None if Instant::now() >= deadline => return Err(LATE.into()),
            None => thread::sleep(Duration::from_micros(200)),
        }
    }
}

/// Each step fails only if the process is already gone.
fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    let _ = child.kill();
    let _ = child.wait();
}

/// Admission in another process: a program that takes `plan`, `project` or `checkpoints` as its
/// last argument, as `heeded-admission` does.
#[derive(Clone)]
pub struct CommandAdmission(pub Program);

impl CommandAdmission {
    fn ask<T: DeserializeOwned>(
        &self,
        verb: &str,
        question: &impl Serialize,
    ) -> Result<T, AdmissionUnavailable> {
        let mut program = self.0.clone();
        program.words.push(verb.into());
        let deadline = Instant::now() + ADMISSION_TIMEOUT;
        program.ask(question, deadline, MAX_PACKET_BYTES).map_err(|_| AdmissionUnavailable)
    }
}

impl Admission for CommandAdmission {
    fn plan(&self, request: &PlanRequest) -> Result<Plan, AdmissionUnavailable> {
        self.ask("plan", request)
    }

    fn project(&self, observation: &Observation) -> Result<Packet, AdmissionUnavailable> {
        self.ask("project", observation)
    }

    fn checkpoints(
        &self,
        request: &CheckpointRequest,
    ) -> Result<Checkpoints, AdmissionUnavailable> {
        self.ask("checkpoints", request)
    }
}
