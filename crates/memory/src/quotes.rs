//! Finding a text that is being forgotten in other bytes.

use std::io::{self, Read};

use aho_corasick::AhoCorasick;

/// A word or two turns up anywhere, and is no copy.
const SHORTEST: usize = 16;

/// Some texts, each as it is and as JSON writes it.
pub struct Quotes(Option<AhoCorasick>);

impl Quotes {
    /// A text of under 16 bytes is left out.
    pub fn of(texts: &[String]) -> Self {
        let telling = texts.iter().filter(|it| it.len() >= SHORTEST);
        let forms = Vec::from_iter(telling.flat_map(|text| {
            let (once, ascii) = (escaped(text), in_ascii(&escaped(text)));
            [text.clone(), escaped(&once), escaped(&ascii), once, ascii]
        }));
        Self(AhoCorasick::new(&forms).ok().filter(|_| !forms.is_empty()))
    }

    /// Whether there is nothing to look for.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether these bytes hold any of them.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.0.as_ref().is_some_and(|it| it.is_match(bytes))
    }

    /// The same, of a stream.
    pub fn are_in_stream(&self, stream: impl Read) -> io::Result<bool> {
        self.0
            .as_ref()
            .and_then(|it| it.stream_find_iter(stream).next())
            .transpose()
            .map(|it| it.is_some())
    }
}

pub(crate) fn escaped(text: &str) -> String {
    let quoted = serde_json::to_string(text).unwrap_or_default();
    quoted.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or_default().to_owned()
}

/// As Python writes JSON.
fn in_ascii(json: &str) -> String {
    let unit = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |it| char::from(it).into())
    };
    json.encode_utf16().map(unit).collect()
}
