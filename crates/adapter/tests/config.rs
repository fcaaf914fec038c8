//! A configuration is bound by what it means, and a bad one is refused with its cause.
#![cfg(test)]

use heeded_adapter::Config;
use serde_json::{Value, json};

const SHORT: &str = "[corpus.notes]\n[surface.'a.b']\ncorpora = ['notes']\n";

fn loopx() -> Value {
    let base = include_str!("../../../specs/decision-cases/base.json");
    serde_json::from_str::<Value>(base).unwrap()["configs"]["triple"].take()
}

fn digest(text: &str) -> String {
    Config::parse(text).unwrap().digest().to_string()
}

#[test]
fn layout_and_spelled_out_defaults_do_not_change_the_digest() {
    let long = "\u{feff}# ours\r\nenabled = true\r\nsurface.\"a.b\" = { limit = 5, corpora = [\"notes\"] }\r\n\
        corpus.notes = { provider = 'embedded', freshness.mode = 'source_truth_bound' }";
    assert_eq!(digest(SHORT), digest(long));
    assert_ne!(digest(SHORT), digest(&long.replace('5', "4")));

    let mut changed = loopx();
    changed["project_provider_binding"]["timeout_seconds"] = 30.into();
    assert_eq!(digest(&loopx().to_string()), digest(&format!("{changed:#}")));
    changed["corpora"][0]["standing_policy"]["enabled"] = false.into();
    assert_ne!(digest(&loopx().to_string()), digest(&changed.to_string()));
}

#[test]
fn a_mistake_in_toml_is_named() {
    let with_provider = |table: &str| {
        format!("[provider.p]\n{table}\n{}", SHORT.replacen('\n', "\nprovider = 'p'\n", 1))
    };
    for (text, cause) in [
        (String::new(), "[surface] tables"),
        (format!("{SHORT}limt = 3"), "line 4: unknown field `limt`"),
        (format!("{SHORT}limit = 0"), "`limit` of `a.b` must be 1 to 100"),
        (SHORT.replace("['notes']", "['other']"), "`other`, which is no [corpus]"),
        (SHORT.replace("a.b", "deploy"), "lowercase words joined by dots"),
        (format!("{SHORT}[corpus.spare]"), "no surface uses the corpus `spare`"),
        (SHORT.replacen('\n', "\nprovider = 'p'\n", 1), "`p`, which is no [provider]"),
        (with_provider("kind = 'mem0'\nurl = 'http://localhost'"), "needs a `location`"),
        (with_provider("kind = 'mem0'\nurl = 'http://me:canary@localhost'"), "no user"),
        (with_provider("kind = 'mem0'\napi_key = 'canary'"), "unknown field `api_key`"),
        (format!("{SHORT}[provider.p]\nkind = 'command'\ncommand = ['x']"), "no corpus uses"),
        (with_provider("kind = 'command'\ncommand = 'curl canary'"), "expected a sequence"),
        (with_provider("kind = 'mem0'\napi_key_env = 'm0-canary'"), "must name an environment"),
        (
            SHORT.replacen(
                '\n',
                "\nfreshness = { mode = 'execution_bound', max_age_seconds = 5 }\n",
                1,
            ),
            "does not take",
        ),
        (with_provider("kind = 'command'\ncommand = []"), "needs only `command`"),
    ] {
        let said = Config::parse(&text).unwrap_err().to_string();
        assert!(said.contains(cause) && !said.contains("canary"), "{said}");
    }
}

#[test]
fn a_loopx_file_is_held_to_loopx_rules() {
    let (corpus, policy) = ("/corpora/0/corpus", "/corpora/0/standing_policy");
    let loads = |parent: &str, key: &str, value: Value| {
        let mut config = loopx();
        config.pointer_mut(parent).unwrap()[key] = value;
        Config::parse(&config.to_string()).is_ok()
    };
    assert!(loads(corpus, "comment", json!("anything")));
    assert!(loads(&format!("{corpus}/scope"), "user_ref", json!("")));
    assert!(loads("/project_provider_binding", "setup_hints", json!({"any": [1]})));
    for (parent, key, value) in [
        (policy, "comment", json!("anything")),
        (&format!("{policy}/scope"), "comment", json!(1)),
        (&format!("{policy}/scope"), "surface_ids", json!(["release.rollback"])),
        (policy, "allowed_actor_roles", json!(["oncall", "oncall"])),
        ("", "automation", json!([true, true, true])),
        (corpus, "write_authority", json!({"read_only": null})),
        (corpus, "provider_id", json!("other")),
        (corpus, "provider_scope_ref_digest", json!("0000000000000000")),
        (corpus, "lifecycle", json!({"state": "retired"})),
        (corpus, "freshness", json!({"mode": "time_bound", "max_age_seconds": 0})),
        ("/project_provider_binding/corpus_scopes/0", "corpus_id", json!("team_notes")),
        ("/surfaces/1", "ingest_corpus_id", json!("old_notes")),
        ("/surfaces/1", "surface_id", json!("release.deploy")),
        ("/surfaces/1", "destinations", json!([])),
        ("/surfaces/1/recall_profile", "limit", json!(3.0)),
    ] {
        assert!(!loads(parent, key, value), "{parent}/{key}");
    }
}
