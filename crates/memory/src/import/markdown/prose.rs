//! Guesses about what a line of a rule file is for.

use std::path::Path;

use crate::import::files::is_prose;
use crate::verbs::starts_with_a_verb;

/// Opens a rule, however short the line is.
const COMMANDS: [&str; 8] = ["never", "always", "do", "don't", "don’t", "avoid", "prefer", "must"];

/// Opens a sentence that leans on the one before it.
const CONNECTIVES: [&str; 16] = [
    "it",
    "its",
    "it's",
    "this",
    "that",
    "these",
    "they",
    "otherwise",
    "but",
    "instead",
    "then",
    "so",
    "and",
    "or",
    "unless",
    "except",
];

/// Cannot end a sentence.
const DANGLING: [&str; 16] = [
    "a", "an", "the", "of", "to", "in", "on", "for", "with", "by", "from", "and", "or", "as", "is",
    "use",
];

const EXAMPLE_WORDS: [&str; 14] = [
    "example",
    "examples",
    "good",
    "bad",
    "wrong",
    "right",
    "correct",
    "incorrect",
    "before",
    "after",
    "do",
    "don't",
    "avoid",
    "instead",
];

/// Says that what follows must not be done.
const PROHIBITIONS: [&str; 16] = [
    "never",
    "not",
    "don't",
    "don’t",
    "no",
    "avoid",
    "bad",
    "wrong",
    "incorrect",
    "forbidden",
    "banned",
    "prohibited",
    "reject",
    "mistakes",
    "anti-patterns",
    "don'ts",
];
const UNSPACED_PROHIBITIONS: [&str; 9] =
    ["禁", "不要", "不得", "避免", "しない", "금지", "❌", "🚫", "✗"];

const POINTERS: [&str; 7] = ["following", "follows", "below", "these", "here", "listed", "list"];
const UNSPACED_POINTERS: [&str; 7] = ["以下", "下列", "如下", "下記", "次の", "다음", "아래"];

/// Limits when something holds.
const CONDITIONS: [&str; 9] =
    ["only", "when", "if", "unless", "during", "while", "until", "except", "whenever"];

/// A line without its emphasis and closing colon.
pub(super) fn as_title(text: &str) -> String {
    let text = text.replace("**", "").replace('\n', " ");
    text.trim().trim_end_matches([':', '：', '.', '。']).trim_end().to_owned()
}

pub(super) fn is_bold(text: &str) -> bool {
    let inner = text.trim_end_matches(':').strip_prefix("**").and_then(|it| it.strip_suffix("**"));
    inner.is_some_and(|inner| !inner.contains("**"))
}

/// A few words that name what follows, in bold or before a colon.
pub(super) fn is_label(text: &str) -> bool {
    let is_rule = ends_a_sentence(text) || (commands(text) && !is_short(text, 2));
    is_short(text, 6) && (ends_in_colon(text) || (is_bold(text) && !is_rule))
}

/// A bullet that only introduces its sub-bullets.
pub(super) fn is_topic(text: &str) -> bool {
    ends_in_colon(text) || is_label(text) || (is_short(text, 4) && !is_statement(text))
}

/// Whether a paragraph introduces the list after it.
pub(super) fn leads_in(text: &str) -> bool {
    !ends_a_sentence(text) || points_ahead(text)
}

pub(super) fn points_ahead(text: &str) -> bool {
    has_any(split_lead_in(text).1, &POINTERS, &UNSPACED_POINTERS)
}

pub(super) fn prohibits(text: &str) -> bool {
    has_any(split_lead_in(text).1, &PROHIBITIONS, &UNSPACED_PROHIBITIONS)
}

pub(super) fn has_a_condition(text: &str) -> bool {
    has_any(text, &CONDITIONS, &["仅", "只有", "場合", "のみ"])
}

/// The sentence of a paragraph that says when all that follows holds, as "These rules apply only
/// during a freeze" does.
pub(super) fn condition_on_the_rest(text: &str) -> Option<&str> {
    const THE_REST: [&str; 12] = [
        "the following",
        "below",
        "these rules",
        "these instructions",
        "these guidelines",
        "these conventions",
        "this file",
        "this section",
        "this document",
        "this guide",
        "everything here",
        "what follows",
    ];
    const HOLDS: [&str; 10] = [
        "apply", "applies", "follow", "use", "ignore", "skip", "hold", "holds", "valid", "relevant",
    ];
    text.split_inclusive(". ").map(str::trim).find(|sentence| {
        let lower = sentence.to_lowercase();
        let is_about_the_rest = THE_REST.iter().any(|words| lower.contains(words));
        let is_for_some =
            lower.contains(" only for ") || lower.contains(" for ") && lower.contains(" only");
        is_about_the_rest
            && has_a_condition(sentence)
            && (has_any(sentence, &HOLDS, &[]) || is_for_some)
    })
}

/// A bullet that is only there for the bullets after it.
pub(super) fn announces_a_list(text: &str) -> bool {
    let points_down = has_any(split_lead_in(text).1, &["following", "below"], &[]);
    ends_in_colon(text) || (points_down && prohibits(text))
}

/// An entry of a table of contents, or a row of badges.
pub(super) fn is_only_navigation(text: &str) -> bool {
    let text = text.trim_matches('*');
    let is_one_link =
        text.starts_with('[') && text.ends_with(')') && text.matches("](").count() == 1;
    let is_a_badge = |part: &str| part.starts_with("[![") || part.starts_with("![");
    (is_one_link && text.contains("](#"))
        || (text.ends_with(')') && text.split(") ").all(is_a_badge))
}

pub(super) fn has_any(text: &str, spaced: &[&str], unspaced: &[&str]) -> bool {
    words(text).any(|word| spaced.contains(&word.as_str()))
        || unspaced.iter().any(|it| text.contains(it))
}

pub(super) fn commands(text: &str) -> bool {
    words(text).next().is_some_and(|first| COMMANDS.contains(&first.as_str()))
}

/// "Why: …", which means nothing without the rule before it.
pub(super) fn explains(text: &str) -> bool {
    let (label, rest) = text.split_once(':').unwrap_or_default();
    let label = as_title(&label[..label.floor_char_boundary(32)]).to_lowercase();
    !as_title(rest).is_empty()
        && matches!(label.as_str(), "why" | "reason" | "rationale" | "how to apply" | "exception")
}

/// A long lead-in is advice in itself, and only its last sentence introduces the list.
pub(super) fn split_lead_in(text: &str) -> (&str, &str) {
    let last_break = text
        .rmatch_indices(". ")
        .map(|(at, _)| at + 1)
        .find(|&at| text[at..].trim_start().starts_with(char::is_uppercase));
    match last_break.filter(|_| text.len() > 100) {
        Some(at) if text.len() - at <= super::outline::MAX_TITLE_BYTES => {
            (&text[..at], text[at..].trim_start())
        }
        _ if text.len() > super::outline::MAX_TITLE_BYTES => (text, text),
        _ => ("", text),
    }
}

pub(super) fn is_sentence(text: &str) -> bool {
    ends_a_sentence(text) && !text.ends_with('?') && !is_short(text, 3)
}

/// Whether a line can stand as advice by itself.
pub(super) fn is_statement(text: &str) -> bool {
    let is_whole = ends_a_sentence(text) || commands(text) || !is_short(text, 4);
    is_whole && !is_short(text, 2) && !ends_in_colon(text)
}

/// A bullet that only qualifies the one before it.
pub(super) fn is_exception(text: &str) -> bool {
    let start = Vec::from_iter(words(text).take(3)).join(" ") + " ";
    let is_labelled = text.split_once(':').is_some_and(|(label, _)| {
        is_short(label, 3) && words(label).last().is_some_and(|last| last.starts_with("exception"))
    });
    let openings = [
        "except ",
        "otherwise ",
        "however ",
        "but ",
        "the only exception ",
        "the exception is ",
        "the one exception ",
    ];
    // "Unless told, ask first" is a rule of its own.
    let is_only_a_condition = start.starts_with("unless ") && !text.contains(',');
    is_labelled || is_only_a_condition || openings.iter().any(|opening| start.starts_with(opening))
}

/// `a. Write the test`, which Markdown does not take for a list.
pub(super) fn is_lettered(line: &str) -> bool {
    matches!(line.as_bytes(), [b'a'..=b'z', b'.' | b')', b' ', ..])
}

/// A name or a path, which says nothing without the rest of its list.
pub(super) fn is_fragment(text: &str) -> bool {
    is_short(text, 3)
}

/// "Bad:", "✅ Good example", "Example: …".
pub(super) fn marks_an_example(text: &str) -> bool {
    let label = text.split_once(':').map_or(text, |(label, _)| label);
    let is_marker = |word: String| EXAMPLE_WORDS.contains(&word.as_str());
    let is_marked =
        text.trim_start_matches('*').starts_with(['❌', '✅', '✗', '✓', '🚫', '👍', '👎']);
    is_marked || (is_short(label, 3) && words(label).any(is_marker))
}

/// For each line of a paragraph after the first, whether it starts a new rule. A paragraph is
/// wrapped prose unless nearly all of its lines start afresh.
pub(super) fn line_breaks(lines: &[&str]) -> Vec<bool> {
    let is_in_lower_case = is_a_list_in_lower_case(lines);
    let afresh: Vec<_> =
        lines.windows(2).map(|pair| starts_afresh(pair[0], pair[1], is_in_lower_case)).collect();
    let count = afresh.iter().filter(|&&starts| starts).count();
    let is_rule_a_line = is_in_lower_case || (count >= 2 && count * 4 >= afresh.len() * 3);
    let leans =
        |line: &str| words(line).next().is_some_and(|first| CONNECTIVES.contains(&first.as_str()));
    let is_break = |(pair, afresh): (&[&str], bool)| {
        let (above, line) = (pair[0], pair[1]);
        line.starts_with('•')
            || (afresh && (is_label(above) || is_label(line) || (is_rule_a_line && !leans(line))))
    };
    lines.windows(2).zip(afresh).map(is_break).collect()
}

/// Whoever starts a paragraph in lower case has no capital to start the next rule with either.
fn is_a_list_in_lower_case(lines: &[&str]) -> bool {
    let orders = lines.iter().filter(|line| starts_with_a_verb(line) || line.starts_with("no "));
    let starts_low = lines.first().is_some_and(|first| first.starts_with(char::is_lowercase));
    starts_low && orders.count() >= lines.len().div_ceil(2).max(2)
}

fn starts_afresh(above: &str, line: &str, is_in_lower_case: bool) -> bool {
    let dangles = above.ends_with([',', '(', '-', '—'])
        || above
            .rsplit(' ')
            .next()
            .is_some_and(|last| DANGLING.contains(&last) || is_a_negation(last));
    let is_capital = line.starts_with(char::is_uppercase) || line.starts_with("**");
    let qualifies = || words(line).next().is_some_and(|first| CONDITIONS.contains(&first.as_str()));
    let is_a_start = is_capital || (is_in_lower_case && !qualifies());
    above.ends_with(['。', '！']) || (is_a_start && !dangles)
}

fn is_a_negation(word: &str) -> bool {
    matches!(word, "not" | "never" | "don't" | "don’t")
}

/// The path that is all of a file, as when git checks a link out on a system that has none.
pub(super) fn lone_path(text: &str) -> Option<&str> {
    let path = text.trim();
    let is_bare = !path.contains(|c: char| c.is_whitespace() || "@#`[:*".contains(c));
    (is_bare && is_prose(Path::new(path))).then_some(path)
}

/// The path of a line that is only `@path/to/file.md`.
pub(super) fn lone_include(line: &str) -> Option<&str> {
    line.strip_prefix('@').filter(|path| !path.contains(' ') && is_prose(Path::new(path)))
}

/// Each `@path` that is not inside code.
pub(super) fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let paths = words.filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
    paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')'])).filter(|it| !it.is_empty())
}

pub(super) fn ends_in_colon(text: &str) -> bool {
    text.trim_end_matches('*').ends_with([':', '：'])
}

pub(super) fn ends_a_sentence(text: &str) -> bool {
    text.trim_end_matches(['*', ')', '"']).ends_with(['.', '!', '?', '。', '！'])
}

/// Counts bytes too, for scripts without spaces.
fn is_short(text: &str, most_words: usize) -> bool {
    let is_unspaced = !text.is_ascii() && !text.contains(' ');
    text.split_whitespace().nth(most_words).is_none()
        && !(is_unspaced && text.len() > 8 * most_words)
}

pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let words =
        text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}
