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

fn all() -> [(&'static str, Schema); 11] {
    [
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
    let derived = BTreeMap::from(all().map(|(name, schema)| (name.to_owned(), schema.to_value())));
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
