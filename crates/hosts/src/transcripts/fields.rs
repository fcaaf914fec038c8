//! A record's fields, which are decoded only when they are needed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use jiff::Timestamp;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Any value, or none. One of an unexpected type reads as missing, so it never spoils its record.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

/// A text, or a list of parts.
pub(super) enum Content<T> {
    Text(String),
    Parts(Vec<T>),
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow, default)]
    text: Field<'a>,
}

impl<'a> Field<'a> {
    pub(super) fn json(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    pub(super) fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub(super) fn is_true(self) -> bool {
        self.json() == Some("true")
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// A name or an id, which has no escapes to resolve. It is empty if there is none.
    pub(super) fn word(self) -> &'a str {
        self.json().map_or("", |json| json.trim_matches('"'))
    }

    pub(super) fn number<T: FromStr>(self) -> Option<T> {
        self.word().parse().ok()
    }

    pub(super) fn time(self) -> Option<Timestamp> {
        self.word().parse().ok()
    }

    pub(super) fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.json()?).ok()
    }

    /// A string, or the texts of a list's parts with a line break between them.
    pub(super) fn text(self) -> Option<Cow<'a, str>> {
        let quoted = self.json()?.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if let Some(plain) = quoted.filter(|text| !text.contains('\\')) {
            return Some(plain.into());
        }
        Some(match self.parse::<Content<Part<'a>>>()? {
            Content::Text(text) => text.into(),
            Content::Parts(parts) => {
                Vec::from_iter(parts.iter().filter_map(|part| part.text.text())).join("\n").into()
            }
        })
    }

    pub(super) fn string(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Content<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A host that cuts a long output may leave half a surrogate pair, which only bytes can hold.
        deserializer.deserialize_bytes(ContentVisitor(PhantomData))
    }
}

struct ContentVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ContentVisitor<T> {
    type Value = Content<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text or a list")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Content::Text(match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => String::from_utf8_lossy(bytes).into_owned(),
        }))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::with_capacity(1);
        while let Some(part) = list.next_element()? {
            parts.push(part);
        }
        Ok(Content::Parts(parts))
    }
}
