//! Tools' JSON Schemas.

use heeded_receipts::Json;
use jsonschema::Validator;
use serde_json::Value;

use crate::rule::Step;

pub(crate) fn compile(schema: &Json) -> Result<Validator, String> {
    let schema = approximate(schema).ok_or("it has a number that is out of range")?;
    jsonschema::validator_for(&schema).or_else(|error| {
        // Many servers write an older draft's keywords, and name no draft or the wrong one.
        let older = jsonschema::draft7::new(&schema).or_else(|_| jsonschema::draft4::new(&schema));
        older.map_err(|_| error.to_string())
    })
}

/// The error names a place and a fault, and quotes no value.
pub(crate) fn validate(validator: &Validator, arguments: &Json) -> Result<(), String> {
    let copy = approximate(arguments).ok_or("a number is out of range")?;
    validator
        .validate(&copy)
        .map_err(|error| format!("at \"{}\": {}", error.instance_path(), error.masked()))
}

/// A copy for the validator alone, in which integers past 64 bits are rounded. It is built by hand
/// because `Value`'s parser gives some keys a meaning.
fn approximate(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => Value::Number(number.as_str().parse().ok()?),
        Json::String(text) => Value::String(text.clone()),
        Json::Array(elements) => elements.iter().map(approximate).collect::<Option<_>>()?,
        Json::Object(members) => members
            .iter()
            .map(|(key, value)| Some((key.clone(), approximate(value)?)))
            .collect::<Option<_>>()?,
    })
}

/// Whether a schema plainly leaves no room for a value at these steps.
pub(crate) fn lacks(schema: &Json, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return false };
    let sort = schema.get("type").and_then(Json::as_str);
    let inner = match step {
        Step::Key(key) if sort == Some("array") && key.parse::<usize>().is_ok() => {
            schema.get("items")
        }
        Step::EveryElement if sort.is_none_or(|it| it == "array") => schema.get("items"),
        Step::Key(key) if sort.is_none_or(|it| it == "object") => {
            let property = schema.get("properties").and_then(|it| it.get(key));
            let is_closed = schema.get("additionalProperties") == Some(&Json::Bool(false));
            if property.is_none() && is_closed && schema.get("patternProperties").is_none() {
                return true;
            }
            property
        }
        _ => return true,
    };
    inner.is_some_and(|inner| lacks(inner, rest))
}
