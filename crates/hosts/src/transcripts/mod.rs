//! Reading the hosts' transcripts as the steps that their hooks would have seen. No rule is known here.
//!
//! The formats are unstable, so every field is optional, and a record of an unknown kind is passed
//! over. A line that cannot be read is a [`Fault`], and the reading goes on after it.

mod claude_code;
pub(crate) mod codex;
mod copilot;
mod fields;
mod find;
mod gemini;
mod lines;
mod session;
mod steps;
mod workers;

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::Host;
pub(crate) use find::{Found, Session};
pub(crate) use lines::Fault;
use lines::Line;
pub(crate) use session::SessionReader;
use steps::Steps;
pub(crate) use steps::{Call, Key, Step};
pub(crate) use workers::{STACK_BYTES, Workers};

const FORMATS: [&dyn Format; 4] =
    [&claude_code::Transcripts, &codex::Rollouts, &gemini::Chats, &copilot::Events];

/// Where one host keeps its transcripts, and how they are read.
trait Format: Sync {
    fn host(&self) -> Host;

    /// The folders that hold its transcripts of every project.
    fn folders(&self) -> Vec<PathBuf>;

    /// The folder beside a transcript that holds its subagents' transcripts, if it has such.
    fn subagents_of(&self, _transcript: &Path) -> Option<PathBuf> {
        None
    }

    /// The working folder of a transcript whose records do not name it.
    fn folder_beside(&self, _transcript: &Path) -> Option<String> {
        None
    }

    /// Adds what one of a file's first lines says to `head`. False if it is no record of this host's.
    fn introduce(&self, line: &str, head: &mut Head) -> bool;

    /// A reader for one transcript of this session.
    fn reader(&self, session: &str, head: &Head) -> Box<dyn Reader>;
}

/// Turns one transcript's records into steps.
trait Reader {
    /// Takes in the next lines, and gives those that cannot be read.
    fn read(&mut self, lines: &[Line<'_>], workers: Workers<'_>, steps: &mut Steps) -> Vec<Fault>;

    /// Takes in that the transcript ends here.
    fn end(&mut self, _steps: &mut Steps) {}
}

/// What a transcript's first records say of it.
#[derive(Clone, Debug, Default)]
struct Head {
    /// The host's id of its conversation.
    id: Option<String>,
    /// The conversation that it is a subagent of, where that has another id.
    parent: Option<String>,
    is_subagent: bool,
    /// The working folder that it began in.
    folder: Option<String>,
    started: Option<Timestamp>,
}

/// One file.
pub(crate) struct Transcript {
    pub(crate) path: PathBuf,
    bytes: u64,
    format: &'static dyn Format,
    head: Head,
}

/// A host's own folder: the one that its variable names, or else this one in the user's home.
pub(crate) fn hosts_folder(variable: &str, name: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(name)))
}
