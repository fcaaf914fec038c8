//! The JSON Schema of a rule file, for editors.

use schemars::{Schema, json_schema};
use serde_json::{Value, json};

/// The JSON Schema of a rule file's TOML.
pub fn rule_file_schema() -> Schema {
    json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Heeded rules",
        "type": "object",
        "properties": { "rule": { "type": "array", "items": { "oneOf": [action_rule(), tool_rule()] } } },
        "required": ["rule"],
        "additionalProperties": false
    })
}

fn action_rule() -> Value {
    let text = json!({ "type": "string" });
    let step = json!({ "anyOf": [
        text,
        table(&json!({ "run": text, "ok": flag("Whether it succeeds. By default it does.") }), &["run"]),
        table(&json!({ "edit": text, "adds": text }), &["edit"]),
        table(&json!({ "create": text, "adds": text }), &["create"]),
        table(&json!({ "read": text }), &["read"]),
        table(&json!({ "finish": { "const": true } }), &["finish"]),
    ] });
    let steps = json!({ "type": "array", "items": step, "minItems": 1 });
    let deed = json!({ "anyOf": [step, steps, table(&json!({ "steps": steps }), &["steps"])] });
    let deeds = |description| json!({ "description": description, "anyOf": [deed, { "type": "array", "items": deed }] });
    let mut message = table(
        &json!({
            "require": texts("A commit's message must match one of these regular expressions."),
            "forbid": texts("It must match none of these."),
        }),
        &[],
    );
    message["minProperties"] = json!(1);
    let mut rule = table(
        &json!({
            "id": id(),
            "runs": texts("A program, then its subcommands, and flags that may stand anywhere. `*` is a wildcard within a word."),
            "within": texts("Globs for the folders that the command must run in."),
            "unless": texts("Exempts a command that also matches this."),
            "instead": texts("The command to use in its place. It decides nothing."),
            "writes": texts("Globs as in .gitignore, from the checkout's root. `!` excludes."),
            "existing": flag("Only files that exist already."),
            "new": flag("Only files that do not exist yet."),
            "reads": texts("Globs, as for `writes`."),
            "adds": texts("A regular expression for an added line."),
            "in_code": flag("`adds` passes over comments and quoted text."),
            "unless_adds": texts("Exempts a write that also adds a line which matches this."),
            "message": message,
            "finishes": flag("The agent ends its turn."),
            "needs": texts("The rule applies only until a command like this has passed since the session's last write."),
            "since": texts("Which writes call for that check, as globs. By default, any in the checkout."),
            "remind": flag("Stops the first attempt, and shows the lesson."),
            "ask": flag("The host asks its user, or else the call needs approval."),
            "approval": flag("The owner must approve the call."),
            "deny": flag("The call does not run."),
            "because": { "type": "string", "description": "The lesson, in your words." },
            "lesson": { "type": "string", "description": "Where it is written: FILE:LINE, or a lesson's id." },
            "stops": deeds("Its own tests: what it must stop."),
            "passes": deeds("Its own tests: what it must let pass."),
        }),
        &["id"],
    );
    rule["title"] = json!("An action rule");
    rule["allOf"] = json!([
        one_key_of(&["runs", "writes", "reads", "adds", "message", "finishes"]),
        one_key_of(&["remind", "ask", "approval", "deny"]),
    ]);
    rule
}

fn tool_rule() -> Value {
    let condition = table(
        &json!({
            "at": { "type": "string", "description": "A JSON pointer into the arguments. `*` is each element of a list." },
            "not": flag("Turns the condition around."),
            "present": { "type": "boolean" },
            "equals": {},
            "one_of": { "type": "array", "minItems": 1 },
            "min": { "type": "number" },
            "max": { "type": "number" },
            "starts_with": { "type": "string" },
            "contains": {},
            "under": { "type": "string" },
            "glob": texts("Globs for a path."),
        }),
        &["at"],
    );
    let mut rule = table(
        &json!({
            "id": id(),
            "tool": texts("The tool, or a list of them."),
            "when": { "type": "array", "items": condition },
            "require": { "type": "array", "items": condition },
            "approval": flag("The owner must approve the call."),
            "deny": flag("The call does not run."),
            "because": { "type": "string" },
            "lesson": { "type": "string" },
        }),
        &["id", "tool"],
    );
    rule["title"] = json!("A rule on a tool's arguments");
    rule["allOf"] = json!([one_key_of(&["require", "approval", "deny"])]);
    rule
}

fn table(properties: &Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn one_key_of(keys: &[&str]) -> Value {
    json!({ "anyOf": keys.iter().map(|key| json!({ "required": [key] })).collect::<Vec<_>>() })
}

fn id() -> Value {
    json!({ "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._:/#-]{0,199}$" })
}

fn texts(description: &str) -> Value {
    let text = json!({ "type": "string", "minLength": 1 });
    json!({ "description": description, "anyOf": [text, { "type": "array", "items": text, "minItems": 1 }] })
}

fn flag(description: &str) -> Value {
    json!({ "type": "boolean", "description": description })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_has_exactly_the_keys_that_a_rule_takes() {
        for (schema, keys) in
            [(action_rule(), &crate::action::KEYS[..]), (tool_rule(), &crate::rule::KEYS[..])]
        {
            let described = schema["properties"].as_object().unwrap().keys().map(String::as_str);
            assert_eq!(BTreeSet::from_iter(described), BTreeSet::from_iter(keys.iter().copied()));
        }
    }
}
