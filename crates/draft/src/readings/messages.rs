//! The form of a commit's message, and of a pull request's title.

use super::Context;
use super::commands::on_commands;
use super::idioms::EMOJI;
use crate::phrase::phrases;
use crate::prose::{Ban, Item, Limits, NEGATION, Verb, is_forbidding};
use crate::rule::{Keys, Rule, Test, texts};

/// Any type is let through, since files list only some. So are the messages that git itself writes.
const CONVENTIONAL: &str = r"\A([a-z]+(\(.+\))?!?: |Merge |Revert |(fixup|squash)! )";

const BRACKETED: &str = r"\A(\[.+\]|Merge |Revert |(fixup|squash)! )";
const PREFIXED: &str = r"\A([^:\n]+: |Merge |Revert |(fixup|squash)! )";

/// The commonest verbs of a subject, in another mood.
const NOT_IMPERATIVE: &str = r"(?i)\A([a-z]+(\(.+\))?!?: )?(add|fix|updat|remov|chang|refactor|implement|improv|renam|mov|creat|delet|bump|replac)(ed|es|s|ing) ";

phrases! {
    CONVENTION = r"\bconventional[ -]commits?\b|\bconventional (?:format|style|prefix|pr\b)|<?type>? ?[(\[]+<?(?:optional )?scope>?[)\]]+!?:[ ]
        |\b(?:prefix|format|start|messages?:).*\b(?:feat\b.*\bfix|fix\b.*\bfeat)\b";
    ABOUT_COMMITS = r"\bcommit(?:s|ting)?\b";
    ABOUT_TITLES = r"\b(?:prs?|mrs?) titles?\b|\btitles?\b.*\bprs?\b|\bprs?\b.*\btitles?\b|^(?:use an? +|the )?title\b";
    NAME_OF_THE_CONVENTION = r"conventional[ -]commits?";
    OPTIONAL = r"\b(?:optional(?:ly)?\b[^ ]|may|encouraged|welcome|where|when|if|no need|required? no)\b";
    ATTRIBUTION = r"(?i)\bco-?authored[ -]by\b|\bco-?authors?\b|\bgenerated (?:with|by) (?:claude|ai|codex)|\b(?:ai|claude|agent|tool)(?: code)? (?:attribution|signatures?|footers?|credit)";
    THE_AGENT = r"^(?:claude(?: code)?|codex|ai|an? ai(?: assistant)?|ai (?:tools|assistance))$";
    CREDITS = r"^(?:always )?(?:add|include|end\b.*\bwith) .*?\b((?i:co-authored-by|assisted-by))\b";
    EMOJIS = r"^(?:any )?emojis?$";
    PREFIXES = r"^(?:the )?conventional[ -]commits?(?: (?:prefix(?:es)?|format|style))?$";
    SHOWS_THE_FORM = r"^[^§]*\bformat(?:ted as)?:? §";
    STARTS_WITH = r"\b(?:must|should) (?:start|begin|be prefixed) with (§)";
    A_TAG = r"^\[[A-Z]+\]$";
    IN_BRACKETS = r"^\[<?[a-zA-Z -]+>?\] \S";
    BEFORE_A_COLON = r"^<?(?:area|scope|package|pkg|component|module|subsystem|type)\S*: \S";
    IMPERATIVE = r"\bimperative\b";
    LENGTH = r"\b(?:subject|first line|summary|title|header)s?\b.{0,40}?
        (?:under|below|at most|max(?:imum)?(?: of)?|within|(?:less|fewer) than|no (?:more|longer) than|exceed|up to|to|<=?|≤) ?([0-9]{2,3}) ?char";
}

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Option<Rule> {
    let spelled = item.object.spelled();
    let titles = &context.statement.titles;
    let is_of_commits =
        ban.limits.in_commits || titles.iter().take(1).any(|title| title.has(&ABOUT_COMMITS));
    if item.verb_word == "mention" && ban.limits.in_commits && THE_AGENT.is_in(&spelled) {
        let pattern = r"(?i)\b(claude code|anthropic|codex|copilot|ai-generated|by (claude|ai))\b|^co-authored-by: claude";
        Some(forbidding("no mention of ai", &[pattern], "Fix a, by Claude", context))
    } else if ATTRIBUTION.is_in(&spelled) {
        let patterns = [
            r"(?i)^co-authored-by:.*(claude|anthropic|codex|openai|copilot|cursor|gemini|\b(ai|bot|agent)\b)",
            r"(?i)generated (with|by) \[?(claude|codex)",
        ];
        let stopped = "fix: a\n\nCo-Authored-By: Claude <noreply@anthropic.com>";
        Some(forbidding("no ai attribution", &patterns, stopped, context))
    } else if item.verb != Verb::Use {
        None
    } else if EMOJIS.is_in(&spelled) && is_of_commits {
        Some(forbidding("no emojis in commits", &[EMOJI], "Fix a 🎉", context))
    } else {
        let is_of_titles = context.statement.text.has(&ABOUT_TITLES);
        (PREFIXES.is_in(&spelled) && !is_of_titles).then(|| {
            forbidding(
                "no conventional commits",
                &[r"\A(feat|fix|chore|docs|refactor|test)(\(.+\))?!?: "],
                "fix: a",
                context,
            )
        })
    }
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let statement = context.statement;
    let asked = statement.text.until(&NEGATION).spelled();
    if is_forbidding(statement) {
        return Vec::new();
    }
    // The nearest words that say what it is about decide.
    let earlier = context.earlier.iter().rev().map(|earlier| earlier.text.spelled());
    let titles = statement.titles.iter().map(|title| title.spelled());
    let own_part = asked.split(", ").find(|part| CONVENTION.is_in(part)).map(String::from);
    let topics = own_part.into_iter().chain([asked.clone()]).chain(earlier).chain(titles);
    let mut topics = topics.map(|words| NAME_OF_THE_CONVENTION.replace(&words, ""));
    let topic = topics.find(|words| ABOUT_COMMITS.is_in(words) || ABOUT_TITLES.is_in(words));
    let is_of_titles = topic.as_ref().is_some_and(|topic| ABOUT_TITLES.is_in(topic));
    let is_of_commits = topic
        .as_ref()
        .map_or(NAME_OF_THE_CONVENTION.is_in(&asked), |topic| ABOUT_COMMITS.is_in(topic));
    let mut rules = Vec::new();
    if CONVENTION.is_in(&asked) && !statement.text.has(&OPTIONAL) {
        rules.extend(is_of_commits.then(|| conventional_commits(context)));
        rules.extend(is_of_titles.then(|| conventional_titles(context)));
    }
    if IMPERATIVE.is_in(&asked) && is_of_commits && !statement.text.has(&OPTIONAL) {
        rules.push(forbidding(
            "imperative commit subject",
            &[NOT_IMPERATIVE],
            "Fixed the parser",
            context,
        ));
    }
    if is_of_commits && rules.is_empty() {
        rules.extend(in_the_form_shown(context));
    }
    if let Some(tag) =
        statement.text.part(&STARTS_WITH).filter(|_| is_of_titles && !statement.text.has(&OPTIONAL))
    {
        rules.extend(
            tag.spans().first().filter(|tag| A_TAG.is_in(tag)).map(|tag| titles_with(tag, context)),
        );
    }
    let trailer =
        CREDITS.groups(&asked).filter(|_| is_of_commits && !statement.text.has(&OPTIONAL));
    rules.extend(trailer.map(|groups| with_trailer(&groups[1], context)));
    let most =
        LENGTH.groups(statement.text.words()).and_then(|groups| groups[1].parse::<usize>().ok());
    if let Some(most) = most.filter(|most| is_of_commits && *most >= 40) {
        // Some count the subject without its type and scope.
        let pattern = format!(r"\A([a-z]+(\(.+\))?!?: [^\n]{{{0}}}|[^:\n]{{{0}}})", most + 1);
        rules.push(forbidding("short commit subject", &[&pattern], &"a".repeat(most + 1), context));
    }
    rules
}

fn on_messages(
    name: &str,
    keys: Keys,
    [stopped, passed]: [&str; 2],
    context: &Context<'_>,
) -> Rule {
    let within = context.files.working_folders(&Limits::default());
    let mut rule = Rule::new(name, Keys { within, ..keys });
    rule.stops.push(rule.running(&format!("git commit -m '{stopped}'")));
    rule.passes.push(rule.running(&format!("git commit -m '{passed}'")));
    rule
}

fn forbidding(name: &str, patterns: &[&str], stopped: &str, context: &Context<'_>) -> Rule {
    let keys = Keys { message_forbids: texts(patterns), ..Keys::default() };
    on_messages(name, keys, [stopped, "Fix the parser"], context)
}

/// "Commit messages have the format `[area] Summary`".
fn in_the_form_shown(context: &Context<'_>) -> Option<Rule> {
    let text = &context.statement.text;
    let template = text.spans().first().filter(|_| text.has(&SHOWS_THE_FORM))?;
    let (pattern, passed) = if IN_BRACKETS.is_in(template) {
        (BRACKETED, "[parser] Fix a")
    } else {
        BEFORE_A_COLON.is_in(template).then_some((PREFIXED, "parser: fix a"))?
    };
    let keys = Keys { message_requires: texts(&[pattern]), ..Keys::default() };
    Some(on_messages("commit prefix", keys, ["Fix a", passed], context))
}

fn with_trailer(name: &str, context: &Context<'_>) -> Rule {
    let name = name.to_lowercase();
    let keys = Keys {
        message_requires: vec![format!("(?i)^{name}: ")],
        unless: texts(&["git commit --trailer"]),
        ..Keys::default()
    };
    on_messages(
        &format!("{name} trailer"),
        keys,
        ["Fix a", &format!("Fix a\n\n{name}: B")],
        context,
    )
}

fn conventional_commits(context: &Context<'_>) -> Rule {
    let keys = Keys { message_requires: texts(&[CONVENTIONAL]), ..Keys::default() };
    on_messages(
        "conventional commits",
        keys,
        ["Fixed the parser", "fix(parser): read tabs"],
        context,
    )
}

fn conventional_titles(context: &Context<'_>) -> Rule {
    on_titles("conventional pr titles", "*: *", "fix: read tabs", context)
}

fn titles_with(tag: &str, context: &Context<'_>) -> Rule {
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
