//! Cuts one word into its pieces: bare text, quoted text, variables and substitutions.

use super::lexer::Lexer;
use super::script::{Piece, assigned_name, name_length};
use crate::escapes::unescape;
use crate::limits::{Reading, Unknown};

/// How far ahead to look for the `))` that tells arithmetic from two subshells.
const MAX_ARITHMETIC_BYTES: usize = 1024;

fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn quotes_or_expands(character: char) -> bool {
    matches!(character, '\\' | '\'' | '"' | '$' | '`')
}

fn push_bare(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Bare(last)) => last.push_str(text),
        _ => pieces.push(Piece::Bare(text.to_owned())),
    }
}

fn push_quoted(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Quoted(last)) => last.push_str(text),
        _ => pieces.push(Piece::Quoted(text.to_owned())),
    }
}

impl Lexer<'_> {
    pub(super) fn word(&mut self) -> Reading<Vec<Piece>> {
        let mut pieces = Vec::with_capacity(1);
        while let Some(next) = self.rest.chars().next() {
            let start = self.rest;
            if quotes_or_expands(next) {
                self.quote_or_expansion(&mut pieces)?;
            } else if !ends_word(next) {
                push_bare(
                    &mut pieces,
                    self.take_until(|end| ends_word(end) || quotes_or_expands(end)),
                );
            } else if self.eat("<(") || self.eat(">(") {
                let lists = self.substitution()?;
                pieces.push(Piece::Process { lists, source: self.since(start) });
            } else if next == '(' && starts_array(&pieces) {
                let inner = self.nested(Self::array)?;
                pieces.push(Piece::Computed { inner, source: self.since(start) });
            } else if next == '(' && starts_pattern_group(&pieces) {
                let length = bracketed_length(start.bytes()).ok_or(Unknown::Unparsed)?;
                push_bare(&mut pieces, &start[..length]);
                self.rest = &start[length..];
            } else {
                break;
            }
        }
        if pieces.is_empty() { Err(Unknown::Unparsed) } else { Ok(pieces) }
    }

    /// The text that has been taken since `start` was the rest.
    fn since(&self, start: &str) -> String {
        start[..start.len() - self.rest.len()].to_owned()
    }

    fn quote_or_expansion(&mut self, pieces: &mut Vec<Piece>) -> Reading<()> {
        if self.eat("\\") {
            match self.take_char().unwrap_or('\\') {
                '\n' => {}
                escaped => push_quoted(pieces, escaped.encode_utf8(&mut [0; 4])),
            }
        } else if self.eat("'") {
            push_quoted(pieces, self.take_until(|end| end == '\''));
            self.take_char().ok_or(Unknown::Unparsed)?;
        } else if self.eat("$'") {
            push_quoted(pieces, &unescape(&self.escaped_until('\'', "")?));
        } else if self.eat("\"") || self.eat("$\"") {
            self.quoted(pieces, Some('"'))?;
        } else {
            self.expansion(pieces, false)?;
        }
        Ok(())
    }

    /// Takes what lies in double quotes or, with no `closer`, all of a heredoc's body.
    pub(super) fn quoted(&mut self, pieces: &mut Vec<Piece>, closer: Option<char>) -> Reading<()> {
        let is_special = |next| matches!(next, '\\' | '$' | '`') || Some(next) == closer;
        loop {
            push_quoted(pieces, self.take_until(is_special));
            if self.rest.starts_with(['$', '`']) {
                self.expansion(pieces, true)?;
            } else if self.eat("\\\n") {
            } else if !self.eat("\\") {
                return if self.take_char() == closer { Ok(()) } else { Err(Unknown::Unparsed) };
            } else if self.rest.starts_with(is_special) {
                push_quoted(pieces, &self.rest[..1]);
                self.take_char();
            } else {
                push_quoted(pieces, "\\");
            }
        }
    }

    /// Takes text up to an unescaped `closer`, dropping the backslash before each of `unescaped`.
    fn escaped_until(&mut self, closer: char, unescaped: &str) -> Reading<String> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|next| next == closer || next == '\\'));
            if self.take_char().ok_or(Unknown::Unparsed)? == closer {
                return Ok(text);
            }
            let escaped = self.take_char().ok_or(Unknown::Unparsed)?;
            if !unescaped.contains(escaped) {
                text.push('\\');
            }
            text.push(escaped);
        }
    }

    /// Takes what starts with `$` or a backtick.
    fn expansion(&mut self, pieces: &mut Vec<Piece>, is_quoted: bool) -> Reading<()> {
        let start = self.rest;
        let piece = if let Some(arithmetic) = self.arithmetic("$((")? {
            arithmetic
        } else if self.eat("$(") {
            let lists = self.substitution()?;
            Piece::Substitution { lists, source: self.since(start), is_quoted }
        } else if self.eat("`") {
            let text = self.escaped_until('`', if is_quoted { "$`\\\"" } else { "$`\\" })?;
            let lists =
                self.nested(|outer| Lexer::new(&text, outer.script, outer.depth).whole())?;
            Piece::Substitution { lists, source: self.since(start), is_quoted }
        } else if let Some(name) = self.variable_name() {
            Piece::Variable { name, source: self.since(start), is_quoted }
        } else if self.eat("${") {
            let inner = self.nested(|lexer| lexer.parameter(is_quoted))?;
            Piece::Computed { inner, source: self.since(start) }
        } else {
            self.take_char();
            push_quoted(pieces, "$");
            return Ok(());
        };
        pieces.push(piece);
        self.script.count_token()
    }

    /// Takes `$name` or `${name}`, if one comes next.
    fn variable_name(&mut self) -> Option<String> {
        let after_dollar = self.rest.strip_prefix('$')?;
        let braced = after_dollar.strip_prefix('{');
        let text = braced.unwrap_or(after_dollar);
        let is_special =
            text.starts_with(|first: char| first.is_ascii_digit() || "@*#?-$!".contains(first));
        let (name, rest) = text.split_at(if is_special { 1 } else { name_length(text) });
        if name.is_empty() {
            return None;
        }
        self.rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
        Some(name.to_owned())
    }

    /// Takes the rest of `${...}`.
    fn parameter(&mut self, is_quoted: bool) -> Reading<Vec<Piece>> {
        let mut inner = Vec::new();
        loop {
            self.take_until(|next| {
                next == '}' || (quotes_or_expands(next) && !(is_quoted && next == '\''))
            });
            if self.eat("}") {
                return Ok(inner);
            } else if self.rest.is_empty() {
                return Err(Unknown::Unparsed);
            }
            self.quote_or_expansion(&mut inner)?;
        }
    }

    /// Takes the brackets of `name=(...)`.
    fn array(&mut self) -> Reading<Vec<Piece>> {
        let mut inner = Vec::new();
        self.take_char();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Ok(inner);
            } else if self.eat("#") {
                self.take_until(|next| next == '\n');
            } else if !self.eat("\n") {
                inner.extend(self.word()?);
            }
        }
    }

    /// Takes arithmetic that starts with `opener`, if it comes next.
    pub(super) fn arithmetic(&mut self, opener: &str) -> Reading<Option<Piece>> {
        let start = self.rest;
        if !start.starts_with(opener) {
            return Ok(None);
        }
        let inside = &start[opener.len() - 1..];
        let length = bracketed_length(inside.bytes().take(MAX_ARITHMETIC_BYTES));
        let Some(length) = length.filter(|length| inside[*length..].starts_with(')')) else {
            return Ok(None);
        };
        let mut inner = Vec::new();
        self.nested(|outer| {
            Lexer::new(&inside[..length], outer.script, outer.depth).quoted(&mut inner, None)
        })?;
        self.rest = &inside[length + 1..];
        Ok(Some(Piece::Computed { inner, source: self.since(start) }))
    }
}

fn starts_array(pieces: &[Piece]) -> bool {
    matches!(pieces, [Piece::Bare(text)] if text.ends_with('=') && assigned_name(text).is_some())
}

/// Whether a bracket after these pieces opens a group of an extended wildcard, as in `!(*.md)`.
fn starts_pattern_group(pieces: &[Piece]) -> bool {
    matches!(pieces.last(), Some(Piece::Bare(text)) if text.ends_with(['@', '!', '?', '+', '*']))
}

/// The length of a text from its opening bracket to the one that closes it.
fn bracketed_length(mut text: impl Iterator<Item = u8>) -> Option<usize> {
    let mut open = 0;
    let last = text.position(|byte| {
        open += i32::from(byte == b'(') - i32::from(byte == b')');
        open == 0
    })?;
    Some(last + 1)
}
