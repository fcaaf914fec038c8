//! The RFC 8259 grammar. `serde_json` cannot give number text without a feature that would change
//! how floats parse in every program that links this crate.

use indexmap::IndexMap;

use super::{Json, Number};
use crate::Explain;

/// Why a text is not acceptable JSON, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid JSON at line {line}, column {column}: {problem}")]
pub struct JsonError {
    problem: &'static str,
    line: usize,
    column: usize,
}

impl Explain for JsonError {
    fn code(&self) -> &'static str {
        "json_invalid"
    }

    fn hint(&self) -> &'static str {
        "mend the JSON at that position"
    }
}

/// The problem. Its position is the parser's.
type Parsed<T> = Result<T, &'static str>;

pub(super) fn document(text: &str) -> Result<Json, JsonError> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = Parser { text, at: 0 };
    let parsed = parser.value(0).and_then(|json| match parser.next_token() {
        None => Ok(json),
        Some(_) => Err("more text follows the value"),
    });
    parsed.map_err(|problem| {
        let before = &text[..text.floor_char_boundary(parser.at)];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        JsonError { problem, line: before.matches('\n').count() + 1, column }
    })
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Parsed<Json> {
        match self.next_token() {
            Some(b'[' | b'{') if depth == Json::MAX_DEPTH => Err("nested deeper than 128 levels"),
            Some(b'[') => self.array(depth + 1),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Json::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(_) if self.eat_word("null") => Ok(Json::Null),
            Some(_) if self.eat_word("true") => Ok(Json::Bool(true)),
            Some(_) if self.eat_word("false") => Ok(Json::Bool(false)),
            Some(_) => Err("expected a value"),
            None => Err("the text ends where a value should be"),
        }
    }

    fn array(&mut self, depth: usize) -> Parsed<Json> {
        let mut elements = Vec::new();
        self.sequence(b']', "expected `,` or `]`", |parser| {
            elements.push(parser.value(depth)?);
            Ok(())
        })?;
        elements.shrink_to_fit();
        Ok(Json::Array(elements))
    }

    fn object(&mut self, depth: usize) -> Parsed<Json> {
        let mut members = IndexMap::new();
        self.sequence(b'}', "expected `,` or `}`", |parser| {
            if parser.next_token() != Some(b'"') {
                return Err("expected a key in double quotes");
            }
            let key_at = parser.at;
            let key = parser.string()?;
            if members.contains_key(&key) {
                parser.at = key_at;
                return Err("this key appears twice in its object");
            }
            if !parser.eat_token(b':') {
                return Err("expected `:`");
            }
            members.insert(key, parser.value(depth)?);
            Ok(())
        })?;
        Ok(Json::Object(members))
    }

    /// Reads from an opening bracket to its `close`, calling `item` between the commas.
    fn sequence(
        &mut self,
        close: u8,
        unclosed: &'static str,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.at += 1;
        if self.eat_token(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat_token(b',') {
                return if self.eat_token(close) { Ok(()) } else { Err(unclosed) };
            }
        }
    }

    fn string(&mut self) -> Parsed<String> {
        let bytes = self.text.as_bytes();
        let mut end = self.at + 1;
        loop {
            match bytes.get(end) {
                Some(b'"') => break,
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
                None => return Err("this string is never closed"),
            }
        }
        let text = serde_json::from_str(&self.text[self.at..=end])
            .map_err(|_| "this string has a bad escape or a control character")?;
        self.at = end + 1;
        Ok(text)
    }

    fn number(&mut self) -> Parsed<Json> {
        let start = self.at;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        if self.eat(b"eE") {
            self.eat(b"+-");
            self.digits()?;
        }
        Ok(Json::Number(Number(self.text[start..self.at].into())))
    }

    fn digits(&mut self) -> Parsed<()> {
        let start = self.at;
        while self.eat(b"0123456789") {}
        if self.at == start { Err("expected a digit") } else { Ok(()) }
    }

    fn next_token(&mut self) -> Option<u8> {
        while self.eat(b" \t\r\n") {}
        self.text.as_bytes().get(self.at).copied()
    }

    fn eat_token(&mut self, token: u8) -> bool {
        self.next_token();
        self.eat(&[token])
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.text.as_bytes().get(self.at).is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let found = self.text[self.at..].starts_with(word);
        self.at += if found { word.len() } else { 0 };
        found
    }
}
