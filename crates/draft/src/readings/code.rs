//! Code that must not be added, as the lesson spells it: `.unwrap()`, `# noqa`, or a module.

use regex::escape;

use super::Context;
use crate::command::is_a_flag;
use crate::files::{is_a_path, sample_of};
use crate::language::{self, GO, JAVASCRIPT, Language, PYTHON, RUST, TYPESCRIPT};
use crate::phrase::phrases;
use crate::prose::{Ban, Item, Limits, Verb};
use crate::rule::{Keys, Rule, Test, add_new};

/// A method of the same name is something else: `model.eval()`, `regex.exec()`.
const BUILT_IN: [&str; 19] = [
    "eval",
    "exec",
    "print",
    "open",
    "require",
    "fetch",
    "input",
    "exit",
    "panic",
    "alert",
    "import",
    "confirm",
    "getattr",
    "setattr",
    "hasattr",
    "isinstance",
    "cast",
    "breakpoint",
    "recover",
];

/// Modules whose names are also those of variables, so that only an import counts.
const PLAIN_MODULES: [&str; 8] =
    ["fs", "log", "logging", "random", "subprocess", "reflect", "requests", "moment"];

/// The start of a line, up to a name that is in no comment or quotes, and is no method.
const OUTSIDE_QUOTES: &str = r#"^([^#/*"'`]*[^.\w#/*"'`])?"#;

/// A comment of a few plain words, which no directive has by itself.
const A_REASON: &str = r"(//|#).*( [[:alpha:]']+){3}";

/// A lower-case word is taken for a module only if it is one of these, or the sentence says so.
const LIBRARIES: [&str; 26] = [
    "zod",
    "winston",
    "luxon",
    "ramda",
    "bluebird",
    "sinon",
    "chai",
    "classnames",
    "lodash",
    "axios",
    "jquery",
    "enzyme",
    "chalk",
    "express",
    "dayjs",
    "jest",
    "asyncio",
    "unittest",
    "pickle",
    "pandas",
    "argparse",
    "anyhow",
    "chrono",
    "lazy_static",
    "logrus",
    "ioutil",
];

phrases! {
    CALL = r#"^(\.?[A-Za-z_][\w.:]*!?)\("?(?:\.\.\.|…)?"?\);?$"#;
    NAME = r"^[.@]?[A-Za-z_](?:[\w.]|::)*(?:\w[!*]?|\.\*|::)$";
    /// These are forbidden with any parameters, and however they are imported.
    OLD_GENERIC = r"^(?:typing\.)?(List|Dict|Set|Tuple|Type|Optional|Union)(?:\[.*\])?$";
    /// A name in its module, which an import may set apart from it.
    PYTHON_MEMBER = r"^([a-z_]+(?:\.[a-z_]+)*)\.(\w+)(?:\(\))?$";
    RUST_MEMBER = r"^(\w+(?:::\w+)*)::(\w+)$";
    GO_MODULE = r"^\w+\.\w+/[\w./-]+$|^(?:io|math|encoding|net|os|text|html|crypto|sync)/\w+$";
    /// `Optional[X]` stands for every `Optional`.
    ANY_GENERIC = r"^([A-Z]\w*[\[<])(?:(?:[A-Z]|str|int|\.\.\.)(?:, ?)?)+[\]>]$";
    ELEMENT = r"^<(a|button|img|input|select|textarea|table|form|dialog|svg) ?/?>$";
    LOWER_CASE_WORD = r"^[a-z0-9]+$";
    MODULE = r"^@?[\w.][\w./:-]*(?:/\*)?$";
    SPEAKS_OF_MODULES = r"\b(?:import(?:s|ing)?|librar(?:y|ies)|modules?|crates?)\b";
    DIRECTIVE = r"^(?:# ?\w|// ?[\w@]|/\* ?\w|@ts-|eslint-disable|biome-ignore|noqa|nolint|type: ?ignore|pragma:)";
    /// A statement or an expression, and neither a signature nor a few bare words.
    FRAGMENT = r"^(?:#!?\[\w|(?:import|from|export|except|catch|await|new|as|const|throw|raise|use|pub) \S|[\w.]+!?\(.+\)$|\w+[<\[].*[>\]]$
        |\w+=\w+$|interface ?\{\}$|let _ =|!important$)";
    /// The gaps of a fragment: an ellipsis, empty brackets, or a quote of either kind.
    GAP = r#" *(?:\.\.\.|…) *|\(\)\]?$|['"]| +"#;
    /// Its arguments only stand for others, so the same letters will never be written.
    MERE_EXAMPLE = r#"\b(?:foo|bar|baz)\b|<name>|\w\([^)]*['"]"#;
    NAMES_A_MODULE = r#"^(?:require|import)\(['"][\w@:/-]+['"]\)$"#;
    SILENCER = r"eslint-disable|biome-ignore|noqa|nolint";
}

/// Some text to look for, and a line that has it.
pub(super) struct Construct {
    pub(super) name: String,
    pub(super) patterns: Vec<String>,
    pub(super) sample: String,
    /// Whether it counts only outside comments and quotes.
    pub(super) in_code: bool,
    pub(super) languages: Vec<&'static Language>,
}

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let code = match item.verb {
        Verb::Use | Verb::Import => item.code(),
        Verb::Commit | Verb::Read => item.code().filter(|code| !is_a_path(code)),
        _ => item.means().filter(|means| item.verb_word == "create" && means.ends_with("()")),
    };
    let Some(code) = code.filter(|code| !is_a_flag(code)) else { return Vec::new() };
    let mut limits = context.limits_on_code(&ban.limits);
    // A silenced check is no matter of tests, even if it is spoken of among them.
    limits.only_tests &= ban.limits.only_tests || !DIRECTIVE.is_in(code);
    let mut languages = context.languages(&limits);
    let of_its_own = Some(language::shown_by(code)).filter(|shown| !shown.is_empty());
    if let Some(shown) = of_its_own.filter(|_| limits.languages.is_empty()) {
        languages = shown;
    }
    let is_a_word = LOWER_CASE_WORD.is_in(code) || code.contains(['-', '/']);
    let is_a_module =
        LIBRARIES.contains(&code) || (is_a_word && context.statement.text.has(&SPEAKS_OF_MODULES));
    let is_a_module = is_a_module
        || PLAIN_MODULES.contains(&code)
        || code.starts_with("node:")
        || GO_MODULE.is_in(code);
    let construct = match item.verb == Verb::Import || is_a_module {
        true if MODULE.is_in(code) && !code.ends_with('/') && !DIRECTIVE.is_in(code) => {
            let with_its_parts = item.verb != Verb::Import && !PLAIN_MODULES.contains(&code);
            import_of(code, with_its_parts, languages)
        }
        _ if is_a_path(code) && !CALL.is_in(code) => None,
        _ if ["raise", "throw"].contains(&item.verb_word.as_str()) => raising(code, languages),
        _ => as_written(code, languages).map(|construct| with_its_import(construct, code)),
    };
    Vec::from_iter(construct.and_then(|construct| against(construct, &limits, context)))
}

/// "Never raise `X`" lets it be caught.
fn raising(code: &str, languages: Vec<&'static Language>) -> Option<Construct> {
    let name = code.trim_start_matches("new ").trim_end_matches("()");
    NAME.is_in(name).then(|| Construct {
        name: format!("no raising {name}"),
        patterns: vec![format!(r"\b(raise|throw new) {}\b", escape(name))],
        sample: format!("raise {name}()"),
        in_code: true,
        languages,
    })
}

/// Adds the import that lets a module's member be used by its own name.
fn with_its_import(mut construct: Construct, code: &str) -> Construct {
    let python = PYTHON_MEMBER
        .groups(code)
        .filter(|_| construct.languages.contains(&&PYTHON) && !OLD_GENERIC.is_in(code));
    if let Some(member) = python {
        construct.patterns.push(format!(
            r"^\s*from {} import .*\b{}\b",
            escape(&member[1]),
            &member[2]
        ));
    } else if let Some(member) = RUST_MEMBER.groups(code) {
        construct.patterns.push(format!(r"\buse {}::\{{(.*[ ,])?{}[,}}]", &member[1], &member[2]));
    }
    construct
}

fn as_written(code: &str, languages: Vec<&'static Language>) -> Option<Construct> {
    let start = |name: &str| match name.starts_with(['.', '@', '#', '/']) {
        true => escape(name),
        // `#[expect(...)]` is an attribute, and no call.
        false if name == "expect" && languages == [&RUST] => r"\.expect".to_owned(),
        false if BUILT_IN.contains(&name) => format!(r"(^|[^.\w]){name}"),
        false => format!(r"\b{}", escape(name)),
    };
    let (pattern, sample) = if let Some(call) = CALL.groups(code) {
        let receiver =
            if start(&call[1]).starts_with(r"\.") && !code.starts_with('.') { "a." } else { "" };
        (start(&call[1]) + r"\(", format!("{receiver}{}()", &call[1]))
    } else if let Some(generic) = OLD_GENERIC
        .groups(code)
        .filter(|_| languages.contains(&&PYTHON) || code.contains(['[', '.']))
    {
        let name = &generic[1];
        (format!(r"\b{name}\[|^from typing import .*\b{name}\b"), format!("a: {name}[int]"))
    } else if let Some(element) = ELEMENT.groups(code) {
        (format!(r"(^|[\s(>{{])<{}([\s>]|$)", &element[1]), code.to_owned())
    } else if let Some(generic) = ANY_GENERIC.groups(code) {
        (start(&generic[1]), code.to_owned())
    } else if BUILT_IN.contains(&code) {
        (start(code) + r"\(", format!("{code}()"))
    } else if MERE_EXAMPLE.is_in(code) && !NAMES_A_MODULE.is_in(code) {
        return None;
    } else if DIRECTIVE.is_in(code) || FRAGMENT.is_in(code) {
        (with_gaps(code.trim_end_matches([':', ';'])), code.replace("...", "x").replace('…', "x"))
    } else if NAME.is_in(code) && !LOWER_CASE_WORD.is_in(code) && code.len() > 2 {
        let end = if code.ends_with(['!', '*', ':']) { "" } else { r"\b" };
        (start(code.trim_end_matches('*')) + end, code.replace('*', "x"))
    } else {
        return None;
    };
    let in_code = !DIRECTIVE.is_in(code) && !code.contains(['"', '\'', '#']);
    Some(Construct {
        name: format!("no {code}"),
        patterns: vec![pattern],
        sample,
        in_code,
        languages,
    })
}

fn with_gaps(code: &str) -> String {
    let mut pattern = String::from(if code.starts_with(char::is_alphabetic) { r"\b" } else { "" });
    let mut read = 0;
    for gap in GAP.places(code) {
        pattern += &escape(&code[read..gap.start]);
        pattern += match code[gap.clone()].trim() {
            "" if code[..gap.start].ends_with(char::is_alphanumeric) => " +",
            "" => " *",
            "'" | "\"" => r#"['"]"#,
            "..." | "…" => ".*",
            _ => r"\(",
        };
        read = gap.end;
    }
    let end = if code.ends_with(char::is_alphanumeric) { r"\b" } else { "" };
    (pattern + &escape(&code[read..]) + end).replace(r"\#", "#").replace(r"\-", "-")
}

/// How each language imports a module. A library is forbidden with its parts, and a module by itself.
fn import_of(
    module: &str,
    with_its_parts: bool,
    languages: Vec<&'static Language>,
) -> Option<Construct> {
    let name = escape(module).replace(r"\*", ".*").replace(r"\-", "-");
    let parts = if with_its_parts { "(/.*)?" } else { "" };
    let module = module.replace('*', "x");
    let spelling = |language: &&Language| {
        if [&TYPESCRIPT, &JAVASCRIPT].contains(language) {
            Some((
                format!(r#"(from|import|require\() *['"]{name}{parts}['"]"#),
                format!("import x from '{module}'"),
            ))
        } else if **language == PYTHON {
            Some((format!(r"^\s*(from|import) {name}\b"), format!("import {module}")))
        } else if **language == RUST {
            let name = name.trim_end_matches(':');
            let module = module.trim_end_matches(':');
            Some((format!(r"^\s*use {name}\b"), format!("use {module}::x;")))
        } else {
            // The standard library's `log` is not a project's own.
            let folders = if PLAIN_MODULES.contains(&module.as_str()) { "" } else { "(.*/)?" };
            let pattern = format!(r#"^\s*(import )?(\w+ )?"{folders}{name}"$"#);
            (**language == GO).then(|| (pattern, format!("import \"{module}\"")))
        }
    };
    let known =
        if languages.is_empty() { vec![&TYPESCRIPT, &JAVASCRIPT, &PYTHON] } else { languages };
    let languages =
        Vec::from_iter(known.into_iter().filter(|language| spelling(language).is_some()));
    let mut patterns = Vec::new();
    add_new(&mut patterns, languages.iter().filter_map(spelling).map(|(pattern, _)| pattern));
    // A file may have imported it already.
    if LIBRARIES.contains(&module.as_str()) {
        patterns.push(format!(r"{OUTSIDE_QUOTES}{name}(\.|::)\w"));
    }
    let (_, sample) = spelling(languages.first()?)?;
    Some(Construct {
        name: format!("no {module} import"),
        patterns,
        sample,
        in_code: false,
        languages,
    })
}

/// A rule against adding it to the source files that the order is about.
pub(super) fn against(
    construct: Construct,
    limits: &Limits,
    context: &Context<'_>,
) -> Option<Rule> {
    if limits.spares_code && limits.paths.is_empty() {
        return None;
    }
    let writes = context.files.of_code(&construct.languages, limits);
    let path = sample_of(&writes);
    let exempting = limits.excepted.iter().chain(&limits.lacking);
    let mut unless_adds = Vec::from_iter(exempting.map(|code| with_gaps(code)));
    if limits.spares_tests && construct.languages.contains(&&RUST) {
        // Rust keeps its unit tests in the files that they test.
        unless_adds.push(r"#\[(cfg\(test\)|(\w+::)?test)|\bassert\w*!".into());
    }
    if limits.yields_to_a_comment {
        unless_adds.push(A_REASON.into());
    }
    // The lesson itself may say how to make an exception.
    let later = context.later.iter().map(|later| &later.written);
    let silencers = later.filter_map(|written| Some(SILENCER.groups(written)?[0].to_owned()));
    add_new(&mut unless_adds, silencers.filter(|_| construct.in_code));
    let keys = Keys {
        writes,
        adds: construct.patterns,
        in_code: construct.in_code,
        unless_adds,
        ..Keys::default()
    };
    let mut rule = Rule::new(&construct.name, keys);
    rule.stops.push(Test::edit(&path, &construct.sample));
    rule.passes.push(Test::edit("README.md", &construct.sample));
    Some(rule)
}
