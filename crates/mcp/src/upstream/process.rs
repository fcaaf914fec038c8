//! An upstream server that runs as a child process, and speaks in lines.

use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use heeded::guard::Launch;

#[cfg(unix)]
use super::group::Group;
use super::{Failure, Heard, Outgoing, Transport, Waiter, locked};
use crate::wire;

/// While this many lines wait for a server to read them, its own requests go unanswered.
const MOST_UNREAD: usize = 256;
const LOG_BYTES: usize = 2000;
/// How long a server has to end, each time that it is asked to.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Process {
    child: Child,
    #[cfg(unix)]
    group: Option<Group>,
    shared: Arc<Shared>,
}

struct Shared {
    /// Lines go through a thread, so that a server that stops reading cannot outlast a deadline. An
    /// empty line is the order to close the server's input.
    outbox: Sender<String>,
    unread: AtomicUsize,
    /// Who waits for which answer. `None` once the server's output has ended.
    waiting: Mutex<Option<HashMap<String, Waiter>>>,
    log: Mutex<Vec<u8>>,
}

impl Process {
    pub(super) fn start(launch: &Launch) -> Result<Self, String> {
        let mut command = command_of(launch)?;
        #[cfg(unix)]
        let group = Group::for_command(&mut command, GRACE.as_secs());
        let mut child =
            command.spawn().map_err(|cause| format!("it cannot be started: {cause}"))?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (outbox, lines) = mpsc::channel::<String>();
        let shared = Arc::new(Shared {
            outbox,
            unread: 0.into(),
            waiting: Mutex::new(Some(HashMap::new())),
            log: Mutex::default(),
        });
        let process = Self {
            child,
            #[cfg(unix)]
            group,
            shared: shared.clone(),
        };
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err("it has no pipes".into());
        };

        let (writer, listener) = (shared.clone(), shared.clone());
        spawn(move || {
            let _ = lines.iter().take_while(|line| !line.is_empty()).try_for_each(|line| {
                writer.unread.fetch_sub(1, Ordering::Relaxed);
                stdin.write_all(line.as_bytes())
            });
        })?;
        spawn(move || listener.listen(stdout))?;
        spawn(move || shared.keep_log(stderr)).map(|()| process)
    }

    /// A wrapper may end before the server that it has started, so the output must have closed too.
    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None)) && !self.is_alive()
    }

    fn give_time_to_end(&mut self) {
        let asked = Instant::now();
        while !self.has_ended() && asked.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Transport for Process {
    fn request(&self, _: &Outgoing<'_>, id: u64, line: String, waiter: Waiter) {
        match locked(&self.shared.waiting).as_mut() {
            Some(waiting) => {
                waiting.insert(id.to_string(), waiter);
                self.shared.send(line);
            }
            None => drop(waiter.answer.send(Err(Failure::NotTaken("it has ended".into())))),
        }
    }

    fn notify(&self, line: String) {
        self.shared.send(line);
    }

    fn give_up(&self, id: u64) {
        self.shared.take_waiter(&id.to_string());
    }

    fn is_alive(&self) -> bool {
        locked(&self.shared.waiting).is_some()
    }

    fn log(&self) -> String {
        // Its last words may still be on their way.
        thread::sleep(Duration::from_millis(50));
        String::from_utf8_lossy(&locked(&self.shared.log)).into_owned()
    }
}

impl Drop for Process {
    /// The protocol's way to stop a server is to close its input, then to send SIGTERM, and then to
    /// kill it.
    fn drop(&mut self) {
        self.shared.send(String::new());
        self.give_time_to_end();
        #[cfg(unix)]
        if let Some(group) = self.group.take() {
            group.terminate();
            self.give_time_to_end();
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Shared {
    /// If the server is gone, whoever waits for its answer finds out.
    fn send(&self, line: String) {
        self.unread.fetch_add(1, Ordering::Relaxed);
        let _ = self.outbox.send(line);
    }

    fn take_waiter(&self, id: &str) -> Option<Waiter> {
        locked(&self.waiting).as_mut()?.remove(id)
    }

    fn listen(&self, stdout: ChildStdout) {
        let mut stdout = BufReader::new(stdout);
        while let Ok(Some(line)) = wire::read_line(&mut stdout) {
            match Heard::of(&line.unwrap_or_default()) {
                // With a malformed answer the waiter is dropped, and knows no more than after a crash.
                Heard::Answer(id, answer) => {
                    if let Some((waiter, answer)) = self.take_waiter(&id).zip(answer) {
                        let _ = waiter.answer.send(Ok(answer));
                    }
                }
                Heard::Progress(id, news) => {
                    if let Some(waiter) =
                        locked(&self.waiting).as_ref().and_then(|all| all.get(&id))
                    {
                        let _ = waiter.progress.try_send(news);
                    }
                }
                Heard::Reply(line) if self.unread.load(Ordering::Relaxed) < MOST_UNREAD => {
                    self.send(line)
                }
                Heard::Reply(_) | Heard::Nothing => {}
            }
        }
        *locked(&self.waiting) = None;
    }

    fn keep_log(&self, mut stderr: ChildStderr) {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = stderr.read(&mut chunk) {
            let mut log = locked(&self.log);
            log.extend(&chunk[..length]);
            let surplus = log.len().saturating_sub(LOG_BYTES);
            log.drain(..surplus);
        }
    }
}

fn command_of(launch: &Launch) -> Result<Command, String> {
    let (program, arguments) = launch.command.split_first().ok_or("its command is empty")?;
    // This knows that on Windows `npx` is `npx.cmd`, which the standard library does not.
    let path = launch.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
    let mut command = Command::new(
        which::which_in(program, path, &launch.folder).unwrap_or_else(|_| program.into()),
    );
    let inherited =
        std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"HEEDED_"));
    command
        .args(arguments)
        .current_dir(&launch.folder)
        .env_clear()
        .envs(inherited)
        .envs(&launch.env);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), String> {
    thread::Builder::new().spawn(work).map(drop).map_err(|cause| cause.to_string())
}
