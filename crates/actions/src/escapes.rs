//! Backslash escapes, as `$'...'`, `echo -e` and `printf` read them.

use std::iter::Peekable;
use std::str::Chars;

pub(crate) fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        if character != '\\' {
            plain.push(character);
        } else if rest.peek().is_some_and(|digit| digit.is_digit(8)) {
            let most = if rest.peek() == Some(&'0') { 4 } else { 3 };
            plain.extend(numbered(&mut rest, 8, most));
        } else {
            match rest.next() {
                Some('n') => plain.push('\n'),
                Some('t') => plain.push('\t'),
                Some('r') => plain.push('\r'),
                Some('e') => plain.push('\u{1b}'),
                Some('x') => plain.extend(numbered(&mut rest, 16, 2)),
                Some('u') => plain.extend(numbered(&mut rest, 16, 4)),
                Some(itself @ ('\\' | '\'' | '"')) => plain.push(itself),
                other => plain.extend(['\\'].into_iter().chain(other)),
            }
        }
    }
    plain
}

/// Takes the character that up to `most` digits name.
fn numbered(rest: &mut Peekable<Chars>, radix: u32, most: usize) -> Option<char> {
    let digits =
        (0..most).map_while(|_| rest.next_if(|next| next.is_digit(radix))?.to_digit(radix));
    char::from_u32(digits.reduce(|code, digit| code * radix + digit)?)
}
