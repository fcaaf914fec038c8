//! Files that must not be edited, read or committed.

use super::Context;
use super::commands::on_commands;
use crate::files::{is_a_path, sample_of};
use crate::phrase::{Phrase, phrases};
use crate::prose::{Ban, FILLER, Item, Limits, Text, Verb};
use crate::rule::{Keys, Rule, Test, texts};

const MAX_NAME_BYTES: usize = 24;
const PATHS: &str = r"(§(?:(?:,? and |,? or |, | ?/ ?)§)*)";
const MADE: &str = r"(?:auto(?:matically)?[ -]?|code-|machine-|re)?generated";

phrases! {
    ANY_FILE = "^", FILLER, "(?:(?:", MADE, r"|vendored|existing|translated|locali[sz]ed|compiled|built|bundled|minified|synced|upstream) )?
        (?:anything|files?|code|contents?|output|docs|pages|assets|artifacts|sources|types|bindings)?$";
    POINTS_BACK = r"^(?:|it|them|(?:this|that|these|those)(?: [a-z-]+){0,2}|(?:the )?", MADE, r" (?:files?|code|output))$";
    /// A lesson that starts with paths is about them.
    LEADING_PATHS = r"^(?:[a-z ]+: )?(?:preserve |leave )?(?:the |files (?:in|under) |everything (?:in|under) )?", PATHS;
    GENERATED = r"^(?:[a-z ]+: )?(?:the |(?:all )?files (?:in|under) |everything (?:in|under) )?", PATHS,
        r"(?: (?:files?|folders?|director(?:y|ies)))? (?:is|are) (?:", MADE, r"|vendored|read-only)\b";
    NAMED_AS_GENERATED = MADE, r"(?: [a-z]+){0,3}[ :(]+", PATHS;
    /// It is made once, and then edited.
    MAY_BE_EDITED = r"\b(?:then (?:edit|adjust|review)|can be edited|initially|once|partly|partially|if|when)\b";
    EXISTING = r"\b(?:existing|applied|released)\b";
}

/// Kinds of files that are named in words.
static KINDS: [(&str, Phrase, &[&str]); 6] = [
    (
        "lock files",
        Phrase::new(&[r"^(?:the |any )?lock ?files?$"]),
        &["*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"],
    ),
    ("snapshots", Phrase::new(&[r"^(?:the |any )?snapshot(?:s| files?)$"]), &["*.snap"]),
    ("changelog", Phrase::new(&[r"^(?:the |any )?changelogs?(?: files?)?$"]), &["CHANGELOG.md"]),
    (
        "migrations",
        Phrase::new(&[r"^(?:an? |any )?(?:existing|applied) migrations?(?: files?)?$"]),
        &["migrations/"],
    ),
    (
        "workflows",
        Phrase::new(&[r"^(?:the )?(?:ci(?:/cd)?|github(?: actions)?) workflows?(?: files)?$"]),
        &[".github/workflows/"],
    ),
    (
        "generated files",
        Phrase::new(&["^(?:the |any )?", MADE, " (?:files?|code)$"]),
        &["*.{gen,generated,pb}.*", "*_{generated,pb2}.*", "zz_generated*", "__generated__/"],
    ),
];

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let named = item.code().filter(|code| is_a_path(code)).map(|path| vec![path.to_owned()]);
    let in_a_place = (item.object.has(&ANY_FILE) && !ban.limits.paths.is_empty())
        .then(|| ban.limits.paths.clone());
    let paths = named.clone().or(in_a_place);
    // In "generated files (`a`, `b`)", the list says all.
    if paths.is_none() && ban.items.iter().any(|other| other.code().is_some_and(is_a_path)) {
        return Vec::new();
    }
    let rule = match item.verb {
        Verb::Edit => against_edits(paths, item, &ban.limits, context),
        Verb::Use if item.verb_word == "write" && item.object.is_empty() => {
            against_edits(paths, item, &ban.limits, context)
        }
        Verb::Read => paths.map(|paths| against_reads(&paths, context)),
        Verb::Commit => named.map(|paths| against_staging(&paths.concat(), context)),
        _ => None,
    };
    Vec::from_iter(rule)
}

/// "`api.json` is generated from the schema" needs no "do not edit it".
pub(super) fn generated(context: &Context<'_>) -> Vec<Rule> {
    let text = &context.statement.text;
    let paths = text
        .part(&GENERATED)
        .filter(|_| !text.has(&MAY_BE_EDITED))
        .and_then(|paths| all_paths(&paths));
    Vec::from_iter(
        paths.map(|paths| on_edits(&short_name(&paths), &paths, &Limits::default(), context)),
    )
}

fn against_edits(
    paths: Option<Vec<String>>,
    item: &Item,
    limits: &Limits,
    context: &Context<'_>,
) -> Option<Rule> {
    let meant = paths.or_else(|| item.object.has(&POINTS_BACK).then(|| named_before(context))?);
    let mut rule = match meant {
        Some(paths) => on_edits(&short_name(&paths), &paths, limits, context),
        None => {
            let (name, _, globs) = KINDS.iter().find(|(_, words, _)| item.object.has(words))?;
            on_edits(name, &texts(globs), limits, context)
        }
    };
    rule.keys.existing = item.object.has(&EXISTING);
    Some(rule)
}

/// The files that "do not edit them" means.
fn named_before(context: &Context<'_>) -> Option<Vec<String>> {
    let nearest_first = [context.statement].into_iter().chain(context.earlier.iter().rev().take(2));
    let phrases = [&GENERATED, &NAMED_AS_GENERATED, &LEADING_PATHS];
    let in_statement =
        |text: &Text| phrases.iter().find_map(|phrase| all_paths(&text.part(phrase)?));
    nearest_first.map(|statement| &statement.text).find_map(in_statement)
}

/// A long path is known by its last name.
fn short_name(paths: &[String]) -> String {
    let path = paths.first().map_or("", |path| path.trim_end_matches(['/', '*']));
    if path.len() > MAX_NAME_BYTES { path.rsplit('/').next().unwrap_or(path) } else { path }
        .to_owned()
}

fn all_paths(list: &Text) -> Option<Vec<String>> {
    list.spans().iter().all(|span| is_a_path(span)).then(|| list.spans().to_vec())
}

fn on_edits(name: &str, paths: &[String], limits: &Limits, context: &Context<'_>) -> Rule {
    let mut writes = context.files.at(paths);
    let sample = sample_of(&writes);
    writes.extend(context.files.spared(limits));
    // To delete what is generated, or to take an edit back, is no edit.
    let unless = texts(&["rm", "git checkout", "git restore"]);
    let mut rule =
        Rule::new(&format!("no editing {name}"), Keys { writes, unless, ..Keys::default() });
    rule.stops.push(Test::edit(&sample, ""));
    rule.passes.push(Test::Read(sample));
    rule
}

fn against_reads(paths: &[String], context: &Context<'_>) -> Rule {
    let reads = context.files.at(paths);
    let sample = sample_of(&reads);
    let mut rule =
        Rule::new(&format!("no reading {}", paths.join(" ")), Keys { reads, ..Keys::default() });
    rule.passes.push(Test::Run(format!("ls {sample}")));
    rule.stops.push(Test::Read(sample));
    rule
}

/// Only a file that is staged by its name can be seen.
fn against_staging(path: &str, context: &Context<'_>) -> Rule {
    let name = path.trim_start_matches("**/").trim_start_matches("./");
    let name = if name.ends_with('/') { format!("{name}*") } else { name.to_owned() };
    let patterns = [format!("git add {name}"), format!("git add */{name}")];
    let mut rule = on_commands(
        &format!("no committing {path}"),
        &[&patterns[0], &patterns[1]],
        &Limits::default(),
        context,
    );
    if name.starts_with(".env") {
        rule.keys.unless.push("git add *.example".into());
    }
    rule
}
