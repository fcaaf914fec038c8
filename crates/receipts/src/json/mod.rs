//! JSON that keeps every digit.

mod bulk;
mod compare;
mod decimal;
mod parse;
mod pointer;

use std::fmt::{self, Write as _};
use std::str::FromStr;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Sha256;
pub use parse::JsonError;
pub use pointer::JsonPointer;

/// A JSON value whose numbers never pass through a float.
///
/// Parsing refuses duplicate keys and nesting deeper than [`Json::MAX_DEPTH`]. Equality and
/// [`digest`](Json::digest) ignore key order, white space and string escapes, and bind number
/// text: `1` and `1.0` differ.
///
/// ```
/// use heeded_receipts::Json;
///
/// let order: Json = r#"{ "id": 8123456789012345677, "price": 2.50 }"#.parse()?;
/// assert_eq!(order.to_string(), r#"{"id":8123456789012345677,"price":2.50}"#);
/// # Ok::<(), heeded_receipts::JsonError>(())
/// ```
///
/// Its serde support works with `serde_json` only, and not inside flattened or untagged forms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Json {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as it was written.
    Number(Number),
    /// A string, with its escapes resolved.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object, in the order in which it was written.
    Object(IndexMap<String, Json>),
}

/// The text of a JSON number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(Box<str>);

impl Number {
    /// The number as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Json {
    /// How deep arrays and objects may nest.
    pub const MAX_DEPTH: usize = 128;

    /// The member of an object.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    /// The value at an RFC 6901 pointer.
    pub fn pointer(&self, pointer: &str) -> Option<&Json> {
        JsonPointer::parse_leniently(pointer)?.find_in(self)
    }

    /// The members, if this is an object.
    pub fn as_object(&self) -> Option<&IndexMap<String, Json>> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// The elements, if this is an array.
    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(elements) = self { Some(elements) } else { None }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The value, if this is `true` or `false`.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The SHA-256 of the compact text with the keys of every object sorted.
    pub fn digest(&self) -> Sha256 {
        Sha256::of(Compact { json: self, sorted: true }.to_string())
    }
}

/// A value written without white space.
struct Compact<'a> {
    json: &'a Json,
    sorted: bool,
}

impl fmt::Display for Compact<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let child = |json| Compact { json, sorted: self.sorted };
        let quoted = |text: &str| serde_json::to_string(text).map_err(|_| fmt::Error);
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self.json {
            Json::Null => f.write_str("null"),
            Json::Bool(value) => write!(f, "{value}"),
            Json::Number(number) => f.write_str(number.as_str()),
            Json::String(text) => f.write_str(&quoted(text)?),
            Json::Array(elements) => {
                f.write_char('[')?;
                for (index, element) in elements.iter().enumerate() {
                    write!(f, "{}{}", comma(index), child(element))?;
                }
                f.write_char(']')
            }
            Json::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                if self.sorted {
                    members.sort_unstable_by_key(|(key, _)| *key);
                }
                f.write_char('{')?;
                for (index, (key, value)) in members.into_iter().enumerate() {
                    write!(f, "{}{}:{}", comma(index), quoted(key)?, child(value))?;
                }
                f.write_char('}')
            }
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Compact { json: self, sorted: false }.fmt(f)
    }
}

impl FromStr for Json {
    type Err = JsonError;

    fn from_str(text: &str) -> Result<Self, JsonError> {
        parse::document(text)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw = RawValue::from_string(self.to_string()).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(serde::de::Error::custom)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::Array(elements.into_iter().map(Into::into).collect())
    }
}
