//! What a call of a coding agent's tool would do, found without running it.

mod edits;
mod patches;
mod paths;

pub use edits::{edit, read, write};
use heeded_receipts::action::Action;
pub use patches::patch;

/// The longest command line that is read, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// How deeply brackets, keywords, wrappers and shells may lie within each other.
pub const MAX_DEPTH: usize = 24;

/// What a line of bash would do. Its commands are not read yet.
pub fn shell(line: &str) -> Action {
    let mut action = Action::default();
    action.line = Some(line.to_owned());
    action.unknown = Some("it could not be parsed".to_owned());
    action
}

/// What a line of PowerShell would do. Its commands are not read yet.
pub fn powershell(line: &str) -> Action {
    shell(line)
}
