//! Keeping users' text from driving a terminal.

use std::borrow::Cow;
use std::io::Write;

/// Text on one line, with whatever a terminal would obey made visible.
pub fn visible(text: &str) -> Cow<'_, str> {
    escaping(text, is_obeyed, |c| c.escape_default().to_string()).map_or(text.into(), Cow::Owned)
}

/// The same for text that keeps its line breaks.
pub fn visible_lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(visible)).join("\n")
}

/// The same JSON with DEL, the C1 controls and the bidirectional controls escaped. JSON allows them as
/// they are.
pub fn terminal_safe(json: String) -> String {
    let is_hidden = |c| c >= '\u{7f}' && is_obeyed(c);
    escaping(&json, is_hidden, |c| format!("\\u{:04x}", u32::from(c))).unwrap_or(json)
}

/// A usage error quotes the arguments. If one of them has something that a terminal would obey, this
/// prints the error with that made visible, and ends the process with status 2.
pub fn exit_if_arguments_are_unsafe(usage_error: &impl std::fmt::Display) {
    if std::env::args_os().any(|argument| argument.to_string_lossy().contains(is_obeyed)) {
        let _ = write!(std::io::stderr(), "{}", visible_lines(&usage_error.to_string()));
        std::process::exit(2);
    }
}

fn is_obeyed(c: char) -> bool {
    (c.is_control() && c != '\t')
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The owner must see all that is there, so whatever has no glyph of its own is spelled out.
pub fn spelled_out(arguments: &crate::Json) -> String {
    // Letters and symbols by their category, though they are drawn as nothing.
    const BLANKS: [char; 6] =
        ['\u{115f}', '\u{1160}', '\u{2800}', '\u{3164}', '\u{ffa0}', '\u{1d159}'];
    let is_unseen = |c: char| {
        BLANKS.contains(&c) || (!c.is_ascii_graphic() && c != ' ' && c.escape_debug().len() > 1)
    };
    arguments
        .to_string()
        .chars()
        .map(|c| if is_unseen(c) { c.escape_unicode().to_string() } else { c.into() })
        .collect()
}

/// A cell of a CSV file. Text that a spreadsheet would run as a formula gets a `'` in front.
pub fn spreadsheet_safe(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

/// `None` when nothing needs it.
fn escaping(
    text: &str,
    needs: impl Fn(char) -> bool,
    escape: fn(char) -> String,
) -> Option<String> {
    let escaped = || text.chars().map(|c| if needs(c) { escape(c) } else { c.into() }).collect();
    text.contains(&needs).then(escaped)
}
