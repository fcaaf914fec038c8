//! The text that a script of `sed` or a one-liner of `perl` puts in a file.

use std::iter::Peekable;
use std::str::Chars;

use crate::holes::OPAQUE;

type Script<'a> = Peekable<Chars<'a>>;

/// The replacements of `s`, and the text of `a`, `i` and `c`, each on lines of its own.
pub(super) fn added_by_sed(script: &str) -> String {
    let mut added = String::new();
    let mut rest = script.chars().peekable();
    while let Some(command) = rest.next() {
        match command {
            '/' => _ = delimited(&mut rest, '/'),
            '\\' => _ = rest.next().map(|delimiter| delimited(&mut rest, delimiter)),
            's' | 'y' => {
                let Some(delimiter) = rest.next() else { break };
                delimited(&mut rest, delimiter);
                let replacement = delimited(&mut rest, delimiter);
                if command == 's' {
                    add_lines(&mut added, &replacement, &['&']);
                }
                while rest.next_if(char::is_ascii_alphanumeric).is_some() {}
            }
            'a' | 'i' | 'c' => {
                while rest.next_if_eq(&' ').is_some() {}
                if rest.next_if_eq(&'\\').is_some() {
                    rest.next_if_eq(&'\n');
                }
                add_lines(&mut added, &delimited(&mut rest, '\n'), &[]);
            }
            // A comment or a file's name runs to the end of the line, and a label to a `;`.
            '#' | 'r' | 'R' | 'w' | 'W' => _ = rest.find(|next| *next == '\n'),
            ':' | 'b' | 't' | 'T' => _ = rest.find(|next| matches!(next, '\n' | ';')),
            _ => {}
        }
    }
    added
}

/// The replacement of each `s///`.
pub(super) fn added_by_perl(script: &str) -> String {
    let mut added = String::new();
    let mut rest = script.chars().peekable();
    let mut previous = ' ';
    while let Some(character) = rest.next() {
        let starts_word = !previous.is_alphanumeric() && !"$@%_\\".contains(previous);
        previous = character;
        if matches!(character, '/' | '"' | '\'') {
            delimited(&mut rest, character);
        } else if character == 's' && starts_word {
            let Some(opener) = rest.next_if(|next| "/|#!,~@:{".contains(*next)) else { continue };
            let closer = if opener == '{' { '}' } else { opener };
            delimited(&mut rest, closer);
            if opener == '{' {
                rest.find(|next| *next == '{');
            }
            add_lines(&mut added, &delimited(&mut rest, closer), &['$']);
        }
    }
    added
}

/// Takes text up to an unescaped `delimiter`, and keeps its escapes.
fn delimited(rest: &mut Script, delimiter: char) -> String {
    let mut text = String::new();
    while let Some(character) = rest.next().filter(|next| *next != delimiter) {
        text.push(character);
        if character == '\\' {
            text.extend(rest.next());
        }
    }
    text
}

/// Adds `text` without its escapes. `\1`, and what starts with one of `references`, is unknown.
fn add_lines(added: &mut String, text: &str, references: &[char]) {
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        added.push(match character {
            '\\' => match rest.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('0'..='9') => OPAQUE,
                escaped => escaped.unwrap_or('\\'),
            },
            '$' if references.contains(&'$') => {
                while rest.next_if(|next| next.is_ascii_digit() || "&{}".contains(*next)).is_some()
                {
                }
                OPAQUE
            }
            _ if references.contains(&character) => OPAQUE,
            _ => character,
        });
    }
    if !added.is_empty() && !added.ends_with('\n') {
        added.push('\n');
    }
}
