//! Runs the built binary in a scrubbed environment, with a scratch home and working folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_heeded");

/// The interpreter itself: a version manager's shim is slow, and needs more than a PATH.
#[cfg(unix)]
pub(crate) static PYTHON: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    let found = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(found.unwrap().stdout).unwrap().trim().to_owned()
});

pub(crate) struct Sandbox {
    root: PathBuf,
    /// Where its store is, if not in a file.
    pub(crate) database: Option<String>,
    _folder: TempDir,
}

impl Sandbox {
    /// Its store is in PostgreSQL if the tests were given one.
    pub(crate) fn new() -> Self {
        Self { database: new_database(), ..Self::on_a_file() }
    }

    pub(crate) fn on_a_file() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("work")).unwrap();
        Self { root, database: None, _folder: folder }
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// A path in the working folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join("work").join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Whether any file under the home has this text in the clear.
    pub(crate) fn home_shows(&self, text: &str) -> bool {
        let files = walkdir::WalkDir::new(self.home()).into_iter().map(Result::unwrap);
        let mut contents = files.filter_map(|it| fs::read(it.path()).ok());
        contents.any(|it| String::from_utf8_lossy(&it).contains(text))
    }

    /// Holds the write lock of a store in a file, until the result is dropped.
    pub(crate) fn lock_ledger(&self) -> rusqlite::Connection {
        let ledger = rusqlite::Connection::open(self.home().join("ledger.db")).unwrap();
        let key = fs::read_to_string(self.home().join("key")).unwrap();
        ledger.execute_batch(&format!("PRAGMA key = \"x'{key}'\"; BEGIN IMMEDIATE;")).unwrap();
        ledger
    }

    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("HEEDED_HOME", self.home()).current_dir(self.path(""));
        command.env("HOME", &self.root).env("HERMES_HOME", self.path("hermes"));
        command.envs(self.database.iter().map(|url| ("HEEDED_STORE", url)));
        command
            .env("PYTHONPATH", repository_file("crates/hosts/python"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        // First, so that a script's `heeded` is ours.
        let first = [
            BINARY,
            #[cfg(unix)]
            &PYTHON,
        ]
        .map(|it| Path::new(it).parent().unwrap().to_owned());
        let rest = std::env::var_os("PATH").unwrap_or_default();
        command.env(
            "PATH",
            std::env::join_paths(first.into_iter().chain(std::env::split_paths(&rest))).unwrap(),
        );
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    /// Everything that a user would see, with what differs from run to run masked.
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let mut seen = format!("status: {}\n{stdout}{stderr}", output.status.code().unwrap());
        for (pattern, mask) in [
            (&*regex::escape(self.root.to_str().unwrap()), "[ROOT]"),
            (r"\bl-[0-9a-z]{10}\b", "l-[ LESSON ]"),
            (r"\bd-[0-9a-z]{12}\b", "d-[ DECISION ]"),
            (r"\b([cn])-[0-9a-z]{16}\b", "$1-[     CALL     ]"),
            (r"owner-key:[0-9a-f]+", "owner-key:[KEY]"),
            (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", "[TIME]"),
            (r"(?m)^  \d\d:\d\d:\d\d", "  [ TIME ]"),
        ] {
            seen = regex::Regex::new(pattern).unwrap().replace_all(&seen, mask).into_owned();
        }
        seen
    }

    /// The JSON of a command that must succeed.
    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        succeeded(&self.command(&["--json"]).args(arguments).output().unwrap())
    }

    /// The JSON error of a command that must be refused.
    pub(crate) fn refusal(&self, arguments: &[&str]) -> Value {
        refused(&self.command(&["--json"]).args(arguments).output().unwrap())
    }

    /// A command that an agent gives.
    pub(crate) fn as_agent(&self, token: &str, arguments: &[&str]) -> Output {
        self.command(&["--json"]).args(arguments).env("HEEDED_TOKEN", token).output().unwrap()
    }

    pub(crate) fn remember(&self, text: &str) -> String {
        text_of(&self.json(&["remember", text])["id"])
    }

    /// The text of each lesson that a command gives.
    pub(crate) fn texts(&self, arguments: &[&str]) -> Vec<String> {
        each(&self.json(arguments), "text")
    }
}

/// The URL of an empty database, in the cluster that `cargo xtask postgres` has started.
pub(crate) fn new_database() -> Option<String> {
    let cluster = std::env::var("HEEDED_TEST_POSTGRES").ok()?;
    let name = format!("t{}", fastrand::u64(..));
    let mut client = postgres::Client::connect(&cluster, postgres::NoTls).unwrap();
    client.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
    Some(format!("{cluster}/{name}"))
}

pub(crate) fn succeeded(output: &Output) -> Value {
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

pub(crate) fn refused(output: &Output) -> Value {
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let error: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(error["ok"] == false && error["message"].is_string() && error["hint"].is_string());
    error
}

pub(crate) fn with_stdin(command: &mut Command, input: &[u8]) -> Output {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // A command that refuses its input may stop reading it.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// One field of each of a result's lessons.
pub(crate) fn each(result: &Value, field: &str) -> Vec<String> {
    result["lessons"].as_array().unwrap().iter().map(|lesson| text_of(&lesson[field])).collect()
}

pub(crate) fn repository_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
