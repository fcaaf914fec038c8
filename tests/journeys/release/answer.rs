//! What is recorded of an answer, and whether a later answer still has all of it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ANY_STRING: &str = "<string>";
const ANY_NUMBER: &str = "<number>";
/// These hold wording, which is free to improve.
const WORDING: [&str; 4] = ["message", "hint", "detail", "notes"];

/// How much of an answer is binding. New keys are allowed in both cases.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    /// Keys, types, truth values and single words such as codes and states. A list may grow.
    Shape,
    /// Every value but wording, and each list's length and order.
    Values,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub(super) step: String,
    /// The exit status, or the HTTP status.
    pub(super) status: i32,
    /// The JSON documents in the output.
    pub(super) output: Vec<Value>,
}

impl Answer {
    pub(super) fn new(step: &str, status: i32, text: &str) -> Self {
        let output = documents(text).unwrap_or_else(|| vec![json!("Text that is not JSON.")]);
        Self { step: step.to_owned(), status, output }
    }

    /// This answer, without what may differ in the next one.
    pub(super) fn for_the_record(self, binding: Binding) -> Self {
        let output = self.output.iter().map(|document| masked(document, binding)).collect();
        Self { output, ..self }
    }

    /// Says what `now` has lost of this recorded answer.
    pub(super) fn check(&self, now: &Self, binding: Binding) -> Result<(), String> {
        if self.status != now.status {
            return Err(format!("the status was {}, and is {}", self.status, now.status));
        }
        if self.output.len() != now.output.len() {
            return Err(format!("{} documents are now {}", self.output.len(), now.output.len()));
        }
        let mut pairs = self.output.iter().zip(&now.output);
        pairs.try_for_each(|(recorded, now)| compare(recorded, now, binding, ""))
    }
}

fn documents(text: &str) -> Option<Vec<Value>> {
    let stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    stream.map(|document| document.ok().map(unfolded)).collect()
}

/// Servers and the bridge carry JSON inside strings, and its keys count too.
fn unfolded(value: Value) -> Value {
    match value {
        Value::String(text) if text.starts_with('{') => match documents(&text) {
            Some(inner) => json!({ "as text": inner }),
            None => Value::String(text),
        },
        Value::Array(items) => items.into_iter().map(unfolded).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key, unfolded(field))).collect()
        }
        other => other,
    }
}

fn masked(value: &Value, binding: Binding) -> Value {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    match (value, binding) {
        (Value::Object(fields), _) => fields
            .iter()
            .filter(|(key, _)| binding == Binding::Values || !is_path_or_id(key))
            .map(|(key, field)| {
                let binding =
                    if WORDING.contains(&key.as_str()) { Binding::Shape } else { binding };
                (key.clone(), masked(field, binding))
            })
            .collect(),
        (Value::Array(items), _) => {
            let mut kept = Vec::new();
            for item in items.iter().map(|item| masked(item, binding)) {
                if binding == Binding::Values || !kept.contains(&item) {
                    kept.push(item);
                }
            }
            Value::Array(kept)
        }
        (Value::String(text), Binding::Shape) if !is_word(text) => json!(ANY_STRING),
        (Value::Number(_), Binding::Shape) => json!(ANY_NUMBER),
        _ => value.clone(),
    }
}

/// Such a key differs from one home to the next. An id is a letter, a hyphen and random characters.
fn is_path_or_id(key: &str) -> bool {
    key.starts_with('/') || key.find('-') == Some(1)
}

fn compare(recorded: &Value, now: &Value, binding: Binding, at: &str) -> Result<(), String> {
    match (recorded, now) {
        (Value::Object(fields), Value::Object(now)) => {
            fields.iter().try_for_each(|(key, field)| {
                let now = now.get(key).ok_or_else(|| format!("{at}/{key} is gone"))?;
                let binding =
                    if WORDING.contains(&key.as_str()) { Binding::Shape } else { binding };
                compare(field, now, binding, &format!("{at}/{key}"))
            })
        }
        (Value::Array(items), Value::Array(now)) if binding == Binding::Shape => {
            items.iter().try_for_each(|item| find(item, now, &format!("{at}/*")))
        }
        (Value::Array(items), Value::Array(now)) if items.len() == now.len() => {
            items.iter().zip(now).enumerate().try_for_each(|(index, (item, now))| {
                compare(item, now, binding, &format!("{at}/{index}"))
            })
        }
        (Value::String(mask), Value::String(_)) if mask == ANY_STRING => Ok(()),
        (Value::String(mask), Value::Number(_)) if mask == ANY_NUMBER => Ok(()),
        (Value::Null, _) if binding == Binding::Shape => Ok(()),
        _ if recorded == now => Ok(()),
        _ => Err(format!("{at} was {recorded}, and is {now}")),
    }
}

fn find(recorded: &Value, items: &[Value], at: &str) -> Result<(), String> {
    let mut differences = Vec::new();
    for item in items {
        match compare(recorded, item, Binding::Shape, at) {
            Ok(()) => return Ok(()),
            Err(difference) => differences.push(difference),
        }
    }
    let recorded = recorded.to_string();
    Err(format!("nothing in {at} is like {recorded:.120}: {}", differences.join("; ")))
}

#[test]
fn additions_pass_and_losses_fail() {
    let released = r#"{"id":"l-1","state":"active","hint":"Do so.","list":[{"n":1}]}"#;
    let passes = |binding, old: &str, new: &str| {
        let recorded = Answer::new("", 0, released).for_the_record(binding);
        recorded.check(&Answer::new("", 0, &released.replace(old, new)), binding).is_ok()
    };
    for (old, new, by_shape, by_values) in [
        (r#""n":1"#, r#""n":1,"more":2"#, true, true),
        ("Do so.", "Try this.", true, true),
        ("l-1", "l-2", true, false),
        ("[", r#"[{"other":0},"#, true, false),
        (r#""n""#, r#""renamed""#, false, false),
        (":1", r#":"1""#, false, false),
        ("active", "live", false, false),
        (r#"{"n":1}"#, "", false, false),
        (released, "", false, false),
    ] {
        assert_eq!(passes(Binding::Shape, old, new), by_shape, "{old} to {new}");
        assert_eq!(passes(Binding::Values, old, new), by_values, "{old} to {new}");
    }
}
