//! Short public names, and the scope that they make up.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Explain;
use crate::decision::ReadAuthority;

const MAX_TOKEN_BYTES: usize = 200;

/// A name that may appear in a packet: 1 to 200 ASCII characters, the first a letter or digit, the
/// rest letters, digits or `. _ : / # -`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Token(Arc<str>);

/// The text is not a [`Token`]. It is not quoted, since it may be private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a name must be 1 to 200 ASCII letters, digits or `. _ : / # -`, and start with a letter or digit"
)]
pub struct BadToken;

impl Token {
    /// Checks the text.
    pub fn new(text: &str) -> Result<Self, BadToken> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:/#-".contains(&byte);
        let starts_well = text.starts_with(|first: char| first.is_ascii_alphanumeric());
        if starts_well && text.len() <= MAX_TOKEN_BYTES && text.bytes().all(allowed) {
            Ok(Self(text.into()))
        } else {
            Err(BadToken)
        }
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Token {
    type Err = BadToken;

    fn from_str(text: &str) -> Result<Self, BadToken> {
        Self::new(text)
    }
}

impl TryFrom<String> for Token {
    type Error = BadToken;

    fn try_from(text: String) -> Result<Self, BadToken> {
        Self::new(&text)
    }
}

impl From<ReadAuthority> for Token {
    fn from(authority: ReadAuthority) -> Self {
        Self(authority.as_str().into())
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Explain for BadToken {
    fn code(&self) -> &'static str {
        "name_invalid"
    }

    fn hint(&self) -> &'static str {
        "use a name such as `release.deploy` or `ask:41`"
    }
}

crate::named_enum! {
    /// A part of a [`Scope`] that narrows it to someone.
    pub enum Identity {
        /// A person.
        User = "user_ref",
        /// An agent.
        Peer = "peer_ref",
        /// One conversation.
        Session = "session_ref",
    }
}

impl Identity {
    /// Every identity, in the order in which they are checked.
    pub const ALL: [Self; 3] = [Self::User, Self::Peer, Self::Session];
}

/// Whose memory is meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Scope {
    /// The organisation or installation.
    pub workspace_ref: Token,
    /// The project within it.
    pub project_ref: Token,
    /// The person, if the scope is narrowed to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_ref: Option<Token>,
    /// The agent, if the scope is narrowed to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer_ref: Option<Token>,
    /// The conversation, if the scope is narrowed to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_ref: Option<Token>,
}

impl Scope {
    /// A whole project.
    pub fn new(workspace_ref: Token, project_ref: Token) -> Self {
        Self { workspace_ref, project_ref, user_ref: None, peer_ref: None, session_ref: None }
    }

    /// The value of one identity, if it is set.
    pub fn identity(&self, identity: Identity) -> Option<&Token> {
        match identity {
            Identity::User => self.user_ref.as_ref(),
            Identity::Peer => self.peer_ref.as_ref(),
            Identity::Session => self.session_ref.as_ref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_short_plain_names_are_tokens() {
        for good in ["a", "0a.B_c:d/e#f-g", &"x".repeat(200)] {
            assert!(Token::new(good).is_ok(), "{good}");
        }
        for bad in ["", ":a", " a", "a b", "fråga", "a\n", &"x".repeat(201)] {
            assert_eq!(Token::new(bad), Err(BadToken), "{bad}");
        }
    }
}
