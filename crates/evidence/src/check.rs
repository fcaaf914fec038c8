//! Comparing a call's arguments with what was required.

use std::fmt;

use heeded_receipts::{Json, JsonPointer};
use serde::{Deserialize, Deserializer, Serialize};

use crate::mention::value_mentions;

/// Tests on the value at one pointer, all of which must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// An RFC 6901 pointer into the arguments.
    pub at: String,
    /// Whether a value other than `null` is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub present: Option<bool>,
    /// The value, with numbers compared by exact decimal value.
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub equals: Option<Json>,
    /// The values that would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Json>>,
    /// The least number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Json>,
    /// The greatest number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Json>,
    /// Words that it has, whatever their case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mentions: Option<String>,
}

/// One place where a call is not what was required.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Difference {
    /// The place in the arguments.
    pub pointer: String,
    /// The required value. `None` if there should be none, or if a check failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Json>,
    /// The check that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// What the call had there, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Json>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl Check {
    pub(crate) fn validate(&self) -> Result<(), String> {
        let is_number = |bound: &Json| matches!(bound, Json::Number(_));
        if JsonPointer::parse_leniently(&self.at).is_none() {
            Err("`at` must be a JSON pointer such as \"/ticket\"".into())
        } else if *self == (Self { at: self.at.clone(), ..Self::default() }) {
            Err("a check needs one of present, equals, one_of, min, max and mentions".into())
        } else if !self.min.iter().chain(&self.max).all(is_number) {
            Err("`min` and `max` must be numbers".into())
        } else if self.mentions.as_ref().is_some_and(|words| words.trim().is_empty()) {
            Err("a fact or a `mentions` check needs some words".into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn holds(&self, arguments: &Json) -> bool {
        let value = arguments.pointer(&self.at);
        let is = |wanted: &Json| value.is_some_and(|value| wanted.equals(value));
        let is_at_least = |bound: &Json| value?.is_at_least(bound.as_number()?);
        let is_at_most = |bound: &Json| value?.is_at_most(bound.as_number()?);
        self.present.is_none_or(|wanted| wanted == value.is_some_and(|it| !it.is_null()))
            && self.equals.as_ref().is_none_or(is)
            && self.one_of.as_ref().is_none_or(|values| values.iter().any(is))
            && self.min.as_ref().is_none_or(|min| is_at_least(min) == Some(true))
            && self.max.as_ref().is_none_or(|max| is_at_most(max) == Some(true))
            && self
                .mentions
                .as_ref()
                .is_none_or(|words| value.is_some_and(|it| value_mentions(it, words)))
    }

    pub(crate) fn difference(&self, arguments: &Json) -> Option<Difference> {
        (!self.holds(arguments)).then(|| Difference {
            pointer: self.at.clone(),
            expected: None,
            check: Some(self.clone()),
            actual: arguments.pointer(&self.at).filter(|_| !self.at.is_empty()).cloned(),
        })
    }
}

/// What it wants, as in `at most 20 and a value`.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wants = [
            self.present.map(|wanted| if wanted { "a value" } else { "nothing" }.to_owned()),
            self.equals.as_ref().map(Json::to_string),
            self.one_of.as_ref().map(|it| format!("one of {}", Json::Array(it.clone()))),
            self.min.as_ref().map(|it| format!("at least {it}")),
            self.max.as_ref().map(|it| format!("at most {it}")),
            self.mentions.as_deref().map(|it| format!("a mention of {}", Json::from(it))),
        ];
        f.write_str(&Vec::from_iter(wants.into_iter().flatten()).join(" and "))
    }
}

/// Adds each innermost place under `pointer` where the two differ.
pub(crate) fn differences(
    pointer: &JsonPointer,
    expected: Option<&Json>,
    actual: Option<&Json>,
    found: &mut Vec<Difference>,
) {
    match (expected, actual) {
        (Some(Json::Object(a)), Some(Json::Object(b))) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                differences(&pointer.child(key), a.get(key), b.get(key), found);
            }
        }
        (Some(Json::Array(a)), Some(Json::Array(b))) => {
            for at in 0..a.len().max(b.len()) {
                differences(&pointer.child(&at.to_string()), a.get(at), b.get(at), found);
            }
        }
        (Some(a), Some(b)) if a.equals(b) => {}
        _ => found.push(Difference {
            pointer: pointer.to_string(),
            expected: expected.cloned(),
            check: None,
            actual: actual.cloned(),
        }),
    }
}
