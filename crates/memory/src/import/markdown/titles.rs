//! Which of the titles above a lesson bear on what it means.

use super::prose;

/// So many titles that only say where a lesson is filed are delivered with it.
const MOST_PLAIN_TITLES: usize = 2;

/// A title of nothing but these fits any lesson.
const EMPTY_WORDS: &str = "
    a agent agents agents.md ai and assistant assistants best claude claude.md code coding common
    conventions core critical details development for general gemini.md guide guidelines important
    information instructions key mandates miscellaneous notes of other overview practices project
    quick reference repo repository rules the tips";

/// A title with one of these says where, when or how firmly a lesson holds.
const QUALIFIERS: &str = "
    after allowed always approval ask before deprecated mandatory must optional required
    android backend c# c++ client css frontend go ios java javascript kotlin legacy linux macos php
    production python ruby rust server sql swift test testing tests typescript windows";

/// One title above a lesson.
pub(super) struct Title {
    pub(super) text: String,
    pub(super) role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The one heading that is over the whole document.
    OfDocument,
    Heading,
    /// A lead-in, a condition or a tag, without which a lesson may say something else.
    Governing,
}

/// The places of the titles that need not be delivered. A lesson that has any title keeps one.
pub(super) fn unspoken(titles: &[Title]) -> Vec<usize> {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let mut plain = 0;
    let mut unspoken = Vec::new();
    for (at, Title { text, role }) in titles.iter().enumerate().rev() {
        let bears = *role == Role::Governing
            || prose::prohibits(text)
            || prose::has_a_condition(text)
            || prose::marks_an_example(text)
            || text.contains(['/', '`'])
            || prose::words(text).any(|word| is_in(QUALIFIERS, &word));
        let is_empty = |word: String| is_in(EMPTY_WORDS, &word);
        let names_the_file = *role == Role::OfDocument && prose::words(text).any(is_empty);
        let says_nothing = names_the_file || prose::words(text).all(is_empty);
        if !bears && (says_nothing || plain == MOST_PLAIN_TITLES) {
            unspoken.insert(0, at);
        } else {
            plain += usize::from(!bears);
        }
    }
    if unspoken.len() == titles.len() {
        unspoken.pop();
    }
    unspoken
}
