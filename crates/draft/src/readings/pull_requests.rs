//! A pull request's title, its description, and the name of its branch.

use super::Context;
use super::commands::on_commands;
use super::messages::{ATTRIBUTION, Prefix};
use crate::phrase::phrases;
use crate::prose::{Limits, NEGATION};
use crate::rule::{Rule, Test, add_new};

const NEW_BRANCH: [&str; 2] = ["git checkout -b", "git switch -c"];

phrases! {
    ABOUT_DESCRIPTIONS = r"\bprs?\b";
    NO_TEST_PLAN = r"\b(?:never|do not|no)\b[^,]*\btest plans?\b";
    FORBIDS = r"\b(?:never|do not|no)\b";
    NAMES_BRANCHES = r"\bbranch(?:es)?\b.*\b(?:nam(?:e|es|ed|ing)|prefix(?:ed)?)\b|\b(?:name|prefix) (?:all |your |new )*branch";
    SOME_BRANCHES = r"\b(?:for|if|may|releases?|backports?)\b";
    /// What a branch's name starts with, where that is no placeholder.
    BRANCH_PREFIX = r"^([a-z]+)/(?:$|[<{*\[])";
    EXAMPLES = r"\blike\b";
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let text = &context.statement.text;
    let mut rules = Vec::from_iter(branch_names(context));
    if text.has(&ABOUT_DESCRIPTIONS) && text.has(&NO_TEST_PLAN) {
        rules.push(not_in_descriptions("no test plan", &["Test plan", "Test Plan"], context));
    }
    let objection = text.after(text.until(&FORBIDS).words().len());
    if objection.has(&ABOUT_DESCRIPTIONS) && ATTRIBUTION.is_in(&objection.spelled()) {
        let credits = ["Generated with", "Co-Authored-By"];
        rules.push(not_in_descriptions("no ai attribution in prs", &credits, context));
    }
    rules
}

fn not_in_descriptions(name: &str, words: &[&str], context: &Context<'_>) -> Rule {
    let patterns = Vec::from_iter(words.iter().map(|words| format!("gh pr --body '*{words}*'")));
    let patterns = Vec::from_iter(patterns.iter().map(String::as_str));
    let mut rule = on_commands(name, &patterns, &Limits::default(), context);
    rule.passes = vec![Test::Run("gh pr create --body 'Reads tabs.'".into())];
    rule
}

/// "Name branches `agent/<topic>`". Where there are several forms, only the slash is asked for.
fn branch_names(context: &Context<'_>) -> Option<Rule> {
    let text = context.statement.text.until(&NEGATION).until(&EXAMPLES);
    let is_of_all_branches = text.has(&NAMES_BRANCHES) && !text.has(&SOME_BRANCHES);
    let has_a_prefix = |form: &String| form.contains('/') && !form.contains(' ');
    if !is_of_all_branches || !text.spans().iter().all(has_a_prefix) {
        return None;
    }
    let mut prefixes = Vec::new();
    let prefix_of = |form: &String| Some(BRANCH_PREFIX.groups(form)?[1].to_owned());
    add_new(&mut prefixes, text.spans().iter().map(prefix_of));
    let start = match prefixes.as_slice() {
        [] => return None,
        [Some(only)] if !["type", "user", "username"].contains(&only.as_str()) => only,
        _ => "*",
    };
    let runs = NEW_BRANCH.map(|command| format!("{command} *"));
    let mut rule = on_commands("branch names", &[&runs[0], &runs[1]], &Limits::default(), context);
    rule.keys.unless = NEW_BRANCH.map(|command| format!("{command} {start}/*")).into();
    rule.passes = vec![rule.running(&format!("git switch -c {}/tabs", start.replace('*', "fix")))];
    Some(rule)
}

pub(super) fn conventional_titles(context: &Context<'_>) -> Rule {
    on_titles("conventional pr titles", "*: *", "fix: read tabs", context)
}

pub(super) fn titles_like(prefix: Prefix, context: &Context<'_>) -> Rule {
    match prefix {
        Prefix::InBrackets => on_titles("pr title prefix", "[*] *", "[parser] Read tabs", context),
        Prefix::BeforeAColon => on_titles("pr title prefix", "*: *", "parser: read tabs", context),
    }
}

pub(super) fn titles_with(tag: &str, context: &Context<'_>) -> Rule {
    on_titles("pr title tag", &format!("{tag}*"), &format!("{tag} Read tabs"), context)
}

fn on_titles(name: &str, pattern: &str, passed: &str, context: &Context<'_>) -> Rule {
    let runs = ["gh pr create --title *", "gh pr create -t *", "gh pr edit --title *"];
    let mut rule = on_commands(name, &runs, &Limits::default(), context);
    rule.keys.unless =
        vec![format!("gh pr --title '{pattern}'"), format!("gh pr create -t '{pattern}'")];
    rule.passes = vec![Test::Run(format!("gh pr create --title '{passed}'"))];
    rule
}
