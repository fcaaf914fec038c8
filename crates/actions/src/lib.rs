//! What a call of a coding agent's tool would do, found without running it.
//!
//! [`shell`], [`powershell`], [`patch`], [`edit`], [`write()`] and [`read`] each turn one call into
//! an [`Action`]. They do no I/O and never fail: what cannot be known is said to be unknown.
//!
//! ```
//! let action = heeded_actions::shell("cd web && echo 'git push' | sudo tee -a notes.txt");
//! let programs: Vec<_> = action.commands.iter().map(|command| &command.program.text).collect();
//! assert_eq!(programs, ["cd", "echo", "sudo", "tee"]);
//! assert_eq!(action.writes[0].file.path, "web/notes.txt");
//! assert_eq!(action.writes[0].added, ["git push"]);
//! ```
//!
//! Paths are tidied by their text alone, and the working folder itself is the empty path.
//!
//! # What is not covered
//!
//! - What a program does by itself: a script, a task of `make`, an alias, `python -c`, a formatter
//!   that rewrites files, `git apply`. Only the programs in this crate's tables read or write.
//! - What runs elsewhere, behind `ssh` or `docker run`.
//! - Whether a command is reached. Both branches of an `if` count, and so does the body of a
//!   function that is never called. A `cd` is taken to succeed.
//! - Whether a path is a folder. `cp a b` writes `b`, and `cp a b/` writes `b/a`.
//! - In PowerShell, all but plain commands, chains, pipes, redirections and the cmdlets that move
//!   between folders or read, write, copy, move and remove files. Assignments, blocks, brackets
//!   and keywords set `unknown`, though the plain commands in them still count.
//!
//! # Limits
//!
//! Time is linear in the input. A line past [`MAX_LINE_BYTES`], [`MAX_WORDS`] or [`MAX_DEPTH`] is
//! unknown, and so is one that variables and loops would blow up.

mod bash;
mod edits;
mod escapes;
mod holes;
mod limits;
mod output;
mod patches;
mod paths;
mod powershell;
mod programs;
mod reader;
mod scope;
mod status;

pub use edits::{edit, read, write};
use heeded_receipts::action::Action;
pub use limits::{MAX_DEPTH, MAX_LINE_BYTES, MAX_WORDS};
pub use output::shows_failure;
pub use patches::patch;
use reader::Reader;

/// Running a line of bash, or of a shell like it.
pub fn shell(line: &str) -> Action {
    Reader::read_line(line, |reader| reader.bash(line, None))
}

/// Running a line of PowerShell.
pub fn powershell(line: &str) -> Action {
    Reader::read_line(line, |reader| reader.powershell(line))
}
