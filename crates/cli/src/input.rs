//! Text that comes from standard input or a file instead of an argument.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use heeded::{Error, MAX_TEXT_BYTES};

/// The argument itself, or standard input when it is `-`.
pub(crate) fn text(argument: &str, what: &str, too_long: &'static str) -> heeded::Result<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    // UTF-16 with CRLF takes up to four times the room. The service applies the exact limit.
    let over =
        || Error::new(too_long, format!("the {what} is over the limit of 16 KiB"), "shorten it");
    file("-".as_ref(), 4 * MAX_TEXT_BYTES as u64 + 4)?.ok_or_else(over)
}

/// The text of a file, or of standard input for `-`. `None` when it has more than `most` bytes.
pub(crate) fn file(path: &Path, most: u64) -> heeded::Result<Option<String>> {
    let is_stdin = path == Path::new("-");
    let unreadable = |cause: String| {
        let name = if is_stdin { "standard input".into() } else { path.to_string_lossy() };
        Error::new("file_unreadable", format!("cannot read {name}: {cause}"), "give UTF-8 text")
    };
    let mut bytes = Vec::new();
    let read = match is_stdin {
        true => io::stdin().lock().take(most + 1).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes)),
    };
    if read.map_err(|cause| unreadable(cause.to_string()))? as u64 > most {
        return Ok(None);
    }
    heeded_receipts::text::decode(&bytes).map(|(text, _)| Some(text)).map_err(unreadable)
}

/// Asks the person at the terminal. Anything but yes is no.
pub(crate) fn agrees(question: &str) -> bool {
    anstream::eprint!("{question} [y/N] ");
    let mut answer = String::new();
    let has_answered = std::io::stdin().read_line(&mut answer).is_ok();
    has_answered && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
