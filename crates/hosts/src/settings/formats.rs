//! Each format's parser, and its editor that keeps comments and layout.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};
use yaml_edit::{Document, SyntaxKind, YamlFile};

use super::Step;

type Steps<'a> = [(Vec<&'a str>, Step<'a>)];

#[derive(Clone, Copy)]
pub(super) enum Format {
    Json,
    Toml,
    Yaml,
}

impl Format {
    pub(super) fn of(file: &Path) -> Self {
        match file.extension().and_then(|it| it.to_str()) {
            Some("toml") => Self::Toml,
            Some("yaml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    /// The error quotes none of the file, which may hold secrets.
    pub(super) fn parse(self, text: &str) -> Result<Value, String> {
        let value = match self {
            Self::Json => {
                let root = CstRootNode::parse(text, &ParseOptions::default());
                root.map(|it| it.to_serde_value().unwrap_or_default())
                    .map_err(|it| format!("line {} is not JSON", it.line_display()))
            }
            Self::Toml => toml::from_str(text).map_err(|it| {
                let start = it.span().map_or(0, |span| span.start);
                format!(
                    "line {} is not TOML",
                    text.bytes().take(start).filter(|&byte| byte == b'\n').count() + 1
                )
            }),
            Self::Yaml => serde_saphyr::from_str(text).map_err(|it| {
                format!("line {} is not YAML", it.location().map_or(1, |it| it.line()))
            }),
        };
        match value? {
            Value::Null => Ok(json!({})),
            members @ Value::Object(_) => Ok(members),
            _ => Err("it does not hold settings by name".into()),
        }
    }

    pub(super) fn edit(self, text: &str, steps: &Steps<'_>) -> Option<String> {
        match self {
            Self::Json => edit_json(text, steps),
            Self::Toml => edit_toml(text, steps),
            Self::Yaml => steps.iter().try_fold(text.to_owned(), |text, (path, step)| {
                Some(with_comments_of(&text, edit_yaml(&text, path, step)?))
            }),
        }
    }
}

fn edit_json(text: &str, steps: &Steps<'_>) -> Option<String> {
    let root = CstRootNode::parse(
        if text.trim().is_empty() { "{}\n" } else { text },
        &ParseOptions::default(),
    )
    .ok()?;
    for (path, step) in steps {
        let object = |path: &[&str]| {
            path.iter().try_fold(root.object_value_or_set(), |it, key| it.object_value(key))
        };
        let array = || path.split_last().and_then(|(key, parent)| object(parent)?.array_value(key));
        match step {
            Step::Set(key, value) => match object(path)?.get(key) {
                Some(member) => member.set_value(json_input(value)),
                None => drop(object(path)?.append(key, json_input(value))),
            },
            Step::Remove(key) => object(path)?.get(key)?.remove(),
            Step::Push(value) => drop(array()?.append(json_input(value))),
            Step::Pull(at) => array()?.elements().into_iter().nth(*at)?.remove(),
        }
    }
    Some(root.to_string())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(it) => CstInputValue::Array(it.iter().map(json_input).collect()),
        Value::Object(it) => CstInputValue::Object(
            it.iter().map(|(key, value)| (key.clone(), json_input(value))).collect(),
        ),
    }
}

fn edit_toml(text: &str, steps: &Steps<'_>) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for (path, step) in steps {
        let root: &mut dyn TableLike = document.as_table_mut();
        let table = path.iter().try_fold(root, |it, key| it.get_mut(key)?.as_table_like_mut())?;
        match step {
            Step::Set(key, value) => table.insert(key, toml_item(value)?),
            Step::Remove(key) => table.remove(key),
            // No entry of ours is a member of a TOML list.
            Step::Push(_) | Step::Pull(_) => return None,
        };
    }
    Some(document.to_string())
}

fn toml_item(value: &Value) -> Option<Item> {
    Some(match value {
        Value::Object(members) => {
            let mut table: Table = members
                .iter()
                .map(|(key, value)| Some((key, toml_item(value)?)))
                .collect::<Option<_>>()?;
            table.set_implicit(true);
            table.into()
        }
        other => {
            toml::Value::try_from(other).ok()?.to_string().parse::<toml_edit::Value>().ok()?.into()
        }
    })
}

/// New values are written as JSON, which YAML reads as it is, at any indentation.
fn edit_yaml(text: &str, path: &[&str], step: &Step<'_>) -> Option<String> {
    let file: YamlFile = text.parse().ok()?;
    let Some(root) = file.document().and_then(|it| it.as_mapping()) else {
        let Step::Set(key, value) = step else { return None };
        return Some(format!(
            "{text}{}{key}: {value}\n",
            if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }
        ));
    };
    let mapping =
        |path: &[&str]| path.iter().try_fold(root.clone(), |it, key| it.get_mapping(*key));
    let list = || path.split_last().and_then(|(key, parent)| mapping(parent)?.get_sequence(*key));
    let node =
        |value: &Value| format!("it: {value}").parse::<Document>().ok()?.as_mapping()?.get("it");
    match step {
        Step::Set(key, value) => mapping(path)?.set(*key, node(value)?),
        Step::Remove(key) => drop(mapping(path)?.remove(*key)),
        Step::Push(value) => list()?.push(node(value)?),
        Step::Pull(at) => drop(list()?.remove(*at)),
    }
    let edited = file.to_string();
    // The editor marks a document that it has emptied.
    Some(if root.is_empty() { edited.trim_end().trim_end_matches("{}").to_owned() } else { edited })
}

/// The editor drops the comments in and after what it removes. They are put back where that was.
fn with_comments_of(before: &str, mut after: String) -> String {
    fn comments(text: &str) -> impl Iterator<Item = &str> {
        let tokens = yaml_edit::lex(text).into_iter();
        tokens.filter(|(kind, _)| *kind == SyntaxKind::COMMENT).map(|(_, comment)| comment)
    }
    let mut kept = comments(&after).peekable();
    let lost = comments(before).filter(|comment| kept.next_if_eq(comment).is_none());
    let lost = String::from_iter(lost.map(|comment| format!("{comment}\n")));
    drop(kept);
    let lines = before.split_inclusive('\n').zip(after.split_inclusive('\n'));
    let unchanged = lines.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum();
    after.insert_str(unchanged, &lost);
    after
}
