//! Code that is named in words, or by a keyword: "no default exports", "avoid `any`".

mod conventions;
mod table;

use super::Context;
use super::code::{Construct, against};
use crate::phrase::phrases;
use crate::prose::{Ban, Item, Limits, NEGATION, Verb, is_forbidding};
use crate::rule::{Rule, Test, texts};
use conventions::CONVENTIONS;
pub(super) use table::EMOJI;
use table::{IDIOMS, Idiom, SCRIPTS, Tests};

phrases! {
    EXPLANATION = r" - .*| ?\(.*|,$";
    LABEL = r"^(?:formatting|style|imports|quotes|strings|indentation|types|typing|type hints|settings|modules|errors|error handling|logging|tests|testing
        |(?:test )?framework|context|file permissions|python|typescript|go|rust)(?::| -) ";
    NARROWED = r"^for\b|\b(?:if|when|in|only|otherwise)\b";
    PINNED_ACTIONS = r"\bpin(?:ned)?\b.*\bactions?\b.*\bshas?\b|\bactions?\b.*\bpinned\b.*\bshas?\b";
    IMPORT_AS = r"^(?:always )?import § as §$";
    NAMESPACE_IMPORT = r#"^import \* as \w+ from ['"]([\w@/.-]+)['"];?$"#;
}

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let is_a_use = item.verb == Verb::Use || item.verb_word == "create";
    let spelled = if is_a_use { format!("use {}", item.object.spelled()) } else { item.spelled() };
    let named = IDIOMS.iter().filter(|idiom| idiom.words.is_in(&spelled));
    named.filter_map(|idiom| idiom.rule(&ban.limits, context)).collect()
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    if is_forbidding(context.statement) {
        return Vec::new();
    }
    let mut text = context.statement.text.until(&NEGATION);
    // "Use `a`, not `b`" says itself what it rules out.
    if text.spans().len() < context.statement.text.spans().len() && !text.spans().is_empty() {
        return Vec::new();
    }
    text.take(&LABEL);
    let with_its_examples = text.spelled();
    text = text.until(&EXPLANATION);
    let mut limits = Limits::default();
    limits.take_from(&mut text);
    if limits.is_unsure {
        return Vec::new();
    }
    let spelled = text.spelled();
    // A line such as "Tabs, single quotes, no semicolons" lists several.
    let is_a_list = !text.has(&NARROWED);
    let mut parts = vec![spelled.as_str(), &with_its_examples];
    parts.extend(spelled.split(", ").filter(|_| is_a_list));
    let asked = CONVENTIONS.iter().filter(|idiom| parts.iter().any(|part| idiom.words.is_in(part)));
    let mut rules = Vec::from_iter(asked.filter_map(|idiom| idiom.rule(&limits, context)));
    rules.extend(text.has(&PINNED_ACTIONS).then(|| pinned_actions(context)).flatten());
    rules.extend(
        text.spans()
            .last()
            .filter(|_| text.has(&IMPORT_AS))
            .and_then(|form| only_as_a_namespace(form, context)),
    );
    rules
}

impl Idiom {
    fn rule(&self, limits: &Limits, context: &Context<'_>) -> Option<Rule> {
        let mut limits = limits.clone();
        limits.only_tests |= self.tests == Tests::Only;
        limits.spares_tests |= self.tests == Tests::Spared && !limits.only_tests;
        let limits = context.limits_on_code(&limits);
        let mut languages = context.languages(&limits);
        if languages.is_empty() {
            languages = self.languages.to_vec();
        } else if !self.languages.is_empty() {
            languages.retain(|language| self.languages.contains(language));
            languages.first()?;
        }
        let (name, sample) = (self.name.to_owned(), self.sample.to_owned());
        let construct = Construct {
            name,
            patterns: texts(&[self.pattern]),
            sample,
            in_code: self.in_code,
            languages,
        };
        let mut rule = against(construct, &limits, context)?;
        match self.name {
            // Tools load these by their default export.
            "no default exports" => {
                rule.keys.writes.extend(texts(&["!*.{config,stories}.*", "!*.{vue,svelte}"]))
            }
            "safety comments" => rule.keys.unless_adds.push("SAFETY".into()),
            _ => {}
        }
        Some(rule)
    }
}

fn pinned_actions(context: &Context<'_>) -> Option<Rule> {
    let construct = Construct {
        name: "pin actions".into(),
        patterns: texts(&[r"\buses: *[\w./-]+@(v\d|main\b|master\b)"]),
        sample: "- uses: actions/checkout@v4".into(),
        in_code: false,
        languages: Vec::new(),
    };
    against(
        construct,
        &Limits { paths: texts(&[".github/**/*.{yml,yaml}"]), ..Limits::default() },
        context,
    )
}

/// "Import zod as `import * as z from "zod"`".
fn only_as_a_namespace(form: &str, context: &Context<'_>) -> Option<Rule> {
    let module = &NAMESPACE_IMPORT.groups(form)?[1];
    let construct = Construct {
        name: format!("import {module} whole"),
        patterns: vec![format!(r#"^import (\{{.*\}}|\w+) from ['"]{}['"]"#, regex::escape(module))],
        sample: format!("import {{ a }} from '{module}'"),
        in_code: false,
        languages: SCRIPTS.to_vec(),
    };
    let mut rule = against(construct, &Limits::default(), context)?;
    rule.passes = vec![Test::edit(&crate::files::sample_of(&rule.keys.writes), form)];
    Some(rule)
}
