//! Cuts PowerShell into words and operators.

use heeded_receipts::action::Change;

use crate::limits::{Reading, Unknown};
use crate::reader::Reader;

pub(super) enum Token {
    /// It is a value if it is a number, or starts with a quote or a variable.
    Word {
        text: String,
        is_value: bool,
    },
    Redirect {
        change: Change,
        is_standard: bool,
    },
    /// `&`.
    Call,
    Pipe,
    /// `;`, `&&`, `||` or a new line.
    Separator,
    /// `(` or `{`.
    Opener,
    Closer,
    End,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub(super) fn next(&mut self, reader: &mut Reader) -> Reading<Token> {
        reader.spend(0)?;
        self.skip_blanks_and_comments();
        if self.rest.is_empty() {
            Ok(Token::End)
        } else if self.eat_any(&["&&", "||", ";", "\n"]) {
            Ok(Token::Separator)
        } else if self.eat("|") {
            self.rest = self.rest.trim_start();
            Ok(Token::Pipe)
        } else if self.eat("&") {
            Ok(Token::Call)
        } else if self.eat_any(&["(", "{", "$(", "@(", "@{"]) {
            Ok(Token::Opener)
        } else if self.eat_any(&[")", "}"]) {
            Ok(Token::Closer)
        } else if let Some(redirect) = self.redirect() {
            Ok(redirect)
        } else {
            self.word(reader)
        }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn eat_any(&mut self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.eat(prefix))
    }

    fn take_char(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    /// Takes the text before `closer`, and the closer too.
    fn take_through(&mut self, closer: &str) -> Reading<&'a str> {
        let (taken, rest) = self.rest.split_once(closer).ok_or(Unknown::Unparsed)?;
        self.rest = rest;
        Ok(taken)
    }

    /// Commas between the items of a list, and merged streams, say nothing that matters here.
    fn skip_blanks_and_comments(&mut self) {
        loop {
            if self.eat("<#") {
                self.rest = self.rest.split_once("#>").map_or("", |(_, rest)| rest);
            } else if self.eat("#") {
                self.rest = self.rest.trim_start_matches(|next| next != '\n');
            } else if !self.eat_any(&[" ", "\t", "\r", ",", "`\n", "`\r\n", "2>&1", "*>&1"]) {
                return;
            }
        }
    }

    fn redirect(&mut self) -> Option<Token> {
        let is_standard = self.rest.starts_with(['>', '1', '*']);
        let after_stream = self.rest.strip_prefix(['1', '2', '3', '4', '5', '6', '*']);
        self.rest = after_stream.unwrap_or(self.rest).strip_prefix('>')?;
        let change = if self.eat(">") { Change::Append } else { Change::Replace };
        Some(Token::Redirect { change, is_standard })
    }

    fn word(&mut self, reader: &mut Reader) -> Reading<Token> {
        if self.eat("=") {
            return Ok(Token::Word { text: "=".to_owned(), is_value: false });
        }
        let mut text = String::new();
        let is_value = self.rest.starts_with(['\'', '"', '$', '@', '[']);
        let is_variable = self.rest.starts_with('$');
        while !self.rest.is_empty()
            && !self.rest.starts_with(|next| " \t\r\n;|&(){}>".contains(next))
        {
            if self.rest.starts_with(", ")
                || (is_value && self.rest.starts_with(','))
                || (is_variable && self.rest.starts_with('='))
            {
                break;
            } else if self.eat_any(&["@'\n", "@'\r\n"]) {
                text.push_str(self.take_through("\n'@")?.trim_end_matches('\r'));
            } else if self.eat_any(&["@\"\n", "@\"\r\n"]) {
                let mut body = Lexer::new(self.take_through("\n\"@")?.trim_end_matches('\r'));
                while !body.rest.is_empty() {
                    body.expandable(&mut text, reader)?;
                }
            } else if self.eat("'") {
                text.push_str(self.take_through("'")?);
                text.extend(self.rest.starts_with('\'').then_some('\''));
            } else if self.eat("\"") {
                while !self.eat("\"") {
                    self.expandable(&mut text, reader)?;
                }
                text.extend(self.rest.starts_with('"').then_some('"'));
            } else {
                self.expandable(&mut text, reader)?;
            }
        }
        let is_number = text.parse::<i64>().is_ok();
        Ok(Token::Word { text, is_value: is_value || is_number })
    }

    /// Takes one character, escape or variable.
    fn expandable(&mut self, text: &mut String, reader: &mut Reader) -> Reading<()> {
        let start = self.rest;
        match self.take_char().ok_or(Unknown::Unparsed)? {
            '`' => text.extend(self.take_char().map(|escaped| match escaped {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                _ => escaped,
            })),
            '$' => {
                let name = self.variable_name()?;
                let source = &start[..start.len() - self.rest.len()];
                if self.rest.starts_with('(') {
                    reader.cannot_know(Unknown::PowerShell);
                }
                reader.spend(reader.scope.weight())?;
                match name.to_ascii_lowercase().as_str() {
                    "" if !self.rest.starts_with('(') => text.push('$'),
                    "home" | "env:home" | "env:userprofile" => text.push('~'),
                    "pwd" => text.push_str(&reader.scope.folder),
                    "true" | "false" => text.push_str(source),
                    "null" => text.push(reader.holes.add(source, Some("/dev/null".into()))),
                    _ => text.push(reader.holes.add(source, None)),
                }
            }
            character => text.push(character),
        }
        Ok(())
    }

    fn variable_name(&mut self) -> Reading<&'a str> {
        if self.eat("{") {
            return self.take_through("}");
        }
        let is_in_name = |next: char| next.is_alphanumeric() || next == '_' || next == ':';
        let (name, rest) =
            self.rest.split_at(self.rest.find(|next| !is_in_name(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        Ok(name)
    }
}
