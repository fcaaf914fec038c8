//! What kind of thing a prompt is: a request, a question, a nod, or no words of the user's at all.

use std::sync::LazyLock;

use regex::Regex;

use crate::index::is_grammar;

/// Hosts send these as if the user had written them.
const NOTICE_TAGS: [&str; 13] = [
    "task-notification",
    "system-reminder",
    "command-name",
    "command-message",
    "local-command-stdout",
    "local-command-stderr",
    "local-command-caveat",
    "bash-stdout",
    "bash-stderr",
    "environment_context",
    "subagent_notification",
    "turn_aborted",
    "ide_opened_file",
];

/// With grammar, these are all the words of a prompt that only says yes, no or go on.
const NODS: &str = "
    agree agreed ah ahead aight alright amazing approve approved awesome better brilliant carry cheers confirm confirmed
    continue cool correct exactly excellent fair fine go going good got gotcha great ha haha hm hmm job k keep kk lets lgtm
    lol look looking looks lovely makes nah neat nevermind next nice nope np nvm perfect pls plz proceed resume retry right
    see seems sense sg sgtm sorry sound sounds stop sure sweet thats thing think thx try ty understood wait work worked
    works wow wrong ya yea yep yup";

const ASKING: [&str; 20] = [
    "what",
    "whats",
    "who",
    "whos",
    "whom",
    "whose",
    "why",
    "when",
    "where",
    "which",
    "how",
    "is",
    "are",
    "was",
    "were",
    "does",
    "explain",
    "define",
    "translate",
    "tell",
];

const OF_THE_WORK: [&str; 8] = ["i", "my", "we", "our", "this", "these", "here", "should"];

static NOTICE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let blocks = NOTICE_TAGS.map(|tag| format!("<{tag}>.*?(?:</{tag}>|$)"));
    Regex::new(&format!("(?s){}", blocks.join("|"))).ok()
});

/// A prompt without the notices that a host has put into it.
pub fn without_notices(prompt: &str) -> String {
    let notice = prompt.contains('<').then(|| NOTICE.as_ref()).flatten();
    notice.map_or(prompt.into(), |notice| notice.replace_all(prompt, " ")).trim().to_owned()
}

/// Whether it only acknowledges, objects or urges on, as "no, that's wrong, try again" does.
pub(crate) fn is_a_nod(prompt: &str) -> bool {
    let is_one = |word: &String| NODS.split_whitespace().any(|nod| nod == word);
    let is_an_answer = |word: &String| {
        is_one(word)
            || ["yes", "no", "ok", "okay", "thanks", "thank", "please", "done"]
                .contains(&word.as_str())
    };
    let words = Vec::from_iter(words_of(prompt).take(32));
    words.len() < 32
        && words.iter().any(is_an_answer)
        && words.iter().all(|word| is_one(word) || is_grammar(word))
        && Intent::of(prompt) == Intent::Request
}

/// What a prompt is after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    /// "Add a migration."
    Request,
    /// "How do I deploy this?"
    QuestionOnTheWork,
    /// "What is a wheel?"
    GeneralQuestion,
}

impl Intent {
    pub(crate) fn of(prompt: &str) -> Self {
        if !words_of(prompt).next().is_some_and(|first| ASKING.contains(&first.as_str())) {
            Self::Request
        } else if words_of(prompt).any(|word| OF_THE_WORK.contains(&word.as_str())) {
            Self::QuestionOnTheWork
        } else {
            Self::GeneralQuestion
        }
    }
}

fn words_of(prompt: &str) -> impl Iterator<Item = String> {
    let words = prompt.split(|letter: char| !letter.is_alphanumeric() && !"'’".contains(letter));
    words.filter(|word| !word.is_empty()).map(|word| word.to_lowercase().replace(['\'', '’'], ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nods_and_notices_say_nothing() {
        assert!(
            ["continue", "approved", "no that's wrong, try again", "OK!", "thanks, looks good"]
                .into_iter()
                .all(is_a_nod)
        );
        assert!(!["ok, commit it", "how do I stop it?", "", "no tests"].into_iter().any(is_a_nod));
        assert_eq!(without_notices("<task-notification>\na <b>\n</task-notification> go"), "go");
    }
}
