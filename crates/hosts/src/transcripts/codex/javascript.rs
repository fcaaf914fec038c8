//! The commands and patches that a script of code mode spells out. It is scanned, and never run.
//!
//! Codex records each call that a script has made, but for those that a hook refused or that failed
//! at once. Only the script's text has these.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;

use super::calls::{PATCH, SHELL, own_call};
use crate::transcripts::Call;

/// A script with none of these words makes each of its calls, unless it fails.
const BRANCHES: [&str; 8] =
    ["if", "switch", "catch", "allSettled", "function", "while", "for", "return"];
/// A call's arguments are looked for within this many tokens.
const MOST_TOKENS: usize = 256;

pub(super) struct Scanned {
    /// The calls whose text is a literal, or a constant that is one.
    pub(super) calls: Vec<Call>,
    pub(super) has_branches: bool,
}

#[derive(PartialEq)]
enum Token {
    Name(String),
    Text(String),
    /// A template with a substitution.
    Unknown,
    Sign(char),
}

/// The texts that the script has given names to so far.
type Constants<'a> = HashMap<&'a str, &'a str>;

pub(super) fn scan(script: &str, folder: &str) -> Scanned {
    use Token::{Name, Sign};
    let tokens = tokens(script);
    let mut constants = Constants::new();
    let mut calls = Vec::new();
    for start in 0..tokens.len() {
        match &tokens[start..] {
            [Name(keyword), Name(name), Sign('='), value @ ..] if keyword == "const" => {
                match text_at(value, &constants) {
                    Some(text) => constants.insert(name, text),
                    None => constants.remove(name.as_str()),
                };
            }
            [Name(tools), Sign('.'), Name(tool), Sign('('), rest @ ..] if tools == "tools" => {
                let member = |key| member(rest, key, &constants);
                calls.extend(match tool.as_str() {
                    PATCH => {
                        text_at(rest, &constants).map(|text| own_call(PATCH, text, folder, None))
                    }
                    "exec_command" | "shell_command" => (member("cmd")
                        .or_else(|| member("command")))
                    .map(|line| own_call(SHELL, line, folder, member("workdir"))),
                    _ => None,
                });
            }
            _ => {}
        }
    }
    let is_a_branch =
        |token: &Token| matches!(token, Name(name) if BRANCHES.contains(&name.as_str()));
    Scanned { calls, has_branches: tokens.iter().any(is_a_branch) }
}

/// The text of the expression that starts here, if that is all there is to it.
fn text_at<'a>(tokens: &'a [Token], constants: &Constants<'a>) -> Option<&'a str> {
    match tokens {
        [_, Token::Sign(next), ..] if !",;)}".contains(*next) => None,
        [Token::Text(text), ..] => Some(text),
        [Token::Name(name), ..] => constants.get(name.as_str()).copied(),
        _ => None,
    }
}

/// The text under a key of the object that starts here.
fn member<'a>(tokens: &'a [Token], key: &str, constants: &Constants<'a>) -> Option<&'a str> {
    let mut depth = 0;
    for start in 0..tokens.len().min(MOST_TOKENS) {
        match tokens[start] {
            Token::Sign('{' | '[' | '(') => depth += 1,
            Token::Sign('}' | ']' | ')') => depth -= 1,
            _ => {}
        }
        match &tokens[start..] {
            _ if depth <= 0 => break,
            [Token::Sign('{' | ','), Token::Name(name) | Token::Text(name), rest @ ..]
                if depth == 1 && name == key =>
            {
                return match rest {
                    [Token::Sign(':'), value @ ..] => text_at(value, constants),
                    _ => constants.get(key).copied(),
                };
            }
            _ => {}
        }
    }
    None
}

fn tokens(script: &str) -> Vec<Token> {
    let is_in_a_name = |c: &char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut chars = script.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(first) = chars.next() {
        match first {
            '"' | '\'' | '`' => tokens.push(literal(first, &mut chars)),
            '/' if chars.next_if_eq(&'/').is_some() => _ = chars.find(|&c| c == '\n'),
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.any(|c| c == '*') && chars.next_if_eq(&'/').is_none() {}
            }
            _ if is_in_a_name(&first) => {
                let rest = std::iter::from_fn(|| chars.next_if(is_in_a_name));
                tokens.push(Token::Name([first].into_iter().chain(rest).collect()));
            }
            _ if first.is_whitespace() => {}
            _ => tokens.push(Token::Sign(first)),
        }
    }
    tokens
}

/// Reads a string up to its closing quote.
fn literal(quote: char, chars: &mut Peekable<Chars<'_>>) -> Token {
    let mut text = String::new();
    let mut is_known = true;
    while let Some(next) = chars.next() {
        match next {
            _ if next == quote => return if is_known { Token::Text(text) } else { Token::Unknown },
            // The quote was in a regular expression.
            '\n' if quote != '`' => break,
            '$' if quote == '`' && chars.peek() == Some(&'{') => is_known = false,
            '\\' => match chars.next() {
                Some('\n') | None => {}
                Some(letter) => match escaped(letter, chars) {
                    Some(meant) => text.push(meant),
                    None => is_known = false,
                },
            },
            _ => text.push(next),
        }
    }
    Token::Unknown
}

/// What a backslash and this letter stand for. `None` for the rare escapes that are not read.
fn escaped(letter: char, chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    let mut from_hex = |count| {
        let digits = std::iter::from_fn(|| chars.next_if(char::is_ascii_hexdigit)).take(count);
        char::from_u32(u32::from_str_radix(&String::from_iter(digits), 16).ok()?)
    };
    match letter {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'x' => from_hex(2),
        'u' => from_hex(4),
        'b' | 'f' | 'v' | '0'..='9' => None,
        itself => Some(itself),
    }
}

#[cfg(test)]
mod tests {
    use super::scan;

    fn found(script: &str) -> Vec<String> {
        let calls = scan(script, "/shop").calls.into_iter();
        calls.map(|call| format!("{} {} in {}", call.tool, call.arguments, call.folder)).collect()
    }

    #[test]
    fn literals_and_constants_are_found() {
        let script = r#"
            const cmd = 'git \x70ush';
            const patch = `*** Begin Patch`;
            await Promise.all([tools.exec_command({ env: { cmd: "no" }, cmd, "workdir": "web" })]);
            text(await tools.apply_patch(patch));
        "#;
        assert_eq!(
            found(script),
            [
                r#"Bash {"command":"git push"} in /shop/web"#,
                r#"apply_patch {"command":"*** Begin Patch"} in /shop"#
            ]
        );
    }

    #[test]
    fn comments_strings_and_computed_commands_are_not() {
        let script = r#"
            // tools.exec_command({cmd: "a"})
            /* tools.exec_command({cmd: "b"}) **/
            text('tools.exec_command({cmd: "c"})');
            tools.exec_command({cmd: `rm ${file}`});
            tools.exec_command({cmd: "rm " + file});
            tools.exec_command({cmd: "never closed
        "#;
        assert_eq!(found(script), [""; 0]);
    }
}
