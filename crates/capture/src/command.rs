//! The shell command that reads a page.

use std::ffi::OsStr;
use std::path::Path;

use crate::{Budget, Sha256, Wanted};

/// How a capture file is read from a POSIX shell.
#[derive(Clone, Debug)]
pub struct ReadCommand(String);

impl ReadCommand {
    /// `program` is the words up to and including `read`.
    pub fn new(program: impl IntoIterator<Item = impl AsRef<OsStr>>, file: &Path) -> Self {
        let program = Vec::from_iter(program.into_iter().map(quoted)).join(" ");
        // Absolute, so that it works from any folder and cannot pass for a flag.
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        Self(format!("{program} --capture-file {}", quoted(file)))
    }

    /// The command for the page at an offset.
    pub(crate) fn at(
        &self,
        capture: Sha256,
        wanted: &Wanted,
        selection: Option<Sha256>,
        offset: u64,
        budget: Budget,
    ) -> String {
        let mut words = vec![format!("{} --capture-sha256 {capture}", self.0)];
        words.extend(wanted.is_lines.then(|| "--lines".into()));
        words.extend(wanted.pointers.iter().map(|it| format!("--select {}", quoted(it.as_str()))));
        words.extend(wanted.list_depth.map(|depth| format!("--list --list-depth {depth}")));
        words.extend(selection.map(|digest| format!("--selection-sha256 {digest}")));
        if budget.output_bytes != Budget::default().output_bytes {
            words.push(format!("--max-page-output-bytes {}", budget.output_bytes));
        }
        words.extend(budget.content_bytes.map(|bytes| format!("--page-bytes {bytes}")));
        words.extend((offset > 0).then(|| format!("--offset {offset}")));
        words.join(" ")
    }
}

/// One shell word. The command travels as JSON text, so `printf` makes the bytes of a file name
/// that are not UTF-8.
fn quoted(word: impl AsRef<OsStr>) -> String {
    let bytes = word.as_ref().as_encoded_bytes();
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
    if !bytes.is_empty() && bytes.iter().all(is_plain) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    let mut quoted = String::from("'");
    for chunk in bytes.utf8_chunks() {
        quoted.push_str(&chunk.valid().replace('\'', r"'\''"));
        quoted.extend(chunk.invalid().iter().map(|byte| format!(r#"'"$(printf '\{byte:o}')"'"#)));
    }
    quoted + "'"
}
