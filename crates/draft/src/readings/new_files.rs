//! Files that must not be made, and what a new file must have or be called.

use super::Context;
use crate::files::sample_of;
use crate::phrase::phrases;
use crate::prose::{Ban, Item, Limits, NEGATION};
use crate::rule::{Keys, Rule, Test, texts};

phrases! {
    DOCUMENTS = r"^(?:create|add|write|generate) (?:(?:any|new|extra|additional|unnecessary|separate) )*
        (?:(?:documentation|doc|markdown|readme|summary|\*?\.md) (?:files?|documents?)|(?:planning|summary) docs)$";
    HEADER = r"\b(?:copyright|licen[sc]e|spdx) (?:header|notice)s?\b";
    OF_NEW_FILES = r"\b(?:all|every|each|new) (?:new )?(?:source |code |go |rust |python |typescript )?files?\b";
    KEBAB_CASE = r"^(?:use )?kebab-case for (?:all )?(?:file ?names|files)\b|^(?:source )?(?:files?|file ?names|file naming)(?::| (?:are|use|must be|should be)) kebab-case";
    HAS_EXCEPTIONS = r"\b(?:except|unless|if|pascal|camel|may)";
}

/// "Never create documentation files unless asked."
pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    if !DOCUMENTS.is_in(&item.spelled()) {
        return Vec::new();
    }
    let mut writes = context.files.named(&texts(&["*.md"]), &ban.limits);
    // A changeset is Markdown, and no document.
    writes.push("!.changeset/".into());
    vec![on_new_files("no new documents", writes)]
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let asked = context.statement.text.until(&NEGATION).spelled();
    let asks_for_a_header = HEADER.is_in(&asked) && OF_NEW_FILES.is_in(&asked);
    if !asks_for_a_header && !KEBAB_CASE.is_in(&asked) {
        return Vec::new();
    }
    let limits = context.limits_on_code(&Limits::default());
    let languages = context.languages(&limits);
    let has_exceptions = HAS_EXCEPTIONS.is_in(&context.files.lesson.body.to_lowercase());
    if languages.is_empty() || has_exceptions {
        return Vec::new();
    }
    if asks_for_a_header {
        let sources = context.files.of_code(&languages, &limits);
        let mut rule = on_new_files("licence header", sources);
        rule.keys.adds = texts(&[r"\w"]);
        rule.keys.unless_adds = texts(&["(?i)copyright|licen[sc]e"]);
        rule.passes.push(Test::create(&sample_of(&rule.keys.writes), "// Copyright\na"));
        vec![rule]
    } else {
        let with_a_capital = context.files.named(&texts(&["*[A-Z]*.{ts,js}"]), &limits);
        vec![on_new_files("kebab-case file names", with_a_capital)]
    }
}

fn on_new_files(name: &str, writes: Vec<String>) -> Rule {
    let path = sample_of(&writes).replace("[A-Z]", "A");
    let mut rule = Rule::new(name, Keys { writes, new: true, ..Keys::default() });
    rule.stops.push(Test::create(&path, "a"));
    rule.passes.push(Test::edit(&path, "a"));
    rule
}
