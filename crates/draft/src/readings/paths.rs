//! Files that must not be edited, read, deleted or committed.

use super::Context;
use super::commands::on_commands;
use crate::files::{is_a_path, sample_of};
use crate::phrase::{Phrase, phrases};
use crate::prose::{Ban, FILLER, Item, Limits, Text, Verb};
use crate::rule::{Keys, Rule, Test, add_new, texts};

const MAX_NAME_BYTES: usize = 24;
const PATHS: &str = r"(§(?:(?:,? and |,? or |, | ?/ ?)§)*)";
const FILES: &str = r"(?:all |any |the )?(?:(?:files?|everything|anything|code) (?:in|under|inside|matching|named|ending (?:in|with)) (?:the )?)";
const MADE: &str = r"(?:auto(?:matically)?[ -]?|code-|machine-|re)?generated";

phrases! {
    ANY_FILE = "^", FILLER, "(?:(?:", MADE, r"|vendored|existing|translated|locali[sz]ed|compiled|built|bundled|minified|synced|upstream) )?
        (?:anything|files?|code|contents?|output|docs|pages|assets|artifacts|sources|types|bindings)?$
        |^(?:the |any )?", MADE, r"(?: [a-z]+){1,3}$";
    /// "Files ending in `.gen.ts`" and "the generated `api.ts` types".
    DESCRIBED = "^(?:", FILES, r"|(?:the |any )?", MADE, r" )§(?: [a-z]+){0,2}$";
    FILES_OF_A_KIND = r"§ files$";
    EXTENSION = r"^\.[a-z]{1,6}$";
    SUFFIX = r"^[._](?:gen|generated|g|d|pb|pb2)\.\w+$";
    POINTS_BACK = r"^(?:|it|them|(?:this|that|these|those)(?: [a-z-]+){0,2}|(?:the )?", MADE, r" (?:files?|code|output))$";
    /// A lesson that starts with paths is about them.
    LEADING_PATHS = r"^(?:[a-z ]+: )?(?:preserve |leave )?(?:the |", FILES, "|(?:the )?[a-z]+s (?:in|under) )?", PATHS;
    GENERATED = r"^(?:[a-z ]+: )?(?:the |", FILES, ")?", PATHS, r"(?: (?:files?|folders?|director(?:y|ies)))?
        (?: (?:is|are|contains?) (?:fully |all )?(?:", MADE, r"|vendored|read-only|(?:a )?(?:git )?submodules?|build (?:output|artifacts))\b
        |(?: -|:| \() ?", MADE, r"(?:$|[,)]| (?:by|from|via|with|code|files?|output)\b))";
    GENERATED_TITLE = r"^\W*", MADE, r" (?:files|code|artifacts)(?: \(.*\))?$";
    ENTRY = "^", PATHS, r"(?:$| -| \(|:)";
    NAMED_AS_GENERATED = MADE, r"(?: [a-z]+){0,3}[ :(]+", PATHS;
    /// The paths after these words are what a file is made from, or by.
    ITS_SOURCE = r" (?:from|by|via|with|using)\b.*";
    /// It is made once, and then edited.
    MAY_BE_EDITED = r"\b(?:then (?:edit|adjust|review)|can be edited|initially|once|partly|partially|sections?|edit (?:it|this|these|them) to|if|when)\b";
    /// A list of generated files may also name what makes them.
    IS_A_SOURCE = r"→|\b(?:source|input|template|generates?|generator|edit (?:this|these|here))\b";
    EXISTING = r"\b(?:existing|old|applied|merged|committed|released)\b";
}

/// Kinds of files that are named in words.
static KINDS: [(&str, Phrase, &[&str]); 6] = [
    (
        "lock files",
        Phrase::new(&[r"^(?:the |any )?(?:generated )?lock ?files?$"]),
        &["*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"],
    ),
    ("snapshots", Phrase::new(&[r"^(?:the |any )?(?:test )?snapshot(?:s| files?)$"]), &["*.snap"]),
    ("changelog", Phrase::new(&[r"^(?:the |any )?changelogs?(?: files?)?$"]), &["CHANGELOG.md"]),
    (
        "migrations",
        Phrase::new(&[
            r"^(?:an? |any )?(?:existing|old|(?:already[ -])?(?:applied|merged|committed)) (?:database |db )?migrations?(?: files?)?$",
        ]),
        &["migrations/"],
    ),
    (
        "workflows",
        Phrase::new(&[
            r"^(?:the )?(?:ci|(?:ci(?:/cd)?|github(?: actions)?) (?:workflows?|config(?:uration)?|pipelines?)(?: files)?)$",
        ]),
        &[".github/workflows/"],
    ),
    (
        "generated files",
        Phrase::new(&[
            "^(?:the |any |other )?",
            MADE,
            "(?: proto| protobuf| source)? (?:files?|code)$",
        ]),
        &[
            "*.{gen,generated,pb}.*",
            "*_{generated,pb2}.*",
            "zz_generated*",
            "__generated__/",
            "generated/",
        ],
    ),
];

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let code = item
        .object
        .spans()
        .first()
        .filter(|_| item.code().is_some() || item.object.has(&DESCRIBED));
    let as_an_extension = |code: &String| {
        item.object
            .has(&FILES_OF_A_KIND)
            .then(|| format!("*{code}"))
            .filter(|_| EXTENSION.is_in(code))
    };
    let named = code
        .and_then(|code| as_a_path(code).or_else(|| as_an_extension(code)))
        .map(|path| vec![path]);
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
        Verb::Other if item.verb_word == "delete" => {
            named.map(|paths| against_deleting(&paths.concat(), context))
        }
        _ => None,
    };
    Vec::from_iter(rule)
}

/// "`api.json` is generated from the schema" needs no "do not edit it".
pub(super) fn generated(context: &Context<'_>) -> Vec<Rule> {
    let text = &context.statement.text;
    let is_listed = context.statement.is_first
        && context.statement.titles.first().is_some_and(|title| title.has(&GENERATED_TITLE));
    let entry = text.part(&ENTRY).filter(|_| is_listed && !text.has(&IS_A_SOURCE));
    let paths = text
        .part(&GENERATED)
        .or(entry)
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
    let in_statement = |text: &Text| {
        let text = text.until(&ITS_SOURCE);
        phrases.iter().find_map(|phrase| all_paths(&text.part(phrase)?))
    };
    nearest_first.map(|statement| &statement.text).find_map(in_statement)
}

/// A long path is known by its last name.
fn short_name(paths: &[String]) -> String {
    let path = paths.first().map_or("", |path| path.trim_end_matches(['/', '*']));
    if path.len() > MAX_NAME_BYTES { path.rsplit('/').next().unwrap_or(path) } else { path }
        .to_owned()
}

fn all_paths(list: &Text) -> Option<Vec<String>> {
    list.spans().iter().map(|span| as_a_path(span)).collect()
}

fn as_a_path(code: &str) -> Option<String> {
    if SUFFIX.is_in(code) {
        Some(format!("*{code}"))
    } else {
        is_a_path(code).then(|| code.to_owned())
    }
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

fn against_deleting(path: &str, context: &Context<'_>) -> Rule {
    let name = path.trim_start_matches("./").trim_end_matches('/');
    let below = if path.ends_with('/') { "/*" } else { "" };
    let mut patterns = vec![format!("rm {name}")];
    add_new(&mut patterns, [format!("rm {name}{below}"), format!("git rm {name}{below}")]);
    let patterns = Vec::from_iter(patterns.iter().map(String::as_str));
    on_commands(&format!("no deleting {name}"), &patterns, &Limits::default(), context)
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
