//! Reading an object without the large members that nobody looks at. Parsed, an array of small numbers
//! takes fifty times the room of its text.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Json, JsonError};

/// So much of the text of arrays and objects is parsed, needed or not.
const ALWAYS_PARSED_BYTES: usize = 64 << 10;

impl Json {
    /// Parses a text, but leaves the large arrays and objects among its members empty, unless their keys
    /// are needed. Any other large array is left empty too.
    pub fn parse_without_bulk(
        text: &str,
        is_needed: impl Fn(&str) -> bool,
    ) -> Result<Self, JsonError> {
        if text.len() <= ALWAYS_PARSED_BYTES {
            return text.parse();
        }
        let mut reader = serde_json::Deserializer::from_str(text);
        let light = match text.trim_start().starts_with('[') {
            true => serde::Deserialize::deserialize(&mut reader)
                .map(|_: &RawValue| Self::Array(Vec::new())),
            false => reader.deserialize_map(WithoutBulk(is_needed)),
        };
        // The whole parser reads any other value, and says where a text is wrong.
        light.and_then(|light| reader.end().map(|()| light)).or_else(|_| text.parse())
    }
}

struct WithoutBulk<F>(F);

impl<'de, F: Fn(&str) -> bool> Visitor<'de> for WithoutBulk<F> {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let (mut members, mut room) = (IndexMap::new(), ALWAYS_PARSED_BYTES);
        while let Some((key, raw)) = map.next_entry::<String, &RawValue>()? {
            let text = raw.get();
            let is_bulk = text.len() > room && !self.0(&key);
            let value = match text.as_bytes().first() {
                Some(b'[') if is_bulk => Json::Array(Vec::new()),
                Some(b'{') if is_bulk => Json::Object(IndexMap::new()),
                first => {
                    if matches!(first, Some(b'[' | b'{')) {
                        room = room.saturating_sub(text.len());
                    }
                    text.parse().map_err(A::Error::custom)?
                }
            };
            if members.insert(key, value).is_some() {
                return Err(A::Error::custom("a key appears twice"));
            }
        }
        Ok(Json::Object(members))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bulk_that_is_not_needed_is_left_out_and_faults_are_still_found() {
        let bulk = format!("[{}0]", "0,".repeat(ALWAYS_PARSED_BYTES));
        let parse = |text: String| Json::parse_without_bulk(&text, |key| key == "needed");
        let light = parse(format!(r#"{{"a":{bulk},"b":[1.0],"needed":{bulk}}}"#)).unwrap();
        assert_eq!(light.to_string(), format!(r#"{{"a":[],"b":[1.0],"needed":{bulk}}}"#));
        assert_eq!(parse(bulk.clone()), Ok(Json::Array(Vec::new())));
        for wrong in [format!(r#"{{"a":1,"b":{bulk},"a":2}}"#), format!(r#"{{"a":{bulk}}} 1"#)] {
            assert!(parse(wrong).is_err());
        }
    }
}
