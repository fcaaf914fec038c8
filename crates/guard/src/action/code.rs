//! A line of source without its comment and its quoted text, for `in_code`.

/// Files in which `#` starts a comment. In all others, `//` and `/*` do.
const HASH_COMMENTS: [&str; 11] =
    ["py", "pyi", "rb", "sh", "bash", "zsh", "toml", "yml", "yaml", "ex", "exs"];

/// The line with nothing between its quotes, up to its comment. Only this line is known, so the middle
/// of a string or a comment of several lines counts as code, unless it starts with `*`.
pub(super) fn code_of(line: &str, path: &str) -> String {
    let has_hash_comments =
        path.rsplit_once('.').is_some_and(|(_, extension)| HASH_COMMENTS.contains(&extension));
    let comment_marks: &[&str] = if has_hash_comments { &["#"] } else { &["//", "/*"] };
    if line.trim_start().starts_with("* ") {
        return String::new();
    }
    // In Rust, an apostrophe more often starts a lifetime.
    let quotes: &[char] = if path.ends_with(".rs") { &['"'] } else { &['"', '\'', '`'] };
    let mut code = String::new();
    let mut open_quote = None;
    let mut letters = line.char_indices();
    while let Some((at, letter)) = letters.next() {
        match open_quote {
            Some(_) if letter == '\\' => _ = letters.next(),
            Some(quote) if letter != quote => {}
            Some(_) => {
                open_quote = None;
                code.push(letter);
            }
            None if comment_marks.iter().any(|mark| line[at..].starts_with(mark)) => break,
            None => {
                open_quote = quotes.contains(&letter).then_some(letter);
                code.push(letter);
            }
        }
    }
    code
}

#[cfg(test)]
mod tests {
    use super::code_of;

    #[test]
    fn comments_and_quoted_text_are_left_out() {
        assert_eq!(code_of(r#"log("a \" // b", c) // d"#, "a.ts"), r#"log("", c) "#);
        assert_eq!(code_of("a = b // 2  # c", "a.py"), "a = b // 2  ");
        assert_eq!(code_of("fn a<'b>(c: &'b D) -> E", "a.rs"), "fn a<'b>(c: &'b D) -> E");
        assert_eq!(code_of(" * any of them", "a.ts"), "");
        assert_eq!(code_of(r#""""Any of them"#, "a.py"), r#"""""#);
    }
}
