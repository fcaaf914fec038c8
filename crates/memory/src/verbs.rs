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
