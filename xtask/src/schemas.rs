//! The JSON Schemas in specs/schemas, which are derived from the types.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heeded_evidence::{Answer, Declaration, Inquiry, Report};
use heeded_receipts::Failure;
use heeded_receipts::decision::{CheckpointRequest, Observation, Packet, PlanRequest};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};
use serde_json::Value;

use crate::{cargo, files};

fn all() -> Vec<(&'static str, Schema)> {
    vec![
        ("agent-message", heeded::agent::message_schema()),
        ("agent-answer", heeded::agent::answer_schema()),
        ("rules", heeded_guard::rule_file_schema()),
        ("packet", written::<Packet>()),
        ("error", written::<Failure>()),
        ("capture-page", written::<heeded_capture::Page>()),
        ("verifier-inquiry", written::<Inquiry>()),
        ("verifier-answer", schema_for!(Answer)),
        ("run-declaration", schema_for!(Declaration)),
        ("run-report", schema_for!(Report)),
        ("configuration", heeded_adapter::config_schema()),
        ("admission-plan", schema_for!(PlanRequest)),
        ("admission-project", schema_for!(Observation)),
        ("admission-checkpoints", schema_for!(CheckpointRequest)),
    ]
}

/// Of what Heeded writes, where a null is still a key.
fn written<T: JsonSchema>() -> Schema {
    SchemaSettings::default().for_serialize().into_generator().into_root_schema_for::<T>()
}

fn folder() -> Result<PathBuf> {
    Ok(cargo::workspace()?.workspace_root.join("specs/schemas").into())
}

pub(crate) fn write() -> Result<()> {
    let folder = files::emptied(&folder()?)?;
    all().iter().try_for_each(|(name, schema)| {
        files::write(&folder.join(format!("{name}.json")), &format!("{:#}\n", schema.as_value()))
    })
}

fn published() -> Result<BTreeMap<String, Value>> {
    let read = |file: PathBuf| {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, serde_json::from_slice(&fs::read(file)?)?))
    };
    fs::read_dir(folder()?)?.map(|it| read(it?.path())).collect()
}

pub(crate) fn check() -> Result<()> {
    let derived = BTreeMap::from_iter(
        all().into_iter().map(|(name, schema)| (name.to_owned(), schema.to_value())),
    );
    ensure!(
        published()? == derived,
        "specs/schemas does not match the types: run `cargo xtask schemas`"
    );
    Ok(())
}

/// Checks a real value against a published schema, which must also refuse something.
pub(crate) fn validate(name: &str, value: &Value) -> Result<()> {
    let schema = jsonschema::validator_for(published()?.get(name).context("no such schema")?)?;
    let errors = Vec::from_iter(schema.iter_errors(value).map(|it| it.to_string()));
    ensure!(
        errors.is_empty() && !schema.is_valid(&Value::Null),
        "{value} is no {name}: {errors:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use heeded::{Grants, Heeded, Home, Project};

    use super::*;

    #[test]
    fn the_published_schemas_are_those_of_the_types() {
        check().unwrap();
    }

    /// The examples are the lines of the spec that start as a message does.
    #[test]
    fn the_protocols_examples_and_their_real_answers_fit_the_schemas() {
        let folder = tempfile::tempdir().unwrap();
        let owner = Heeded::new(Home::new(folder.path()), Project::named("shop"));
        owner.remember("Deploy only with a ticket.").unwrap();
        let tool = r#"{"name":"refund","inputSchema":{}}"#.parse().unwrap();
        owner.register(&heeded::guard::Server::hosted("shop"), &[tool]).unwrap();
        let token = owner.add_agent(&"coder".parse().unwrap(), &Grants::default()).unwrap();

        let spec = include_str!("../../specs/agents.md");
        let messages: Vec<_> =
            spec.lines().filter(|line| line.contains(r#","request":"#)).collect();
        let mut answers = Vec::new();
        owner.agent(&token).serve_lines(messages.join("\n").as_bytes(), &mut answers).unwrap();
        let answers = String::from_utf8(answers).unwrap();
        assert!(messages.len() > 4 && answers.lines().count() == messages.len());
        for (message, answer) in messages.iter().zip(answers.lines()) {
            validate("agent-message", &serde_json::from_str(message).unwrap()).unwrap();
            let answer: Value = serde_json::from_str(answer).unwrap();
            assert_eq!(answer["ok"], true, "{message}: {answer}");
            validate("agent-answer", &answer).unwrap();
        }
    }
}
