//! The form of a commit's message, which a pull request's title often shares.

use super::Context;
use super::idioms::EMOJI;
use super::pull_requests::{conventional_titles, titles_like, titles_with};
use crate::phrase::{Phrase, phrases};
use crate::prose::{Ban, Item, Limits, NEGATION, Verb, is_forbidding};
use crate::rule::{Keys, Rule, texts};

/// Any type is let through, since files list only some. So are the messages that git itself writes.
const CONVENTIONAL: &str = r"\A([a-z]+(\(.+\))?!?: |Merge |Revert |(fixup|squash)! )";

const BRACKETED: &str = r"\A(\[.+\]|Merge |Revert |(fixup|squash)! )";
const PREFIXED: &str = r"\A([^:\n]+: |Merge |Revert |(fixup|squash)! )";

/// The commonest verbs of a subject, in another mood.
const NOT_IMPERATIVE: &str = r"(?i)\A([a-z]+(\(.+\))?!?: )?(add|fix|updat|remov|chang|refactor|implement|improv|renam|mov|creat|delet|bump|replac)(ed|es|s|ing) ";

/// How a subject or a title names the part of the project that it is about.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    InBrackets,
    BeforeAColon,
}

/// A habit that a file may ask of every subject line, and what a subject that lacks it looks like.
struct Habit {
    name: &'static str,
    words: Phrase,
    fault: &'static str,
    stopped: &'static str,
    passed: &'static str,
}

static HABITS: [Habit; 5] = [
    Habit {
        name: "imperative commit subject",
        words: Phrase::new(&[r"\bimperative\b"]),
        fault: NOT_IMPERATIVE,
        stopped: "Fixed the parser",
        passed: "Fix the parser",
    },
    Habit {
        name: "lower-case commit subject",
        words: Phrase::new(&[
            r"\blower-?case (?:after the colon|(?:for the )?(?:description|subject|summary))
            |\b(?:description|subject|summary) (?:\w+ ){0,4}lower-?case\b",
        ]),
        fault: r"\A[a-z]+(\(.+\))?!?: [A-Z][a-z]+ ",
        stopped: "fix: Read tabs",
        passed: "fix: read tabs",
    },
    Habit {
        name: "capitalised commit subject",
        words: Phrase::new(&[
            r"^capitali[sz]e the (?:first (?:word|letter)|subject|description|summary)\b",
        ]),
        fault: r"\A([a-z]+(\(.+\))?!?: )?[a-z]+ ",
        stopped: "fix: read tabs",
        passed: "fix: Read tabs",
    },
    Habit {
        name: "gitmoji",
        words: Phrase::new(&[r"\b(?:use|with|follow) (?:an? |the )?gitmojis?\b"]),
        fault: r"\A[a-z]+(\(.+\))?!?: [[:alpha:]]|\A(Add|Fix|Update|Remove) ",
        stopped: "fix: read tabs",
        passed: "🐛 fix: read tabs",
    },
    Habit {
        name: "one-line commit message",
        words: Phrase::new(&[r"\b(?:one|single)[ -]line(?:r| only)?(?: commit messages?)?$"]),
        fault: r"\A.*\n\s*\n[[:alpha:]]+ ",
        stopped: "Read tabs\n\nThey were skipped.",
        passed: "Read tabs",
    },
];

phrases! {
    CONVENTION = r"\bconventional[ -]commits?\b|\bconventional (?:format|style|prefix|pr\b)|<?type>? ?[(\[]+<?(?:optional )?scope>?[)\]]+!?:[ ]
        |\b(?:prefix|format|start|messages?:).*\b(?:feat\b.*\bfix|fix\b.*\bfeat)\b";
    ABOUT_COMMITS = r"\bcommit(?:s|ting)?\b";
    ABOUT_TITLES = r"\b(?:prs?|mrs?) titles?\b|\btitles?\b.*\bprs?\b|\bprs?\b.*\btitles?\b|^(?:use an? +|the )?titles?\b";
    NAME_OF_THE_CONVENTION = r"conventional[ -]commits?";
    OPTIONAL = r"\b(?:optional(?:ly)?\b[^ ]|may|either|encouraged|welcome|where|when|if|no need|required? no|not (?:required|needed|necessary|enforced|used))\b";
    pub(super) ATTRIBUTION = r"(?i)\bco-?authored[ -]by\b|\bco-?authors?\b|\bgenerated (?:with|by) (?:claude|ai|codex)|\b(?:ai|claude|agent|tool)(?: code)? (?:attribution|signatures?|footers?|credit)";
    THE_AGENT = r"^(?:claude(?: code)?|codex|ai|an? ai(?: assistant)?|ai (?:tools|assistance))$";
    CREDITS = r"^(?:always )?(?:add|include|end\b.*\bwith) .*?\b((?i:co-authored-by|assisted-by))\b";
    EMOJIS = r"^(?:any )?emojis?$";
    PREFIXES = r"^(?:the )?conventional[ -]commits?(?: (?:prefix(?:es)?|format|style))?$";
    SHOWS_THE_FORM = r"^[^§]*\b(?:format(?:ted as)?|form|follows?|a colon):? §";
    A_TRAILER = r"\b(?:must|always)\b.*\btrailer\b";
    TRAILERS_NAME = r"(?i)^(co-authored-by|assisted-by): ";
    STARTS_WITH = r"\b(?:must|should) (?:start|begin|be prefixed) with (§)";
    A_TAG = r"^\[[A-Z]+\]$";
    IN_BRACKETS = r"^\[<?[a-zA-Z -]+>?\] \S";
    BEFORE_A_COLON = r"^<?[a-z]\S*: \S+";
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
    let is_of_the_convention = NAME_OF_THE_CONVENTION.is_in(&asked)
        || statement.titles.iter().any(|title| title.has(&NAME_OF_THE_CONVENTION));
    let is_of_commits =
        topic.as_ref().map_or(is_of_the_convention, |topic| ABOUT_COMMITS.is_in(topic));
    let is_required = !statement.text.has(&OPTIONAL);
    let mut rules = Vec::new();
    if CONVENTION.is_in(&asked) && is_required {
        rules.extend(is_of_commits.then(|| conventional_commits(context)));
        rules.extend(is_of_titles.then(|| conventional_titles(context)));
    }
    if let Some(form) = form_shown(context).filter(|_| rules.is_empty() && is_required) {
        rules.extend(is_of_commits.then(|| in_the_form(form, context)));
        rules.extend(is_of_titles.then(|| titles_like(form, context)));
    }
    if is_of_commits && is_required {
        rules.extend(HABITS.iter().filter(|habit| habit.words.is_in(&asked)).map(|habit| {
            let keys = Keys { message_forbids: texts(&[habit.fault]), ..Keys::default() };
            on_messages(habit.name, keys, [habit.stopped, habit.passed], context)
        }));
    }
    if let Some(tag) = statement.text.part(&STARTS_WITH).filter(|_| is_of_titles && is_required) {
        rules.extend(
            tag.spans().first().filter(|tag| A_TAG.is_in(tag)).map(|tag| titles_with(tag, context)),
        );
    }
    let shown_below = statement.block.first().filter(|_| statement.text.has(&A_TRAILER));
    let trailer = CREDITS
        .groups(&asked)
        .or_else(|| TRAILERS_NAME.groups(&shown_below?.code))
        .filter(|_| is_of_commits && is_required);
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
fn form_shown(context: &Context<'_>) -> Option<Prefix> {
    let text = &context.statement.text;
    let template = text.spans().first().filter(|_| text.has(&SHOWS_THE_FORM))?;
    let in_brackets = IN_BRACKETS.is_in(template).then_some(Prefix::InBrackets);
    in_brackets.or(BEFORE_A_COLON.is_in(template).then_some(Prefix::BeforeAColon))
}

fn in_the_form(prefix: Prefix, context: &Context<'_>) -> Rule {
    let (pattern, passed) = match prefix {
        Prefix::InBrackets => (BRACKETED, "[parser] Fix a"),
        Prefix::BeforeAColon => (PREFIXED, "parser: fix a"),
    };
    let keys = Keys { message_requires: texts(&[pattern]), ..Keys::default() };
    on_messages("commit prefix", keys, ["Fix a", passed], context)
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
