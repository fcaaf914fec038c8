//! JSON and JSON Lines: our own lines, the MCP memory server's graph, and Mem0's exports.

use std::collections::{BTreeMap, BTreeSet};

use heeded_receipts::time::expiry;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::parsed::LineMap;
use super::{Entry, Layout, Parsed, SkipReason};
use crate::{Glob, MemoryError, wording};

/// An object whose values are left as text until they are asked for.
struct Object<'a>(BTreeMap<String, &'a RawValue>);

struct Reader<'a> {
    text: &'a str,
    lines: LineMap,
    parsed: Parsed,
    /// Each entry, with the Mem0 user that it belongs to.
    entries: Vec<(Entry, Option<String>)>,
}

pub(super) fn is_meant(text: &str, extension: &str) -> bool {
    let text = text.trim_start();
    let mut after_bracket = text.chars().skip(1).filter(|c| !c.is_whitespace());
    matches!(extension, "json" | "jsonl" | "ndjson")
        || matches!(
            (text.chars().next(), after_bracket.next()),
            (Some('{'), Some('"')) | (Some('['), Some('{'))
        )
}

/// Fails when the file is one broken document, or when nothing in it is a lesson's JSON.
pub(super) fn parse(text: &str) -> Result<Parsed, String> {
    let (lines, parsed) = (LineMap::new(text, 1), Parsed::new(Layout::JsonLines));
    let mut reader = Reader { text, lines, parsed, entries: Vec::new() };
    let values = serde_json::Deserializer::from_str(unfenced(text)).into_iter::<&RawValue>();
    match values.collect::<Result<Vec<_>, _>>() {
        Ok(values) => values.into_iter().for_each(|value| reader.top_level(value)),
        Err(_) if has_a_value_a_line(text) => text.lines().for_each(|line| reader.line(line)),
        Err(error) => return Err(format!("it is not valid JSON: {error}")),
    }
    reader.finish()
}

/// The entry, with the id and settings in a JSON object.
pub(super) fn with_settings(entry: Entry, json: &str) -> Result<Entry, SkipReason> {
    Object::of(json)
        .ok_or_else(|| SkipReason::Unreadable("its settings are not a JSON object".into()))?
        .settle(entry)
}

/// Without the code fence that it was copied with. Its lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(char::is_alphabetic))
}

/// In an indented document a line may happen to be an object, but not one at the margin.
fn has_a_value_a_line(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| line.starts_with(['{', '[']));
    let opens_a_document = first.is_some_and(|line| line.ends_with(['{', '[']));
    !opens_a_document
        && text.lines().any(|line| Object::of(line.trim_end_matches([',', ' '])).is_some())
}

impl<'a> Reader<'a> {
    /// Reads what it can of one line of a file that is not valid as a whole.
    fn line(&mut self, line: &'a str) {
        let line = line.trim().trim_end_matches(',');
        if line.starts_with("```") {
            return;
        } else if line.starts_with("//") || line.starts_with('#') {
            return self.skip(line, SkipReason::NoAdvice("it is a comment"));
        }
        for value in serde_json::Deserializer::from_str(line).into_iter::<&RawValue>() {
            match value {
                Ok(value) => self.top_level(value),
                Err(error) => {
                    let cause = format!("it is not valid JSON, at column {}", error.column());
                    return self.skip(line, SkipReason::Unreadable(cause));
                }
            }
        }
    }

    fn top_level(&mut self, value: &'a RawValue) {
        let Some(object) = Object::of(value.get()) else {
            return match Vec::<&RawValue>::deserialize(value) {
                Ok(items) => items.into_iter().for_each(|item| self.item(item)),
                Err(_) => self.item(value),
            };
        };
        let lists = ["results", "memories", "lessons", "entities", "relations"];
        let lists: Vec<Vec<&RawValue>> = lists.iter().filter_map(|key| object.get(key)).collect();
        if lists.is_empty() {
            return self.object(value, &object);
        }
        let items = lists.concat();
        if object.get::<String>("next").is_some() {
            self.parsed.is_partial = true;
            self.parsed.note("`next` is set, so this is one page of a longer export");
        } else if items.len() == 20 && object.0.contains_key("results") {
            self.parsed.is_partial = true;
            self.parsed
                .note("it has 20 memories, which is where Mem0's `get_all` stops by default");
        }
        items.into_iter().for_each(|item| self.item(item));
    }

    fn item(&mut self, value: &'a RawValue) {
        match Object::of(value.get()) {
            Some(object) => self.object(value, &object),
            None => self.skip(value.get(), SkipReason::Unreadable("it is not an object".into())),
        }
    }

    fn object(&mut self, value: &'a RawValue, object: &Object<'a>) {
        let word = |key| object.get::<String>(key);
        let read = if let Some((name, facts)) = word("name").zip(object.get("observations")) {
            self.entity(&name, word("entityType"), facts)
        } else if let [Some(from), Some(verb), Some(to)] = ["from", "relationType", "to"].map(word)
        {
            self.parsed.layout = Layout::McpMemory;
            let relation = format!("{from} {} {to}", verb.replace('_', " "));
            self.entries.push((self.entry(value, &relation), None));
            Ok(())
        } else {
            self.memory(value, object)
        };
        read.unwrap_or_else(|reason| self.skip(value.get(), reason));
    }

    fn entity(
        &mut self,
        name: &str,
        sort: Option<String>,
        facts: Vec<&'a RawValue>,
    ) -> Result<(), SkipReason> {
        self.parsed.layout = Layout::McpMemory;
        if facts.is_empty() {
            return Err(SkipReason::NoAdvice("the entity has no observations"));
        }
        let subject = sort.map_or_else(|| name.to_owned(), |sort| format!("{name} ({sort})"));
        if subject.len() > 1024 {
            return Err(SkipReason::Unreadable("the entity's name is over 1 KiB".into()));
        }
        for fact in facts {
            match String::deserialize(fact) {
                Ok(text) => {
                    let entry = Entry { context: vec![subject.clone()], ..self.entry(fact, &text) };
                    self.entries.push((entry, None));
                }
                Err(_) => self.skip(fact.get(), wrong_type("observations", "strings")),
            }
        }
        Ok(())
    }

    fn memory(&mut self, value: &'a RawValue, object: &Object<'a>) -> Result<(), SkipReason> {
        let found = ["text", "memory", "content"].iter().find_map(|k| Some((*k, object.get(k)?)));
        let no_text =
            || SkipReason::Unreadable("it has no `text`, `memory` or `content` string".into());
        let (key, text): (_, String) = found.ok_or_else(no_text)?;
        if key != "text" {
            self.parsed.layout = Layout::Mem0;
        }
        let state = object.get::<String>("state").map(|state| state.to_lowercase());
        if matches!(state.as_deref(), Some("deleted" | "archived" | "paused")) {
            return Err(SkipReason::Inactive);
        }

        let entry = object.settle(self.entry(value, &text))?;
        self.entries.push((entry, object.get("user_id")));
        Ok(())
    }

    fn finish(mut self) -> Result<Parsed, String> {
        let is_unreadable = |reason: &SkipReason| matches!(reason, SkipReason::Unreadable(_));
        let first_fault = self.parsed.skips.iter().find(|skip| is_unreadable(&skip.reason));
        if let Some(skip) = first_fault.filter(|_| self.entries.is_empty()) {
            return Err(format!(
                "nothing in it is a lesson; at line {}, {}",
                skip.line, skip.reason
            ));
        }
        // "Prefers tabs" is wrong advice about everybody else.
        let users: BTreeSet<_> = self.entries.iter().filter_map(|(_, user)| user.clone()).collect();
        if users.len() > 1 {
            self.parsed
                .note(format_args!("it covers {} users; each lesson names its own", users.len()));
        }
        for (mut entry, user) in self.entries {
            entry
                .context
                .extend(user.filter(|_| users.len() > 1).map(|user| format!("User {user}")));
            self.parsed.add(entry);
        }
        Ok(self.parsed)
    }

    fn entry(&self, value: &RawValue, body: &str) -> Entry {
        let start = self.offset_of(value.get());
        Entry::new(body, self.lines.line_at(start), self.lines.line_at(start + value.get().len()))
    }

    fn skip(&mut self, part: &str, reason: SkipReason) {
        self.parsed.skip(self.lines.line_at(self.offset_of(part)), reason);
    }

    /// Every raw value is a slice of the file's text.
    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr())
    }
}

impl<'a> Object<'a> {
    fn of(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok().map(Self)
    }

    /// The entry, with this object's id and settings.
    fn settle(&self, mut entry: Entry) -> Result<Entry, SkipReason> {
        // A number keeps its digits, however many.
        let number = self.0.get("id").map(|id| id.get()).filter(|id| id.parse::<f64>().is_ok());
        let id = match number {
            Some(digits) => Some(digits.to_owned()),
            None => self.typed::<String>("id", "a string or a number")?,
        };
        entry.id = id
            .filter(|id| !id.is_empty())
            .map(|id| id.parse())
            .transpose()
            .map_err(SkipReason::Refused)?;
        entry.reach.pinned = self.typed("pinned", "true or false")?.filter(|&pinned| pinned);
        let globs = self.typed::<Vec<String>>("globs", "a list of strings")?.unwrap_or_default();
        let globs =
            globs.iter().map(|glob| glob.parse()).collect::<Result<Vec<Glob>, MemoryError>>();
        entry.reach.globs = globs.map_err(SkipReason::Refused)?;
        for key in ["expires", "expiration_date"] {
            if let Some(time) =
                self.typed::<String>(key, "a date such as 2031-01-31")?.filter(|it| !it.is_empty())
            {
                entry.reach.expires = Some(
                    expiry(&time).ok_or_else(|| wrong_type(key, "a date such as 2031-01-31"))?,
                );
            }
        }
        entry.reach.topic = self.get("topic");
        // An export's text is whole, and says which start of it is context.
        let context: Vec<String> = self.get("context").unwrap_or_default();
        let body = entry.body.strip_prefix(&context.join(" > ")).and_then(|it| it.get(2..));
        if let Some(body) =
            body.filter(|it| !context.is_empty() && wording::in_context(&context, it) == entry.body)
        {
            (entry.body, entry.context) = (body.to_owned(), context);
        }
        Ok(entry)
    }

    /// The member, if it is there and has this type.
    fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// The member, which must have this type unless it is absent or null.
    fn typed<T: Deserialize<'a>>(&self, key: &str, shape: &str) -> Result<Option<T>, SkipReason> {
        let json = self.0.get(key).map_or("null", |value| value.get());
        serde_json::from_str(json).map_err(|_| wrong_type(key, shape))
    }
}

fn wrong_type(key: &str, shape: &str) -> SkipReason {
    SkipReason::Unreadable(format!("`{key}` must be {shape}"))
}
