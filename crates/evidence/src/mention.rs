//! Whether a text states a fact.

use heeded_receipts::Json;

/// Whether the text has these words, whole and in order, whatever their case and spacing.
/// `OPS-41` is not in `OPS-417`, and `5` is not in `5.5`.
pub(crate) fn mentions(text: &str, words: &str) -> bool {
    let plain = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ").to_lowercase();
    let (text, words) = (plain(text), plain(words));
    text.match_indices(&words).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + words.len()..]);
        let is_negated = before.ends_with('-') && words.starts_with(|c: char| c.is_ascii_digit());
        !(is_negated
            || runs_on(words.chars().next(), before.chars().rev())
            || runs_on(words.chars().next_back(), after.chars()))
    })
}

/// Whether a word or number that has `edge` at one end goes on into `beyond`.
fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    // Chinese, Japanese and Korean attach their words to each other.
    let is_spaced = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    match (edge.is_some_and(is_spaced), beyond.next(), beyond.next()) {
        (true, Some(next), _) if is_spaced(next) || next == '_' => true,
        (true, Some('.' | '-' | '@'), Some(next)) => is_spaced(next),
        (true, Some(','), Some(next)) => {
            next.is_ascii_digit() && edge.is_some_and(|it| it.is_ascii_digit())
        }
        _ => false,
    }
}

/// Whether any string or number in a value mentions these words.
pub(crate) fn value_mentions(value: &Json, words: &str) -> bool {
    match value {
        Json::String(text) => mentions(text, words),
        Json::Number(_) => words.parse().is_ok_and(|wanted: Json| wanted.equals(value)),
        Json::Bool(_) | Json::Null => mentions(&value.to_string(), words),
        Json::Array(elements) => elements.iter().any(|it| value_mentions(it, words)),
        Json::Object(members) => members.values().any(|it| value_mentions(it, words)),
    }
}

/// Whether two texts have the same letters and the same numbers.
pub(crate) fn differ_only_in_form(one: &str, other: &str) -> bool {
    let bare = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let numbers = |text: &str| {
        Vec::from_iter(
            text.split(|c: char| !c.is_numeric()).filter(|it| !it.is_empty()).map(String::from),
        )
    };
    bare(one) == bare(other)
        && numbers(one) == numbers(other)
        && one.starts_with('-') == other.starts_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_amount_is_no_matter_of_wording() {
        assert!(differ_only_in_form("OPS-417", "ops 417") && !differ_only_in_form("10.00", "1000"));
    }

    #[test]
    fn a_fact_is_mentioned_only_whole() {
        for (text, words) in [
            ("Cite ops-417.", "OPS-417"),
            ("a  change\nticket", "change ticket"),
            ("先备份数据库", "备份"),
        ] {
            assert!(mentions(text, words), "{text}");
        }
        for (text, words) in [
            ("OPS-4170", "OPS-417"),
            ("costs 5.5", "5"),
            ("1,500", "500"),
            ("tickets", "ticket"),
            ("-50", "50"),
            ("non-prod", "prod"),
            ("prod_db_old", "prod_db"),
            ("a.b@x.test", "b@x.test"),
        ] {
            assert!(!mentions(text, words), "{text}");
        }
    }
}
