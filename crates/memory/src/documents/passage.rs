//! A hit, and all that is needed to cite it.

use heeded_receipts::{Sha256, Token, time};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Query;
use crate::{MAX_LESSON_BYTES, secrets};

const MAX_NAME_BYTES: usize = 1024;

/// An exact part of a document.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Passage {
    /// Its source.
    pub source: Token,
    /// The revision of that source.
    pub revision: Token,
    /// Its document's id.
    pub document: String,
    /// Its own id within that.
    pub chunk: String,
    /// Its document's version.
    pub version: String,
    /// Its document's title.
    pub title: String,
    /// Where a reader finds it.
    pub locator: String,
    /// The passage.
    pub text: String,
    /// The digest of that.
    pub sha256: Sha256,
    /// Where and when it holds.
    #[serde(flatten)]
    pub facts: Facts,
}

/// Where and when a document holds, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Facts {
    /// Such as `US-CA`.
    pub jurisdiction: Option<String>,
    /// The first instant at which it holds.
    #[serde(deserialize_with = "instant")]
    #[cfg_attr(feature = "schemas", schemars(with = "Option<String>"))]
    pub valid_from: Option<Timestamp>,
    /// The first instant at which it no longer does.
    #[serde(deserialize_with = "instant")]
    #[cfg_attr(feature = "schemas", schemars(with = "Option<String>"))]
    pub valid_until: Option<Timestamp>,
}

impl Facts {
    /// Reads a time with an offset, or a date, which is its start in UTC.
    pub fn instant(text: &str) -> Option<Timestamp> {
        let start_of_day = || {
            Some(
                TimeZone::UTC
                    .to_timestamp(text.parse::<Date>().ok()?.into())
                    .unwrap_or(Timestamp::MAX),
            )
        };
        if text.contains(':') { time::instant(text) } else { start_of_day() }
    }

    /// These, and where they say nothing, whatever of the others does not contradict them.
    #[must_use]
    pub fn or(self, others: &Self) -> Self {
        let (from, until) = (self.valid_from, self.valid_until);
        Self {
            jurisdiction: self
                .jurisdiction
                .filter(|it| !it.trim().is_empty())
                .or(others.jurisdiction.clone()),
            valid_from: from
                .or(others.valid_from.filter(|from| until.is_none_or(|until| *from < until))),
            valid_until: until
                .or(others.valid_until.filter(|until| from.is_none_or(|from| from < *until))),
        }
    }

    /// What is wrong with them, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        if self.valid_from.zip(self.valid_until).is_some_and(|(from, until)| from >= until) {
            return Some("valid_from is not before valid_until");
        }
        let is_one_name = |it: &str| is_name(it) && !it.starts_with('[');
        (!self.jurisdiction.as_deref().is_none_or(is_one_name))
            .then_some("jurisdiction is not one name, such as US-CA")
    }

    /// A filter lets through only what is known to match. With no start, nobody knows whether a
    /// document held yet; with no end, it still does.
    pub(crate) fn pass(&self, query: &Query) -> bool {
        let is_here = |wanted: &String| {
            self.jurisdiction
                .as_ref()
                .is_some_and(|it| it.trim().to_lowercase() == wanted.trim().to_lowercase())
        };
        let is_then = |at| {
            self.valid_from.is_some_and(|from| from <= at)
                && self.valid_until.is_none_or(|until| at < until)
        };
        query.jurisdiction.as_ref().is_none_or(is_here) && query.as_of.is_none_or(is_then)
    }
}

impl Passage {
    /// Names it among all of a project's.
    pub fn id(&self) -> String {
        format!("{}:{}#{}", self.source, self.document, self.chunk)
    }

    pub(super) fn has_credential(&self) -> bool {
        [&self.document, &self.chunk, &self.version, &self.title, &self.locator, &self.text]
            .iter()
            .any(|it| secrets::find(it).is_some())
    }

    pub(super) fn is_sound(&self) -> bool {
        [&self.document, &self.chunk, &self.version, &self.title, &self.locator]
            .iter()
            .all(|it| is_name(it))
            && (1..=MAX_LESSON_BYTES).contains(&self.text.len())
            && !self.text.trim().is_empty()
            && self.sha256 == Sha256::of(&self.text)
            && self.facts.fault().is_none()
    }
}

impl std::fmt::Debug for Passage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Passage").field("sha256", &self.sha256).finish_non_exhaustive()
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES && !text.trim().is_empty() && !text.contains(char::is_control)
}

fn instant<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<String>::deserialize(from)?.filter(|it| !it.is_empty());
    text.map(|it| {
        Facts::instant(&it).ok_or_else(|| de::Error::custom("valid_from and valid_until take a date such as 2026-01-31, or a time with an offset"))
    })
    .transpose()
}
