//! The limits on queries, lessons and reasons. Text is refused, never cut.

use heeded_receipts::Explain;

/// How long a query, a lesson or a reason may be.
pub const MAX_TEXT_BYTES: usize = 16 * 1024;

/// Why a query, a lesson or a reason was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TextError {
    /// There is only white space.
    #[error("the {0} is empty")]
    Empty(&'static str),
    /// It is longer than [`MAX_TEXT_BYTES`].
    #[error("the {0} is over the limit of 16 KiB")]
    TooLong(&'static str),
}

impl Explain for TextError {
    fn code(&self) -> &'static str {
        match self {
            Self::Empty(_) => "text_empty",
            Self::TooLong(_) => "text_too_long",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Empty(_) => "give it at least one word",
            Self::TooLong(_) => "shorten it",
        }
    }
}

/// The text without the white space around it.
pub(crate) fn trimmed<'a>(what: &'static str, text: &'a str) -> Result<&'a str, TextError> {
    match text.trim() {
        "" => Err(TextError::Empty(what)),
        text if text.len() > MAX_TEXT_BYTES => Err(TextError::TooLong(what)),
        text => Ok(text),
    }
}

/// The text with each run of white space made one space.
pub(crate) fn one_line(what: &'static str, text: &str) -> Result<String, TextError> {
    Ok(trimmed(what, text)?.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// A parser's message without the string that it quotes, which may be a query or a secret.
pub(crate) fn without_value(message: &str) -> String {
    let quote = message.split_once(" \"").zip(message.rsplit_once('"'));
    quote.map_or(message.to_owned(), |((before, _), (_, after))| format!("{before}{after}"))
}
