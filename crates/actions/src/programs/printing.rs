//! What `echo` and `printf` print.

use super::Argument;
use super::unwrap::joined;
use crate::escapes::unescape;
use crate::holes::OPAQUE;
use crate::limits::MAX_LINE_BYTES;

pub(super) fn echo(arguments: &[Argument]) -> String {
    let is_option = |argument: &&Argument| {
        let letters = argument.text.strip_prefix('-').unwrap_or_default();
        !letters.is_empty() && letters.bytes().all(|letter| b"neE".contains(&letter))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.text.contains(letter));
    let mut text = if has('e') { unescape(&joined(words)) } else { joined(words) };
    if !has('n') {
        text.push('\n');
    }
    text
}

/// Widths and precisions are ignored, since they only pad or cut.
pub(super) fn printf(arguments: &[Argument]) -> String {
    let mut values = arguments.iter().map(|argument| argument.text.as_str()).peekable();
    values.next_if_eq(&"--");
    let Some(format) = values.next().filter(|format| *format != "-v").map(unescape) else {
        return String::new();
    };
    let mut output = String::new();
    // The format is used again for as long as values are left.
    for _ in 0..=MAX_LINE_BYTES / format.len().max(1) {
        let left = values.len();
        let mut rest = format.chars();
        while let Some(character) = rest.next() {
            if character != '%' {
                output.push(character);
                continue;
            }
            match rest.find(|next| !next.is_ascii_digit() && !"-+ #.".contains(*next)) {
                Some('%') | None => output.push('%'),
                Some('b') => output.push_str(&unescape(values.next().unwrap_or_default())),
                Some(_) => output.push_str(values.next().unwrap_or_default()),
            }
        }
        if values.len() == 0 || values.len() == left {
            return output;
        }
    }
    output.push(OPAQUE);
    output
}
