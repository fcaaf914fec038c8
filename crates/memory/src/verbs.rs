//! The verbs that instructions start with.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Those that are more often nouns at the start of a line, such as "type" and "code", are left out.
const VERBS: &str = "
    add aim alter always amend annotate apply ask assert assume avoid branch build bump call catch
    change check choose clean close commit confirm consult copy cover create declare define delete
    deploy describe disable do document don't don’t drop edit enable ensure explain export extract
    favor favour fix follow force format generate give handle implement import include install keep
    leave let limit lint log make mark match mention merge minimize mock modify move name never
    omit open pass pin place prefer preserve publish pull push put raise read rebase rebuild
    refactor regenerate reject remove rename replace report respect restart return reuse review
    rewrite run save search see send set sign skip sort split squash start stay stop store submit
    tag tell test treat try update upgrade use validate verify wait wrap write";

static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| VERBS.split_whitespace().collect());

pub(crate) fn is_a_verb(lowercase_word: &str) -> bool {
    ALL.contains(lowercase_word)
}

/// Whether a text starts as an order does. A word in backticks is a name, and no verb.
pub(crate) fn starts_with_a_verb(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    let first = text.split([' ', '*', ',', ':']).next().unwrap_or_default();
    is_a_verb(&first.to_lowercase())
}

/// Words that make an order of a sentence, wherever they stand in it.
const MODALS: [&str; 14] = [
    "must",
    "never",
    "always",
    "should",
    "don't",
    "don’t",
    "avoid",
    "prefer",
    "forbidden",
    "prohibited",
    "banned",
    "required",
    "mandatory",
    "instead",
];

/// Whether a lesson tells its reader what to do, and does not only describe something.
pub(crate) fn is_a_directive(context: &[String], body: &str) -> bool {
    let has_a_modal = |text: &str| {
        let text = text.to_lowercase();
        let mut words = text.split(|c: char| !c.is_alphabetic() && !"'’".contains(c));
        words.any(|word| MODALS.contains(&word)) || text.contains("do not")
    };
    let prose = body.split("```").next().unwrap_or(body);
    let mut clauses = prose.split(['\n', ':', '→']).flat_map(|line| line.split(". "));
    let is_an_order = |clause: &str| {
        let clause = clause.trim_start_matches(|c: char| !c.is_alphabetic() && c != '`');
        let has_a_condition = ["When ", "If ", "Before ", "After ", "For ", "In "]
            .iter()
            .any(|word| clause.starts_with(word));
        let main =
            clause.split_once(", ").filter(|_| has_a_condition).map_or(clause, |(_, main)| main);
        // A verb with nothing after it is a label, as in "Build: `make`".
        (starts_with_a_verb(main) && main.trim().contains(' ')) || main.starts_with("No ")
    };
    has_a_modal(prose)
        || context.last().is_some_and(|title| has_a_modal(title))
        || clauses.any(is_an_order)
}
