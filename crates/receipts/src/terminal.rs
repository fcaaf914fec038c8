//! Keeping users' text from driving a terminal.

use std::borrow::Cow;

/// Text on one line, with whatever a terminal would obey made visible.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_obeyed = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    escaping(text, is_obeyed, |c| c.escape_default().to_string()).map_or(text.into(), Cow::Owned)
}

/// The same JSON with DEL and the C1 controls escaped. JSON allows them as they are.
pub fn terminal_safe(json: String) -> String {
    let is_control = |c| matches!(c, '\u{7f}'..='\u{9f}');
    escaping(&json, is_control, |c| format!("\\u{:04x}", u32::from(c))).unwrap_or(json)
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
