//! How recall ranks, where it stops, and how much it delivers. A profile has no say in scope or in
//! who may read: there is no field for that.

use heeded_receipts::{Json, Token};
use serde::{Deserialize, Serialize};

use crate::MemoryError;

/// A ranking profile. What it leaves out stays as it is built in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Profile {
    /// Its id.
    pub id: Option<Token>,
    /// Why it is proposed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub because: String,
    /// BM25's k1: how much a repeated word adds. 0.2 to 3.
    pub k1: f32,
    /// BM25's b: how much a long lesson is marked down. 0 to 1.
    pub b: f32,
    /// Multiplies the share of a question that a lesson must cover. 0.25 to 2.
    pub strictness: f32,
    /// A match under this share of the best one's score is filler. 0 to 0.9.
    pub share_of_best: f32,
    /// How many lessons are delivered for their relevance alone, unless a limit is given. 1 to 20.
    pub most_relevant: usize,
}

impl Default for Profile {
    /// BM25's constants are those usual for short passages.
    fn default() -> Self {
        Self {
            id: None,
            because: String::new(),
            k1: 0.9,
            b: 0.4,
            strictness: 1.0,
            share_of_best: 0.45,
            most_relevant: 4,
        }
    }
}

impl Profile {
    /// Reads one, and refuses any value outside its bounds and any other key.
    pub fn from_json(written: &Json) -> Result<Self, MemoryError> {
        let text = written.as_object().map(|_| written.to_string()).unwrap_or_default();
        let read = serde_json::from_str::<Self>(&text).map_err(|error| {
            MemoryError::Profile(
                error.to_string().split(" at line ").next().unwrap_or_default().to_owned(),
            )
        })?;
        let bounds = [
            ("k1", read.k1, 0.2, 3.0),
            ("b", read.b, 0.0, 1.0),
            ("strictness", read.strictness, 0.25, 2.0),
            ("share_of_best", read.share_of_best, 0.0, 0.9),
            ("most_relevant", read.most_relevant as f32, 1.0, 20.0),
        ];
        match bounds.iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, _, least, most)) => {
                Err(MemoryError::Profile(format!("`{name}` must be from {least} to {most}")))
            }
            None => Ok(read),
        }
    }
}
