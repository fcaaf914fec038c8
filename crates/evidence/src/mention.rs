//! Whether a text states a fact.

use heeded_receipts::Json;

/// Whether the text has these words, whole and in order, whatever their case and spacing.
/// `OPS-41` is not in `OPS-417`, and `5` is not in `5.5`.
pub(crate) fn mentions(text: &str, words: &str) -> bool {
    let plain = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ").to_lowercase();
    let (text, words) = (plain(text), plain(words));
    text.match_indices(&words).any(|(at, _)| {
        !runs_on(words.chars().next(), text[..at].chars().rev())
            && !runs_on(words.chars().next_back(), text[at + words.len()..].chars())
    })
}

/// Whether a word or number that has `edge` at one end goes on into `beyond`.
fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    // Chinese, Japanese and Korean attach their words to each other.
    let is_spaced = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    match (edge, beyond.next(), beyond.next()) {
        (Some(edge), Some('.' | ','), Some(next)) => edge.is_ascii_digit() && next.is_ascii_digit(),
        (Some(edge), Some(next), _) => is_spaced(edge) && is_spaced(next),
        _ => false,
    }
}

/// Whether any string or number in a value mentions these words.
pub(crate) fn value_mentions(value: &Json, words: &str) -> bool {
    match value {
        Json::String(text) => mentions(text, words),
        Json::Number(number) => mentions(number.as_str(), words),
        Json::Bool(_) | Json::Null => mentions(&value.to_string(), words),
        Json::Array(elements) => elements.iter().any(|it| value_mentions(it, words)),
        Json::Object(members) => members.values().any(|it| value_mentions(it, words)),
    }
}

/// Whether two texts have the same letters and digits.
pub(crate) fn differ_only_in_form(one: &str, other: &str) -> bool {
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    bare(one) == bare(other)
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn a_fact_is_mentioned_only_whole() {
        for (text, words) in [
            ("Cite ops-417.", "OPS-417"),
            ("a  change\nticket", "change ticket"),
            ("先备份数据库", "备份"),
        ] {
            assert!(mentions(text, words), "{text}");
        }
        for (text, words) in
            [("OPS-4170", "OPS-417"), ("costs 5.5", "5"), ("1,500", "500"), ("tickets", "ticket")]
        {
            assert!(!mentions(text, words), "{text}");
        }
    }
}
