//! Each crate's own binary at its job, each crate's README, and real values against the published schemas.

use std::fs;

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use super::{User, manual};
use crate::{cargo, files, schemas};

/// A server that a failed example leaves behind is stopped, since it would keep the output open.
const README_PRELUDE: &str = "exec 2>&1; mkdir ../empty; cd ../empty
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT";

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

    for package in cargo::published(&workspace) {
        let file = package.manifest_path.with_file_name("README.md");
        readme(&fs::read_to_string(&file)?, &User::with(&user.prefix)?)
            .with_context(|| format!("in {file}"))?;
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

/// Runs a README's commands in an empty folder. They must print each line of its `text` blocks.
fn readme(page: &str, user: &User) -> Result<()> {
    let printed = user.shell(&format!("{README_PRELUDE}\n{}", manual::commands(page)))?;
    let output = shown_output(page);
    ensure!(!output.is_empty(), "no output is shown");
    for shown in output.lines() {
        ensure!(
            printed.lines().any(|line| is_shown_as(line, shown)),
            "the commands do not print\n{shown}\nThey print:\n{printed}"
        );
    }
    Ok(())
}

fn shown_output(page: &str) -> String {
    let events = Vec::from_iter(Parser::new(page));
    let blocks = events.array_windows::<2>().filter_map(|pair| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(text)]
            if &**language == "text" =>
        {
            Some(text.to_string())
        }
        _ => None,
    });
    blocks.collect()
}

/// Whether the line has what is shown. `...` stands for any text, such as an id.
fn is_shown_as(line: &str, shown: &str) -> bool {
    let mut rest = line;
    for piece in shown.trim().split("...") {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    true
}
