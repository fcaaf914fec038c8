//! Markdown behind a `---` block of settings: the hosts' rules, Claude's memories, Mem0's export.
//!
//! The block looks like YAML and mostly is not: `globs: **/*` is an error to a YAML parser.

use std::path::Path;

use super::{Entry, Layout, Parsed, SkipReason, extension, markdown};
use crate::Glob;
use crate::lesson::Reach;

/// Every lesson of a file carries its description and its globs.
const MAX_TOPIC_BYTES: usize = 300;
const MAX_GLOBS_BYTES: usize = 1024;

/// A setting, with its value and the items of any list under it.
struct Setting<'a> {
    key: &'a str,
    line: u32,
    values: Vec<&'a str>,
}

/// When a host uses a rule file.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Always,
    ForItsFiles,
    ByDescription,
    OnRequest,
}

pub(super) fn parse(text: &str, path: &Path) -> Parsed {
    let mut parsed =
        Parsed::new(if extension(path) == "mdc" { Layout::Cursor } else { Layout::Markdown });
    let content = text.trim_start();
    let first_line = text[..text.len() - content.len()].matches('\n').count() as u32 + 1;
    match split(content, first_line) {
        None => markdown::parse(text, 1, &Reach::default(), &mut parsed),
        Some((settings, ..)) if is_mem0(&settings) => mem0_export(content, first_line, &mut parsed),
        Some((settings, body, line)) => {
            let reach = reach(&settings, path, &mut parsed);
            match reach.topic.clone().filter(|_| is_a_memory(&settings)) {
                // One of Claude's memories: the description is the rule, and the body explains it.
                Some(rule) if !body.trim().is_empty() => {
                    let end_line = line + body.trim_end().matches('\n').count() as u32;
                    let body = Vec::from_iter(body.lines().map(str::trim_end)).join("\n");
                    parsed.add(Entry {
                        context: vec![rule],
                        reach,
                        ..Entry::new(&body, line, end_line)
                    });
                }
                Some(rule) => {
                    parsed.add(Entry { reach, ..Entry::new(&rule, first_line, line - 1) })
                }
                None => markdown::parse(body, line, &reach, &mut parsed),
            }
        }
    }
    parsed
}

type Pairs<'a> = Vec<(&'a str, String)>;

/// [`split`], with each setting as its key and its plain value.
pub(crate) fn settings(text: &str) -> Option<(Pairs<'_>, &str, u32)> {
    let (settings, body, line) = split(text, 1)?;
    let plain = |it: &Setting<'_>| {
        let is_quoted =
            |it: &str| it.len() > 1 && it.starts_with(['"', '\'']) && it.ends_with(['"', '\'']);
        let parts = it
            .values
            .iter()
            .map(|it| unquoted(if is_quoted(it) { it } else { without_comment(it) }));
        let parts = Vec::from_iter(
            parts.filter(|it| !matches!(*it, "" | "~" | "null" | ">" | ">-" | "|" | "|-")),
        );
        // Several lines under a bare key are a list.
        if parts.len() > 1 && it.values[0].is_empty() {
            format!("[{}]", parts.join(", "))
        } else {
            parts.join(" ")
        }
    };
    Some((settings.iter().map(|it| (it.key, plain(it))).collect(), body, line))
}

/// The settings that a text starts with, the text after them, and that text's first line.
fn split(text: &str, first_line: u32) -> Option<(Vec<Setting<'_>>, &str, u32)> {
    let mut lines = (first_line..).zip(text.split_inclusive('\n'));
    let mut used = lines.next().filter(|(_, line)| line.trim() == "---")?.1.len();
    let mut settings = Vec::<Setting<'_>>::new();
    for (number, line) in lines {
        used += line.len();
        let written = line.trim();
        let is_key =
            |key: &str| key.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        if written == "---" {
            // With no setting, only a block with nothing else in it is front matter.
            let is_bare = !settings.is_empty() || number - first_line <= 4;
            return is_bare.then(|| (settings, &text[used..], number + 1));
        } else if written.is_empty() || written.starts_with('#') {
            continue;
        } else if let Some((key, value)) = line.split_once(':').filter(|(key, _)| is_key(key)) {
            settings.push(Setting { key, line: number, values: vec![value.trim()] });
        } else if line.starts_with([' ', '\t', '-', ']']) {
            settings.last_mut()?.values.push(written.strip_prefix("- ").unwrap_or(written));
        } else {
            // Prose: the first line was only a horizontal rule.
            return None;
        }
    }
    None
}

fn reach(settings: &[Setting<'_>], path: &Path, parsed: &mut Parsed) -> Reach {
    let (mut reach, mut unused) = (Reach::default(), Vec::new());
    let mut mode = None;
    for setting in settings {
        let word = unquoted(without_comment(setting.values[0])).to_ascii_lowercase();
        match setting.key {
            // These are Cursor's key, Windsurf's and Kiro's.
            "alwaysApply" => mode = mode.or((word == "true").then_some(Mode::Always)),
            "trigger" | "inclusion" => match word.as_str() {
                "always_on" | "always" => mode = Some(Mode::Always),
                "glob" | "filematch" => mode = Some(Mode::ForItsFiles),
                "model_decision" | "auto" => mode = Some(Mode::ByDescription),
                "manual" => mode = Some(Mode::OnRequest),
                _ => unused.push(setting.key),
            },
            "name" | "type" | "metadata" if is_a_memory(settings) => {}
            "globs" | "paths" | "applyTo" | "fileMatchPattern" => {
                for pattern in setting.values.iter().flat_map(|value| patterns(value)) {
                    match pattern.parse() {
                        Ok(glob) => reach.globs.push(glob),
                        Err(refusal) => parsed.skip(setting.line, SkipReason::Refused(refusal)),
                    }
                }
            }
            _ if setting.values == [""] => {}
            "description" => {
                let words = setting
                    .values
                    .iter()
                    .map(|it| unquoted(it))
                    .filter(|it| !matches!(*it, "" | ">" | ">-" | "|" | "|-"));
                let mut topic = Vec::from_iter(words).join(" ");
                topic.truncate(topic.floor_char_boundary(MAX_TOPIC_BYTES));
                reach.topic = Some(topic).filter(|topic| !topic.is_empty());
            }
            key => unused.push(key),
        }
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let needs_a_setting = name.ends_with(".mdc") || name.ends_with(".instructions.md");
    let is_unset = needs_a_setting && reach.globs.is_empty() && reach.topic.is_none();
    let mode = mode.unwrap_or(if is_unset { Mode::OnRequest } else { Mode::ForItsFiles });
    reach.pinned = (mode == Mode::Always).then_some(true);
    if mode == Mode::OnRequest {
        let stem = name.split('.').find(|part| !part.is_empty()).unwrap_or_default();
        parsed.note(format_args!("its lessons come only when a question has @{stem}"));
        reach.on_request = Some(stem.to_owned());
    }
    if mode != Mode::ForItsFiles {
        reach.globs.clear();
    }
    if reach.globs.iter().map(|glob| glob.0.len()).sum::<usize>() > MAX_GLOBS_BYTES {
        parsed.note("its globs are over 1 KiB in all, so its lessons are tied to no file");
        reach.globs.clear();
    }
    if reach.globs.iter().any(Glob::covers_everything) {
        reach.globs.retain(Glob::excludes);
    }
    if !unused.is_empty() {
        parsed.note(format_args!("settings not used: {}", unused.join(", ")));
    }
    reach
}

/// Splits a comma list or a bracketed array, but not at the commas of `*.{ts,tsx}`.
fn patterns(value: &str) -> impl Iterator<Item = &str> {
    let value = without_comment(value);
    let list = match value.strip_prefix('[') {
        Some(list) if list.is_empty() || list.ends_with([']', ',']) => {
            list.strip_suffix(']').unwrap_or(list)
        }
        _ if value.ends_with(']') && !value.contains('[') => &value[..value.len() - 1],
        _ => value,
    };
    let mut depth = 0;
    let is_separator = move |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth <= 0
    };
    list.split(is_separator).map(unquoted).filter(|pattern| !matches!(*pattern, "" | "null"))
}

fn without_comment(value: &str) -> &str {
    if value.starts_with('#') { "" } else { value.split(" #").next().unwrap_or(value).trim() }
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}

fn is_mem0(settings: &[Setting<'_>]) -> bool {
    has_all(settings, &["id", "created_at"])
}

/// Newer versions of Claude Code put `type` under `metadata`.
fn is_a_memory(settings: &[Setting<'_>]) -> bool {
    let nests_a_type = |setting: &Setting<'_>| {
        setting.key == "metadata" && setting.values.iter().any(|value| value.contains("type:"))
    };
    has_all(settings, &["name", "description"])
        && (has_all(settings, &["type"]) || settings.iter().any(nests_a_type))
}

fn has_all(settings: &[Setting<'_>], keys: &[&str]) -> bool {
    keys.iter().all(|key| settings.iter().any(|setting| setting.key == *key))
}

/// Each memory is a block of settings and then its text.
fn mem0_export(text: &str, first_line: u32, parsed: &mut Parsed) {
    parsed.layout = Layout::Mem0;
    let (mut rest, mut line) = (text, first_line);
    let mut memories = Vec::<Entry>::new();
    while let Some(written) = rest.split_inclusive('\n').next() {
        if let Some((settings, after, next)) = split(rest, line).filter(|(it, ..)| is_mem0(it)) {
            let id = settings.iter().find(|setting| setting.key == "id");
            let id = id.and_then(|setting| unquoted(setting.values[0]).parse().ok());
            memories.push(Entry { id, ..Entry::new("", next, next) });
            (rest, line) = (after, next);
            continue;
        }
        if let Some(memory) = memories.last_mut() {
            memory.body.push_str(written);
            memory.end_line = if written.trim().is_empty() { memory.end_line } else { line };
        }
        (rest, line) = (&rest[written.len()..], line + 1);
    }
    for memory in memories {
        parsed.add(Entry { body: memory.body.trim().to_owned(), ..memory });
    }
}
