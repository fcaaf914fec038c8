//! The envelope in which an error reaches a user.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde::{Deserialize, Deserializer};

use crate::ErrorKind;

/// An error that can be shown to a user. Its text never quotes private content.
pub trait Explain: std::error::Error {
    /// The stable name that programs match on.
    fn code(&self) -> &'static str;

    /// What to do next.
    fn hint(&self) -> &'static str;
}

/// A stable code, a message naming the cause, and a hint.
///
/// It serialises as `{"ok":false,"code","message","hint"}`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Failure {
    #[serde(deserialize_with = "read_code")]
    code: Code,
    message: String,
    hint: String,
}

/// Under this name, serde does not try to borrow it from the input.
type Code = &'static str;

/// Reads a code from another process. Codes are static text, so each new one is kept for good, up
/// to a number that no real release comes near.
#[doc(hidden)]
pub fn read_code<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'static str, D::Error> {
    static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let code = String::deserialize(deserializer)?;
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&seen) = known.get(code.as_str()) {
        return Ok(seen);
    }
    if known.len() >= 1024 || code.len() > 64 {
        return Err(serde::de::Error::custom("this is no error code of Heeded's"));
    }
    let code: &'static str = code.leak();
    known.insert(code);
    Ok(code)
}

impl Failure {
    /// A failure that no typed error describes.
    pub fn new(code: &'static str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    /// The stable name that programs match on.
    pub fn code(&self) -> &'static str {
        self.code
    }

    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        ErrorKind::of(self.code)
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do next.
    pub fn hint(&self) -> &str {
        &self.hint
    }

    /// The status with which a command that failed this way exits.
    pub fn exit_status(&self) -> u8 {
        if matches!(self.kind(), ErrorKind::Usage | ErrorKind::RuntimeUnavailable) { 2 } else { 1 }
    }

    /// The line that a JSON-only tool prints for its result, and the status with which it exits.
    pub fn line_and_status(result: Result<String, Self>) -> (String, u8) {
        let (line, status) = match result {
            Ok(line) => (line, 0),
            Err(failure) => {
                (serde_json::to_string(&failure).unwrap_or_default(), failure.exit_status())
            }
        };
        (crate::terminal_safe(line), status)
    }
}

impl<E: Explain> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error.code(), error.to_string(), error.hint())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut envelope = serializer.serialize_struct("Failure", 4)?;
        envelope.serialize_field("ok", &false)?;
        envelope.serialize_field("code", self.code)?;
        envelope.serialize_field("message", &self.message)?;
        envelope.serialize_field("hint", &self.hint)?;
        envelope.end()
    }
}
