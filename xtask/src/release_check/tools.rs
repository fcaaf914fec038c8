//! Each crate's own binary at its job, and real values against the published schemas.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::User;
use crate::{cargo, files, schemas};

/// The binary, its arguments, and a pointer into its output with the value there.
fn jobs() -> [(&'static str, &'static str, &'static str, Value); 6] {
    [
        ("heeded-admission", "plan plan.json", "/stop/status", json!("preview")),
        ("heeded-adapter", "run docs/examples/job.json", "/packet/status", json!("recalled")),
        (
            "heeded-capture",
            "--json save run.json",
            "/bytes",
            json!(include_str!("../../../docs/examples/shop/run.json").len()),
        ),
        (
            "heeded-guard",
            "check docs/examples/rules.toml --calls calls.jsonl",
            "/verdict",
            json!("deny"),
        ),
        ("heeded-evidence", "check docs/examples/runs.jsonl", "/runs/0/complete", json!(true)),
        ("heeded-qualify", "stats pairs.jsonl", "/difference", json!(0.5)),
    ]
}

pub(super) fn check(user: &User) -> Result<()> {
    let header =
        json!({ "mode": "preview", "application_id": "ask:1", "surface_id": "agent.recall" });
    let plan =
        json!({ "header": header, "well_formed": true, "query_ready": true, "has_applier": false });
    let pair = |episode, candidate| json!({ "episode": episode, "baseline": false, "candidate": candidate });
    files::write(&user.file("plan.json"), &plan.to_string())?;
    files::write(
        &user.file("calls.jsonl"),
        r#"{"tool":"shop__deploy","arguments":{"env":"production"}}"#,
    )?;
    files::write(&user.file("pairs.jsonl"), &format!("{}\n{}", pair("a", true), pair("b", false)))?;

    let workspace = cargo::workspace()?;
    for binary in cargo::published(&workspace).flat_map(|it| &it.targets).filter(|it| it.is_bin()) {
        ensure!(
            binary.name == "heeded" || jobs().iter().any(|it| it.0 == binary.name),
            "{} has no job to do here",
            binary.name
        );
    }
    for (binary, arguments, pointer, expected) in jobs() {
        let output = user.json(&format!("{binary} {arguments}"))?;
        ensure!(output.pointer(pointer) == Some(&expected), "{binary} {arguments} gave {output}");
    }

    let saved = user.json("heeded-capture --json save run.json")?;
    let page = user.json(&format!(
        "heeded-capture read --capture-file {} --capture-sha256 {} --select /run",
        saved["path"], saved["sha256"]
    ))?;
    user.shell(
        "heeded server add shop -- python3 server.py shop.db
        heeded verifier add journal --tool 'shop__*' -- sh -c 'tee inquiry.json | python3 verifier.py shop.db | tee answer.json'
        heeded import lessons.jsonl; heeded runs start run.json
        HEEDED_TOKEN=$(heeded agent add coder) python3 agent.py 'Deploy build 41 to production.'
        heeded runs end release-1",
    )?;
    for (schema, value) in [
        ("admission-plan", plan),
        ("capture-page", page),
        ("error", user.json("! heeded --json why nothing")?),
        ("run-declaration", user.json("cat run.json")?),
        ("verifier-inquiry", user.json("cat inquiry.json")?),
        ("verifier-answer", user.json("cat answer.json")?),
        ("configuration", toml::from_str(&user.read("docs/examples/heeded.toml")?)?),
    ] {
        schemas::validate(schema, &value)?;
    }
    Ok(())
}
