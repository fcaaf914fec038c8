//! Rule files. Numbers keep their text: an id or a price never passes through a float.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;

use heeded_receipts::{Json, text};
use toml::de::{DeTable, DeValue};

use super::{AnyRule, Rule};
use crate::GuardError;

const MAX_RULE_FILE_BYTES: u64 = 4 << 20;

/// Reads a file of at most 4 MiB, of rules on tools.
pub fn load_rules(file: &Path) -> Result<Vec<Rule>, GuardError> {
    parse_rules(&read_text(file, MAX_RULE_FILE_BYTES)?)
}

/// Reads a file of at most 4 MiB, of rules of either kind.
pub fn load_any_rules(file: &Path) -> Result<Vec<AnyRule>, GuardError> {
    parse_any_rules(&read_text(file, MAX_RULE_FILE_BYTES)?)
}

/// A TOML document as JSON, with every number as it was written.
pub fn toml_as_json(text: &str) -> Result<Json, GuardError> {
    let table = DeTable::parse(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let cause = error.message();
        let advice =
            if cause.contains("escape") { "; a backslash needs single quotes" } else { "" };
        GuardError::Rule(heeded_receipts::text::fault_at(text, start, &format!("{cause}{advice}")))
    })?;
    to_json(&DeValue::Table(table.into_inner())).map_err(GuardError::Rule)
}

/// Reads `[[rule]]` tables of rules on tools. An action rule is refused, since it needs a shell parser.
pub fn parse_rules(text: &str) -> Result<Vec<Rule>, GuardError> {
    let on_a_tool = |rule| match rule {
        AnyRule::Tool(rule) => Ok(rule),
        AnyRule::Action(rule) => Err(GuardError::Rule(format!(
            "{}: it names no `tool`, so it is an action rule, which only `heeded rule check` and `heeded rule enforce` take",
            rule.id()
        ))),
    };
    parse_any_rules(text)?.into_iter().map(on_a_tool).collect()
}

/// Reads `[[rule]]` tables of either kind.
pub fn parse_any_rules(text: &str) -> Result<Vec<AnyRule>, GuardError> {
    let file = toml_as_json(text)?;
    let tables = file
        .get("rule")
        .and_then(Json::as_array)
        .filter(|_| file.as_object().is_some_and(|it| it.len() == 1));
    let tables = tables.ok_or_else(|| {
        GuardError::Rule("the file must hold [[rule]] tables, and nothing else".into())
    })?;
    let rules = tables.iter().map(AnyRule::from_json).collect::<Result<Vec<_>, _>>()?;
    let mut ids = HashSet::new();
    match rules.iter().find(|rule| !ids.insert(rule.id())) {
        Some(repeat) => Err(GuardError::Rule(format!("{}: two rules have this id", repeat.id()))),
        None => Ok(rules),
    }
}

fn to_json(value: &DeValue<'_>) -> Result<Json, String> {
    let number = |text: &str| {
        let parsed = text.trim_start_matches('+').replace('_', "").parse();
        parsed.map_err(|_| format!("{text} is not a number that JSON has"))
    };
    match value {
        DeValue::String(text) => Ok(text.as_ref().into()),
        DeValue::Boolean(value) => Ok(Json::Bool(*value)),
        DeValue::Integer(integer) if integer.radix() == 10 => number(integer.as_str()),
        DeValue::Float(float) => number(float.as_str()),
        DeValue::Integer(_) | DeValue::Datetime(_) => {
            Err("write numbers in decimal, and times in quotes".into())
        }
        DeValue::Array(items) => items.iter().map(|item| to_json(item.get_ref())).collect(),
        DeValue::Table(table) => {
            let members = table
                .iter()
                .map(|(key, value)| Ok((key.get_ref().to_string(), to_json(value.get_ref())?)));
            members.collect::<Result<_, String>>().map(Json::Object)
        }
    }
}

/// The text of a file, or of standard input for `-`.
pub(crate) fn read_text(file: &Path, most: u64) -> Result<String, GuardError> {
    let text = match file.to_str() {
        Some("-") => text::read(io::stdin(), most),
        _ => File::open(file).map_err(|it| it.to_string()).and_then(|it| text::read(it, most)),
    };
    text.map_err(|cause| GuardError::Unreadable(format!("{}: {cause}", file.display())))
}
