//! The names that other programs give to runs, tasks and agents.

use std::fmt;
use std::str::FromStr;

use heeded_receipts::{Json, Token};
use serde::{Deserialize, Deserializer, Serialize};

use crate::EvidenceError;

/// 1 to 200 bytes of text with no control character. In JSON it may also be a number.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schemas", schemars(extend("type" = ["string", "number"])))]
pub struct Name(String);

impl Name {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Stands for a name that was not given.
    pub(crate) fn unknown() -> Self {
        Self("unknown".into())
    }
}

impl FromStr for Name {
    type Err = EvidenceError;

    fn from_str(text: &str) -> Result<Self, EvidenceError> {
        if (1..=200).contains(&text.len()) && !text.contains(char::is_control) {
            return Ok(Self(text.to_owned()));
        }
        Err(EvidenceError::Malformed(
            "a name must be 1 to 200 bytes, with no control character".into(),
        ))
    }
}

impl From<&Token> for Name {
    fn from(token: &Token) -> Self {
        Self(token.to_string())
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(text) => text.parse(),
            Json::Number(number) => number.as_str().parse(),
            _ => Err(EvidenceError::Malformed("a name must be text or a number".into())),
        }
        .map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
