//! The capture commands, for `heeded-capture` and for another binary to mount.

mod baseline;
mod read;
mod shelf;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use heeded_receipts::{Failure, terminal_safe};
use serde::Serialize;

use crate::{CaptureError, MAX_CAPTURE_BYTES, ReadCommand, Shelf};

const SAVE_EXAMPLE: &str = "Example (`heeded capture` takes the same arguments):
  heeded-capture save result.json";

const READ_EXAMPLE: &str = "Example (`heeded capture` takes the same arguments):
  heeded-capture read --capture-file result.json --capture-sha256 DIGEST --select /rows/0/id

`save` prints the digest, and so does `sha256sum result.json`.";

const LIST_EXAMPLE: &str = "Example (`heeded capture` takes the same arguments):
  heeded-capture list --json";

const PRUNE_EXAMPLE: &str = "Example (`heeded capture` takes the same arguments):
  heeded-capture prune --older-than 7d --dry-run";

const BASELINE_EXAMPLE: &str = "Example (`heeded capture` takes the same arguments):
  heeded-capture read --capture-file result.json --capture-sha256 DIGEST >pages.jsonl
  heeded-capture baseline --capture-file result.json --capture-sha256 DIGEST pages.jsonl";

/// Save large JSON or text, and read exact details from it
#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a file or standard input, and print the command that reads it
    #[command(after_help = SAVE_EXAMPLE)]
    Save(shelf::Save),
    /// Print one page of a file, of values selected from it, or of its outline
    #[command(after_help = READ_EXAMPLE)]
    Read(read::Args),
    /// List the saved captures
    #[command(after_help = LIST_EXAMPLE)]
    List,
    /// Delete saved captures
    #[command(after_help = PRUNE_EXAMPLE)]
    Prune(shelf::Prune),
    /// Say whether some pages add up to a whole capture
    #[command(after_help = BASELINE_EXAMPLE)]
    Baseline(baseline::Args),
}

/// What the commands need from the binary that mounts them.
pub struct Host {
    /// The home, if one was named. Captures are kept in its `captures` folder.
    pub home: Option<PathBuf>,
    /// Whether to print JSON. `read` and `baseline` always do.
    pub json: bool,
    /// The subcommand that these commands are under, if any.
    pub mounted_at: Option<&'static str>,
}

/// What a command prints, and the status with which it exits.
#[derive(Default)]
struct Printed {
    stdout: String,
    stderr: String,
    status: u8,
}

impl Command {
    /// Whether it reaches beyond the files that it is given.
    fn uses_home(&self) -> bool {
        !matches!(self, Self::Read(_) | Self::Baseline(_))
    }

    /// Runs the command, prints, and gives the exit status.
    pub fn run(&self, host: &Host) -> u8 {
        let printed = match self {
            Self::Read(args) => Ok(args.run(host)),
            Self::Baseline(args) => args.run(host),
            Self::Save(args) => args.run(host),
            Self::List => shelf::list(host),
            Self::Prune(args) => args.run(host),
        };
        let is_json = host.json || !self.uses_home();
        let printed = printed.unwrap_or_else(|failure| Printed::failure(&failure, is_json));
        // With nowhere to say more, the status must do.
        let _ = io::stderr().write_all(printed.stderr.as_bytes());
        match io::stdout().write_all(printed.stdout.as_bytes()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => 1,
            _ => printed.status,
        }
    }
}

impl Host {
    fn shelf(&self) -> Result<Shelf, Failure> {
        let named =
            std::env::var_os("HEEDED_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home =
            self.home.clone().or(named).or_else(|| Some(dirs::data_local_dir()?.join("heeded")));
        let unknown =
            || Failure::new("home_unknown", "this account has no data folder", "pass --home");
        Ok(Shelf::new(home.ok_or_else(unknown)?.join("captures")))
    }

    /// Names this program by its whole path, since the next shell may have another PATH.
    fn read_command(&self, file: &Path) -> ReadCommand {
        let program =
            std::env::current_exe().map(OsString::from).ok().or_else(|| std::env::args_os().next());
        let words = self.mounted_at.into_iter().chain(["read"]).map(OsString::from);
        ReadCommand::new(program.into_iter().chain(words), file)
    }
}

impl Printed {
    fn json(value: &impl Serialize, status: u8) -> Self {
        let stdout = terminal_safe(serde_json::to_string(value).unwrap_or_default()) + "\n";
        Self { stdout, status, ..Self::default() }
    }

    fn lines(lines: impl IntoIterator<Item = String>) -> Self {
        Self { stdout: lines.into_iter().map(|line| line + "\n").collect(), ..Self::default() }
    }

    fn failure(failure: &Failure, is_json: bool) -> Self {
        if is_json {
            return Self::json(&Refusal::of(failure), failure.exit_status());
        }
        let message = heeded_receipts::visible(failure.message());
        let stderr = format!("error[{}]: {message}\nhint: {}\n", failure.code(), failure.hint());
        Self { stderr, status: failure.exit_status(), ..Self::default() }
    }
}

/// Our error envelope, with the two keys that LoopX hosts read.
#[derive(Serialize)]
struct Refusal<'a> {
    #[serde(flatten)]
    failure: &'a Failure,
    reason: &'a str,
    recovery: &'a str,
}

impl<'a> Refusal<'a> {
    fn of(failure: &'a Failure) -> Self {
        Self { failure, reason: failure.code(), recovery: failure.hint() }
    }
}

/// Opens a file, and refuses one that is too large before reading any of it.
fn open(path: &Path) -> Result<File, CaptureError> {
    let failed = |cause| CaptureError::File(path.to_owned(), cause);
    let file = File::open(path).map_err(failed)?;
    match file.metadata().map_err(failed)? {
        found if found.is_dir() => Err(failed(io::ErrorKind::IsADirectory.into())),
        found if found.len() > MAX_CAPTURE_BYTES => Err(CaptureError::TooLarge),
        _ => Ok(file),
    }
}

/// A capture is read again for every page, which a pipe cannot be.
fn open_capture(path: &Path) -> Result<File, CaptureError> {
    if path.exists() && !path.is_file() {
        let cause = io::Error::other("it is not a regular file; save it first");
        return Err(CaptureError::File(path.to_owned(), cause));
    }
    open(path)
}

/// A file, or standard input for `-`.
fn open_input(path: &Path) -> Result<Box<dyn io::Read>, CaptureError> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(open(path)?) })
}

/// A single line of JSON is JSON Lines only by its file's name.
fn is_named_as_lines(path: &Path) -> bool {
    let is_lines = |extension: &std::ffi::OsStr| {
        ["jsonl", "ndjson"].iter().any(|it| extension.eq_ignore_ascii_case(it))
    };
    path.extension().is_some_and(is_lines)
}
